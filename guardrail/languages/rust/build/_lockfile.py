"""The lockfile gate: the dependencies resolve, and none of them is denied or malicious."""

import re
import time

from guardrail._report import Finding
from guardrail.gates import Outcome, Undecided, digest, failure
from guardrail.languages.rust.build._dependencies import Needs, require_fetchable
from guardrail.languages.rust.build._fetch import FetchFailed, registry_identity, run_cargo_outside
from guardrail.languages.rust.build._job import PACKAGE, Job, Layout
from guardrail.languages.rust.build.assembly import Origin
from guardrail.languages.rust.project._lockfile import Lockfile, read_lockfile
from guardrail.languages.rust.project._project import LOCKFILE

_FRESH_SECONDS = 24 * 3600
_NO_DEPENDENCIES = f'version = 3\n\n[[package]]\nname = "{PACKAGE}"\nversion = "0.1.0"\n'
_CONFLICT = re.compile(r"failed to select a version for (?:the requirement )?`([\w-]+)")


def lock(job: Job, layout: Layout, needs: Needs) -> tuple[Outcome, Lockfile | None]:
    """Resolves and judges the dependencies. Only the index is read: no crate is downloaded."""
    try:
        require_fetchable([*(need.package for need in needs), *layout.unvetted], job.inventory)
        resolved = readable(read_lockfile(_resolve(job, layout)))
    except FetchFailed as error:
        return _unresolved(job, layout, needs, error), None
    except Undecided as error:
        return error.outcome, None
    (layout.root / LOCKFILE).write_bytes(resolved.text.encode())
    if not resolved.fetched:
        return Outcome("skipped", "there are no dependencies"), resolved
    details = {"packages": [str(package) for package in resolved.fetched]}
    if objection := _objection(job, layout, resolved):
        return Outcome(objection.status, objection.reason, objection.findings, details), None
    return Outcome("passed", details=details), resolved


def readable(lockfile: Lockfile) -> Lockfile:
    """What can be salvaged of a broken one will do for names, but not for a build."""
    if lockfile.syntax_error:
        raise Undecided(f"{LOCKFILE} cannot be read ({lockfile.syntax_error})")
    return lockfile


def _resolve(job: Job, layout: Layout) -> str:
    if not layout.requirements:
        return _NO_DEPENDENCIES
    key = digest("lock", layout.requirements, job.toolchain.version, registry_identity(job))
    known = job.cache.get(key)
    if known and (job.settings.offline or time.time() - known["at"] < _FRESH_SECONDS):
        return str(known["text"])
    try:
        # Unlike `generate-lockfile`, this keeps every version that a project has locked.
        run_cargo_outside(job, layout, ["update", "--workspace"], "resolving dependencies")
    except FetchFailed:
        if known:
            return str(known["text"])
        raise
    text = (layout.root / LOCKFILE).read_text(encoding="utf-8")
    job.cache.put(key, {"text": text, "at": time.time()})
    return text


def _unresolved(job: Job, layout: Layout, needs: Needs, error: FetchFailed) -> Outcome:
    """Only a conflict among what the reply or a judged manifest asked for is its mistake."""
    conflict = _CONFLICT.search(error.complaint)
    is_partial = job.settings.offline or re.search(
        "offline|directory source|local registry", error.complaint
    )
    asked = {need.package: need.declared for need in needs} | dict.fromkeys(layout.unvetted, True)
    named = [name for name in asked if re.search(rf"`{re.escape(name)}[` ]", error.complaint)]
    if is_partial or not (conflict or "no matching package" in error.complaint):
        return error.outcome
    if not conflict or not named or not all(asked[name] for name in named):
        return Outcome("inconclusive", error.outcome.reason)
    rule = (
        "bad-feature"
        if re.search("does not have th\\w+ feature", error.complaint)
        else "bad-version"
    )
    message = f"cargo finds no version of `{conflict[1]}` that fits the declared dependencies"
    finding = finding_on(job, named[0], rule, message)
    return failure([finding.model_copy(update={"detail": error.complaint})])


def _objection(job: Job, layout: Layout, resolved: Lockfile) -> Outcome | None:
    barred = {
        package: concerns[0]
        for package in resolved.fetched
        if (concerns := job.inventory.concerns_for(package.name, package.version))
    }
    findings = []
    for root in resolved.direct.values() if barred else ():
        if root.name not in layout.vouched:
            for package in sorted(resolved.closure([root]) & barred.keys(), key=str):
                through = "" if package == root else f"`{root.name}` depends on `{package.name}`: "
                message = through + barred[package].message
                findings.append(finding_on(job, root.name, barred[package].rule, message))
    if findings:
        return failure(findings)
    if barred:
        message = next(iter(barred.values())).message
        return Outcome("inconclusive", f"the project needs a crate that is not fetched: {message}")
    return None


def finding_on(job: Job, package: str, rule: str, message: str) -> Finding:
    """Points to where the package is first named, in a manifest if there is one."""
    name = re.compile(rf"\b{re.sub('[-_]', '[-_]', package)}\b")
    artifacts = sorted(job.inspection.subject.artifacts, key=lambda each: each.kind != "manifest")
    for artifact in artifacts:
        for row, line in enumerate(artifact.text.split("\n"), 1):
            if found := name.search(line):
                return Origin(artifact, row).finding(rule, package, message, found.start() + 1)
    return Origin(artifacts[0], 1).finding(rule, package, message)

"""The lockfile gate: the dependencies resolve, and none of them is denied or malicious."""

import re
import time
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from guardrail._artifacts import Dependency
from guardrail._report import Finding
from guardrail.gates import Outcome, Undecided, digest, failure
from guardrail.languages.rust.build._dependencies import Needs, require_fetchable
from guardrail.languages.rust.build._fetch import FetchFailed, registry_identity, run_cargo_outside
from guardrail.languages.rust.build._job import PACKAGE, Job, Layout
from guardrail.languages.rust.build.assembly import Origin

_FRESH_SECONDS = 24 * 3600
_NO_DEPENDENCIES = f'version = 3\n\n[[package]]\nname = "{PACKAGE}"\nversion = "0.1.0"\n'
_CONFLICT = re.compile(r"failed to select a version for (?:the requirement )?`([\w-]+)")


@dataclass(frozen=True, slots=True)
class Package:
    name: str
    version: str
    source: str
    """Empty for a local one."""
    checksum: str
    dependencies: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class Lock:
    text: str
    packages: tuple[Package, ...]

    @cached_property
    def fetched(self) -> list[Package]:
        return [package for package in self.packages if package.source]

    @cached_property
    def _by_name(self) -> dict[str, list[Package]]:
        by_name = defaultdict(list)
        for package in self.packages:
            by_name[package.name].append(package)
        return dict(by_name)

    def below(self, package: Package) -> list[Package]:
        """An entry has a version only where the lockfile holds several."""
        return [
            each
            for name, *version in map(str.split, package.dependencies)
            for each in self._by_name.get(name, ())
            if version[:1] in ([], [each.version])
        ]

    def closure(self, roots: Iterable[Package]) -> set[Package]:
        reached = set(pending := list(roots))
        while pending:
            new = set(self.below(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    @cached_property
    def direct(self) -> dict[str, Package]:
        """The fetched packages that a local one depends on."""
        local = (package for package in self.packages if not package.source)
        return {each.name: each for package in local for each in self.below(package) if each.source}

    def chosen_for(self, need: Dependency) -> Package | None:
        wanted = need.package.lower().replace("_", "-")
        spelt = (p for name, p in self.direct.items() if name.lower().replace("_", "-") == wanted)
        return next(spelt, None)


@lru_cache(maxsize=64)
def read_lock(text: str) -> Lock:
    try:
        packages = tuple(
            Package(
                entry["name"],
                entry["version"],
                entry.get("source", ""),
                entry.get("checksum", ""),
                tuple(entry.get("dependencies", ())),
            )
            for entry in tomllib.loads(text).get("package", ())
        )
    except (tomllib.TOMLDecodeError, KeyError, TypeError) as error:
        raise Undecided(f"Cargo.lock cannot be read ({error})") from None
    return Lock(text, packages)


def lock(job: Job, layout: Layout, needs: Needs) -> tuple[Outcome, Lock | None]:
    """Resolves and judges the dependencies. Only the index is read: no crate is downloaded."""
    try:
        require_fetchable([*(need.package for need in needs), *layout.unvetted], job.inventory)
        resolved = read_lock(_resolve(job, layout))
    except FetchFailed as error:
        return _unresolved(job, layout, needs, error), None
    except Undecided as error:
        return error.outcome, None
    (layout.root / "Cargo.lock").write_bytes(resolved.text.encode())
    if not resolved.fetched:
        return Outcome("skipped", "there are no dependencies"), resolved
    details = {"packages": [str(package) for package in resolved.fetched]}
    if objection := _objection(job, layout, resolved):
        return Outcome(objection.status, objection.reason, objection.findings, details), None
    return Outcome("passed", details=details), resolved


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
    text = (layout.root / "Cargo.lock").read_text(encoding="utf-8")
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
    finding = _finding(job, named[0], rule, message)
    return failure([finding.model_copy(update={"detail": error.complaint})])


def _objection(job: Job, layout: Layout, resolved: Lock) -> Outcome | None:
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
                findings.append(_finding(job, root.name, barred[package].rule, message))
    if findings:
        return failure(findings)
    if barred:
        message = next(iter(barred.values())).message
        return Outcome("inconclusive", f"the project needs a crate that is not fetched: {message}")
    return None


def _finding(job: Job, package: str, rule: str, message: str) -> Finding:
    """Points to where the package is first named, in a manifest if there is one."""
    name = re.compile(rf"\b{re.sub('[-_]', '[-_]', package)}\b")
    artifacts = sorted(job.inspection.subject.artifacts, key=lambda each: each.kind != "manifest")
    for artifact in artifacts:
        for row, line in enumerate(artifact.text.split("\n"), 1):
            if found := name.search(line):
                return Origin(artifact, row).finding(rule, package, message, found.start() + 1)
    return Origin(artifacts[0], 1).finding(rule, package, message)

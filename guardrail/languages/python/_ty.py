"""The gate: runs the type checker ty, which reads packages without running them."""

import json
import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from guardrail._artifacts import Artifact, Dependency
from guardrail._settings import Settings
from guardrail.gates import Undecided
from guardrail.languages._checker import (
    Checked,
    Checker,
    Diagnostic,
    File,
    Job,
    Source,
    newest_release_help,
    tool,
)
from guardrail.languages._imports import Reading
from guardrail.languages._language import Tool
from guardrail.languages.python import SIGNS
from guardrail.languages.python._config import find_program
from guardrail.languages.python._diagnostics import Complaint, Triage
from guardrail.languages.python._environment import GET_TOOLS, install, missing_extras
from guardrail.languages.python._names import Scope
from guardrail.languages.python._project import installed_in
from guardrail.languages.python._registry import key_of
from guardrail.languages.python._source import code_of, without_magics

if TYPE_CHECKING:
    from guardrail.languages._runner import Runtime

_SILENCERS = re.compile(r"#\s*(?:type|ty)\s*:\s*ignore.*|@(?:\w+\.)?no_type_check\b")
_CONFIG = """
[environment]
python-platform = "all"
[src]
respect-ignore-files = false
"""


def source_of(artifact: Artifact, earlier: Sequence[File]) -> Source:
    try:
        code, starts = code_of(artifact)
    except (ValueError, TypeError, AttributeError, KeyError):
        code, starts = "", ()
    # ty would look for a script's own environment.
    code = without_magics(code).replace("# /// script", "#")
    if not artifact.on_disk or artifact.before is not None:
        code = _SILENCERS.sub("", code)
    suffix = ".pyi" if (artifact.path or "").endswith(".pyi") else ".py"
    if starts:
        return Source(code, suffix, [artifact.text.count("\n", 0, at) + 1 for at in starts])
    if artifact.on_disk:
        return Source(code, suffix)
    dedented = textwrap.dedent(code)
    margin = len(re.findall(r"(?m)^[ \t]*(?=\S)|\Z", code)[0]) if dedented != code else 0
    margin -= len(re.findall(r"(?m)^[ \t]*(?=\S)|\Z", dedented)[0]) if margin else 0
    modules = [each.path.rpartition(".")[0].replace("/", ".") for each in earlier]
    modules = [each for each in modules if each.replace(".", "").isidentifier()]
    if artifact.path or not modules or "__future__" in code:
        return Source(dedented, suffix, margin=margin)
    # A block that names no file goes on from those before it.
    header = "; ".join(f"from {module} import *" for module in modules[-20:])
    return Source(f"{header}\n{dedented}", suffix, [1, *range(1, code.count("\n") + 2)], margin)


def packages_for(job: Job) -> tuple[Path | None, Path | None, list[Dependency], list[str]]:
    """The project's folder of packages, ours, what it lacked, and why that was not installed."""
    reading, doubts = Reading.of(job.inspection), []
    scope = reading.scope
    assert isinstance(scope, Scope)
    own = scope.on_disk.site_packages if scope.on_disk else None
    at_hand = (
        {key_of(each.name) for each in scope.on_disk.installed.values()} if scope.on_disk else ()
    )
    needs = [
        need
        for name, need in reading.needs.items()
        if key_of(need.package) not in at_hand and (name not in reading.optional or need.declared)
    ]
    fetched = None
    try:
        fetched = install(job, needs) if needs else None
    except Undecided as error:
        if error.outcome.was_interrupted or error.outcome.status == "unavailable":
            raise
        doubts.append(str(error))
    return own, fetched, needs, doubts


def _check(job: Job) -> Checked:
    if not (ty := find_program("ty")):
        raise Undecided(f"ty is not installed: {GET_TOOLS}", "unavailable")
    scope = Reading.of(job.inspection).scope
    assert isinstance(scope, Scope)
    own, fetched, needs, doubts = packages_for(job)
    folders = [each for each in (own, fetched) if each]
    triage = Triage(job, scope, folders)
    # Code is right if it is so on the oldest or the newest Python that it may be meant for.
    running = "{}.{}".format(*sys.version_info)
    first = running if running in scope.versions else scope.versions[-1]
    said = triage.sort(_complaints(job, Path(ty), folders, first))
    for version in dict.fromkeys((scope.versions[-1], scope.versions[0])):
        if said and version != first:
            again = {each[:3] for each in _complaints(job, Path(ty), folders, version)}
            said = [each for each in said if each[:3] in again]
    versions = (
        {each.name: each.version for each in installed_in(fetched).values()} if fetched else {}
    )
    unpinned = {key_of(each.package) for each in needs if not each.requirement}
    newest = newest_release_help({n: v for n, v in versions.items() if key_of(n) in unpinned})
    said = [
        each._replace(detail=newest)
        if each.name and not scope.is_standard(each.name.partition(".")[0])
        else each
        for each in said
    ]
    for package, extra in missing_extras(fetched) if fetched else ():
        if any(key_of(each.package) == key_of(package) for each in needs):
            message = f"`{package}` has no extra `{extra}`"
            said.append(Diagnostic(job.files[0].path, 1, 1, message, "bad-feature", package))
    names = {crate.name for crate in job.inspection.crates if crate.status == "ambiguous"}
    details = {"packages": sorted(map("==".join, versions.items())), "untyped": triage.untyped()}
    resolved = frozenset(name for name in names if triage.is_installed(name))
    return Checked([*job.unsafe_among(versions), *said], doubts, resolved, details)


def _complaints(job: Job, ty: Path, folders: Sequence[Path], version: str) -> list[Complaint]:
    """The settings are ours alone: a project's could switch a rule off."""
    prefix, ty = job.workspace.emptied("python"), ty.resolve()
    (prefix / "ty.toml").write_text(_CONFIG, encoding="utf-8")
    site = prefix / ("Lib" if sys.platform == "win32" else f"lib/python{version}") / "site-packages"
    site.mkdir(parents=True)
    (site / "packages.pth").write_text("\n".join(map(str, folders)), encoding="utf-8")
    argv: list[str | Path] = [ty, "check", "--config-file", prefix / "ty.toml", "--python", prefix]
    argv += ["--python-version", version, "--output-format", "gitlab", "--project", job.root]
    for folder in _script_folders(job):
        argv += ["--extra-search-path", folder]
    paths = [each.path for each in job.files]
    done = job.run(
        [*argv, "--", *(paths if len(paths) < 500 else ".")], readable=[ty, prefix, *folders]
    )
    try:
        return [Complaint.of(each) for each in json.loads(done.stdout)]
    except (ValueError, LookupError, TypeError):
        cause = " ".join(done.stderr.split())[:300] or f"exit code {done.code}"
        raise Undecided(f"ty gave no report ({cause})") from None


def _script_folders(job: Job) -> list[Path]:
    """A script finds the modules beside it."""
    folders = dict.fromkeys((job.root / each.path).parent for each in job.files)
    loose = [each for each in folders if each != job.root and not (each / "__init__.py").exists()]
    return loose if len(loose) <= 3 else []


def _tools(settings: Settings) -> list[Tool]:
    is_wanted = "ty" in settings.gates
    return [
        tool(
            "ty", find_program("ty"), f"Python stays unverified: {GET_TOOLS}.", required=is_wanted
        ),
        tool("uv", find_program("uv"), f"No package can be fetched: {GET_TOOLS}.", required=False),
    ]


def _runtime() -> "Runtime":
    from guardrail.languages.python._runtime import RUNTIME

    return RUNTIME


CHECKER = Checker(SIGNS, source_of, _check, _tools, _runtime, install, also_copied=("py.typed",))

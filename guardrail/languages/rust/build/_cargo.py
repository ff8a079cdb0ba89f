"""Runs cargo in the sandbox, on a package whose crates are already there, and reads its answer."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from guardrail.gates import Finished, Undecided, View, digest, relative_to, remove
from guardrail.languages.rust.build._fetch import Vendored, vendor
from guardrail.languages.rust.build._job import PACKAGE, Job, Layout
from guardrail.languages.rust.build._stand_ins import NOT_DOWNLOADED
from guardrail.languages.rust.build._trust import require_harmless, untrusted_builds
from guardrail.languages.rust.build._users_build import seed
from guardrail.languages.rust.build.assembly import MappedSource
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic, error_in, json_lines
from guardrail.languages.rust.project._lockfile import Lockfile

_SYSTEM_LIBRARY = re.compile(
    r"pkg[-_]config|system library|linker `\S+` not found|cannot find -l|unable to find library"
    r"|failed to find tool|is `\w+` not installed|libclang|\.h: No such file|Could not find",
    re.IGNORECASE,
)
_OUT_OF_MEMORY = re.compile(r"memory allocation of \d+ bytes failed|out of memory|SIGKILL")
# A build script that ran to its end, and found no library, say.
_SCRIPT_REFUSED = re.compile(r"build-script-\w+` \(exit (?:status|code): (?!12[67])")
# A compiled crate cannot be found or read, or is not the one that was built.
_OF_METADATA = frozenset({"E0460", "E0463", "E0464", "E0514", "E0786"})
_MOST_ERRORS = 200

ALL_TARGETS = "--all-targets"

Record = Mapping[str, Any]


class NotDownloaded(Undecided):
    """The build needs a crate that `offline` keeps us from fetching."""


class Unit(NamedTuple):
    """A local target that rustc accepted."""

    files: Sequence[str]
    conditions: Sequence[str]
    """What `cfg` held beyond the platform's own: features, `test`, and what a build script set."""
    is_for_host: bool


@dataclass(frozen=True, slots=True)
class Build:
    """A layout with its crates in place and a folder to build in."""

    layout: Layout
    lock: Lockfile
    vendored: Vendored
    target: Path

    def for_targets(self, flags: Sequence[str]) -> "Build":
        return replace(self, layout=replace(self.layout, targets=flags))


@dataclass(frozen=True, slots=True)
class Compiled:
    errors: tuple[Diagnostic, ...]
    units: tuple[Unit, ...]
    programs: Mapping[str, Path] = field(default_factory=dict)
    """What was linked, by its root file."""
    cached: bool = False
    tests_left_out: str = ""
    """Why only the libraries and programs were checked, though all targets were asked for."""

    @property
    def accepted(self) -> frozenset[str]:
        return frozenset(file for unit in self.units for file in unit.files)

    @property
    def conditions(self) -> frozenset[str]:
        return frozenset(each for unit in self.units for each in unit.conditions) - {"test"}


def prepare(job: Job, layout: Layout, lock: Lockfile, sources: Iterable[MappedSource]) -> Build:
    """Build code can write to the target folder, so it shares one only with its like."""
    vendored = vendor(job, layout, lock)
    unknown = untrusted_builds(layout, lock, vendored)
    require_harmless(job, sources, unknown, runs=layout.model_code_runs)
    is_isolated = layout.model_code_runs and not layout.is_unchanged
    neighbours = [(str(package), package.checksum) for package in unknown]
    kind = (neighbours, is_isolated and layout.contents, job.toolchain.version, vendored.borrowed)
    name = f"target-{digest(*kind)[:12]}"
    target = layout.area / name if layout.area and not is_isolated else job.workspace.area(name)
    target.mkdir(exist_ok=True)
    is_new = not any(target.iterdir())
    if vendored.borrowed and is_new:
        seed(job, layout, vendored.borrowed, target)
    job.workspace.grew |= is_new
    return Build(layout, lock, vendored, target)


def check(job: Job, build: Build) -> Compiled:
    layout = build.layout
    tools = (job.toolchain.version, job.toolchain.host, job.sandbox.description)
    arguments = ["check", *layout.packages, *layout.targets]
    arguments += [f"--target={layout.target}"] if layout.target else []
    shape = (Diagnostic._fields, Unit._fields)
    key = digest(arguments, layout.contents, layout.rustflags, build.lock.text, tools, shape)
    if known := job.cache.get(key):
        errors = tuple(Diagnostic(*fields) for fields in known["errors"])
        return Compiled(errors, tuple(Unit(*fields) for fields in known["units"]), cached=True)
    try:
        compiled = compile_with(job, build, arguments)
    except NotDownloaded as error:
        if not layout.area or ALL_TARGETS not in layout.targets:
            raise
        # The user's own `cargo check` downloads no dev-dependencies.
        fewer = build.for_targets([flag for flag in layout.targets if flag != ALL_TARGETS])
        return replace(check(job, fewer), tests_left_out=str(error))
    job.cache.put(key, {"errors": compiled.errors, "units": compiled.units})
    return compiled


def compile_with(job: Job, build: Build, arguments: Sequence[str]) -> Compiled:
    """Raises Undecided unless rustc gave its word on the local packages."""
    finished = _run_mending(job, build, [job.toolchain.cargo, *arguments])
    records = list(json_lines(finished.stdout))
    errors: dict[Diagnostic, None] = {}
    for record in records:
        if record.get("reason") == "compiler-message" and (error := error_in(record["message"])):
            if not _is_local(record) and error.message == NOT_DOWNLOADED:
                raise NotDownloaded(f"{NOT_DOWNLOADED} of `{record['target']['name']}`")
            if not _is_local(record) or not error.file:
                raise build_failure(job, record["target"]["name"], error.rendered or error.message)
            errors[error._replace(rendered=_without_our_paths(error.rendered, build))] = None
    succeeded = finished.code == 0 and {"reason": "build-finished", "success": True} in records
    if not succeeded and not errors:
        raise build_failure(job, "", finished.stderr)
    artifacts = local_artifacts(records)
    if not build.layout.area and any(artifact["fresh"] for artifact in artifacts):
        raise Undecided("cargo reused an earlier build instead of compiling this code")
    programs = {
        relative_to(build.layout.root, each["target"]["src_path"]): Path(each["executable"])
        for each in artifacts
        if each.get("executable") and each["profile"]["test"] == (arguments[0] == "test")
    }
    if not all(path.resolve().is_relative_to(build.target) for path in programs.values()):
        raise Undecided("build code put a link in the place of the program")
    units = tuple(_unit(artifact, records, build) for artifact in artifacts)
    return Compiled(tuple(errors)[:_MOST_ERRORS], units, programs)


def _run_mending(job: Job, build: Build, command: Sequence[str | Path]) -> Finished:
    """What may be damage to our folders is tried again in new ones, once for each complaint."""
    finished = run_cargo(job, build, command)
    complaint = _sign_of_damage(finished, build)
    if not complaint or job.cache.get(digest("no damage", build.lock.text, complaint)):
        return finished
    remove(build.vendored.folder)
    remove(build.target)
    build.target.mkdir()
    vendor(job, build.layout, build.lock)
    finished = run_cargo(job, build, command)
    if complaint := _sign_of_damage(finished, build):
        job.cache.put(digest("no damage", build.lock.text, complaint), True)
    return finished


def _sign_of_damage(finished: Finished, build: Build) -> str:
    """A failure that neither the code nor a crate of its accounts for."""
    if finished.code == 0:
        return ""
    records = (r for r in json_lines(finished.stdout) if r.get("reason") == "compiler-message")
    errors = list(filter(None, (error_in(record["message"]) for record in records)))
    locked = {package.name.replace("-", "_") for package in build.lock.packages}
    for error in errors:
        is_unreadable = error.code in _OF_METADATA and error.name in locked
        if is_unreadable or not error.file or str(build.target) in error.rendered:
            return error.message
    if errors or _SCRIPT_REFUSED.search(finished.stderr) or _OUT_OF_MEMORY.search(finished.stderr):
        return ""
    return "".join(re.findall(r"^error.*", finished.stderr, re.MULTILINE)[:1]) or "no reason"


def _unit(artifact: Record, records: Iterable[Record], build: Build) -> Unit:
    kinds = artifact["target"]["kind"]
    conditions = [f'feature="{name}"' for name in artifact["features"]]
    conditions += ["test"] if artifact["profile"]["test"] else []
    for record in records if "custom-build" not in kinds else ():
        if record.get("package_id") == artifact["package_id"]:
            conditions += record.get("cfgs", ())
    is_for_host = Path(artifact["filenames"][0]).is_relative_to(build.target / "debug")
    return Unit(sorted(files_read([artifact], build)), conditions, is_for_host)


def local_artifacts(records: Iterable[Record]) -> list[Record]:
    return [
        each for each in records if each.get("reason") == "compiler-artifact" and _is_local(each)
    ]


def files_read(artifacts: Iterable[Record], build: Build) -> frozenset[str]:
    """Rustc lists them in a file beside its output, one `path:` a line."""
    names = set()
    for artifact in artifacts:
        names.add(artifact["target"]["src_path"])
        output = Path(artifact["filenames"][0])
        listings = [output.with_name(output.stem.removeprefix("lib") + ".d")]
        if "custom-build" in artifact["target"]["kind"]:
            listings = list(output.parent.glob("*.d"))
        for listing in (each for each in listings if each.is_file() and not each.is_symlink()):
            lines = listing.read_text(encoding="utf-8", errors="replace").splitlines()
            names.update(line[:-1].replace("\\ ", " ") for line in lines if line.endswith(":"))
    return frozenset(relative_to(build.layout.root, name) for name in names)


def run_cargo(
    job: Job,
    build: Build,
    command: Sequence[str | Path],
    *,
    last: Sequence[str] = (),
    tools: View | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """`tools` is what the sandbox must show for a program other than cargo."""
    layout, vendored = build.layout, build.vendored
    view = tools or View(job.workspace.emptied("scratch"))
    view = replace(
        view,
        readable=[*view.readable, *job.toolchain.files, layout.visible, build.vendored.folder],
        writable=[build.target],
        programs=[*view.programs, job.toolchain.rustc.parent],
        replaced={vendored.home_in_sandbox: vendored.home} if vendored.borrowed else {},
    )
    profile = {"CARGO_PROFILE_DEV_DEBUG": "false"}
    if vendored.borrowed:
        profile = {k: v for k, v in os.environ.items() if k.startswith("CARGO_PROFILE_DEV_")}
    variables = {
        "CARGO_HOME": str(vendored.home_in_sandbox),
        "CARGO_TARGET_DIR": str(build.target),
        "CARGO_INCREMENTAL": "1" if layout.area else "0",
        **profile,
        "RUSTC": str(job.toolchain.rustc),
        **(env or {}),
    }
    flags = ["--frozen", "--manifest-path", str(layout.manifest), "--message-format=json"]
    finished = job.sandbox.run(
        [*command, *flags, *last], view, job.budget, env=variables, doing="compiling"
    )
    if len(re.findall(r"^ *(?:Compiling|Checking) ", finished.stderr, re.M)) > 1:
        job.workspace.grew = True
    if finished.limit:
        raise job.budget.exceeded(finished.limit, "the build")
    return finished


def build_failure(job: Job, crate: str, output: str) -> Undecided:
    """The build failed without an error in the code under judgement."""
    if _OUT_OF_MEMORY.search(output):
        return job.budget.exceeded("memory", "the build")
    lines = [line.strip()[:300] for line in output.splitlines() if line.strip()]
    first = next((line for line in lines if line.startswith("error")), lines[-1] if lines else "")
    first = re.sub(r"^error\S*: | \(/[^)]*\)", "", first) or "cargo gave no reason"
    clues = [line for line in lines if _SYSTEM_LIBRARY.search(line) and "cargo:" not in line]
    if clues:
        return Undecided(f"a system library or tool is missing: {first} ({clues[-1]})")
    is_ours = crate.replace("_", "-") in ("", PACKAGE)
    return Undecided(f"{'the build' if is_ours else f'`{crate}`'} did not get through: {first}")


def _is_local(record: Record) -> bool:
    return "path+file:" in record["package_id"]


def _without_our_paths(text: str, build: Build) -> str:
    crates = re.escape(str(build.vendored.home_in_sandbox / build.vendored.crates))
    text = re.sub(rf"{crates}[/\\]([^/\\]+?)(?:-[0-9a-f]{{8}})?(?=[/\\])", r"\1", text)
    return text.replace(f"{build.layout.root}/", "")

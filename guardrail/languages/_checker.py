"""The frame of a gate that checks files with one tool, such as a type checker.

It copies the code into a workspace, lets the language run its tool there in the sandbox, and maps
what the tool says back to the reply. Of an edit, only what it introduces is reported.
"""

import os
import re
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

from guardrail import _limits
from guardrail._answers import Question
from guardrail._artifacts import Artifact, Dependency, Inspection, Subject
from guardrail._policy import Gated
from guardrail._report import Finding, GateResult, GateStatus
from guardrail._settings import Settings
from guardrail.gates import (
    MOST_FINDINGS,
    Budget,
    Finished,
    Input,
    Outcome,
    Ran,
    Undecided,
    View,
    Workspace,
    digest,
    failure,
    find_sandbox,
    lease,
    remove,
    run,
)
from guardrail.inventory import Inventory
from guardrail.languages import Signs, own_files
from guardrail.languages._language import Tool

if TYPE_CHECKING:
    from guardrail.languages._runner import Runtime

UNNAMED = "block_"
"""How the name starts that we give a block with none."""
_CUT_OFF = "the reply was cut off in the middle of its code"
# After this long an environment is installed again, since newer releases may be out.
_FRESH_SECONDS = 7 * 24 * 3600
# key = <your key>
_BLANK = re.compile(r"[=:(,] ?<[A-Za-z][\w -]*+>")
_PLAIN_PATH = re.compile(r"(?:\w[\w.@\[\]-]{0,99}/){0,20}\w[\w.@\[\]-]{0,99}", re.ASCII)


class Source(NamedTuple):
    """An artifact as the tool is to read it."""

    text: str
    suffix: str
    """It is added to the file's name, unless that ends so already."""
    lines: Sequence[int] = ()
    """For each line of `text`, the artifact's line, from 1. Empty if they are the same."""
    margin: int = 0
    """How many characters were cut from the front of every line."""


class File(NamedTuple):
    path: str
    """Relative to `Job.root`."""
    artifact: Artifact
    source: Source


class Diagnostic(NamedTuple):
    """Something that does not exist, or a syntax error. Loose typing is none."""

    path: str
    line: int
    column: int
    message: str
    rule: str = "build-error"
    """Or `fabricated-api`."""
    name: str = ""
    detail: str = ""
    suggestions: Sequence[str] = ()
    is_doubt: bool = False
    """The code may be right, but is not checked: the gate is inconclusive, for this reason."""


class Checked(NamedTuple):
    diagnostics: Sequence[Diagnostic] = ()
    doubts: Sequence[str] = ()
    """Each reason why a part was not checked, such as a package that has no types."""
    resolved: frozenset[str] = frozenset()
    """The `ambiguous` names that the tool found."""
    details: Mapping[str, Any] = {}


@dataclass(frozen=True, slots=True)
class Job:
    settings: Settings
    inventory: Inventory
    inspection: Inspection
    budget: Budget
    workspace: Workspace
    root: Path
    """A copy of the project's files in this language, with the code under check laid over it."""
    files: Sequence[File] = ()
    """The code under check."""

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode(errors="replace"))

    def run(
        self,
        argv: Sequence[str | Path],
        *,
        readable: Sequence[Path] = (),
        programs: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
    ) -> Finished:
        """Runs a tool in `root`, in the sandbox. A limit that stops it raises `Undecided`."""
        view = View(
            self.workspace.emptied("scratch"), [self.root, *readable], (), programs, self.root
        )
        finished = find_sandbox().run(argv, view, self.budget, env=env, doing="checking the code")
        if finished.limit:
            raise self.budget.exceeded(finished.limit, "the check")
        return finished

    def environment(self, contents: object, install: Callable[[Path], None]) -> Path:
        """A folder that `install` fills, and that is kept for the same `contents` (JSON values).

        `install` runs none of the packages' code, and raises `Undecided` if it fails.
        """
        name = f"{self.inventory.language}-{digest(contents)[:24]}"
        folder = self.workspace.area(name) / "packages"
        stamp = folder.with_name("installed")
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > _FRESH_SECONDS:
            if self.settings.offline and stamp.exists():
                return folder
            stamp.unlink(missing_ok=True)
            remove(folder)
            folder.mkdir()
            self.workspace.grew = True
            install(folder)
            stamp.touch()
        return folder

    def unsafe_among(self, installed: Mapping[str, str]) -> list[Diagnostic]:
        """Of these packages and versions, which others brought along, the denied and malicious."""
        return [
            Diagnostic(self.files[0].path, 1, 1, concern.message, concern.rule, name)
            for name, version in installed.items()
            for concern in self.inventory.concerns_for(name, version)
        ]


@dataclass(frozen=True, slots=True)
class Checker:
    signs: Signs
    """Its gate is the first of these signs' `gates`. The others run the code."""
    source_of: Callable[[Artifact, Sequence[File]], Source]
    """Is given the files before it too. It blanks a model's comments that silence the tool."""
    check: Callable[[Job], Checked]
    """Raises `Undecided(how_to_get_it, "unavailable")` if the tool is missing."""
    tools: Callable[[Settings], list[Tool]]
    runtime: "Callable[[], Runtime]"
    install: Callable[[Job, Sequence[Dependency]], object] | None = None
    """Fills a `Job.environment` with these packages, for `guardrail warm`."""
    also_copied: tuple[str, ...] = ()
    """The endings of the project's other files that the tool needs."""


class CheckerGates:
    """`Language.gates` is `partial(CheckerGates, CHECKER)`. All that it keeps warm is on disk."""

    def __init__(self, checker: Checker, settings: Settings, inventory: Inventory) -> None:
        self._checker, self._settings, self._inventory = checker, settings, inventory

    def run(
        self,
        inspection: Inspection,
        *,
        cancel: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Gated:
        settings, signs = self._settings, self._checker.signs
        budget = Budget(settings.gate_timeout, settings.gate_memory_mb, cancel, progress)
        results: list[GateResult] = []
        findings: list[Finding] = []
        checked, resolved = None, frozenset[str]()
        for gate in (each for each in signs.gates if each in settings.gates):
            started = time.monotonic()
            try:
                if gate == signs.gates[0]:
                    checked, resolved = self._outcome(inspection, budget)
                    outcome = checked
                else:
                    outcome = self._run_gate(gate, inspection, budget, checked)
            except Undecided as error:
                outcome = error.outcome
            findings += outcome.findings[:MOST_FINDINGS]
            results.append(outcome.as_result(gate, time.monotonic() - started))
        return Gated(tuple(results), tuple(findings), resolved)

    def execute(
        self,
        inspection: Inspection,
        inputs: Sequence[Input],
        *,
        seconds: float = 2.0,
        cancel: threading.Event | None = None,
    ) -> list[Ran]:
        from guardrail.languages._runner import Runner

        budget = Budget(self._settings.gate_timeout, self._settings.gate_memory_mb, cancel)
        with self._job(inspection, budget) as job:
            return Runner(job, self._checker, self._checker.runtime()).execute(inputs, seconds)

    def tools(self) -> list[Tool]:
        return self._checker.tools(self._settings)

    def warm(
        self, packages: Sequence[str], *, workers: int, progress: Callable[[str], None]
    ) -> dict[str, str]:
        """Fetches each package, which leaves it in the installer's cache."""
        problems, settings, install = (
            dict.fromkeys(packages, ""),
            self._settings,
            self._checker.install,
        )
        questions = [Question(name, language=self._inventory.language) for name in packages]
        for name, answer in zip(packages, self._inventory.ask(questions), strict=True):
            if answer.concerns or not answer.package:
                problems[name] = answer.concerns[0].message if answer.concerns else answer.reason
            elif install:
                with job_without_code(settings, self._inventory, progress) as job:
                    try:
                        install(job, [Dependency(name, answer.package)])
                    except Undecided as error:
                        problems[name] = str(error)
        return problems

    @contextmanager
    def _job(self, inspection: Inspection, budget: Budget) -> Iterator[Job]:
        inventory = self._inventory.at(inspection.subject.project)
        try:
            with lease(self._settings, budget) as workspace:
                root = workspace.emptied("code")
                yield Job(self._settings, inventory, inspection, budget, workspace, root)
        except OSError as error:
            cause = f"the work folder cannot be used ({error.filename}: {error.strerror})"
            raise Undecided(cause) from error

    def _run_gate(
        self, gate: str, inspection: Inspection, budget: Budget, checked: Outcome | None
    ) -> Outcome:
        from guardrail.languages._runner import Runner

        if not (code := code_in(inspection.subject)):
            return self._idle
        with self._job(inspection, budget) as job:
            runner = Runner(job, self._checker, self._checker.runtime(), checked)
            if any(each.cut_off for each in code):
                raise Undecided(_CUT_OFF)
            return runner.outcome_of(gate)

    @property
    def _idle(self) -> Outcome:
        return Outcome("skipped", f"there is no {self._checker.signs.title} source")

    def _outcome(self, inspection: Inspection, budget: Budget) -> tuple[Outcome, frozenset[str]]:
        subject, code = inspection.subject, code_in(inspection.subject)
        doubts = [_CUT_OFF] if any(each.cut_off for each in code) else []
        if not (whole := [each for each in code if not each.cut_off]):
            return Outcome("inconclusive", _CUT_OFF) if doubts else self._idle, frozenset()
        with self._job(inspection, budget) as job:
            signs, endings = self._checker.signs, self._checker.also_copied
            copy_home(job, signs, lambda e: signs.owns(e.name) or e.name.endswith(endings))
            job = replace(job, files=files_of(whole, home_of(subject), self._checker.source_of))
            checked = self._check(job)
            said = self._introduced(job, checked.diagnostics)
        findings = [_finding(each, file) for each, file in said if not _is_excused(each, file)]
        details = {"sandbox": find_sandbox().description, **checked.details}
        if findings:
            return failure(findings, **details), checked.resolved
        doubts += [*checked.doubts, *(each.message for each, _ in said)]
        status: GateStatus = "inconclusive" if doubts else "passed"
        return Outcome(
            status, "; ".join([*dict.fromkeys(doubts)][:3]), (), details
        ), checked.resolved

    def _check(self, job: Job) -> Checked:
        for file in job.files:
            job.write(file.path, file.source.text)
        return self._checker.check(job)

    def _introduced(self, job: Job, said: Sequence[Diagnostic]) -> list[tuple[Diagnostic, File]]:
        """What the tool said of the code under check, less what it says of it before the edits."""
        found = list(_located(said, job.files))
        if not any(file.artifact.before for _, file in found):
            return found
        earlier = [self._as_it_was(file) for file in job.files]
        old = self._check(replace(job, files=earlier)).diagnostics
        known = Counter(
            _identity(*each) for each in _located(old, earlier) if each[1].artifact.before
        )
        new = []
        for each in found:
            known[_identity(*each)] -= 1
            new += [each] if known[_identity(*each)] < 0 else []
        return new

    def _as_it_was(self, file: File) -> File:
        if not file.artifact.before:
            return file
        artifact = replace(file.artifact, text=file.artifact.before)
        return File(file.path, artifact, self._checker.source_of(artifact, ()))


@contextmanager
def job_without_code(
    settings: Settings, inventory: Inventory, progress: Callable[[str], None] | None
) -> Iterator[Job]:
    """For fetching packages, or for reading them."""
    budget = Budget(settings.gate_timeout, settings.gate_memory_mb, None, progress)
    with lease(settings, budget) as workspace:
        nothing = Inspection(Subject(()))
        yield Job(settings, inventory, nothing, budget, workspace, workspace.emptied("code"))


def newest_release_help(releases: Mapping[str, str]) -> str:
    """For something that a package lacks, where nothing said which release the code is for."""
    named = ", ".join(f"`{package}` {version}" for package, version in releases.items())
    advice = "if the code is for an older one, name it in the manifest or the install command"
    return f"help: no version is named, so the newest was used ({named}); {advice}" if named else ""


def tool(name: str, program: str | Path | None, advice: str, *, required: bool = True) -> Tool:
    """A program as `guardrail doctor` shows it, by what it says to `--version`."""
    try:
        said = run([program, "--version"], Budget(20), env=os.environ) if program else None
    except Undecided:
        said = None
    if said is None or said.code:
        return Tool(name, None, required, advice)
    number = re.search(r"\d+\.\d+[\w.-]*", said.stdout)
    return Tool(name, number[0] if number else "unknown version", required, "")


def code_in(subject: Subject) -> list[Artifact]:
    return [e for e in subject.artifacts if e.kind == "source" and not e.expected_to_fail]


def copy_home(job: Job, signs: Signs, is_wanted: Callable[[Path], bool]) -> None:
    """Of a folder that is no project, only the files that lie directly in it."""
    subject, copied = job.inspection.subject, 0
    if not (home := home_of(subject)):
        return
    for folder, name in own_files(str(home), [signs]):
        if not subject.project and folder != str(home):
            break
        if (file := Path(folder, name)).is_file() and is_wanted(file):
            if (copied := copied + 1) > _limits.FILES:
                raise Undecided(f"the project has over {_limits.FILES:,} files")
            (target := job.root / file.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
            target.chmod(0o755 if os.access(file, os.X_OK) else 0o644)


def files_of(
    artifacts: Sequence[Artifact],
    home: Path | None,
    source_of: Callable[[Artifact, Sequence[File]], Source],
) -> list[File]:
    files: list[File] = []
    taken: set[str] = set()
    for number, artifact in enumerate(artifacts, 1):
        source, path = source_of(artifact, files), _path_of(artifact, home)
        path += "" if path.endswith(source.suffix) else source.suffix
        if path == source.suffix or path in taken:
            path = str(PurePosixPath(path).with_name(f"{UNNAMED}{number}{source.suffix}"))
        taken.add(path)
        files.append(File(path, artifact, source))
    return files


def home_of(subject: Subject) -> Path | None:
    on_disk = (Path(each.path).parent for each in subject.artifacts if each.on_disk and each.path)
    return subject.project or next(on_disk, None)


def _path_of(artifact: Artifact, home: Path | None) -> str:
    """Its place in the copy, or nothing if it has none. A model's path may be anything."""
    path = Path(artifact.path or "")
    if home and path.is_absolute():
        path = Path(os.path.relpath(path, home))
    is_safe = artifact.on_disk or _PLAIN_PATH.fullmatch(path.as_posix())
    is_inside = path.name and not path.is_absolute() and ".." not in path.parts
    return path.as_posix() if is_safe and is_inside and not artifact.fragment else ""


def _located(
    said: Sequence[Diagnostic], files: Sequence[File]
) -> Iterator[tuple[Diagnostic, File]]:
    by_path = {file.path: file for file in files}
    return ((each, by_path[each.path]) for each in said if each.path in by_path)


def _is_excused(said: Diagnostic, file: File) -> bool:
    has_blank = not file.artifact.on_disk and _BLANK.search(_line_of(file.source.text, said.line))
    is_partial = bool(file.artifact.fragment or has_blank) and said.rule == "build-error"
    return (
        said.is_doubt or is_partial or (file.artifact.said_to_fail and said.rule != "unsafe-crate")
    )


def _identity(said: Diagnostic, file: File) -> tuple[str, str, str]:
    """What stays the same when an edit moves a line."""
    return said.path, said.message, _line_of(file.source.text, said.line).strip()


def _line_of(text: str, line: int) -> str:
    return "".join(text.split("\n")[line - 1 : line])


def _finding(said: Diagnostic, file: File) -> Finding:
    artifact, lines = file.artifact, file.source.lines
    row = lines[min(said.line, len(lines)) - 1] if lines else said.line
    line, column = artifact.position(row, own := said.column + file.source.margin)
    return Finding(
        rule=said.rule,
        name=said.name,
        file=artifact.origin,
        line=line,
        column=column,
        message=said.message,
        suggestions=list(said.suggestions),
        source_line=" " * (column - own) + _line_of(artifact.text, row)[:2000],
        detail=said.detail,
    )

"""The `tests` and `run` gates of the languages that have a `Checker`.

It chooses which of the code is to be run, and lays that out afresh with its tests for each run.
A language's `Runtime` says how to start it.
"""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from guardrail._artifacts import Artifact
from guardrail._report import Finding
from guardrail.gates import Input, Outcome, Ran, Undecided, find_sandbox, worst
from guardrail.gates._cases import Suite, holds_answers, read_suite
from guardrail.gates._runs import (
    LOADING,
    Argv,
    Dialect,
    Stage,
    require_sandbox,
    run_inputs,
    unless_lacking,
)
from guardrail.gates._trials import (
    FOR_ANOTHER,
    NO_TESTS,
    OUT_OF_REACH,
    RUN_SECONDS,
    judged,
    judged_alone,
    run_once,
    try_cases,
    unbuilt,
    unless_failed_before,
)
from guardrail.languages import own_files
from guardrail.languages._checker import (
    UNNAMED,
    Checker,
    File,
    Job,
    Source,
    code_in,
    copy_home,
    files_of,
    home_of,
)

_TESTS = "guardrail_tests"
"""The folder for tests that do not lie in the project."""
_WORD = re.compile(r"[\w$]+[?!]?")
_MOST_PROGRAMS = 20
_LARGEST_COPIED = 20_000_000
# Packages are read-only in the sandbox, so Python may have to compile pandas for every run.
_GRACE = 20.0


class Outline(NamedTuple):
    """What stands at the top level of a file."""

    defined: frozenset[str]
    """Its functions and classes, and their methods."""
    bound: frozenset[str]
    """Every name that it gives a meaning, by an import or an assignment too."""
    acts: bool
    """Whether running it does more than define things."""
    is_main: bool = False
    """Whether it says that it is a program, as `if __name__ == "__main__"` does."""
    has_tests: bool = False
    has_examples: bool = False
    """In its documentation."""


class Launch(NamedTuple):
    """How to start the code that lies in `Job.root`."""

    program: Callable[[str], Argv]
    driver: Argv
    """See `gates/_runs.py`. A request has `code` to load, and `calls`, `tests` or `examples`."""
    readable: Sequence[Path]
    programs: Sequence[Path] = ()
    env: Mapping[str, str] = {}
    packages: Mapping[str, str] = {}
    """The version of each that was fetched."""


class Runtime(NamedTuple):
    dialect: Dialect
    outline: Callable[[str], Outline]
    test_file: re.Pattern[str]
    """The paths of the files that a project's test runner runs."""
    launch: Callable[[Job, str | None, Sequence[str]], Launch]
    """Is given the paths of the code under test and of the tests, which it makes find that code."""
    source_of: Callable[[Artifact], Source]
    too_new: str = "(?!)"
    """A pattern for errors that mean an older interpreter, if the checker accepted the code."""
    isolates_files: bool = False
    """Each file of tests needs a process of its own."""


@dataclass(frozen=True, eq=False)
class _Piece:
    file: File
    outline: Outline

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def text(self) -> str:
        return self.file.source.text

    @property
    def is_named(self) -> bool:
        return self.file.artifact.on_disk or not PurePosixPath(self.path).name.startswith(UNNAMED)

    def finding(self, rule: str, name: str, message: str) -> Finding:
        artifact = self.file.artifact
        line, column = artifact.position(1, 1)
        return Finding(
            rule=rule, name=name, file=artifact.origin, line=line, column=column, message=message
        )


@dataclass(frozen=True)
class Runner:
    job: Job
    checker: Checker
    runtime: Runtime
    checked: Outcome | None = None
    """What the checker's gate said, if it ran."""

    def outcome_of(self, gate: str) -> Outcome:
        if self.checked and self.checked.status == "failed":
            return unbuilt(self.checked, self.runtime.dialect, is_reported=True)
        outcomes = []
        for run in self._tests() if gate == "tests" else self._once():
            require_sandbox(self.job.settings)
            try:
                outcomes.append(run())
            except Undecided as error:
                outcomes.append(error.outcome)
        if not outcomes:
            return FOR_ANOTHER
        outcome = worst(outcomes)
        return replace(outcome, details={"sandbox": find_sandbox().description, **outcome.details})

    def execute(self, inputs: Sequence[Input], seconds: float) -> list[Ran]:
        require_sandbox(self.job.settings)
        if not self._offered or any(each.file.artifact.cut_off for each in self._pieces):
            raise Undecided("there is no whole code to run")
        return run_inputs(
            inputs,
            lambda given: self._run_program(self._programs()[-1], seconds, given),
            lambda given: self._call(self._defining(_called(given))[-1], seconds, given),
        )

    # What there is to run

    def _tests(self) -> Iterator[Callable[[], Outcome]]:
        job, signs = self.job, self.checker.signs
        if not job.settings.tests:
            if not (paths := self._own_tests()):
                raise Undecided(NO_TESTS)
            yield partial(self._try_own_tests, paths)
            return
        suite = read_suite(job.settings.tests, signs.name, job.settings.languages)
        if suite.sources:
            words = _words(*suite.sources.values())
            yield from (partial(self._try_tests, e, suite) for e in self._defining(words))
        if calls := [each for each in suite.cases if each.function]:
            for piece in self._defining(_called(each.given for each in calls)):
                yield partial(self._try_cases, piece, suite, is_call=True)
        if len(calls) < len(suite.cases):
            yield from (partial(self._try_cases, e, suite, is_call=False) for e in self._programs())

    def _once(self) -> Iterator[Callable[[], Outcome]]:
        # A project's module may act as it is loaded, and still be no program.
        is_loose = not self.job.inspection.subject.project
        programs = [
            each
            for each in self._offered
            if (each.outline.is_main or (each.outline.acts and (is_loose or not each.is_named)))
            and not each.outline.has_tests
        ]
        examples = [e for e in self._sound if e.outline.has_tests or e.outline.has_examples]
        pieces = list(dict.fromkeys([*programs, *examples]))
        if len(pieces) > _MOST_PROGRAMS:
            raise Undecided(f"there are over {_MOST_PROGRAMS} programs and files of examples")
        for piece in pieces or self._pieces[:1]:
            runs = self._run_alone(piece) if piece in programs else ()
            tests = self._run_examples(piece) if piece in examples else ()
            yield partial(judged_alone, runs, tests, piece.finding)

    @cached_property
    def _pieces(self) -> list[_Piece]:
        subject, runtime = self.job.inspection.subject, self.runtime
        files = files_of(code_in(subject), home_of(subject), lambda e, _: runtime.source_of(e))
        return [_Piece(each, runtime.outline(each.source.text)) for each in files]

    @cached_property
    def _sound(self) -> list[_Piece]:
        """Code that may be meant to fail, or is the user's own quoted back, is not the answer."""
        prompt = "".join(self.job.inspection.subject.prompt.split())
        kept = [each for each in self._pieces if not each.file.artifact.said_to_fail]
        return [each for each in kept if "".join(each.text.split()) not in prompt] or kept

    @cached_property
    def _offered(self) -> list[_Piece]:
        code = [each for each in self._sound if not self.runtime.test_file.search(each.path)]
        return code or self._sound

    def _defining(self, words: Collection[str], but: _Piece | None = None) -> list[_Piece]:
        """Those that define most of what is called. An example of use defines none."""
        if not self._offered:
            raise Undecided("all of the code is said to fail")
        pieces = [each for each in self._offered if each is not but] or self._offered
        scores = [len(each.outline.defined.intersection(words) - {"main"}) for each in pieces]
        best = [each for each, score in zip(pieces, scores, strict=True) if score == max(scores)]
        return best[:_MOST_PROGRAMS] if max(scores) and not best[0].is_named else best[:1]

    def _programs(self) -> list[_Piece]:
        acting = [each for each in self._offered if each.outline.acts]
        reading = [e for e in acting if re.search(self.runtime.dialect.reads, self._whole(e))]
        chosen = reading or [each for each in acting if each.outline.is_main] or acting
        if sum(each.is_named for each in chosen) > 1:
            raise Undecided("there are several programs, and the cases do not say which to run")
        return chosen[:_MOST_PROGRAMS] or self._defining(())

    def _own_tests(self) -> list[str]:
        if not (home := home_of(self.job.inspection.subject)):
            return []
        files = (Path(*each) for each in own_files(str(home), [self.checker.signs]))
        if not self.job.inspection.subject.project:
            files = (each for each in home.iterdir())
        paths = [file.relative_to(home).as_posix() for file in files]
        paths += [each.path for each in self._pieces if each.is_named]
        return sorted({path for path in paths if self.runtime.test_file.search(path)})

    def _whole(self, piece: _Piece) -> str:
        """A block that names no file goes on from those before it that it needs."""
        text, bound = piece.text, piece.outline.bound
        earlier = [] if piece.is_named else self._pieces[: self._pieces.index(piece)]
        for each in reversed(earlier):
            if each in self._sound and each.outline.bound & (_words(text) - bound):
                text, bound = f"{each.text}\n{text}", bound | each.outline.bound
        return text

    # Running it

    def _try_cases(self, piece: _Piece, suite: Suite, *, is_call: bool) -> Outcome:
        cases = [each for each in suite.cases if bool(each.function) == is_call]
        run = partial(self._call if is_call else self._run_program, piece, suite.settings.seconds)
        trials = try_cases(suite, cases, run, self.job.workspace, self.job.budget)
        return judged(trials, piece.finding)

    def _try_tests(self, piece: _Piece, suite: Suite) -> Outcome:
        home = home_of(self.job.inspection.subject)
        is_inside = home and suite.folder.resolve().is_relative_to(home.resolve())
        tested = piece.outline.defined & _words(*suite.sources.values()) - {"main"}
        if is_inside and not piece.is_named and (rival := self._rival(tested)):
            raise Undecided(f"the code names no file, so the tests may be of {rival} instead")
        top = home.resolve() if home and is_inside else suite.folder.resolve()
        folder = PurePosixPath("" if is_inside else _TESTS)
        paths = {
            file: str(folder / file.parent.resolve().relative_to(top).as_posix() / file.name)
            for file in suite.sources
        }
        usual = {f: path for f, path in paths.items() if self.runtime.test_file.search(f.name)}
        tests = usual or paths
        given = {path: file for file, path in (tests if is_inside else paths).items()}
        if not is_inside and self.job.settings.tests == suite.folder:
            beside = (Path(*each) for each in own_files(str(top), [self.checker.signs]))
            beside = (each for each in beside if not holds_answers(each, suite.folder))
            given |= {str(folder / each.relative_to(top).as_posix()): each for each in beside}
        for file, path in paths.items():
            # The user's own answer, lying beside the tests, must not be tested in the code's place.
            if file not in tests and self.runtime.outline(suite.sources[file]).defined & tested:
                given.pop(path, None)
        code = None if is_inside and piece.is_named else piece
        trials = self._run_tests(code, [*tests.values()], suite.settings.seconds, given)
        return judged(trials, piece.finding)

    def _try_own_tests(self, paths: Sequence[str]) -> Outcome:
        named = [each for each in self._pieces if each.is_named]
        loose = [each for each in self._offered if not each.is_named and each.outline.defined]
        if loose or not named:
            raise Undecided(OUT_OF_REACH)
        trials = self._run_tests(None, paths, RUN_SECONDS)
        if any(not e.file.artifact.on_disk or e.file.artifact.before is not None for e in named):
            before = partial(self._run_tests, None, paths, RUN_SECONDS, is_undone=True)
            trials = unless_failed_before(trials, before)
        return judged(trials, next((e for e in self._offered if e.is_named), named[0]).finding)

    def _run_alone(self, piece: _Piece) -> Iterator[Ran]:
        [ran] = self._run_program(piece, RUN_SECONDS, [Input()], is_at_home=True)
        whole = self._whole(piece)
        imported = (e.text for e in self._pieces if PurePosixPath(e.path).stem in _words(whole))
        ran = run_once(ran, "\n".join([whole, *imported]), self.runtime.dialect)
        if ran.has_failed and ran.subclass == "identity" and not self._is_whole(piece, ran):
            ran = ran.set_aside(f"may be an excerpt: it {ran.problem}")
        yield replace(ran, name=piece.path if piece.is_named else "the program")

    def _is_whole(self, piece: _Piece, ran: Ran) -> bool:
        """A name that is nowhere defined may be the reader's to supply: `df` in `df.head()`."""
        is_undefined = re.search(r"not defined|undefined local|uninitialized|for main", ran.problem)
        artifact = piece.file.artifact
        is_program = artifact.on_disk or (piece.outline.is_main and not artifact.fragment)
        return is_program or not is_undefined

    def _run_examples(self, piece: _Piece) -> Iterator[Ran]:
        if piece.outline.has_examples:
            stage, launch = self._staged(piece)
            request = {"code": str(self.job.root / piece.path), "examples": True}
            yield from map(self._weighed, stage.drive(launch.driver, request, RUN_SECONDS))
        if piece.outline.has_tests:
            # Tests in a block of their own may import the code under a name that it was not given.
            wanted = _words(piece.text) - piece.outline.defined
            other = self._defining(wanted, but=piece)[-1]
            code = other if not other.is_named and other.outline.defined & wanted else None
            yield from self._run_tests(code, [piece.path], RUN_SECONDS, alone=piece)

    def _run_program(
        self, piece: _Piece, seconds: float, inputs: Sequence[Input], *, is_at_home: bool = False
    ) -> Iterator[Ran]:
        if not piece.outline.acts:
            lack = Ran("missing", "found no program to run, only definitions", "", "identity")
            yield from [lack] * len(inputs)
            return
        stage, launch = self._staged(piece, is_at_home=is_at_home)
        for given in inputs:
            yield self._weighed(stage.run_program(launch.program(piece.path), given, seconds))

    def _call(self, piece: _Piece, seconds: float, calls: Sequence[Input]) -> Iterator[Ran]:
        stage, launch = self._staged(piece)
        request = {"code": str(self.job.root / piece.path)}
        for ran in stage.run_calls(launch.driver, request, calls, seconds):
            yield self._weighed(ran, piece)

    def _run_tests(
        self,
        code: _Piece | None,
        paths: Sequence[str],
        seconds: float,
        given: Mapping[str, Path] | None = None,
        *,
        is_undone: bool = False,
        alone: _Piece | None = None,
    ) -> Iterator[Ran]:
        stage, launch = self._staged(code, paths, given, is_undone=is_undone, alone=alone)
        root = self.job.root
        paths = [path for path in paths if (root / path).exists()]
        for group in [[path] for path in paths] if self.runtime.isolates_files else [paths]:
            request = {"code": code and str(root / code.path), "tests": group}
            for ran in stage.drive(launch.driver, request, seconds) if group else ():
                name = ran.name.replace(f"{_TESTS}/", "")
                yield replace(unless_lacking(self._weighed(ran, code)), name=name)

    def _staged(
        self,
        code: _Piece | None,
        tests: Sequence[str] = (),
        given: Mapping[str, Path] | None = None,
        *,
        is_at_home: bool = False,
        is_undone: bool = False,
        alone: _Piece | None = None,
    ) -> tuple[Stage, Launch]:
        """Code that has run may have left links behind, so nothing is written where it has been."""
        job = replace(self.job, files=[each.file for each in self._pieces])
        job.workspace.emptied(job.root.name)
        copy_home(job, self.checker.signs, self._is_copied)
        for piece in self._pieces:
            artifact = piece.file.artifact
            if is_undone and artifact.before is not None:
                job.write(piece.path, artifact.before)
            elif is_undone and artifact.changed:
                (job.root / piece.path).unlink(missing_ok=True)
            elif not is_undone and not (given and _is_configuration(piece)):
                job.write(piece.path, self._whole(piece) if piece in (code, alone) else piece.text)
        for path, file in (given or {}).items():
            (job.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, job.root / path)
        launch = self.runtime.launch(job, code.path if code else None, tests)
        if unsafe := job.unsafe_among(launch.packages):
            raise Undecided(f"the code was not run: {unsafe[0].message}")
        stage = Stage(
            job.workspace,
            job.budget,
            self.runtime.dialect,
            [job.root, *launch.readable],
            launch.programs,
            launch.env,
            grace=_GRACE if job.inspection.dependencies or (tests and not code) else 0,
        )
        is_at_home |= bool(tests)
        return replace(stage, cwd=job.root, writable=[job.root]) if is_at_home else stage, launch

    def _is_copied(self, file: Path) -> bool:
        """Tests read a project's data. What lies beside a loose file may be anything."""
        project, tests = self.job.inspection.subject.project, self.job.settings.tests
        if tests and holds_answers(file, tests):
            return False
        if not project:
            return self.checker.signs.owns(file.name)
        is_own = file.resolve().is_relative_to(project.resolve()) and file.name[0] != "."
        return is_own and file.stat().st_size <= _LARGEST_COPIED

    def _weighed(self, ran: Ran, loaded: _Piece | None = None) -> Ran:
        if not ran.has_failed:
            return ran
        is_accepted = self.checked is not None and self.checked.status == "passed"
        if is_accepted and re.search(self.runtime.too_new, ran.problem):
            return ran.set_aside(f"may need a newer {self.checker.signs.title}: it {ran.problem}")
        if ran.name == LOADING and loaded and re.search(self.runtime.dialect.reads, loaded.text):
            return ran.set_aside(f"wants input as it is loaded: it {ran.problem}")
        if ran.subclass == "syntax" and self.checked is not None:
            return ran.set_aside(f"is not whole code: it {ran.problem}")
        return ran

    def _rival(self, names: frozenset[str]) -> str | None:
        """A file of the project's that defines one of these names too."""
        home, signs = home_of(self.job.inspection.subject), self.checker.signs
        for folder, name in own_files(str(home), [signs]):
            if signs.is_source(name) and not self.runtime.test_file.search(name):
                text = Path(folder, name).read_text(encoding="utf-8", errors="replace")
                if names & _words(text) and names & self.runtime.outline(text).defined:
                    return name
        return None


def stand_ins(
    job: Job, code: str | None, tests: Sequence[str], load: re.Pattern[str], endings: Sequence[str]
) -> Iterator[tuple[Path, str]]:
    """Each missing file that a test loads by a relative path, with the code that stands for it."""
    for test in (job.root / each for each in tests if code):
        for written in load.findall(test.read_text("utf-8", "replace")):
            place = Path(os.path.normpath(test.parent / written))
            is_there = any(Path(f"{place}{ending}").is_file() for ending in endings)
            if code and not is_there and job.root in place.parents and "helper" not in place.name:
                place.parent.mkdir(parents=True, exist_ok=True)
                alike = (e.path for e in job.files if PurePosixPath(e.path).stem == place.stem)
                yield place, next(alike, code)


def _is_configuration(piece: _Piece) -> bool:
    """A model's own `conftest.py` or `test_helper.rb` has no say in the user's tests."""
    is_users = piece.file.artifact.on_disk
    return not is_users and PurePosixPath(piece.path).stem in ("conftest", "test_helper")


def _called(inputs: Iterable[Input]) -> set[str]:
    return _words(*(each.function for each in inputs))


def _words(*texts: str) -> set[str]:
    return set(chain.from_iterable(map(_WORD.findall, texts)))

"""The `ruby` gate: each file compiles, and each file that it requires is there.

Ruby looks for constants and methods only as the code runs, and none is run, so those go unchecked.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from guardrail._answers import Question
from guardrail._artifacts import Artifact, Dependency
from guardrail._errors import GuardrailError
from guardrail.gates import Undecided, run
from guardrail.inventory import without_secrets
from guardrail.languages._checker import Checked, Checker, Diagnostic, File, Job, Source, tool
from guardrail.languages._imports import Import, Reading
from guardrail.languages.ruby import SIGNS
from guardrail.languages.ruby._index import sources_for
from guardrail.languages.ruby._names import RubyScope, gems_named_like, standard_library
from guardrail.languages.ruby._project import ENDINGS, is_on
from guardrail.languages.ruby._registry import DATA
from guardrail.languages.ruby._requires import Require, requires_in
from guardrail.languages.ruby._syntax import Program
from guardrail.languages.ruby._toolchain import MISSING, Ruby, environment, find_ruby
from guardrail.languages.ruby._versions import order

if TYPE_CHECKING:
    from guardrail.languages._runner import Runtime

# Compiling runs nothing, not even a BEGIN block.
_COMPILE = """
require "json"
said = JSON.parse(File.read(ARGV[0], encoding: "UTF-8")).map do |path|
  RubyVM::InstructionSequence.compile(File.read(path, encoding: "UTF-8"), "file") && ""
rescue SyntaxError, ArgumentError, EncodingError => error
  error.message.dup.force_encoding("UTF-8").scrub
end
puts JSON.generate(said)
"""
_ERROR = re.compile(r"^file:(\d+): (?:syntax errors? found\n(?s:.*?)\| +\^~* )?(.*)", re.MULTILINE)
_ELISION = re.compile(r"^[ \t]*+(?:\.\.\.|…)[ \t]*+$", re.MULTILINE)
# `call(*, **)` came with Ruby 3.2, and a line that starts with `&&` with 4.0.
_NEWER_SYNTAX = re.compile(r"[(,\[{]\s*+\*\*?\s*+[,)\]}]|^\s*+(?:&&|\|\||and\b|or\b)")
_OUT_OF_PLACE = re.compile(r"Invalid (?:yield|next|break|redo|retry)|Can't escape from eval")


class _Listing(NamedTuple):
    """A gem as its archive shows it."""

    name: str
    version: str
    files: list[str]
    is_compiled: bool
    load_path: list[str]
    """Where its files were unpacked."""


def _source_of(artifact: Artifact, _: Sequence[File]) -> Source:
    return Source(artifact.text if artifact.on_disk else _ELISION.sub("", artifact.text), ".rb")


def _check(job: Job) -> Checked:
    if not (ruby := find_ruby()):
        raise Undecided(MISSING, "unavailable")
    check = _Check(job, ruby)
    said = [*check.syntax_errors(), *check.missing_files(), *check.unsafe_gems()]
    details = {"ruby": ruby.version, "not_checked": "constants and methods"}
    return Checked(said, details=details)


def gems_for(job: Job) -> tuple[list[Path], list[Path], dict[str, str]]:
    """To run the code: the homes of installed gems, the load path, and the versions fetched."""
    reading = Reading.of(job.inspection)
    assert isinstance(reading.scope, RubyScope)
    project, needs = reading.scope.on_disk, reading.needs.values()
    gems = [*project.gems, *project.installed({e.package: e.requirement for e in needs})]
    lacking = [each for each in needs if each.package not in {gem.name for gem in gems}]
    fetched = []
    # The code then fails to load it, which is not held against it.
    with suppress(Undecided):
        fetched = _listings(job, lacking) if lacking else []
    # A gem with an extension is of no use unbuilt, and would hide an installed one.
    folders = [Path(folder) for e in fetched if not e.is_compiled for folder in e.load_path]
    load_path = [*(folder for gem in gems for folder in gem.load_path), *folders]
    return project.gem_homes, load_path, {each.name: each.version for each in fetched}


class _Check:
    def __init__(self, job: Job, ruby: Ruby) -> None:
        self._job, self._ruby, self._reading = job, ruby, Reading.of(job.inspection)
        assert isinstance(self._reading.scope, RubyScope)
        self._scope = self._reading.scope
        self._fetched: dict[str, list[_Listing] | str] = {}

    def syntax_errors(self) -> Iterator[Diagnostic]:
        job, ruby = self._job, self._ruby
        paths = job.root / ".paths.json"
        paths.write_text(json.dumps([file.path for file in job.files]))
        command = [ruby.program, "--disable-gems", "-W0", "-e", _COMPILE, paths.name]
        finished = job.run(command, readable=[Path(ruby.prefix, e) for e in ("bin", "lib")])
        if finished.code:
            raise Undecided(f"Ruby could not compile the code: {finished.stderr.strip()[:200]}")
        for file, said in zip(job.files, json.loads(finished.stdout), strict=True):
            if said:
                error = _ERROR.search(said)
                line, message = (int(error[1]), error[2]) if error else (1, said)
                doubt = self._excuse(file, line, message)
                yield Diagnostic(file.path, line, 1, doubt or message, is_doubt=bool(doubt))

    def missing_files(self) -> Iterator[Diagnostic]:
        for file in self._job.files:
            text = file.source.text
            for required in requires_in(Program(text)):
                if not required.is_optional and (said := self._lack(required, file)):
                    line = text.count("\n", 0, required.at) + 1
                    column = required.at - text.rfind("\n", 0, required.at)
                    yield said._replace(path=file.path, line=line, column=column)

    def unsafe_gems(self) -> list[Diagnostic]:
        listings = (each for each in self._fetched.values() if not isinstance(each, str))
        return self._job.unsafe_among({e.name: e.version for each in listings for e in each})

    def _excuse(self, file: File, line: int, message: str) -> str | None:
        text, version = file.source.text, self._ruby.version
        if "<%" in text:
            return f"{file.path if file.artifact.on_disk else 'the code'} is a template"
        if _OUT_OF_PLACE.search(message):
            return "the code is part of a method or a block that is not shown"
        is_older = order(version) < order(self._scope.ruby_version or "0")
        is_new = _NEWER_SYNTAX.search("".join(text.split("\n")[line - 1 : line]))
        if (is_older and not Program(text).root.has_error) or (is_new and version < "4"):
            return f"the code may need a newer Ruby than {version}, which says: {message}"
        return None

    def _lack(self, required: Require, file: File) -> Diagnostic | None:
        path = required.path
        if not required.is_searched_for:
            return self._own_lack(required, file)
        if self._scope.own_folders_with(path, file.artifact) or is_on(self._load_path, path):
            return None
        written = Import(path.partition("/")[0], 0, path=path)
        imported = self._scope.resolve(written, file.artifact) or written
        if need := self._reading.needs.get(imported.name):
            return self._gems_lack(path, need)
        if not (library := standard_library().get(imported.name)):
            return _doubt(f"`{path}` is neither among the files nor in a gem that can be fetched")
        bundled = self._scope.on_disk.installed({library.gem: None})
        folders = [*self._load_path, *(folder for gem in bundled for folder in gem.load_path)]
        if is_on(folders, path):
            return None
        if not is_on(folders, imported.name):
            only = f"; only {library.host} has it" if library.host else ""
            return _doubt(f"Ruby {self._ruby.version} here has no `{imported.name}`{only}")
        beside = (
            file.relative_to(folder).as_posix()
            for folder in folders
            for file in (folder / imported.name).rglob("*")
        )
        return self._absence(path, f"Ruby {self._ruby.version}", list(beside))

    def _own_lack(self, required: Require, file: File) -> Diagnostic | None:
        """`require "./x"` starts from wherever the program does, which may be either folder."""
        path, artifact, root = required.path, file.artifact, self._job.root
        folders = [(root / file.path).parent, *(() if required.is_relative else (root,))]
        folders += [Path(artifact.path).parent] if artifact.on_disk and artifact.path else []
        if any(is_on([Path(posixpath.normpath(f"{e}/{path}/.."))], _last(path)) for e in folders):
            return None
        if not artifact.on_disk and self._scope.own_folders_with(_last(path), artifact):
            return None
        return _doubt(f"`{path}` is not among the files, though it may be made later")

    def _gems_lack(self, path: str, need: Dependency) -> Diagnostic | None:
        if need.package not in self._fetched:
            try:
                self._fetched[need.package] = _listings(self._job, [self._as_locked(need)])
            except Undecided as error:
                self._job.budget.stop_if_cancelled()
                self._fetched[need.package] = str(error)
        if isinstance(gems := self._fetched[need.package], str):
            return _doubt(gems)
        files = [file for gem in gems for file in gem.files]
        starts = (path,) if path.endswith("/") else tuple(path + each for each in ENDINGS)
        if any(file.startswith(starts) for file in files):
            return None
        gem = next(each for each in gems if each.name == need.package)
        if gem.is_compiled:
            return _doubt(f"`{gem.name}` has no `{path}`, unless its build makes that")
        return self._absence(path, f"`{gem.name}` {gem.version}", files)

    def _absence(self, path: str, owner: str, files: Sequence[str]) -> Diagnostic:
        """Unless another gem may add the file to this one's folder, as `rack-cors` does."""
        needed = {each.package for each in self._reading.needs.values()}
        others = [each for each in gems_named_like(path)[:-1] if each not in needed]
        others = [each for each in others if each.replace("-", "/") not in standard_library()]
        answers = self._job.inventory.ask([Question(e, language=SIGNS.name) for e in others])
        message = f"{owner} has no file `{path}` to require"
        if other := next((each for each in answers if each.existence != "absent"), None):
            return _doubt(f"{message}, but a gem `{other.question.name}` may")
        names = {posixpath.splitext(each)[0] for each in files if each.endswith(ENDINGS)}
        close = get_close_matches(path, sorted(names), 3, 0.5)
        return Diagnostic("", 0, 0, message, "fabricated-api", path, suggestions=close)

    def _as_locked(self, need: Dependency) -> Dependency:
        entries = self._scope.project.requirements if not need.declared else ()
        locked = (e.version for e in entries if e.is_locked and e.package == need.package)
        return Dependency(need.name, need.package, next(locked, need.requirement))

    @cached_property
    def _load_path(self) -> list[Path]:
        project = self._scope.on_disk
        wanted = {each.package: each.requirement for each in self._reading.needs.values()}
        gems = [*project.gems, *project.installed(wanted)]
        return [*map(Path, self._ruby.load_path), *(e for gem in gems for e in gem.load_path)]


def _listings(job: Job, needs: Sequence[Dependency]) -> list[_Listing]:
    """These gems, and all that they depend on."""
    if not (ruby := find_ruby()):
        raise Undecided(MISSING, "unavailable")
    wanted = [(e.package, (e.requirement or ">= 0").split(",")) for e in needs]
    what = ", ".join(f"`{each.package}`" for each in needs)
    try:
        project = job.inspection.subject.project or job.settings.project
        sources = sources_for(job.settings.registry_of(SIGNS.name).index_url, project)
    except GuardrailError as error:
        raise Undecided(f"{what} could not be fetched: {error}") from error

    def fetch(folder: Path) -> None:
        if job.settings.offline or any(job.inventory.is_private(e.package) for e in needs):
            why = "Guardrail is offline (`offline`)" if job.settings.offline else "it is private"
            raise Undecided(f"{what} is not installed, and {why}")
        request, doing = json.dumps([str(folder), sources, wanted]), f"fetching {what}"
        command: list[str | Path] = [ruby.program, DATA / "list_files.rb"]
        finished = run(command, job.budget, env=environment(), stdin=request, doing=doing)
        if finished.limit:
            raise job.budget.exceeded(finished.limit, doing)
        if finished.code:
            cause = without_secrets(finished.stderr.strip().partition("\n")[0])[:300]
            raise Undecided(f"{what} could not be fetched: {cause}")
        (folder / "files.json").write_text(finished.stdout, encoding="utf-8")

    folder = job.environment(
        [*map(without_secrets, sources), ruby.version, wanted, "unpacked"], fetch
    )
    return [_Listing(*each) for each in json.loads((folder / "files.json").read_bytes())]


def _last(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) + "/" * path.endswith("/")


def _doubt(reason: str) -> Diagnostic:
    return Diagnostic("", 0, 0, reason, is_doubt=True)


def _runtime() -> "Runtime":
    from guardrail.languages.ruby._runtime import RUNTIME

    return RUNTIME


CHECKER = Checker(
    signs=SIGNS,
    source_of=_source_of,
    check=_check,
    tools=lambda _: [tool("ruby", ruby.program if (ruby := find_ruby()) else None, MISSING)],
    runtime=_runtime,
    install=_listings,
)

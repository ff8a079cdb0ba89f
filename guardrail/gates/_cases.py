"""Reads the user's tests: test files, input and output cases, or a folder of either."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, PositiveFloat, model_validator

from guardrail._errors import GuardrailError
from guardrail.files import read_text, read_toml
from guardrail.files._records import Strict, json_lines, json_value, validated
from guardrail.gates._runs import Input
from guardrail.languages import DEFAULT, SIGNS, own_files
from guardrail.replies import kind_of

FORMAT_VERSION = 1
_CASE_FILES = (".toml", ".json", ".jsonl")
_FUNCTION = r"^(?:[\w$]+(?:(?:\.|::)[\w$]+)*[?!]?)?$"


class Case(Strict):
    name: str = ""
    input: str = ""
    args: tuple[str, ...] = ()
    output: str = ""
    function: Annotated[str, Field(pattern=_FUNCTION)] = ""
    arguments: tuple[JsonValue, ...] = ()
    returns: JsonValue = None

    @property
    def given(self) -> Input:
        return Input(self.input, self.args, self.function, self.arguments)


class Cases(Strict):
    version: Literal[1] = 1
    compare: Literal["exact", "whitespace", "numeric", "custom"] = "whitespace"
    tolerance: Annotated[float, Field(ge=0)] = 1e-6
    checker: str | None = None
    seconds: PositiveFloat = 10.0
    function: Annotated[str, Field(pattern=_FUNCTION)] = ""
    language: str | None = None
    cases: tuple[Case, ...] = ()

    @model_validator(mode="after")
    def _checker_goes_with_custom(self) -> "Cases":
        if (self.compare == "custom") != bool(shlex.split(self.checker or "")):
            raise ValueError('`checker` and `compare = "custom"` go together')
        if self.language not in (None, *SIGNS):
            raise ValueError(f"`language` should be one of {', '.join(SIGNS)}")
        return self


@dataclass(frozen=True, slots=True)
class Suite:
    """The tests that are for one language. There may be none."""

    folder: Path
    sources: dict[Path, str]
    """The language's own test files."""
    settings: Cases
    cases: tuple[Case, ...]
    """Each has a name of its own."""

    @property
    def tolerance(self) -> float:
        return 0 if self.settings.compare == "exact" else self.settings.tolerance

    @property
    def is_empty(self) -> bool:
        return not self.sources and not self.cases

    def contradicted(self) -> set[str]:
        """The names of the cases that no code could pass together. A checker may accept many."""
        alike: dict[str, list[Case]] = {}
        for case in () if self.settings.checker else self.cases:
            alike.setdefault(case.given.key, []).append(case)
        groups = (g for g in alike.values() if not all(self._agree(g[0], each) for each in g[1:]))
        return {case.name for group in groups for case in group}

    def _agree(self, one: Case, other: Case) -> bool:
        is_same = same_value(one.returns, other.returns, self.tolerance)
        return is_same and matches(one.output, other.output, self.settings)


def read_suite(path: Path, language: str = DEFAULT, others: Sequence[str] = ()) -> Suite:
    """It is empty only if the tests are for one of the `others`."""
    suite = _suite_at(path, language)
    if suite.is_empty and all(_suite_at(path, each).is_empty for each in others):
        raise GuardrailError(
            f"{path} holds no tests for {SIGNS[language].title}. `tests` takes a "
            f"{SIGNS[language].suffixes[0]} file, cases in a .toml, .json or .jsonl file, or a "
            "folder of such files or of NAME.in and NAME.out pairs."
        )
    return suite


def holds_answers(file: Path, tests: Path) -> bool:
    """Whether this file has the expected results of the cases at `tests`."""
    is_table = file.suffix.lower() in _CASE_FILES
    if not tests.is_dir():
        return is_table and file.resolve() == tests.resolve()
    is_answer = file.suffix in (".out", ".ans") or (is_table and file.stem == "cases")
    return is_answer and file.parent.resolve() == tests.resolve()


def same_value(expected: Any, actual: Any, tolerance: float = 1e-6) -> bool:
    """For JSON values. Two whole numbers must be equal, and `true` is not 1."""
    if isinstance(expected, list) and isinstance(actual, list):
        pairs = zip(expected, actual, strict=False)
        return len(expected) == len(actual) and all(same_value(*e, tolerance) for e in pairs)
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            same_value(value, actual[key], tolerance) for key, value in expected.items()
        )
    kinds = {type(expected), type(actual)}
    if float in kinds and kinds <= {int, float}:
        return _is_close(repr(expected), repr(actual), tolerance)
    return len(kinds) == 1 and bool(expected == actual)


def matches(expected: str, actual: str, settings: Cases) -> bool:
    if settings.compare == "exact":
        return expected == actual
    wanted, got = expected.split(), actual.split()
    if settings.compare == "whitespace" or len(wanted) != len(got):
        return wanted == got
    return all(_is_close(*pair, settings.tolerance) for pair in zip(wanted, got, strict=True))


def _is_close(wanted: str, got: str, tolerance: float) -> bool:
    """Whole numbers are compared exactly: a relative tolerance would let large ones be off."""
    if wanted == got or all(each.lstrip("-").isdigit() for each in (wanted, got)):
        return wanted == got
    try:
        return math.isclose(float(wanted), float(got), rel_tol=tolerance, abs_tol=tolerance)
    except ValueError:
        return False


def _suite_at(path: Path, language: str) -> Suite:
    files = sorted(each for each in path.iterdir() if each.is_file()) if path.is_dir() else [path]
    code = files
    # Cargo takes no test from a folder inside `tests`, but the other runners do.
    if path.is_dir() and language != DEFAULT:
        code = [Path(*each) for each in own_files(str(path), SIGNS.values())]
    sources = {file: read_text(file) for file in code if SIGNS[language].is_source(file.name)}
    tables = [f for f in files if f.suffix.lower() in _CASE_FILES and not kind_of(f.name, [*SIGNS])]
    if path.is_dir():
        tables = [file for file in tables if file.stem == "cases"]
    settings = _cases_in(tables[0]) if tables else Cases()
    cases = (*settings.cases, *(_pair(file) for file in files if file.suffix == ".in"))
    cases = tuple(_named(cases)) if settings.language in (None, language) else ()
    return Suite(path if path.is_dir() else path.parent, sources, settings, cases)


def _named(cases: Sequence[Case]) -> Iterator[Case]:
    counts = Counter(case.name for case in cases)
    for number, case in enumerate(cases, 1):
        name = f"{case.name} (case {number})" if counts[case.name] > 1 else case.name
        yield case.model_copy(update={"name": name if case.name else f"case {number}"})


def _pair(file: Path) -> Case:
    answer = file.with_suffix(".ans" if file.with_suffix(".ans").exists() else ".out")
    return Case(name=file.stem, input=read_text(file), output=read_text(answer))


def _cases_in(file: Path) -> Cases:
    source, kind = str(file), file.suffix.lower()
    if kind == ".jsonl":
        rows = json_lines(read_text(file), source)
        return Cases(cases=tuple(_case(row, f"{file}, line {line}") for line, row in rows))
    values = json_value(read_text(file), source) if kind == ".json" else read_toml(file)
    if not isinstance(values, dict):
        values = {"cases": values}
    if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
        raise GuardrailError(f"{file} was written for a newer Guardrail (format {version}).")
    if isinstance(cases := values.get("cases"), list):
        values["cases"] = [
            _case(row, f"{file}, case {n}", values.get("function"))
            for n, row in enumerate(cases, 1)
        ]
    return validated(Cases, values, source)


def _case(row: Any, where: str, function: Any = None) -> Case:
    if not isinstance(row, dict):
        raise GuardrailError(f"{where}: it should have keys, such as `input` and `output`")
    given = {key: value for key, value in row.items() if value is not None}
    of_program = given.keys() & {"input", "args", "output"}
    case = validated(
        Case, {"function": function or "", **given} if not of_program else given, where
    )
    is_call = bool(case.function or given.keys() & {"arguments", "returns"})
    if is_call and of_program:
        raise GuardrailError(
            f"{where}: a call has `function`, `arguments` and `returns`, and no `{min(of_program)}`"
        )
    if is_call and not case.function:
        raise GuardrailError(f"{where}: `function` is missing")
    if "returns" not in row if is_call else "output" not in given:
        raise GuardrailError(f"{where}: `{'returns' if is_call else 'output'}` is missing")
    return case

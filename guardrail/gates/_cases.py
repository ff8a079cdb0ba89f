"""Reads the user's tests: test files, input and output cases, or a folder of either."""

import math
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, model_validator

from guardrail._errors import GuardrailError
from guardrail.files import read_text, read_toml
from guardrail.files._records import Strict, json_lines, json_value, validated
from guardrail.languages import DEFAULT, SIGNS
from guardrail.replies import kind_of

FORMAT_VERSION = 1
_CASE_FILES = (".toml", ".json", ".jsonl")


class Case(Strict):
    name: str = ""
    input: str = ""
    args: tuple[str, ...] = ()
    output: str


class Cases(Strict):
    version: Literal[1] = 1
    compare: Literal["exact", "whitespace", "numeric", "custom"] = "whitespace"
    tolerance: Annotated[float, Field(ge=0)] = 1e-6
    checker: str | None = None
    seconds: PositiveFloat = 10.0
    cases: tuple[Case, ...] = ()

    @model_validator(mode="after")
    def _checker_goes_with_custom(self) -> "Cases":
        if (self.compare == "custom") != bool(shlex.split(self.checker or "")):
            raise ValueError('`checker` and `compare = "custom"` go together')
        return self


@dataclass(frozen=True, slots=True)
class Suite:
    folder: Path
    sources: dict[Path, str]
    """The language's own test files."""
    settings: Cases
    cases: tuple[Case, ...]


def read_suite(path: Path, language: str = DEFAULT) -> Suite:
    suffixes = SIGNS[language].suffixes
    files = sorted(each for each in path.iterdir() if each.is_file()) if path.is_dir() else [path]
    sources = {file: read_text(file) for file in files if file.suffix.lower() in suffixes}
    tables = [
        f for f in files if f.suffix.lower() in _CASE_FILES and not kind_of(f.name, [language])
    ]
    if path.is_dir():
        tables = [file for file in tables if file.stem == "cases"]
    settings = _cases_in(tables[0]) if tables else Cases()
    cases = (*settings.cases, *(_pair(file) for file in files if file.suffix == ".in"))
    if not sources and not cases:
        raise GuardrailError(
            f"{path} holds no tests. `tests` takes a {suffixes[0]} file, cases in a .toml, .json "
            "or .jsonl file, or a folder of such files or of NAME.in and NAME.out pairs."
        )
    return Suite(path if path.is_dir() else path.parent, sources, settings, cases)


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
        values["cases"] = [_case(row, f"{file}, case {n}") for n, row in enumerate(cases, 1)]
    return validated(Cases, values, source)


def _case(row: Any, where: str) -> Case:
    if not isinstance(row, dict):
        raise GuardrailError(f"{where}: it should have keys, such as `input` and `output`")
    return validated(Case, {key: value for key, value in row.items() if value is not None}, where)

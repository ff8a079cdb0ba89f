"""Reads the rows of users' files, and says where and why one is wrong."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from guardrail._errors import GuardrailError, did_you_mean
from guardrail.files._syntax_errors import slip_at

_Model = TypeVar("_Model", bound=BaseModel)
_ARRAY = re.compile(r"\s*\[")
_VALUE = re.compile(r"[^\s,]")
# Python writes a data frame's empty cell as NaN.
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word))


class Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


def json_value(text: str, source: str, *, line: int = 1, advice: str = "") -> Any:
    """`line` is where the text begins in its file."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        problem, line = error.msg, line + error.lineno - 1
        advice = slip_at(text, error.lineno, error.colno) or advice
    except (ValueError, RecursionError):
        problem = "too large or too deeply nested"
    raise GuardrailError(f"{source}, line {line}: not valid JSON ({problem}). {advice}".rstrip())


def json_lines(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the number of its line. One array of objects is read too."""
    if _ARRAY.match(text):
        yield from _json_array(text, source)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        advice = "Each line should hold one whole object."
        row = json_value(line.strip().lstrip("\ufeff"), source, line=number, advice=advice)
        if not isinstance(row, dict):
            raise GuardrailError(f"{source}, line {number}: each line should hold one JSON object")
        yield number, row


def _json_array(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    rows = json_value(text, source)
    line, start, end = 1, 0, text.index("[") + 1
    for row in rows:
        previous, start = start, next(_VALUE.finditer(text, end)).start()
        line += text.count("\n", previous, start)
        if not isinstance(row, dict):
            raise GuardrailError(f"{source}, line {line}: each item should be a JSON object")
        yield line, row
        end = _DECODER.raw_decode(text, start)[1]


def validated(model: type[_Model], row: Mapping[str, Any], where: str) -> _Model:
    try:
        return model.model_validate(row)
    except ValidationError as error:
        raise GuardrailError(explain(error, model.model_fields, where)) from None


def cause_of(error: ValidationError) -> ErrorDetails:
    """A misspelt key also makes one missing, and the misspelling is the cause."""
    return min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")


def explain(error: ValidationError, keys: Iterable[str], where: str) -> str:
    """Pydantic's error in a user's words. `keys` are those that a misspelt one may have meant."""
    cause = cause_of(error)
    key = next((part for part in reversed(cause["loc"]) if isinstance(part, str)), "")
    if cause["type"] == "extra_forbidden":
        return f"{where}: `{key}` is not known{did_you_mean(key, keys)}"
    if cause["type"] == "missing":
        return f"{where}: `{key}` is missing"
    return f"{where}: `{key}`: {problem_of(cause)}" if key else f"{where}: {problem_of(cause)}"


def problem_of(cause: ErrorDetails) -> str:
    if cause["type"].startswith("date_"):
        return "it should be a date such as 2027-03-31"
    problem = cause["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    problem = problem.replace("a valid tuple", "a list").replace("Tuple should", "it should")
    if cause["type"] == "literal_error":
        problem += did_you_mean(str(cause["input"]), re.findall("'([^']+)'", problem))
    return problem

"""Reads the rows of users' files, and says where and why one is wrong."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from guardrail._errors import GuardrailError
from guardrail._spelling import did_you_mean

_Model = TypeVar("_Model", bound=BaseModel)
_ARRAY = re.compile(r"\s*\[")
_VALUE = re.compile(r"[^\s,]")


class Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


def json_lines(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the number of its line. One array of objects is read too."""
    if _ARRAY.match(text):
        yield from _json_array(text, source)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line.strip().lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise GuardrailError(
                f"{source}, line {number}: not valid JSON ({_problem(error)}). "
                "Each line should hold one whole object."
            ) from None
        if not isinstance(row, dict):
            raise GuardrailError(f"{source}, line {number}: each line should hold one JSON object")
        yield number, row


def _json_array(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        where = f"{source}, line {getattr(error, 'lineno', 1)}"
        raise GuardrailError(f"{where}: not valid JSON ({_problem(error)})") from None
    decoder, line, start, end = json.JSONDecoder(), 1, 0, text.index("[") + 1
    for row in rows:
        previous, start = start, next(_VALUE.finditer(text, end)).start()
        line += text.count("\n", previous, start)
        if not isinstance(row, dict):
            raise GuardrailError(f"{source}, line {line}: each item should be a JSON object")
        yield line, row
        end = decoder.raw_decode(text, start)[1]


def _problem(error: Exception) -> str:
    return getattr(error, "msg", "too large or too deeply nested")


def validated(model: type[_Model], row: Mapping[str, Any], where: str) -> _Model:
    try:
        return model.model_validate(row)
    except ValidationError as error:
        # A misspelt key also makes one missing, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = [part for part in first["loc"] if isinstance(part, str)]
    key = keys[-1] if keys else ""
    if first["type"] == "extra_forbidden":
        raise GuardrailError(
            f"{where}: `{key}` is not known{did_you_mean(key, model.model_fields)}"
        )
    if first["type"] == "missing":
        raise GuardrailError(f"{where}: `{key}` is missing")
    problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    problem = problem.replace("a valid tuple", "a list").replace("Tuple should", "it should")
    raise GuardrailError(f"{where}: `{key}`: {problem}" if key else f"{where}: {problem}")

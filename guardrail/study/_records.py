"""Reads the rows of users' files, and says where and why one is wrong."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from guardrail._errors import GuardrailError
from guardrail._spelling import did_you_mean

_Model = TypeVar("_Model", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


def json_lines(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the number of its line."""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line.strip().lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "too large or too deeply nested")
            raise GuardrailError(
                f"{source}, line {number}: not valid JSON ({problem}). "
                "Each line should hold one whole object."
            ) from None
        if not isinstance(row, dict):
            raise GuardrailError(f"{source}, line {number}: each line should hold one JSON object")
        yield number, row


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

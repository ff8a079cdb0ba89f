"""Reads what a function returns as JSON, and writes our edits back into its own types."""

import copy
import json
from typing import Any

from guardrail_adapters.wire import MISSHAPEN, field


def document_of(response: Any) -> Any:
    if isinstance(response, str):
        return {"choices": [{"message": {"role": "assistant", "content": str(response)}}]}
    return data_of(response)


def data_of(item: Any) -> Any:
    """An object's fields as JSON values, or else the name of its type, which no format knows."""
    try:
        if isinstance(item, dict):
            return item
        if hasattr(item, "model_dump"):
            return item.model_dump(warnings=False)
        return json.loads(json.dumps(item, default=vars)) or type(item).__name__
    except MISSHAPEN:
        return type(item).__name__


def edited(original: Any, before: Any, after: Any) -> Any:
    """A copy of `original`, whose JSON is `before`, with the JSON `after` and the same types."""
    if after is before or after == before:
        return original
    if isinstance(before, list) and isinstance(after, list) and isinstance(original, list):
        if len(after) == len(before):
            return list(map(edited, original, before, after))
        return [item for item, was in zip(original, before, strict=True) if was in after]
    if not (isinstance(before, dict) and isinstance(after, dict)) or original is None:
        return after
    twin = copy.copy(original)
    for key in before.keys() | after.keys():
        if before.get(key) != after.get(key):
            _set(twin, key, edited(field(original, key), before.get(key), after.get(key)))
    return twin


def _set(item: Any, key: str, value: Any) -> None:
    if not isinstance(item, dict):
        try:
            setattr(item, key, value)
        except (AttributeError, ValueError):
            vars(item)[key] = value
    elif value is None:
        item.pop(key, None)
    else:
        item[key] = value

"""The pieces that the formats have in common: content parts, tool arguments and token counts."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pydantic_core import from_json

from guardrail.edge import ToolCall
from guardrail_adapters.wire._format import Json

_FENCE = "```"
_OPENING_FENCE = re.compile(r"[^`]*+(?:`{1,2}+[^`]++)*+```\w")
# An SDK's objects may hold bytes and dates.
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=lambda value: None)
_NOT_RUN = "Rejected, and not run."


def field(item: Any, name: str) -> Any:
    """Callers put both dicts and SDK objects in a conversation."""
    return item.get(name) if isinstance(item, dict) else getattr(item, name, None)


def listed(value: Any) -> list[Any]:
    """A request of the wrong shape is sent all the same, for the provider to refuse."""
    return list(value) if isinstance(value, list | tuple) else []


def string(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


def text_of(content: Any) -> str:
    """The text of a message in a request. A tool's result is not its author's."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list | tuple):
        return ""
    texts = []
    for part in content:
        if string(field(part, "type")).endswith("_result"):
            continue
        inner = field(part, "content")
        for each in inner if isinstance(inner, list) else (part,):
            text = each if isinstance(each, str) else field(each, "text") or field(each, "content")
            if isinstance(text, str):
                texts.append(text)
    return "\n".join(texts)


def joined(texts: Iterable[Any]) -> str:
    """A reply's parts as one text. They may split a sentence, but a fence needs its own line."""
    pieces: list[str] = []
    for text in filter(None, map(string, texts)):
        meets_fence = pieces and (text.startswith(_FENCE) or pieces[-1].endswith(_FENCE))
        if meets_fence and not pieces[-1].endswith("\n") and not text.startswith("\n"):
            pieces.append("\n")
        pieces.append(text)
    return "".join(pieces)


def text_in_parts(parts: Iterable[Json]) -> str:
    """A part that calls itself text and has none is misshapen, not empty."""
    return joined(
        part["text"] if part.get("type") in ("text", "output_text") else part.get("text")
        for part in parts
    )


def extended(content: Any, text: str) -> Any:
    if isinstance(content, list | tuple):
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text


def leaves_fence_open(text: str) -> bool:
    return text.count(_FENCE) % 2 == 1


def after_prefill(prefill: str, text: str) -> str:
    """The whole answer. Some providers repeat the prefill, and some models start afresh."""
    if text.startswith(prefill) or (leaves_fence_open(prefill) and _OPENING_FENCE.match(text)):
        return text
    return prefill + text


def arguments_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else _ENCODER.encode(arguments)


def extra(name: Any, content: Any) -> ToolCall:
    """A part of a response that no re-prompt answers, in the form in which it is read."""
    return ToolCall("", str(name), arguments_text(content))


def extras_in(item: Json, *, besides: Collection[str]) -> list[ToolCall]:
    """Whatever text stands in the other fields."""
    return [
        extra(key, value)
        for key, value in item.items()
        if key not in besides and value and isinstance(value, str | list | dict)
    ]


def merged(pieces: Sequence[Any]) -> Any:
    """The value that a stream has brought in these pieces."""
    if len(pieces) <= 1:
        return pieces[0] if pieces else None
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    if all(isinstance(piece, dict) for piece in pieces):
        keys = dict.fromkeys(key for piece in pieces for key in piece)
        return {key: merged([e[key] for e in pieces if e.get(key) is not None]) for key in keys}
    if all(isinstance(piece, list) for piece in pieces):
        return [item for piece in pieces for item in piece]
    return list(pieces)


def json_in(content: str | bytes) -> Any:
    """None where it is not JSON."""
    try:
        return from_json(content)
    except (ValueError, TypeError):
        pass  # It is quicker than `json`, but refuses some of what clients read: a lone surrogate.
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def arguments_object(arguments: str) -> Json | None:
    parsed = json_in(arguments)
    return parsed if isinstance(parsed, dict) else None


def valid_arguments(arguments: str) -> str:
    """Some providers refuse a conversation that holds arguments which they cannot parse."""
    return "{}" if arguments_object(arguments) is None else arguments


def appended(conversation: list[Any], turns: Iterable[Iterable[Json]], prefill: str) -> list[Any]:
    """The conversation with these turns' messages at its end, where a prefill stays last."""
    end = len(conversation) - bool(prefill)
    return [*conversation[:end], *(each for turn in turns for each in turn), *conversation[end:]]


def answers(calls: Sequence[object], answer: str) -> list[str]:
    """A result for each call. The correction is long, so only the last one carries it."""
    return [*[_NOT_RUN] * (len(calls) - 1), answer] if calls else []


def present(item: Json, *, without: tuple[str, ...] = ()) -> Json:
    return {key: value for key, value in item.items() if value is not None and key not in without}


def count(usage: Json, *keys: str) -> int:
    return sum(value for key in keys if type(value := usage.get(key)) is int)


def summed(earlier: Any, latest: Any, depth: int = 4) -> Any:
    """Two `usage` objects as one, with the details and the counts that we do not know."""
    if isinstance(earlier, dict) and isinstance(latest, dict) and depth:
        keys = {**latest, **earlier}
        return {key: summed(earlier.get(key), latest.get(key), depth - 1) for key in keys}
    if type(earlier) in (int, float) and type(latest) in (int, float):
        return earlier + latest
    return earlier if latest is None else latest

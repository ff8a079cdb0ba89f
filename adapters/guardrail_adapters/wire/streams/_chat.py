"""Chat Completions: streams."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from guardrail_adapters.wire._chat import NO_ANSWER, content_text, other_parts, unsigned
from guardrail_adapters.wire._content import arguments_text, merged, present, string
from guardrail_adapters.wire._format import Json
from guardrail_adapters.wire.streams._events import Assembler, Event, Kind

_DONE = "[DONE]"
_KNOWN = NO_ANSWER | {"content", "refusal", "tool_calls", "function_call"}
_FRAME = frozenset({"id", "object", "created", "model", "system_fingerprint", "usage", "choices"})


@dataclass(slots=True)
class _ToolCallPieces:
    head: Json
    key: str
    names: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    def tool(self) -> Json:
        arguments = "input" if self.key == "custom" else "arguments"
        # A name comes in pieces from some providers, and with every chunk from others.
        return {"name": "".join(dict.fromkeys(self.names)), arguments: "".join(self.pieces)}


@dataclass(slots=True)
class _Choice:
    texts: dict[str, list[str]] = field(default_factory=dict)
    calls: list[_ToolCallPieces] = field(default_factory=list)
    by_index: dict[Any, _ToolCallPieces] = field(default_factory=dict)
    others: list[Json] = field(default_factory=list)
    is_legacy: bool = False
    finish_reason: str | None = None

    def add(self, delta: Json) -> tuple[Kind, str]:
        # Nearly every delta is a piece of text and no more.
        if len(delta) == 1 and (text := delta.get("content")) and isinstance(text, str):
            self.texts.setdefault("content", []).append(text)
            return "text", text
        kind: Kind = "thought" if delta.get("thinking_blocks") else "frame"
        said = ""
        for key in ("reasoning", "reasoning_content", "refusal"):
            if delta.get(key):
                self.texts.setdefault(key, []).append(string(delta[key]))
                kind = "thought"
        if text := content_text(delta.get("content")):
            self.texts.setdefault("content", []).append(text)
            kind, said = "text", text
        other = {
            key: value
            for key, value in delta.items()
            if key not in _KNOWN and value and not isinstance(value, int | float)
        }
        if parts := other_parts(delta.get("content")):
            other["other_content"] = parts
        if other:
            self.others.append(other)
            kind = "call"
        if delta.get("function_call"):
            self.is_legacy = True
            return "call", self._add_call({"function": delta["function_call"]})
        if delta.get("tool_calls"):
            return "call", "".join(map(self._add_call, delta["tool_calls"]))
        return kind, said

    def _add_call(self, part: Json) -> str:
        call = self.by_index.get(part.get("index"))
        # Some providers number every call 0, and tell them apart by id alone.
        if call is None or (part.get("id") and call.head.get("id") not in (None, "", part["id"])):
            call = _ToolCallPieces({}, "custom" if part.get("custom") else "function")
            self.by_index[part.get("index")] = call
            self.calls.append(call)
        call.head |= {key: value for key, value in part.items() if value and key != "index"}
        tool = part.get(call.key) or {}
        call.names.append(string(tool.get("name")))
        call.pieces.append(arguments_text(tool.get("arguments") or tool.get("input") or ""))
        return call.pieces[-1]

    def message(self) -> Json:
        message: Json = {"role": "assistant", "content": None}
        message |= {key: "".join(pieces) for key, pieces in self.texts.items()}
        message |= merged(self.others) or {}
        if self.is_legacy and len(self.calls) == 1:
            message["function_call"] = self.calls[0].tool()
        elif self.calls:
            message["tool_calls"] = [{**call.head, call.key: call.tool()} for call in self.calls]
        return message


class _Assembler:
    def __init__(self) -> None:
        self._ends_with_usage = self._is_done = False
        self._head: Json = {}
        self._choices: dict[int, _Choice] = {}

    @property
    def finished(self) -> bool:
        reasons = [choice.finish_reason for choice in self._choices.values()]
        # LiteLLM passes on the first choice's finish alone, so the closing count stands in.
        return self._is_done or (any(reasons) and (all(reasons) or self._ends_with_usage))

    def add(self, data: Any) -> tuple[Kind, str]:
        if data == _DONE:
            self._is_done = True
            return "end", ""
        if data.get("error"):
            return "error", ""
        usage = data.get("usage")
        if usage or not self._head.get("id"):
            self._head |= present(data, without=("choices",))
        # Only a frame or a count may come without choices.
        choices = data.get("choices") or (() if usage or data.keys() <= _FRAME else data["choices"])
        pieces = list(map(self._add_choice, choices))
        self._ends_with_usage = bool(usage) and not any(said for _, said in pieces)
        if len(pieces) > 1:
            return "call", "".join(said for _, said in pieces)
        return pieces[0] if pieces else ("frame", "")

    def _add_choice(self, given: Json) -> tuple[Kind, str]:
        delta = given.get("delta")
        if delta is None and (given.get("message") or given.get("text")):
            raise ValueError("a chunk's content belongs in `delta`")
        index = int(given.get("index") or 0)
        choice = self._choices.get(index) or self._choices.setdefault(index, _Choice())
        if (reason := given.get("finish_reason")) is not None:
            choice.finish_reason = string(reason) or choice.finish_reason
        kind, said = choice.add(delta or {})
        # Prose cannot be told from code where several choices interleave, nor follow a finish.
        return ("call" if index or choice.finish_reason else kind), said

    def document(self) -> Json:
        choices = [
            {"index": index, "message": choice.message(), "finish_reason": choice.finish_reason}
            for index, choice in sorted(self._choices.items())
        ]
        return {**self._head, "object": "chat.completion", "choices": choices}


def assembler() -> Assembler:
    return _Assembler()


def text_in(event: Event) -> str:
    return "".join(content_text(delta.get("content")) for delta in _deltas(event))


def with_text(event: Event, text: str) -> Event:
    return _with_deltas(event, lambda delta: {**delta, "content": text})


def with_usage(events: list[Event], usage: Json) -> list[Event]:
    counted = [i for i, event in enumerate(events) if _is_chunk(event) and event.data.get("usage")]
    if not counted:
        return events
    last = counted[-1]
    return [*events[:last], events[last].edited(usage=usage), *events[last + 1 :]]


def without_signed_thinking(events: list[Event]) -> list[Event]:
    return [_with_deltas(event, unsigned) for event in events]


def spliced(released: list[Event], events: list[Event]) -> list[Event]:
    """Clients join the roles that they are sent, and some drop a chunk with another id."""
    ids = (event.data.get("id") for event in released if _is_chunk(event))
    first_id = next(filter(None, ids), None)
    bare = (_with_deltas(event, _without_role) for event in events)
    return [each.edited(id=first_id) if first_id and _is_chunk(each) else each for each in bare]


def failure(error: Json) -> Json:
    return {"error": error}


def _without_role(delta: Json) -> Json:
    return {key: value for key, value in delta.items() if key != "role" or value is None}


def _is_chunk(event: Event) -> bool:
    return isinstance(event.data, dict)


def _deltas(event: Event) -> list[Json]:
    choices = event.data.get("choices") if _is_chunk(event) else None
    return [choice.get("delta") or {} for choice in choices or ()]


def _with_deltas(event: Event, change: Callable[[Json], Json]) -> Event:
    before = _deltas(event)
    after = list(map(change, before))
    if after == before:
        return event
    pairs = zip(event.data["choices"], after, strict=True)
    return event.edited(choices=[{**choice, "delta": delta} for choice, delta in pairs])

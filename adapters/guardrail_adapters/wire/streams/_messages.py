"""Anthropic's Messages: streams."""

from collections import defaultdict
from typing import Any

from guardrail_adapters.wire._content import arguments_object, merged, present, string
from guardrail_adapters.wire._format import Json
from guardrail_adapters.wire._messages import THINKING, is_answer
from guardrail_adapters.wire.streams._events import Assembler, Event, Kind

# For each delta: its field, which is also the block's, and what it is to a reader.
_DELTAS: dict[str, tuple[str, Kind]] = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thought"),
    "signature_delta": ("signature", "thought"),
    "input_json_delta": ("partial_json", "call"),
}
_START, _STOP = "content_block_start", "content_block_stop"


class _Assembler:
    def __init__(self) -> None:
        self.finished = False
        self._message: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[int, dict[str, list[str]]] = defaultdict(dict)
        self._unknown: defaultdict[int, list[Json]] = defaultdict(list)
        self._incomplete: list[Json] = []
        self._other_events: list[Json] = []

    def add(self, data: Any) -> tuple[Kind, str]:
        match data["type"]:
            case "content_block_delta":
                return self._add_delta(data["index"], data["delta"])
            case "content_block_start":
                block = self._blocks[int(data["index"])] = {**data["content_block"]}
                is_held = block.get("text") if block["type"] == "text" else is_answer(block)
                return "call" if is_held else "frame", ""
            case "content_block_stop" if data.get("incomplete"):
                self._set_aside(data["index"])
            case "content_block_stop" if self._blocks[data["index"]]["type"] != "text":
                return "thought", ""
            case "message_start":
                self._message = {**data["message"]}
                self._blocks |= enumerate(self._message.get("content") or ())
                return "call" if self._blocks else "frame", ""
            case "message_delta":
                usage = {**(self._message.get("usage") or {}), **present(data.get("usage") or {})}
                self._message |= {**data["delta"], "usage": usage}
            case "message_stop":
                self.finished = True
                return "end", ""
            case "error":
                return "error", ""
            case name if name not in (_STOP, "ping"):
                self._other_events.append(data)
                return "call", ""
        return "frame", ""

    def _set_aside(self, index: int) -> None:
        """Another block may take this one's index."""
        block = self._block(index)
        self._incomplete.append({**block, "type": f"incomplete_{block['type']}"})
        for table in (self._blocks, self._pieces, self._unknown):
            table.pop(index, None)

    def _add_delta(self, index: int, delta: Json) -> tuple[Kind, str]:
        block = self._blocks[index]
        if delta["type"] == "citations_delta" or (
            delta["type"] not in _DELTAS and not is_answer(block)
        ):
            return "frame", ""
        if delta["type"] not in _DELTAS:
            self._unknown[index].append(present(delta, without=("type",)))
            return "call", ""
        key, kind = _DELTAS[delta["type"]]
        if kind == "text" and block["type"] != "text":
            raise ValueError("text belongs in a text block")
        self._pieces[index].setdefault(key, []).append(string(delta[key]))
        return kind, "" if kind == "thought" else string(delta[key])

    def document(self) -> Json:
        blocks = [self._block(index) for index in sorted(self._blocks)]
        blocks += ({"type": "delta", **merged(each)} for each in self._unknown.values())
        incomplete = {"incomplete_content": self._incomplete} if self._incomplete else {}
        return {**self._message, "content": [*blocks, *self._other_events], **incomplete}

    def _block(self, index: int) -> Json:
        block = {**self._blocks[index]}
        for key, pieces in self._pieces[index].items():
            text = "".join(pieces)
            if key != "partial_json":
                block[key] = string(block.get(key)) + text
            elif text:
                block["input"] = arguments_object(text) or (text if text != "{}" else {})
        return block


def assembler() -> Assembler:
    return _Assembler()


def text_in(event: Event) -> str:
    return string(event.data["delta"].get("text")) if event.type == "content_block_delta" else ""


def with_text(event: Event, text: str) -> Event:
    return event.edited(delta={**event.data["delta"], "text": text})


def with_usage(events: list[Event], usage: Json) -> list[Event]:
    return [_with_usage(event, usage) for event in events]


def _with_usage(event: Event, usage: Json) -> Event:
    if event.type == "message_delta":
        return event.edited(usage=usage)
    if event.type == "message_start":
        message = event.data["message"]
        so_far = (message.get("usage") or {}).get("output_tokens", 0)
        return event.edited(message={**message, "usage": {**usage, "output_tokens": so_far}})
    return event


def without_signed_thinking(events: list[Event]) -> list[Event]:
    kept = [index for index, kind in _blocks_in(events).items() if kind not in THINKING]
    return _renumbered(events, {index: place for place, index in enumerate(kept)})


def spliced(released: list[Event], events: list[Event]) -> list[Event]:
    """The text goes on in the block that is open, since an empty one could not be sent back."""
    before, blocks = _blocks_in(released), _blocks_in(events)
    stopped = {event.data["index"] for event in released if event.type == _STOP}
    left_open = [index for index in before if index not in stopped]
    first = next(iter(blocks), None)
    goes_on = first is not None and [before[index] for index in left_open] == [blocks[first]]
    rest = [
        event
        for event in events
        if event.type != "message_start"
        and not (goes_on and event.type == _START and event.data["index"] == first)
    ]
    places = {index: place for place, index in enumerate(blocks, len(before) - goes_on)}
    stops = [] if goes_on else [{"type": _STOP, "index": index} for index in left_open]
    return [*(Event(stop, is_edited=True) for stop in stops), *_renumbered(rest, places)]


def failure(error: Json) -> Json:
    return {"type": "error", "error": error}


def _blocks_in(events: list[Event]) -> dict[int, str]:
    starts = (event.data for event in events if event.type == _START)
    return {start["index"]: start["content_block"]["type"] for start in starts}


def _renumbered(events: list[Event], places: dict[int, int]) -> list[Event]:
    """The events of each block at its new place. Those of a block with no place are left out."""
    kept = []
    for event in events:
        index = event.data.get("index") if event.type else None
        if index is None or places.get(index) == index:
            kept.append(event)
        elif index in places:
            kept.append(event.edited(index=places[index]))
    return kept

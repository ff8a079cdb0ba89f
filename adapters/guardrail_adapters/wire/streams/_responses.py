"""OpenAI's Responses: streams."""

from collections.abc import Iterator
from typing import Any

from guardrail_adapters.wire._content import merged, string
from guardrail_adapters.wire._format import Json
from guardrail_adapters.wire._responses import ARGUMENTS, is_answer
from guardrail_adapters.wire.streams._events import Assembler, Event, Kind

_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_ARGUMENT_DELTAS = (
    "response.function_call_arguments.delta",
    "response.custom_tool_call_input.delta",
)
_WORDLESS = (
    "keepalive",
    "response.audio.delta",
    "response.content_part.added",
    "response.content_part.done",
    "response.output_text.done",
)
_TEXT_DELTA = "response.output_text.delta"
_ADDED, _DONE = "response.output_item.added", "response.output_item.done"


class _Assembler:
    def __init__(self) -> None:
        self.finished = False
        self._response: Json = {}
        self._items: dict[int, Json] = {}
        self._pieces: dict[int, list[str]] = {}
        self._done: set[int] = set()
        self._other_events: dict[str, list[Json]] = {}

    def add(self, data: Any) -> tuple[Kind, str]:
        name = data["type"]
        if name == _TEXT_DELTA or name in _ARGUMENT_DELTAS:
            index = int(
                data.get("output_index", 0) if name == _TEXT_DELTA else data["output_index"]
            )
            self._pieces.setdefault(index, []).append(string(data["delta"]))
            return "text" if name == _TEXT_DELTA else "call", string(data["delta"])
        if name in (_ADDED, _DONE):
            index = int(data.get("output_index", len(self._done)))
            return self._add_item(index, data["item"], name == _DONE), ""
        if name in _OPENINGS or name in _ENDINGS:
            self._response = {**data["response"]}
            self.finished = name in _ENDINGS
            return "end" if self.finished else "frame", ""
        if name == "error":
            return "error", ""
        if name.startswith("response.reasoning"):
            return "thought", ""
        # An event that is part of an item says nothing that the whole item will not.
        if name in _WORDLESS or data.get("output_index") in self._items:
            return "frame", ""
        self._other_events.setdefault(name, []).append(data)
        return "call", ""

    def _add_item(self, index: int, item: Json, is_done: bool) -> Kind:
        self._items[index] = item
        if is_done:
            self._done.add(index)
        came_whole = item["type"] == "message" and item.get("content") and index not in self._pieces
        if came_whole or (item["type"] != "message" and is_answer(item)):
            return "call"
        return "thought" if is_done and item["type"] != "message" else "frame"

    def document(self) -> Json:
        # Some providers leave items out of the closing event, and clients act on those too.
        closing = self._response.get("output") or [] if self.finished else []
        names = {item.get(key) for item in closing for key in ("id", "call_id")} - {None}
        streamed = map(self.item, sorted({*self._items, *self._pieces}))
        missing = [
            item
            for item in streamed
            if not (item in closing or names & {item.get("id"), item.get("call_id")})
            and not (closing and item["type"] == "message" and not item.get("id"))
        ]
        others = ({**merged(each), "type": name} for name, each in self._other_events.items())
        return {**self._response, "output": [*closing, *missing, *others]}

    def item(self, index: int) -> Json:
        item = self._items.get(index, {"type": "message"})
        if index in self._done or index not in self._pieces:
            return item
        text = "".join(self._pieces[index])
        if item["type"] != "message":
            return {**item, ARGUMENTS.get(item["type"], "delta"): text}
        return {**item, "content": [{"type": "output_text", "text": text, "annotations": []}]}

    def left_open(self) -> list[int]:
        return [index for index in self._items if index not in self._done]


def assembler() -> Assembler:
    return _Assembler()


def text_in(event: Event) -> str:
    return string(event.data["delta"]) if event.type == _TEXT_DELTA else ""


def with_text(event: Event, text: str) -> Event:
    return event.edited(delta=text)


def with_usage(events: list[Event], usage: Json) -> list[Event]:
    return [
        event.edited(response={**event.data["response"], "usage": usage})
        if event.type in _ENDINGS
        else event
        for event in events
    ]


def without_signed_thinking(events: list[Event]) -> list[Event]:
    return events


def spliced(released: list[Event], events: list[Event]) -> list[Event]:
    """The closing event has the stream's first id, but the output of the later attempt alone."""
    before = _Assembler()
    for event in released:
        if event.type:
            before.add(event.data)
    shown = before.document()
    shift = len(shown["output"])
    rest = [Event(data, is_edited=True) for data in _closing(before)]
    for event in events:
        if event.type and event.data.get("output_index") is not None:
            rest.append(event.edited(output_index=event.data["output_index"] + shift))
        elif event.type in _ENDINGS:
            rest.append(event.edited(response={**event.data["response"], "id": shown.get("id")}))
        elif event.type and event.type not in _OPENINGS:
            rest.append(event)
    first = sum(1 for event in released if event.type)
    return [event.edited(sequence_number=number) for number, event in enumerate(rest, first)]


def _closing(before: _Assembler) -> Iterator[Json]:
    for index in before.left_open():
        item = before.item(index)
        for part in item.get("content") or () if item["type"] == "message" else ():
            place = {"item_id": item.get("id"), "output_index": index, "content_index": 0}
            yield {
                "type": "response.output_text.done",
                **place,
                "text": part["text"],
                "logprobs": [],
            }
            yield {"type": "response.content_part.done", **place, "part": part}
        yield {"type": _DONE, "output_index": index, "item": {**item, "status": "completed"}}


def failure(error: Json) -> Json:
    """The format puts the fields at the top, but the SDKs raise only for a nested `error`."""
    return {**error, "type": "error", "error": error}

"""What one request to the provider brought, and its reading as replies."""

from dataclasses import dataclass, replace
from typing import Any

from guardrail.edge import Reply
from guardrail_adapters.calls._channel import Whole
from guardrail_adapters.wire import MISSHAPEN, Event, Format, Json, after_prefill


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Received:
    format: Format
    document: Any
    replies: tuple[Reply, ...]
    whole: Whole | None = None
    events: list[Event] | None = None
    """For a stream, the events that have not been released yet."""
    has_turns: bool = False
    """The request held turns that the caller's conversation will not."""

    @property
    def is_readable(self) -> bool:
        return all(reply.finish != "unreadable" for reply in self.replies)

    @property
    def usage(self) -> Json | None:
        usage = self.document.get("usage") if isinstance(self.document, dict) else None
        return usage if isinstance(usage, dict) else None


def replies_in(wire: Format, document: Any, prefill: str) -> tuple[Reply, ...]:
    try:
        replies = wire.bodies.replies(document)
    except MISSHAPEN:
        replies = ()
    if prefill:
        replies = tuple(replace(each, text=after_prefill(prefill, each.text)) for each in replies)
    return replies or (Reply(finish="unreadable"),)

"""The caller's request, and the changes that make it a re-prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from guardrail.edge import Request
from guardrail_adapters.wire import (
    CHAT,
    RESPONSES,
    Answered,
    Format,
    Json,
    extended,
    field,
    format_of,
)


@dataclass(frozen=True, slots=True)
class Question:
    format: Format
    body: Json
    tags: Mapping[str, str]
    is_guess: bool = False
    """Only the response will tell the format, as with a function of the user's own."""
    remote: bool = False

    @property
    def known_format(self) -> Format | None:
        return None if self.is_guess else self.format

    @property
    def has_choices(self) -> bool:
        return self.body.get("n") not in (None, 1) and bool(self.body["n"])

    def format_for(self, document: Any) -> Format:
        return self.known_format or format_of(document) or self.format

    def request(self) -> Request:
        body, bodies = self.body, self.format.bodies
        return Request(
            "proxy" if self.remote else "wrap",
            model=_text(body.get("model")),
            messages=bodies.conversation(body),
            prompt=bodies.prompt(body),
            conversation=_conversation(body),
            tags=self.tags,
            remote=self.remote,
        )

    def changes(self, guidance: str, turns: Sequence[Answered]) -> Json:
        changes = self._guided(guidance) if guidance else {}
        if not turns:
            return changes
        body, answered_in = self.body | changes, turns[-1].format
        ours, theirs = _key(self.format), _key(answered_in)
        continued = answered_in.bodies.continued({**body, theirs: body.get(ours)}, turns)
        return {**changes, ours: continued[theirs]}

    def _guided(self, guidance: str) -> Json:
        first, *rest = CHAT.bodies.conversation(self.body) or [None]
        # Not every provider takes a system message, but all take a longer first one.
        if self.is_guess and isinstance(first, dict) and not self.body.get("system"):
            first = {**first, "content": extended(first.get("content"), guidance)}
            return {"messages": [first, *rest]}
        return self.format.bodies.guided(self.body, guidance)


def _key(wire: Format) -> str:
    return "input" if wire is RESPONSES else "messages"


def _conversation(body: Json) -> str | None:
    given = body.get("conversation") or field(body.get("metadata"), "conversation_id")
    return _text(given) or _text(field(given, "id"))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None

"""Prompts, code and policies: kept apart from events and named by hash, so each is stored once."""

import json
import operator
import re
from collections.abc import Sequence
from copy import deepcopy
from hashlib import sha256
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

from guardrail.audit._redaction import may_hold_secret, redact_all

_Json = TypeVar("_Json")
_GROUP = 8
_REMEMBERED_CONVERSATIONS = 32
_REMEMBERED_CHARACTERS = 8_000_000
_SHORTEST_PIECE = 1_000
# A secret and the name that gives it away stay in one piece.
_BETWEEN_PIECES = re.compile(r"\n(?<![:=(,]\n)(?=\S)")


def _as_json_value(value: Any) -> Any:
    """An SDK's object by its fields. Anything else by its type: reading it might use it up."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    return f"<{type(value).__name__}>"


# The one spelling of a value that is hashed. Being ASCII, it suits every store, whatever the text.
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_as_json_value).encode


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


class Content(NamedTuple):
    digest: str
    body: str
    """Canonical JSON. An array stands for the contents whose digests it lists, in order."""
    parts: tuple["Content", ...] = ()


def redacted(value: _Json) -> tuple[_Json, str]:
    """A JSON value without its secrets, and its canonical text."""
    body = canonical(value)
    if may_hold_secret(body):
        value = redact_all(value)
        body = canonical(value)
    return value, body


def content_of(value: str | dict[str, Any]) -> Content:
    # The trip through JSON turns objects into text that can be redacted, and keys into strings.
    _, body = redacted(value if isinstance(value, str) else json.loads(canonical(value)))
    return Content(digest_of(body), body)


def group_of(parts: Sequence[Content]) -> Content:
    body = canonical([part.digest for part in parts])
    return Content(digest_of(body), body, tuple(parts))


def parts_in(group: str) -> list[str]:
    return [str(digest) for digest in json.loads(group)]


class _Turn(NamedTuple):
    contents: tuple[Content, ...]
    """The conversation up to this part: a group for the older parts, then the newest."""
    characters: int


class _Conversation(NamedTuple):
    parts: list[Any]
    """Copies, since callers change their messages in place."""
    turns: list[_Turn]


class Histories:
    """Remembers recent conversations. Threads share it without a lock: a race only costs time."""

    def __init__(self) -> None:
        self._recent: list[_Conversation] = []

    def of_messages(self, messages: Sequence[Any]) -> tuple[Content, ...]:
        return self._contents_of([{"message": message} for message in messages])

    def of_prompt(self, text: str) -> tuple[Content, ...]:
        """A prompt grows with its conversation, so it is cut into pieces that later ones share."""
        return self._contents_of(_pieces(text))

    def _contents_of(self, parts: Sequence[Any]) -> tuple[Content, ...]:
        if not parts:
            return ()
        recent = self._recent
        shared, nearest = max(
            ((shared_start(known.parts, parts), known) for known in recent),
            key=operator.itemgetter(0),
            default=(0, _Conversation([], [])),
        )
        copies, turns = nearest.parts[:shared], nearest.turns[:shared]
        for part in parts[shared:]:
            copies.append(_copy(part))
            turns.append(_next_turn(turns[-1] if turns else _Turn((), 0), part))
        # One that differs only in its last part is a retry or a shared preamble: one will do.
        if shared and shared >= len(nearest.parts) - 1:
            recent = [known for known in recent if known is not nearest]
        self._recent = _within_bounds([_Conversation(copies, turns), *recent])
        return turns[-1].contents


def _pieces(text: str) -> list[str]:
    pieces, start, searched = [], 0, 0
    while cut := _BETWEEN_PIECES.search(text, max(start + _SHORTEST_PIECE, searched)):
        opened = text.rfind("-----BEGIN", max(start, searched), cut.end())
        if opened > text.rfind("-----END", max(start, searched), cut.end()):
            searched = text.find("-----END", cut.end())
            if searched < 0:
                break
            continue
        pieces.append(text[start : cut.end()])
        start = cut.end()
    return [*pieces, text[start:]] if text else []


def _next_turn(previous: _Turn, part: Any) -> _Turn:
    try:
        content = content_of(part)
    except (TypeError, ValueError, RecursionError) as error:
        content = content_of({"message": f"<not JSON: {type(error).__name__}>"})
    contents = (*previous.contents, content)
    if len(contents) > _GROUP:
        contents = (group_of(contents),)
    return _Turn(contents, previous.characters + len(content.body))


def shared_start(known: Sequence[Any], parts: Sequence[Any]) -> int:
    try:
        return sum(takewhile(bool, map(operator.eq, known, parts)))
    except (TypeError, ValueError, RecursionError):
        return 0


def _copy(part: Any) -> Any:
    try:
        return deepcopy(part)
    except Exception:  # Whatever cannot be copied gets a stand-in that equals nothing.
        return object()


def _within_bounds(conversations: list[_Conversation]) -> list[_Conversation]:
    room = _REMEMBERED_CHARACTERS
    kept = []
    for conversation in conversations[:_REMEMBERED_CONVERSATIONS]:
        size = conversation.turns[-1].characters
        if size <= room:
            room -= size
            kept.append(conversation)
    return kept

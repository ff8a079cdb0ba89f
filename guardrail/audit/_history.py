"""Turns a conversation into contents, at a cost that depends only on what is new in it."""

import operator
from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile
from typing import Any, NamedTuple

from guardrail.audit._contents import Content, content_of, group_of

_GROUP = 8
_REMEMBERED_CONVERSATIONS = 32
_REMEMBERED_CHARACTERS = 16_000_000


class _Turn(NamedTuple):
    contents: tuple[Content, ...]
    """The conversation up to this message: a group for the older messages, then the newest."""
    characters: int


class _Conversation(NamedTuple):
    messages: list[Any]
    """Copies, since callers change their messages in place."""
    turns: list[_Turn]


class Histories:
    """Remembers recent conversations. Threads share it without a lock: a race only costs time."""

    def __init__(self) -> None:
        self._recent: list[_Conversation] = []

    def contents_of(self, messages: Sequence[Any]) -> tuple[Content, ...]:
        if not messages:
            return ()
        recent = self._recent
        shared, nearest = max(
            ((_shared_start(known.messages, messages), known) for known in recent),
            key=operator.itemgetter(0),
            default=(0, _Conversation([], [])),
        )
        copies, turns = nearest.messages[:shared], nearest.turns[:shared]
        for message in messages[shared:]:
            copies.append(_copy(message))
            turns.append(_next_turn(turns[-1] if turns else _Turn((), 0), message))
        # One that differs only in its last message is a retry or a shared preamble: one will do.
        if shared and shared >= len(nearest.messages) - 1:
            recent = [known for known in recent if known is not nearest]
        self._recent = _within_bounds([_Conversation(copies, turns), *recent])
        return turns[-1].contents


def _next_turn(previous: _Turn, message: Any) -> _Turn:
    try:
        content = content_of({"message": message})
    except (TypeError, ValueError, RecursionError) as error:
        content = content_of({"message": f"<not JSON: {type(error).__name__}>"})
    contents = (*previous.contents, content)
    if len(contents) > _GROUP:
        contents = (group_of(contents),)
    return _Turn(contents, previous.characters + len(content.body))


def _shared_start(known: Sequence[Any], messages: Sequence[Any]) -> int:
    try:
        return sum(takewhile(bool, map(operator.eq, known, messages)))
    except (TypeError, ValueError, RecursionError):
        return 0


def _copy(message: Any) -> Any:
    try:
        return deepcopy(message)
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

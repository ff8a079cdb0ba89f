"""Decides which of a stream's events may go out before the reply has been judged."""

from collections import deque

from guardrail.edge import Prose
from guardrail_adapters.wire import Event, Kind, packed


class Holding:
    """Holds a stream's events, and notes how many of the first ones are prose."""

    def __init__(self, prefill: str) -> None:
        self.events: deque[Event] = deque()
        self._prose = Prose()
        self._prose.add(prefill)
        self._written = len(prefill)
        self._has_words = self._has_call = False
        self._taken = self._free = 0
        self._undecided: deque[tuple[int, int]] = deque()
        """For each event worth showing: the events up to it, and the length of the text by then."""

    @property
    def has_code(self) -> bool:
        return self._has_call or self._prose.has_ended

    def add(self, event: Event, kind: Kind, said: str) -> None:
        self.events.append(packed(event))
        self._has_call |= kind is Kind.CALL
        if self.has_code:
            return
        if kind is Kind.TEXT:
            self._prose.add(said)
            self._written += len(said)
            self._has_words |= not said.isspace() and bool(said)
        if kind is Kind.THOUGHT or (kind is Kind.TEXT and self._has_words):
            self._undecided.append((self._taken + len(self.events), self._written))
        while self._undecided and self._undecided[0][1] <= self._prose.length:
            self._free = self._undecided.popleft()[0]

    def take_prose(self) -> list[Event]:
        return self._take(self._free - self._taken)

    def take_all_but(self, kept: int) -> list[Event]:
        return self._take(len(self.events) - kept)

    def _take(self, count: int) -> list[Event]:
        self._taken += max(count, 0)
        return [self.events.popleft() for _ in range(count)]

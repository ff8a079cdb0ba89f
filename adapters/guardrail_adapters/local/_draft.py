"""A reply as it is being written: its tokens, its text, and the way back."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Sequence
from typing import Literal

_HALF_A_CHARACTER = "\ufffd"


class Draft:
    def __init__(
        self,
        decode: Callable[[list[int]], str],
        end_tokens: Collection[int],
        max_tokens: int,
        stop: Sequence[str] = (),
        *,
        encode: Callable[[str], list[int]],
    ) -> None:
        self.decode, self.encode = decode, encode
        self._end_tokens, self._max_tokens, self._stop = end_tokens, max_tokens, stop
        self.tokens: list[int] = []
        self.text = ""
        self.finish: Literal["stop", "length"] | None = None
        self.discarded = 0
        """How many tokens were taken back."""
        self.notes: dict[str, object] = {}
        """JSON values for the response's choice."""
        self._offsets = [0]
        self._bans: list[set[int]] = [set()]

    @property
    def banned(self) -> set[int]:
        """What the next token may not be."""
        return self._bans[-1]

    @property
    def before_any_stop(self) -> int:
        """How much of the text cannot turn out to be the start of a stop string."""
        starts = (stop[:size] for stop in self._stop for size in range(1, len(stop)))
        return len(self.text) - max(map(len, filter(self.text.endswith, starts)), default=0)

    def append(self, token: int) -> None:
        self.tokens.append(token)
        self._bans.append(set())
        self._read()
        self._offsets.append(max(len(self.text), self._offsets[-1]))

    def ban(self, token: int) -> None:
        self.banned.add(token)

    def rewind(self, index: int) -> None:
        """Takes back the token at `index` and all after it. The bans at `index` stay."""
        self.discarded += len(self.tokens) - index
        del self.tokens[index:], self._offsets[index + 1 :], self._bans[index + 1 :]
        self._read()

    def offset_of(self, index: int) -> int:
        """Where in the text a token starts."""
        return self._offsets[index]

    def token_at(self, offset: int) -> int:
        """The index of the token that holds a character, or of the first if it takes several."""
        start = self._offsets[bisect_right(self._offsets, offset) - 1]
        return bisect_left(self._offsets, start)

    def _read(self) -> None:
        has_ended = bool(self.tokens) and self.tokens[-1] in self._end_tokens
        text = self.decode(self.tokens[:-1] if has_ended else self.tokens)
        stops = [text.index(stop) for stop in self._stop if stop in text]
        self.text = text[: min(stops)] if stops else text.rstrip(_HALF_A_CHARACTER)
        if has_ended or stops:
            self.finish = "stop"
        else:
            self.finish = "length" if len(self.tokens) >= self._max_tokens else None

"""Remembers blocked requests, since some clients send one again whatever its status says."""

import hashlib
import time
from collections import OrderedDict

REMEMBERED_SECONDS = 30
_MOST_BYTES = 8_000_000
_BYTES_OF_AN_ENTRY = 400


class Refusals:
    """What the latest blocked requests were told. It belongs to one event loop."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[float, bytes]] = OrderedDict()
        self._size = 0

    @staticmethod
    def key(*parts: object) -> bytes:
        """The parts must tell both what was asked and who asked."""
        return hashlib.sha256(ascii(parts).encode()).digest()

    def add(self, key: bytes, answer: bytes) -> None:
        self._drop(key)
        self._entries[key] = time.monotonic(), answer
        self._size += len(answer) + _BYTES_OF_AN_ENTRY
        while self._size > _MOST_BYTES:
            self._drop(next(iter(self._entries)))

    def get(self, key: bytes) -> bytes | None:
        since, answer = self._entries.get(key, (0.0, None))
        return answer if time.monotonic() - since < REMEMBERED_SECONDS else None

    def _drop(self, key: bytes) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= len(entry[1]) + _BYTES_OF_AN_ENTRY

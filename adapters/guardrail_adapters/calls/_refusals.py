"""Remembers blocked requests, since some clients send one again whatever its status says."""

import hashlib
import json
import time
from collections import OrderedDict

_SECONDS = 30
_MOST_BYTES = 8_000_000
_BYTES_OF_AN_ENTRY = 400


class Refusals:
    """What the latest blocked requests were told. It belongs to one event loop.

    A request is given as JSON values that tell both what was asked and who asked.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[float, bytes]] = OrderedDict()
        self._size = 0

    def add(self, request: object, answer: bytes) -> None:
        self._drop(key := _key(request))
        self._entries[key] = time.monotonic() + _SECONDS, answer
        self._size += len(answer) + _BYTES_OF_AN_ENTRY
        self._trim()

    def get(self, request: object) -> bytes | None:
        self._trim()
        entry = self._entries and self._entries.get(_key(request))
        return entry[1] if entry else None

    def _trim(self) -> None:
        while self._entries:
            key, (expiry, _) = next(iter(self._entries.items()))
            if self._size <= _MOST_BYTES and time.monotonic() < expiry:
                return
            self._drop(key)

    def _drop(self, key: bytes) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= len(entry[1]) + _BYTES_OF_AN_ENTRY


def _key(request: object) -> bytes:
    # Codex writes a table's keys in another order on each try.
    return hashlib.sha256(json.dumps(request, sort_keys=True, default=repr).encode()).digest()

"""Reads an HTTP response of httpx or httpx2, for the SDKs and the proxy alike."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from guardrail.edge import Runtime
from guardrail_adapters.wire import Event, EventReader

_OF_THE_OLD_BODY = (b"content-length", b"content-encoding", b"transfer-encoding")


class HttpEvents:
    def __init__(self, response: Any, original: Any, runtime: Runtime) -> None:
        self.original, self._response, self._runtime = original, response, runtime
        self._reader: EventReader | None = EventReader()
        self._chunks = response.aiter_bytes() if runtime.asynchronous else response.iter_bytes()

    async def read(self) -> list[Event] | None:
        if (reader := self._reader) is None:
            return None
        advance = anext if self._runtime.asynchronous else next
        chunk = await self._runtime.call(partial(advance, self._chunks, None))
        if chunk is not None:
            return reader.feed(chunk)
        self._reader = None
        return reader.finish()

    async def close(self) -> None:
        if self._runtime.asynchronous:
            await self._response.aclose()
        else:
            self._response.close()


def json_in(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def headers_for_new_body(response: Any) -> list[tuple[bytes, bytes]]:
    return [each for each in response.headers.raw if each[0].lower() not in _OF_THE_OLD_BODY]


def headers_for_new_request(headers: Mapping[str, Any]) -> dict[str, Any]:
    """Under the caller's idempotency key, a re-prompt would get the rejected reply again."""
    return {name: value for name, value in headers.items() if name.lower() != "idempotency-key"}

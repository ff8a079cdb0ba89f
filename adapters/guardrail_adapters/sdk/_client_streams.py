"""Has an SDK's own stream read the guarded events, by giving its HTTP response another body."""

import sys
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache
from typing import Any

from guardrail.edge import Runtime, start
from guardrail_adapters.calls.streams import GuardedStream, HttpStream
from guardrail_adapters.sdk._clients import put_response, with_body
from guardrail_adapters.wire.streams import encoded


def stream_of(result: Any, response: Any, runtime: Runtime) -> HttpStream:
    """`result` is the SDK's stream or raw response, and `response` the HTTP response in it."""

    def for_caller(guarded: GuardedStream) -> Any:
        body = _body_type(type(response).__module__.partition(".")[0])(guarded)
        twin = with_body(response, stream=body)
        # With no cycle, a stream that the caller drops is hung up on at once.
        body.response = weakref.ref(twin)
        put_response(result, twin)
        return result

    return HttpStream(response, runtime, for_caller)


class _Body:
    response: Callable[[], Any]

    def __init__(self, guarded: GuardedStream) -> None:
        self._guarded = guarded

    def __iter__(self) -> Iterator[bytes]:
        while (events := start(self._guarded.read(self.response()))) is not None:
            yield b"".join(map(encoded, events))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (events := await self._guarded.read(self.response())) is not None:
            yield b"".join(map(encoded, events))

    def close(self) -> None:
        start(self.aclose())

    async def aclose(self) -> None:
        await self._guarded.close()


@cache
def _body_type(package: str) -> Any:
    http = sys.modules[package]
    return type("GuardedBody", (_Body, http.SyncByteStream, http.AsyncByteStream), {})

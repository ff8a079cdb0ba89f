"""Gives an HTTP response another body, in whichever of httpx and httpx2 the SDK uses."""

import sys
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from guardrail.edge import start
from guardrail_adapters.calls import Released, headers_for_new_body
from guardrail_adapters.wire import encoded


def with_content(response: Any, content: bytes) -> Any:
    twin = _twin(response, content=content)
    with suppress(RuntimeError):
        twin.elapsed = response.elapsed
    return twin


def with_events(response: Any, released: Released) -> Any:
    body = _body_type(type(response).__module__.partition(".")[0])(released)
    twin = _twin(response, stream=body)
    # With no cycle, a stream that the caller drops is hung up on at once.
    body.response = weakref.ref(twin)
    return twin


def _twin(response: Any, **body: Any) -> Any:
    return type(response)(
        response.status_code,
        headers=headers_for_new_body(response),
        request=response.request,
        extensions=response.extensions,
        history=response.history,
        **body,
    )


class _Body:
    response: Callable[[], Any]

    def __init__(self, released: Released) -> None:
        self._released = released

    def __iter__(self) -> Iterator[bytes]:
        while (events := start(self._released.read(self.response()))) is not None:
            yield b"".join(map(encoded, events))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (events := await self._released.read(self.response())) is not None:
            yield b"".join(map(encoded, events))

    def close(self) -> None:
        start(self.aclose())

    async def aclose(self) -> None:
        await self._released.flow.close()


@cache
def _body_type(package: str) -> Any:
    http = sys.modules[package]
    return type("GuardedBody", (_Body, http.SyncByteStream, http.AsyncByteStream), {})

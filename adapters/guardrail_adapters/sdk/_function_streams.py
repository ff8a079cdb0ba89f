"""A function's stream: an iterator of objects, dicts, text or bytes, and its guarded stand-in."""

import asyncio
import inspect
import weakref
from collections import deque
from collections.abc import AsyncIterable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Self

from guardrail import GuardrailError
from guardrail.edge import Runtime, attach, start
from guardrail_adapters.calls.streams import GuardedStream
from guardrail_adapters.sdk._functions import FunctionChannel, data_of, edited
from guardrail_adapters.wire.streams import Event, EventReader, encoded

_END = object()
_TEXT_ENDS = {"choices": [{"delta": {}, "finish_reason": "stop"}]}


class Chunks:
    makes_events = False

    def __init__(self, original: Any, runtime: Runtime, channel: FunctionChannel) -> None:
        self.original, self._runtime = original, runtime
        # A cycle would keep open a stream that the caller has dropped.
        self._channel = weakref.ref(channel)
        self.is_text = self._has_ended = False
        self._reader = EventReader()
        self.is_async = isinstance(original, AsyncIterable) and (
            runtime.asynchronous or not isinstance(original, Iterable)
        )
        self._next: Callable[[], Any] = (
            partial(anext, aiter(original), _END)
            if self.is_async
            else partial(next, iter(original), _END)
        )

    async def read(self) -> list[Event] | None:
        if self._has_ended:
            return None
        chunk = await self._runtime.call(self._next)
        if chunk is _END:
            self._has_ended = True
            # Plain text has no closing event, so running out is its way of finishing.
            return [Event(_TEXT_ENDS, _END)] if self.is_text else self._reader.finish()
        if isinstance(chunk, bytes):
            return self._reader.feed(chunk)
        if isinstance(chunk, str):
            self.is_text = True
            return [Event({"choices": [{"delta": {"content": chunk}}]}, chunk)]
        return [Event(None if chunk is None else data_of(chunk), chunk)]

    async def close(self) -> None:
        names = ("aclose", "close") if self.is_async else ("close",)
        close = next(filter(None, (getattr(self.original, name, None) for name in names)), None)
        # Failing to hang up changes nothing about the reply.
        with suppress(Exception):
            closing = close() if close else None
            if inspect.isawaitable(closing):
                await closing

    async def for_caller(self, guarded: GuardedStream) -> Any:
        stream = _Stream(self._channel(), guarded)
        if self._runtime.asynchronous and not self.is_async:
            # Its reader will not await, so whatever a re-prompt has to await is done now.
            while await stream._guarded_fetch():
                pass
            self._runtime.asynchronous = False
        return stream


class _Stream:
    """Stands in for the provider's stream: it has its class and attributes, and our chunks."""

    def __init__(self, channel: Any, guarded: GuardedStream) -> None:
        self._guarded_channel, self._guarded_events = channel, guarded
        self._guarded_ready: deque[Event] = deque()
        self._guarded_last: Any = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._guarded_channel.latest.original)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_guarded"):
            raise AttributeError(name)
        return getattr(self._guarded_channel.latest.original, name)

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self._guarded_events.runtime.asynchronous:
            raise GuardrailError("this stream comes from an async call: read it with `async for`")
        chunk = start(self._guarded_next())
        if chunk is _END:
            raise StopIteration
        return chunk

    async def __anext__(self) -> Any:
        self._guarded_events.runtime.asynchronous = True
        chunk = await self._guarded_next()
        if chunk is _END:
            raise StopAsyncIteration
        return chunk

    async def _guarded_next(self) -> Any:
        while not self._guarded_ready and await self._guarded_fetch():
            pass
        chunk = _END
        if self._guarded_ready:
            chunk = self._guarded_last = _chunk(self._guarded_ready.popleft())
        # A caller whose SDK wraps this stream in its own can ask the last chunk.
        if not self._guarded_ready and (report := self._guarded_events.report()):
            attach(self._guarded_last, report)
        return chunk

    async def _guarded_fetch(self) -> bool:
        events = await self._guarded_events.read(self)
        self._guarded_ready += (event for event in events or () if event.source is not _END)
        return events is not None

    def close(self) -> Any:
        """After an async call the SDKs' `close` is awaited and LiteLLM's is not. Both work."""
        if self._guarded_events.runtime.asynchronous:
            return asyncio.ensure_future(self.aclose())
        return start(self.aclose())

    async def aclose(self) -> None:
        self._guarded_ready.clear()
        await self._guarded_events.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _chunk(event: Event) -> Any:
    if not event.is_edited:
        return event.source
    if isinstance(event.source, bytes):
        return encoded(event)
    if isinstance(event.source, str):
        return event.data["choices"][0]["delta"]["content"]
    return edited(event.source, data_of(event.source), event.data)

"""The channel to a provider that is a Python function, which returns objects, dicts or text."""

import asyncio
import inspect
from collections import deque
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

from guardrail import GuardrailError, Report
from guardrail.edge import Runtime, attach, start
from guardrail_adapters.calls._channel import Released, Source, Whole
from guardrail_adapters.calls._objects import data_of, document_of, edited
from guardrail_adapters.wire import Event, EventReader, Json, encoded

_END = object()
_TEXT_ENDS = {"choices": [{"delta": {}, "finish_reason": "stop"}]}


class FunctionChannel:
    makes_events = False

    def __init__(self, call: Callable[[Json], Any], *, retries_itself: bool = False) -> None:
        """`call` is given the arguments that differ from the caller's."""
        self._call = call
        self.retries_itself = retries_itself
        self._sources: list[_Chunks] = []

    async def send(self, changes: Json, runtime: Runtime) -> Whole | Source:
        response = await runtime.call(partial(self._call, changes))
        if not _is_stream(response):
            return Whole(document_of(response), response)
        self._sources[:] = [_Chunks(response, runtime)]
        return self._sources[0]

    async def whole(self, given: Whole, document: Any, report: Report | None) -> Any:
        response = given.original
        if document is not given.document:
            if isinstance(response, str):
                response = document["choices"][0]["message"]["content"]
            else:
                response = edited(response, given.document, document)
        return attach(response, report) if report else response

    async def stream(self, first: Source, released: Released) -> Any:
        stream = _Stream(self._sources, released)
        if released.runtime.asynchronous and not self._sources[0].is_async:
            # Its reader will not await, so whatever a re-prompt has to await is done now.
            while await stream._guarded_fetch():
                pass
            released.runtime.asynchronous = False
        return stream

    def assembled(self, document: Json) -> Any:
        if self._sources[0].is_text:
            return document["choices"][0]["message"]["content"]
        return document


def _is_stream(response: Any) -> bool:
    if isinstance(response, Iterator | AsyncIterable):
        return True
    is_value = isinstance(response, Mapping | Sequence) or hasattr(response, "model_dump")
    return isinstance(response, Iterable) and not is_value


class _Chunks:
    def __init__(self, original: Any, runtime: Runtime) -> None:
        self.original, self._runtime = original, runtime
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


class _Stream:
    """Stands in for the provider's stream: it has its class and attributes, and our chunks."""

    def __init__(self, sources: list[_Chunks], released: Released) -> None:
        self._guarded_sources, self._guarded_events = sources, released
        self._guarded_ready: deque[Event] = deque()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._guarded_sources[0].original)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_guarded"):
            raise AttributeError(name)
        return getattr(self._guarded_sources[0].original, name)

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
        while not self._guarded_ready:
            if not await self._guarded_fetch():
                return _END
        return _chunk(self._guarded_ready.popleft())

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
        await self._guarded_events.flow.close()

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

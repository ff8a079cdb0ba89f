"""A stream's two ends: what the provider sends, and what the caller reads.

The reader's own thread or task runs the guarded call, as far as the next events that it releases.
So a stream needs no thread, task or queue.
"""

import inspect
import types
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from guardrail import Report
from guardrail.edge import Abandoned, Pending, Runtime, attach
from guardrail_adapters.wire import field
from guardrail_adapters.wire.streams import Event, EventReader, data_in


class ProviderStream(Protocol):
    """A response that comes as a stream."""

    @property
    def makes_events(self) -> bool:
        """The caller's stream can bring an event that the provider never sent."""

    async def read(self) -> list[Event] | None:
        """The events that have arrived, which may be none, or None at the end."""

    async def close(self) -> None: ...

    async def for_caller(self, guarded: "GuardedStream") -> Any:
        """What the caller gets: like the provider's own stream, but bringing `guarded`."""


class HttpStream:
    """A response of httpx or httpx2, for the SDKs and the proxy alike."""

    makes_events = True

    def __init__(
        self, response: Any, runtime: Runtime, for_caller: Callable[["GuardedStream"], Any]
    ) -> None:
        self._response, self._runtime, self._for_caller = response, runtime, for_caller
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

    async def for_caller(self, guarded: "GuardedStream") -> Any:
        return self._for_caller(guarded)


class StreamError(Exception):
    """The provider reported an error inside a stream. `events` pass it on as it was."""

    def __init__(self, events: list[Event]) -> None:
        data = data_in(events[-1])
        super().__init__(field(data.get("error") or data, "message") or "the stream failed")
        self.events = events


class _Released(NamedTuple):
    events: list[Event]


@types.coroutine
def release(events: list[Event]) -> Generator[_Released, None, None]:
    """Hands events to the caller, and waits until the caller wants more."""
    yield _Released(events)


class GuardedStream:
    """The events that the caller may have. Reading them is what drives the guarded call."""

    def __init__(
        self,
        call: Coroutine[Any, Any, Any],
        runtime: Runtime,
        report: Callable[[], Report | Pending | None],
    ) -> None:
        """`call` releases events as it goes, and returns the last ones."""
        self.runtime, self.report = runtime, report
        self._call = call
        self._has_ended = self._is_running = False

    async def read(self, carrier: object = None) -> list[Event] | None:
        """The next events, or None at the end. `carrier` gets the report with the last of them."""
        if self._has_ended:
            return None
        try:
            return await self._run(None)
        except StreamError as error:
            return error.events
        except Abandoned:
            return None
        finally:
            if report := self.report():
                attach(carrier, report)

    async def close(self) -> None:
        """Ends the call. If another thread or task is reading, it ends at its next step."""
        self.runtime.cancel.set()
        # The collector may have closed the call before the SDK gets to close a dropped stream.
        is_over = inspect.getcoroutinestate(self._call) == inspect.CORO_CLOSED
        if not (self._is_running or is_over):
            with suppress(Abandoned):
                await self._run(Abandoned())

    @types.coroutine
    def _run(self, error: BaseException | None) -> Generator[Any, Any, list[Event]]:
        if self._is_running:
            raise RuntimeError("the stream is already being read")
        self._is_running, answer = True, None
        try:
            while True:
                signal = self._call.throw(error) if error else self._call.send(answer)
                if type(signal) is _Released:
                    return signal.events
                # Anything else is the event loop's business.
                try:
                    answer, error = (yield signal), None
                except BaseException as thrown:
                    error = thrown
        except StopIteration as finished:
            self._has_ended = True
            last: list[Event] = finished.value
            return last
        except BaseException:
            self._has_ended = True
            raise
        finally:
            self._is_running = False

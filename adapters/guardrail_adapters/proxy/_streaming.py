"""Sends a guarded stream to the caller, with signs of life while it is held back."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from starlette.types import Send

from guardrail_adapters.calls import headers_for_new_body
from guardrail_adapters.proxy._failures import Failure, failure_for, verdict_headers
from guardrail_adapters.proxy._upstream import Streamed, passed_on
from guardrail_adapters.wire import Format
from guardrail_adapters.wire.streams import Event, encoded, error_event

_KEEP_ALIVE = b": keep-alive\n\n"


class Relay:
    """The status is put off until the first bytes are due, so a quick block is a real 422."""

    def __init__(self, stream: Streamed, wire: Format, send: Send, keep_alive: float) -> None:
        self._stream, self._wire, self._send, self._keep_alive = stream, wire, send, keep_alive
        self._has_begun = False

    async def run(self, on_failure: Callable[[Failure], None]) -> Failure | None:
        """Gives the failure that it reported in the stream, and raises one that came sooner."""
        failure = None
        try:
            while (events := await self._next()) is not None:
                await self._write(b"".join(map(encoded, events)))
        except Exception as error:
            if not self._has_begun:
                raise
            # A client hangs up at the error event, so nothing after it is sure to run.
            on_failure(failure := failure_for(error))
            await self._write(error_event(self._wire, failure.error()))
        finally:
            await self._stream.events.close()
        report = self._stream.events.report()
        # The blank lines end an event that a broken stream left open.
        gap = "\n\n" if report and report.verdict == "unverified" else ""
        comment = report and f"{gap}: guardrail run_id={report.run_id} verdict={report.verdict}\n\n"
        await self._write((comment or "").encode(), is_last=True)
        return failure

    async def _next(self) -> list[Event] | None:
        reading = asyncio.ensure_future(self._stream.events.read())
        try:
            while not (await asyncio.wait([reading], timeout=self._keep_alive))[0]:
                await self._write(_KEEP_ALIVE)
        finally:
            if reading.cancel():
                with suppress(asyncio.CancelledError, Exception):
                    await reading
        return reading.result()

    async def _write(self, body: bytes, *, is_last: bool = False) -> None:
        if not self._has_begun:
            self._has_begun = True
            upstream, report = self._stream.upstream, self._stream.events.report()
            ours = {"x-accel-buffering": "no", **verdict_headers(report)}
            headers = passed_on(headers_for_new_body(upstream))
            headers += [(name.encode(), value.encode()) for name, value in ours.items()]
            await self._send(
                {"type": "http.response.start", "status": upstream.status_code, "headers": headers}
            )
        await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})

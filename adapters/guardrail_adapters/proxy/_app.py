"""The proxy's routes: guarded completions, its own two endpoints, and everything else."""

import asyncio
import json
import logging
import time
from collections.abc import Coroutine
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from guardrail import Blocked, Report, __version__
from guardrail.edge import Engine, Pending, Runtime, converse, printable
from guardrail_adapters.calls import Refusals, WireExchange, WireRequest
from guardrail_adapters.proxy._access import Access, body_of
from guardrail_adapters.proxy._failures import Failure, failure_for
from guardrail_adapters.proxy._metrics import Metrics
from guardrail_adapters.proxy._streaming import Relay
from guardrail_adapters.proxy._upstream import (
    ProxyChannel,
    Streamed,
    Upstream,
    UpstreamError,
    passed_on,
    with_body,
)
from guardrail_adapters.wire import Format, format_at, json_in

_log = logging.getLogger("guardrail.proxy")
# Clients change these from one try to the next. Any other header may say who is calling.
_OF_ONE_TRY = frozenset(
    {"traceparent", "tracestate", "sentry-trace", "x-amzn-trace-id", "x-request-id"}
    | {"x-stainless-retry-count", "cache-control"}
)


class _Ended(NamedTuple):
    outcome: str
    report: Report | Pending | None = None


_DISCONNECTED = _Ended("disconnected")


class Proxy:
    """An ASGI application. Between requests it keeps only counts and its latest refusals."""

    def __init__(
        self, engine: Engine, upstream: Upstream, access: Access, *, keep_alive: float
    ) -> None:
        self.upstream = upstream
        self._engine, self._access, self._keep_alive = engine, access, keep_alive
        self._metrics = Metrics()
        self._refusals = Refusals()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope["method"], scope["path"]) == ("GET", "/health"):
            health = JSONResponse({"status": "ok", "version": __version__})
            return await health(scope, receive, send)
        request, started, path = Request(scope, receive), time.monotonic(), "-"
        try:
            path = self._access.admit(request)
            if (request.method, path) == ("GET", "/metrics"):
                return await self._metrics.response()(scope, receive, send)
            with self._metrics.in_flight.track_inprogress():
                body = await body_of(request)
                ended = await _while_connected(self._serve(request, path, body, send), receive)
        except ClientDisconnect:
            ended = _DISCONNECTED
        except UpstreamError as error:
            await with_body(error.response, error.body)(scope, receive, send)
            ended = _Ended("upstream_error")
        except Exception as error:
            failure = failure_for(error)
            await failure.response()(scope, receive, send)
            ended = _Ended(failure.code, error.report if isinstance(error, Blocked) else None)
        seconds = time.monotonic() - started
        if isinstance(ended.report, Pending):
            ended.report.judged.add_done_callback(partial(self._metrics.count_judged, seconds))
        else:
            self._metrics.count(ended.outcome, ended.report, seconds)
        run = f" run {ended.report.run_id}" if ended.report else ""
        _log.info("%s %s %s %.2fs%s", request.method, printable(path), ended.outcome, seconds, run)
        return None

    async def _serve(self, request: Request, path: str, body: bytes, send: Send) -> _Ended:
        url = self.upstream.address_of(path, request.scope["query_string"].decode("latin-1"))
        if request.method == "POST" and (wire := format_at(unquote(path))):
            return await self._guard(wire, request, url, body, send)
        return await self._pass_through(request, url, body, send)

    async def _guard(
        self, wire: Format, request: Request, url: str, content: bytes, send: Send
    ) -> _Ended:
        body = json_in(content)
        if not isinstance(body, dict):
            raise Failure(400, "bad_request", "the body must be a JSON object, not compressed")
        headers = sorted(each for each in request.headers.items() if each[0] not in _OF_ONE_TRY)
        asked = request.client and request.client.host, url, headers, body
        is_deliberate = "no-cache" in request.headers.get("cache-control", "")
        if not is_deliberate and (refusal := self._refusals.get(asked)):
            await Failure(**json.loads(refusal)).response()(request.scope, request.receive, send)
            return _Ended("repeated")

        def remember(failure: Failure) -> None:
            if failure.code == "blocked":
                self._refusals.add(asked, failure.packed())

        channel = ProxyChannel(self.upstream, url, dict(request.headers), content, body)
        exchange = WireExchange(self._engine, WireRequest(wire, body, {}, remote=True), channel)
        try:
            answer = await converse(self._engine, exchange, Runtime(asynchronous=True))
            if isinstance(answer, Streamed):
                failure = await Relay(answer, wire, send, self._keep_alive).run(remember)
                report = answer.events.report()
            else:
                await answer(request.scope, request.receive, send)
                failure, report = None, channel.report
        except Blocked as blocked:
            remember(failure_for(blocked))
            raise
        outcome = report.verdict if report else "upstream_error"
        return _Ended(failure.code if failure else outcome, report)

    async def _pass_through(self, request: Request, url: str, body: bytes, send: Send) -> _Ended:
        response = await self.upstream.send(request.method, url, request.headers.raw, body)
        try:
            headers = passed_on(response.headers.raw)
            await send(
                {"type": "http.response.start", "status": response.status_code, "headers": headers}
            )
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except Exception as error:
            # Leaving the response unfinished drops the connection, as the upstream did.
            return _Ended(failure_for(error).code)
        finally:
            await response.aclose()
        await send({"type": "http.response.body", "body": b""})
        return _Ended("relayed")


async def _while_connected(serving: Coroutine[Any, Any, _Ended], receive: Receive) -> _Ended:
    """A caller who hangs up cancels the model call and the gates."""
    work, hang_up = asyncio.ensure_future(serving), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        if work.cancel():
            await asyncio.wait([work])
    return _DISCONNECTED if work.cancelled() else work.result()

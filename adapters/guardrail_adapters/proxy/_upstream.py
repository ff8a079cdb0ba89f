"""The provider behind the proxy, and a guarded call's channel to it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx
from starlette.responses import Response

from guardrail import GuardrailError, Report
from guardrail.edge import Pending, Runtime, limits
from guardrail_adapters.calls import (
    WholeResponse,
    amended,
    headers_for_new_body,
    headers_for_new_request,
)
from guardrail_adapters.calls.streams import GuardedStream, HttpStream
from guardrail_adapters.proxy._access import TOKEN_HEADER
from guardrail_adapters.proxy._failures import Failure, verdict_headers
from guardrail_adapters.proxy._transport import transport_to
from guardrail_adapters.wire import Json, json_in

Headers = Iterable[tuple[bytes, bytes]]

_FOR_ONE_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding "
    b"upgrade host expect date server".split()
)
_OURS = (TOKEN_HEADER.encode(), b"x-guardrail-run-id", b"x-guardrail-verdict")
_VERSIONED = re.compile(r"/v\d")
# The SDKs wait ten minutes for a reply.
_WAITS = {"timeout": httpx.Timeout(600, connect=10).as_dict()}


class Upstream:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_address = parts.scheme in ("http", "https") and bool(httpx.URL(url).host)
        except (ValueError, httpx.InvalidURL):
            is_address = False
        if not is_address or parts.query or parts.fragment or "@" in parts.netloc:
            raise GuardrailError(
                "--upstream takes a base URL with no query and no password, "
                "such as https://api.openai.com/v1 or http://127.0.0.1:11434"
            )
        self.url = url.rstrip("/")
        self._has_version = bool(_VERSIONED.search(parts.path))
        self._transport = transport_to(httpx.URL(url))

    def address_of(self, path: str, query: str) -> str:
        """A base URL may end in /v1 on the client's side, on the upstream's, or on both."""
        if self._has_version and path.startswith("/v1/"):
            path = path.removeprefix("/v1")
        return f"{self.url}{path}?{query}" if query else self.url + path

    async def send(self, method: str, url: str, headers: Headers, body: bytes) -> httpx.Response:
        kept = [each for each in passed_on(headers) if each[0] != b"content-length"]
        request = httpx.Request(method, url, headers=kept, content=body, extensions=_WAITS)
        return await self._transport.handle_async_request(request)

    async def close(self) -> None:
        await self._transport.aclose()


def passed_on(headers: Headers) -> list[tuple[bytes, bytes]]:
    lowered = ((name.lower(), value) for name, value in headers)
    return [each for each in lowered if each[0] not in _FOR_ONE_HOP and each[0] not in _OURS]


def with_body(upstream: httpx.Response, content: bytes) -> Response:
    """The upstream's status and headers, around a body that has been read and decoded."""
    response = Response(content, upstream.status_code)
    response.raw_headers += passed_on(headers_for_new_body(upstream))
    return response


class UpstreamError(Exception):
    """The upstream's own refusal. Its text stays out of the logs, since it may repeat the key."""

    def __init__(self, response: httpx.Response, content: bytes) -> None:
        super().__init__(f"the upstream answered with status {response.status_code}")
        self.response, self.status_code, self.body = response, response.status_code, content


@dataclass(frozen=True, slots=True)
class Streamed:
    upstream: httpx.Response
    events: GuardedStream


class ProxyChannel:
    """The way from one of the proxy's callers to the upstream."""

    def __init__(
        self, upstream: Upstream, url: str, headers: dict[str, str], content: bytes, body: Json
    ) -> None:
        self._upstream, self._url, self._content, self._body = upstream, url, content, body
        # The caller may accept an encoding that we cannot read.
        self._headers = {**headers, "accept-encoding": "gzip"}
        self.retries_itself = True
        self.report: Report | Pending | None = None

    async def send(self, changes: Json, runtime: Runtime) -> WholeResponse | HttpStream:
        headers, content = self._headers, self._content
        if changes:
            headers = headers_for_new_request(headers)
            content = json.dumps(amended(self._body, changes)).encode()
        raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
        response = await self._upstream.send("POST", self._url, raw, content)
        kind = response.headers.get("content-type", "")
        is_stream = "event-stream" in kind or (self._body.get("stream") and "json" not in kind)
        # The caller retries its own request, but it never sees the errors of a re-prompt.
        self.retries_itself &= not response.is_success
        if response.is_success and is_stream:
            return HttpStream(response, runtime, partial(Streamed, response))
        content = await _read(response)
        if response.is_redirect:
            message = "the upstream redirects, and a client that followed would go unguarded"
            raise Failure(502, "upstream_redirects", f"{message}. Give --upstream its new address.")
        if not response.is_success:
            raise UpstreamError(response, content)
        if self._body.get("stream") and content.lstrip().startswith((b"data:", b"event:", b":")):
            # Some servers label every response as JSON, and clients read the events all the same.
            labels = headers_for_new_body(response)
            response = httpx.Response(
                response.status_code, headers=labels, stream=httpx.ByteStream(content)
            )
            return HttpStream(response, runtime, partial(Streamed, response))
        return WholeResponse(json_in(content), (response, content))

    async def respond(
        self, given: WholeResponse, document: Any, report: Report | Pending | None
    ) -> Response:
        (upstream, content), self.report = given.original, report
        if document is not given.document:
            content = json.dumps(document).encode()
        response = with_body(upstream, content)
        response.headers.update(verdict_headers(report))
        return response

    def assembled(self, document: Json) -> Json:
        return document


async def _read(response: httpx.Response) -> bytes:
    content = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > limits.REQUEST_BYTES:
                message = f"the upstream's response is over {limits.REQUEST_BYTES:,} bytes"
                raise Failure(502, "too_large", message)
    finally:
        await response.aclose()
    return bytes(content)

"""The channel from the proxy's caller to the upstream."""

import json
from dataclasses import dataclass
from typing import Any

import httpx
from starlette.responses import Response

from guardrail import Report
from guardrail.edge import Runtime, limits
from guardrail_adapters.calls import (
    HttpEvents,
    Released,
    Source,
    Whole,
    headers_for_new_body,
    headers_for_new_request,
    json_in,
)
from guardrail_adapters.proxy._failures import Failure, verdict_headers
from guardrail_adapters.proxy._upstream import Upstream, with_body
from guardrail_adapters.wire import Json


class UpstreamError(Exception):
    """The upstream's own refusal. Its text stays out of the logs, since it may repeat the key."""

    def __init__(self, response: httpx.Response, content: bytes) -> None:
        super().__init__(f"the upstream answered with status {response.status_code}")
        self.response, self.status_code, self.body = response, response.status_code, content


@dataclass(frozen=True, slots=True)
class Streamed:
    upstream: httpx.Response
    released: Released


class ProxyChannel:
    makes_events = True

    def __init__(
        self, upstream: Upstream, url: str, headers: dict[str, str], content: bytes, body: Json
    ) -> None:
        self._upstream, self._url, self._content, self._body = upstream, url, content, body
        # The caller may accept an encoding that we cannot read.
        self._headers = {**headers, "accept-encoding": "gzip"}
        self.retries_itself = True
        self.report: Report | None = None

    async def send(self, changes: Json, runtime: Runtime) -> Whole | Source:
        headers, content = self._headers, self._content
        if changes:
            headers = headers_for_new_request(headers)
            content = json.dumps(self._body | changes).encode()
        raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
        response = await self._upstream.send("POST", self._url, raw, content)
        kind = response.headers.get("content-type", "")
        is_stream = "event-stream" in kind or (self._body.get("stream") and "json" not in kind)
        # The caller retries its own request, but it never sees the errors of a re-prompt.
        self.retries_itself &= not response.is_success
        if response.is_success and is_stream:
            return HttpEvents(response, response, runtime)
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
            return HttpEvents(response, response, runtime)
        return Whole(json_in(content), (response, content))

    async def whole(self, given: Whole, document: Any, report: Report | None) -> Response:
        upstream, content = given.original
        if document is not given.document:
            content = json.dumps(document).encode()
        response = with_body(upstream, content)
        response.headers.update(verdict_headers(report))
        self.report = report
        return response

    async def stream(self, first: Source, released: Released) -> Streamed:
        return Streamed(first.original, released)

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

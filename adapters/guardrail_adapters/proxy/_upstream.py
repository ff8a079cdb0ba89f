"""The provider behind the proxy."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

import httpx
from starlette.responses import Response

from guardrail import GuardrailError
from guardrail_adapters.calls import headers_for_new_body
from guardrail_adapters.proxy._access import TOKEN_HEADER

Headers = Iterable[tuple[bytes, bytes]]

_FOR_ONE_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding "
    b"upgrade host expect date server".split()
)
_OURS = (TOKEN_HEADER.encode(), b"x-guardrail-run-id", b"x-guardrail-verdict")
_VERSIONED = re.compile(r"/v\d")
# The SDKs wait ten minutes for a reply.
_TIMEOUT = httpx.Timeout(600, connect=10)
# The pool's work for each request grows with the square of its idle connections.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=16)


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
        self._client = httpx.AsyncClient(timeout=_TIMEOUT, limits=_LIMITS)

    def address_of(self, path: str, query: str) -> str:
        """A base URL may end in /v1 on the client's side, on the upstream's, or on both."""
        if self._has_version and path.startswith("/v1/"):
            path = path.removeprefix("/v1")
        return f"{self.url}{path}?{query}" if query else self.url + path

    async def send(self, method: str, url: str, headers: Headers, body: bytes) -> httpx.Response:
        kept = [each for each in passed_on(headers) if each[0] != b"content-length"]
        # Made without the client, which would add the cookies that other callers were sent.
        request = httpx.Request(method, url, headers=kept, content=body)
        return await self._client.send(request, stream=True)

    async def close(self) -> None:
        await self._client.aclose()


def passed_on(headers: Headers) -> list[tuple[bytes, bytes]]:
    lowered = ((name.lower(), value) for name, value in headers)
    return [each for each in lowered if each[0] not in _FOR_ONE_HOP and each[0] not in _OURS]


def with_body(upstream: httpx.Response, content: bytes) -> Response:
    """The upstream's status and headers, around a body that has been read and decoded."""
    response = Response(content, upstream.status_code)
    response.raw_headers += passed_on(headers_for_new_body(upstream))
    return response

"""Sends httpx's requests with aiohttp, whose connections cost a fraction of httpx's own."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cached_property
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from yarl import URL

# Many servers close a connection that has been idle for longer.
_IDLE_SECONDS = 5
_LONGEST_HEADER = 100 * 1024
# In httpx's pool, the work for each request grows with the square of the idle connections.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=16)


def transport_to(url: httpx.URL) -> httpx.AsyncBaseTransport:
    """Goes by HTTPS_PROXY, NO_PROXY and their like. Only httpx speaks to every kind of proxy."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.host) or proxy_bypass(url.netloc.decode()):
        return _Direct()
    return httpx.AsyncHTTPTransport(
        proxy=proxy if "://" in proxy else f"http://{proxy}", limits=_LIMITS
    )


class _Direct(httpx.AsyncBaseTransport):
    """It adds no header, keeps no cookie and follows no redirect."""

    def __init__(self) -> None:
        self._certificates = httpx.create_ssl_context()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """Made on first use, since it belongs to the running event loop."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._certificates
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            auto_decompress=False,
            max_field_size=_LONGEST_HEADER,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        # aiohttp writes headers as UTF-8.
        headers = [(k.decode(), v.decode(errors="replace")) for k, v in request.headers.raw]
        wait = request.extensions["timeout"]
        with _as_httpx_errors():
            response = await self._session.request(
                request.method,
                URL(str(request.url), encoded=True),
                headers=headers,
                data=request.content or None,
                timeout=aiohttp.ClientTimeout(connect=wait["connect"], sock_read=wait["read"]),
                allow_redirects=False,
            )
        return httpx.Response(response.status, headers=response.raw_headers, stream=_Body(response))

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content = self._response.content
        with _as_httpx_errors():
            try:
                while chunk := await content.readany():
                    yield chunk
            except aiohttp.ClientError:
                # aiohttp raises ahead of the bytes that it holds, which may be the reply's end.
                content.set_exception(None)  # type: ignore[arg-type]
                yield content.read_nowait()
                raise

    async def aclose(self) -> None:
        """Hangs up, unless the body has ended and so given its connection back."""
        self._response.close()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    """Their text is left out, since it can hold a key from the address or a header."""
    try:
        yield
    except TimeoutError:
        raise httpx.TimeoutException("the upstream did not answer in time") from None
    except aiohttp.ClientConnectorError as error:
        raise httpx.ConnectError(type(error).__name__) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
        raise httpx.ReadError(type(error).__name__) from None

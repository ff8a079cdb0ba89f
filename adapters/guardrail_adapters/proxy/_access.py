"""Who may use the proxy, and how much they may send."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from starlette.requests import Request

from guardrail.edge import limits
from guardrail_adapters.proxy._failures import Failure

TOKEN_HEADER = "x-guardrail-token"
_TOKEN_PREFIX = "/token/"


@dataclass(frozen=True)
class Access:
    token: str | None = None

    def admit(self, request: Request) -> str:
        """The request's path as it was sent, without the token that it may begin with."""
        path: str = request.scope["raw_path"].decode("latin-1")
        offered = request.headers.get(TOKEN_HEADER, "")
        if self.token and path.startswith(_TOKEN_PREFIX):
            in_path, slash, rest = path.removeprefix(_TOKEN_PREFIX).partition("/")
            offered, path = unquote(in_path), slash + rest
        elif path == "/metrics" and not offered:
            offered = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not self.token:
            _refuse_other_names(request.headers.get("host", "localhost"))
        elif not hmac.compare_digest(offered.encode(), self.token.encode()):
            raise Failure(
                401,
                "unauthorized",
                f"this proxy needs its token, in the header {TOKEN_HEADER} or in the base URL, "
                f"as in http://HOST:PORT{_TOKEN_PREFIX}TOKEN/v1",
            )
        if not path.startswith("/") or {".", ".."} & set(unquote(path).split("/")):
            raise Failure(400, "bad_request", "the path must be absolute, with no `.` or `..`")
        return path


def _refuse_other_names(host: str) -> None:
    """A web page can point a name of its own at loopback, and so reach a local model."""
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{host}").hostname or ""):
            return
    message = "without a token, this proxy answers only to localhost and loopback addresses"
    raise Failure(403, "forbidden", message)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


async def body_of(request: Request) -> bytes:
    limit = limits.REQUEST_BYTES
    too_large = Failure(
        413, "too_large", f"the request's body is over the limit of {limit:,} bytes"
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)

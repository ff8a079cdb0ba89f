"""Asks a sparse index directly, over HTTP."""

import json
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from guardrail._version import __version__
from guardrail.inventory._crate import from_index
from guardrail.inventory._names import index_path
from guardrail.inventory.live._registry import (
    NOT_AN_INDEX,
    TIMED_OUT,
    Heard,
    Outage,
    without_secrets,
)

_ABSENT = (404, 410, 451)
_CONNECTIONS = 8
_MOST_BYTES = 64_000_000


class _Page(NamedTuple):
    status: int
    body: bytes
    etag: str | None


class SparseIndex:
    def __init__(self, url: str) -> None:
        self._url = url.removeprefix("sparse+").rstrip("/")
        self._label = without_secrets(self._url)

    def address(self) -> str:
        return self._url

    def fetch(
        self, names: Mapping[str, Heard | None], deadline: float
    ) -> dict[str, Heard | Outage]:
        try:
            client = httpx.Client(
                headers={"User-Agent": f"crate-guardrail/{__version__}"}, follow_redirects=True
            )
        except (OSError, ValueError, ImportError) as error:
            cause = f"the proxy or certificate settings cannot be used ({error})"
            return dict.fromkeys(names, Outage(cause))
        with client:
            pool = ThreadPoolExecutor(_CONNECTIONS, "guardrail-lookup")
            check = pool.submit(self._check_address, client, deadline)
            jobs = {
                name: pool.submit(self._ask, client, name, last, deadline)
                for name, last in names.items()
            }
            pending: list[Future[Any]] = [check, *jobs.values()]
            done, _ = wait(pending, deadline - time.monotonic())
            pool.shutdown(wait=False, cancel_futures=True)
        replies = {name: job.result() if job in done else TIMED_OUT for name, job in jobs.items()}
        doubt = check.result() if check in done else TIMED_OUT
        return {
            name: doubt if doubt and isinstance(reply, Heard) and not reply.crate else reply
            for name, reply in replies.items()
        }

    def _check_address(self, client: httpx.Client, deadline: float) -> Outage | None:
        """A wrong address answers 404 to everything, and would make every crate look invented."""
        page = self._get(client, "config.json", None, deadline)
        if isinstance(page, Outage):
            return page
        try:
            json.loads(page.body)["dl"]
        except (ValueError, LookupError, TypeError):
            return Outage(f"{self._label} is not a sparse index: it has no config.json")
        return None

    def _ask(
        self, client: httpx.Client, name: str, last: Heard | None, deadline: float
    ) -> Heard | Outage:
        page = self._get(client, index_path(name), last.etag if last else None, deadline)
        if isinstance(page, Outage):
            return page
        if page.status in _ABSENT:
            return Heard(None, time.time())
        if page.status == 304 and last:
            return last._replace(at=time.time())
        try:
            crate = from_index(page.body.splitlines())
        except ValueError:
            return NOT_AN_INDEX
        is_asked_for = crate.package.lower() == name
        return Heard(crate, time.time(), page.etag) if is_asked_for else NOT_AN_INDEX

    def _get(
        self, client: httpx.Client, path: str, etag: str | None, deadline: float
    ) -> _Page | Outage:
        url, headers = f"{self._url}/{path}", {"If-None-Match": etag} if etag else {}
        patience = max(deadline - time.monotonic(), 0.001)
        try:
            with client.stream("GET", url, headers=headers, timeout=patience) as response:
                if (status := response.status_code) not in (200, 304, *_ABSENT):
                    pause = _seconds(response.headers.get("Retry-After", ""))
                    return Outage(f"the registry answered HTTP {status}", pause)
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MOST_BYTES:
                        return NOT_AN_INDEX
                    if time.monotonic() > deadline:
                        return TIMED_OUT
                return _Page(status, bytes(body), response.headers.get("ETag"))
        except httpx.TimeoutException:
            return TIMED_OUT
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            return Outage(f"{self._label} cannot be reached ({error})")


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0.0

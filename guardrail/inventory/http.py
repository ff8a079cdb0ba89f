"""Asks an index over plain HTTP: ETags, `Retry-After`, deadlines, and which statuses mean what."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from email.utils import parsedate_to_datetime
from types import MappingProxyType
from typing import NamedTuple

import httpx

from guardrail._version import __version__
from guardrail.files import MISSHAPEN
from guardrail.inventory._package import Package
from guardrail.inventory._registry import NOT_AN_INDEX, TIMED_OUT, Lookup, Outage, without_secrets

USER_AGENT = {"User-Agent": f"crate-guardrail/{__version__}"}
_ABSENT = (404, 410, 451)
_CONNECTIONS = 8
_MOST_BYTES = 64_000_000


class Page(NamedTuple):
    """Where an index tells of one name."""

    address: str
    """The index's own, with no slash at the end."""
    path: str
    read: Callable[[bytes], Package | None]
    """Gives None if the page says that there is no such package, and raises ValueError for junk."""
    last: Lookup | None = None
    headers: Mapping[str, str] = MappingProxyType({})
    """Such as `Accept`, or an `Authorization`, which follows no redirect to another host."""


def fetch(pages: Mapping[str, Page], deadline: float) -> dict[str, Lookup | Outage]:
    """Asks for all the pages at once, until `time.monotonic()` is `deadline`."""
    try:
        client = httpx.Client(headers=USER_AGENT, follow_redirects=True)
    except (OSError, ValueError, ImportError) as error:
        cause = f"the proxy or certificate settings cannot be used ({error})"
        return dict.fromkeys(pages, Outage(cause))
    with client:
        pool = ThreadPoolExecutor(_CONNECTIONS, "guardrail-lookup")
        jobs = {name: pool.submit(_look_up, client, page, deadline) for name, page in pages.items()}
        done, _ = wait(jobs.values(), deadline - time.monotonic())
        pool.shutdown(wait=False, cancel_futures=True)
    return {name: job.result() if job in done else TIMED_OUT for name, job in jobs.items()}


def _look_up(client: httpx.Client, page: Page, deadline: float) -> Lookup | Outage:
    url, last = f"{page.address}/{page.path}", page.last
    headers = {**page.headers, **({"If-None-Match": last.etag} if last and last.etag else {})}
    patience = max(deadline - time.monotonic(), 0.001)
    body = bytearray()
    try:
        with client.stream("GET", url, headers=headers, timeout=patience) as response:
            if (status := response.status_code) not in (200, 304, *_ABSENT):
                pause = _seconds(response.headers.get("Retry-After", ""))
                return Outage(f"the registry answered HTTP {status}", pause)
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MOST_BYTES:
                    return NOT_AN_INDEX
                if time.monotonic() > deadline:
                    return TIMED_OUT
    except httpx.TimeoutException:
        return TIMED_OUT
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return Outage(f"{without_secrets(page.address)} cannot be reached ({error})")
    if status in _ABSENT:
        return Lookup(None, time.time())
    if status == 304 and last:
        return last._replace(at=time.time())
    try:
        return Lookup(page.read(bytes(body)), time.time(), response.headers.get("ETag"))
    except MISSHAPEN:
        return NOT_AN_INDEX


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0.0

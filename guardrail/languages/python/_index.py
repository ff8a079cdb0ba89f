"""Looks packages up in indexes that speak the simple repository API, as JSON or as HTML."""

import base64
import html
import json
import netrc
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from guardrail.inventory import (
    Lookup,
    Outage,
    Package,
    Release,
    Replies,
    confirm_absences,
    is_absence,
)
from guardrail.languages.python._config import default_index, indexes_for
from guardrail.languages.python._registry import is_prerelease, key_of, version_of

_ACCEPT = {"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}
_NO_INSTALLER = Outage("neither pip nor uv is installed to say where PyPI is: set `index_url`")
_LINK = re.compile(r"<a\b((?:\"[^\"]*+\"|'[^']*+'|[^>\"'])*+)>\s*+([^<]*+)", re.IGNORECASE)
_VERSION = re.compile(r"-v?(\d[^-]*?)(?:-.*\.(?:whl|egg)|\.tar\.\w+|\.zip|\.tgz)$")
_STATUS = re.compile(r"pypi:project-status\"\s+content=\"(\w+)")
_EVERYWHERE = "pip"


class SimpleIndex:
    def __init__(self, url: str | None, project: Path | None) -> None:
        self._indexes = indexes_for(url, project)

    def address(self, key: str) -> str:
        return " ".join([*self._indexes.extra, self._indexes.main])

    def fetch(self, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
        """A name goes on to the next index only if this one says that it lacks it."""
        replies: Replies = {}
        for address in self._indexes.extra:
            replies |= _ask(address, keys, deadline)
            keys = {key: last for key, last in keys.items() if is_absence(replies[key])}
        if not keys or not (main := self._indexes.main or default_index()):
            return replies | dict.fromkeys(keys, _NO_INSTALLER)
        said = _ask(main, keys, deadline)
        if not main.endswith("simple"):
            doubt = f"{main} may be no index: it lacks even `{_EVERYWHERE}`"
            said = confirm_absences(said, lambda: _ask(main, {_EVERYWHERE: None}, deadline), doubt)
        return replies | said


def _ask(address: str, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
    from guardrail.inventory.http import Page, fetch

    login, metadata = _login(address), dict[str, str]()
    pages = {
        key: Page(address, f"{key}/", partial(_read, key, metadata), last, _ACCEPT | login)
        for key, last in keys.items()
    }
    replies = fetch(pages, deadline) if pages else {}
    # Only a release's own metadata lists its extras.
    files = {}
    for key, link in [*metadata.items()]:
        folder, _, file = urljoin(f"{address}/{key}/", link).rpartition("/")
        is_same_host = urlsplit(folder).hostname == urlsplit(address).hostname
        files[key] = Page(folder, file, _read_extras, None, login if is_same_host else {})
    for key, extras in fetch(files, deadline).items() if files else ():
        reply = replies[key]
        if isinstance(extras, Lookup) and extras.package and isinstance(reply, Lookup):
            replies[key] = reply._replace(package=_with_extras(reply.package, extras.package))
    return replies


def _login(address: str) -> dict[str, str]:
    """pip and uv both read .netrc. A login in the address itself is sent as it stands."""
    with suppress(OSError, netrc.NetrcParseError, ValueError):
        if found := netrc.netrc().authenticators(urlsplit(address).hostname or ""):
            token = base64.b64encode(f"{found[0]}:{found[2]}".encode()).decode()
            return {"Authorization": f"Basic {token}"}
    return {}


def _read(key: str, metadata: dict[str, str], body: bytes) -> Package | None:
    """Notes in `metadata` where the latest release's is, if the index offers it."""
    page = json.loads(body) if body.lstrip()[:1] == b"{" else _as_json(key, body.decode())
    if key_of(page["name"]) != key:
        raise ValueError("it is another package's page")
    by_version: dict[str, list[Mapping[str, Any]]] = {}
    for file in page["files"]:
        if found := _VERSION.search(file["filename"], len(key) - 1):
            by_version.setdefault(found[1], []).append(file)
    status = page.get("project-status") or page.get("meta", {}).get("project-status")
    status = status.get("status") or status.get("state") if isinstance(status, dict) else status
    times = [each.get("upload-time") for each in page["files"]]
    package = Package(
        page["name"],
        versions=tuple(
            Release(v, all(file.get("yanked") for file in by_version[v]), None, is_prerelease(v))
            for v in _newest_first(by_version)
        ),
        first_published=date.fromisoformat(min(times)[:10]) if times and all(times) else None,
        takedown=_takedown(status, page["files"]),
    )
    for file in by_version[package.latest.version] if package.latest else ():
        if file.get("core-metadata"):
            metadata[key] = f"{file['url'].partition('#')[0]}.metadata"
    return package


def _takedown(status: object, files: object) -> str:
    if status == "quarantined":
        return "is in quarantine, as suspected malware"
    return "" if files else "has no files to install"


def _as_json(key: str, page: str) -> dict[str, Any]:
    files = [
        {
            "filename": html.unescape(text.strip()).rpartition("/")[2],
            "url": html.unescape("".join(re.findall(r"href=\"([^\"]*)", attributes)[:1])),
            "yanked": "data-yanked" in attributes,
            "core-metadata": "data-core-metadata" in attributes,
        }
        for attributes, text in _LINK.findall(page)
        if key_of(text.strip().rpartition("/")[2]).startswith(f"{key}-")
    ]
    if not files and "links for" not in page.lower() and "pypi:" not in page:
        raise ValueError("it may be a login page")
    return {"name": key, "files": files, "project-status": "".join(_STATUS.findall(page))}


def _newest_first(versions: Iterable[str]) -> list[str]:
    """Without those that no installer takes today."""
    ordered = []
    for version in versions:
        with suppress(ValueError):
            ordered.append((version_of(version), version))
    return [version for _, version in sorted(ordered, reverse=True)]


def _read_extras(body: bytes) -> Package:
    head = body.decode(errors="replace").replace("\r\n", "\n").partition("\n\n")[0]
    [version] = re.findall(r"^Version: *(\S+)", head, re.MULTILINE)
    extras = tuple(map(key_of, re.findall(r"^Provides-Extra: *(\S+)", head, re.MULTILINE)))
    return Package("", versions=(Release(version, features=extras),))


def _with_extras(package: Package | None, extras: Package) -> Package | None:
    if package is None:
        return None
    features = extras.versions[0].features
    known = (e._replace(features=features) if e is package.latest else e for e in package.versions)
    return replace(package, versions=tuple(known))

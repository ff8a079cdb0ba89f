"""Looks packages up in an npm registry."""

import json
import os
import shutil
import time
from collections.abc import Mapping
from datetime import date
from functools import partial
from pathlib import Path

from guardrail.inventory import (
    Lookup,
    Outage,
    Package,
    Release,
    Replies,
    confirm_absences,
)
from guardrail.languages.javascript.registry import REGISTRY
from guardrail.languages.javascript.registry._config import authorization, read_config
from guardrail.languages.javascript.registry._versions import VERSIONS, precedence

# It lacks the dates, which matter only for a package that is not well known.
_SHORT_FORM = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"
# Some registries have no ping, and a private one has no public package.
_PROOFS_OF_LIFE = ("-/ping", "wrappy")


class NpmIndex:
    def __init__(self, url: str | None, project: Path | None) -> None:
        self._settings = read_config(project)
        self._default = url or self._settings.get("registry", "")
        self._npm_default = ""

    def address(self, key: str) -> str:
        """Empty for the public registry, whose address npm knows."""
        scope = key.partition("/")[0]
        return self._settings.get(f"{scope}:registry", self._default).rstrip("/")

    def fetch(self, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
        replies: Replies = {}
        for address in dict.fromkeys(map(self.address, keys)):
            asked = {key: last for key, last in keys.items() if self.address(key) == address}
            if url := address or self._ask_npm(deadline):
                replies |= self._fetch_from(url, asked, deadline)
            else:
                cause = "npm does not say where the registry is: install npm, or set `index_url`"
                replies |= dict.fromkeys(asked, Outage(cause))
        return replies

    def _fetch_from(self, url: str, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
        from guardrail.inventory.http import Page, fetch

        token = authorization(self._settings, url)

        def page(key: str, last: Lookup | None) -> Page:
            form = _SHORT_FORM if REGISTRY.is_starter(key) else "application/json"
            read = partial(read_packument, key)
            return Page(url, key.replace("/", "%2f"), read, last, {"Accept": form, **token})

        replies = fetch({key: page(key, last) for key, last in keys.items()}, deadline)
        proofs = {path: Page(url, path, _read_proof, None, token) for path in _PROOFS_OF_LIFE}
        doubt = f"{url} does not answer as an npm registry"
        return confirm_absences(replies, lambda: fetch(proofs, deadline), doubt)

    def _ask_npm(self, deadline: float) -> str:
        from guardrail.gates import Budget, Undecided, run

        if not self._npm_default and (npm := shutil.which("npm")):
            try:
                budget = Budget(deadline - time.monotonic())
                said = run([npm, "config", "get", "registry"], budget, env=os.environ).stdout
            except Undecided:
                return ""
            self._npm_default = said.strip().rstrip("/") if said.startswith("http") else ""
        return self._npm_default


def read_packument(name: str, body: bytes) -> Package:
    """A registry's document on one package. It has one even for a name with nothing behind it."""
    fields = json.loads(body)
    if fields["name"] != name:
        raise ValueError("it is another package's document")
    times, latest = fields.get("time") or {}, (fields.get("dist-tags") or {}).get("latest")
    # npm prefers the release tagged `latest` to any higher one that would do.
    versions = sorted(fields.get("versions") or (), key=lambda v: (v == latest, precedence(v)))
    takedown = ""
    if not versions:
        takedown = "was unpublished, so anyone may take its name"
    elif "-security" in versions[-1] and versions[-1].startswith("0.0."):
        takedown = "is an empty placeholder that npm's security team holds"
    return Package(
        name,
        versions=tuple(Release(v, prerelease=VERSIONS.is_prerelease(v)) for v in versions[::-1]),
        first_published=date.fromisoformat(times["created"][:10]) if "created" in times else None,
        takedown=takedown,
    )


def _read_proof(body: bytes) -> Package | None:
    return Package("") if isinstance(json.loads(body), dict) else None

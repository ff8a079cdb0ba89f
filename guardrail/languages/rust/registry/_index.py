"""Looks crates up under each of their spellings, in a sparse index or through cargo."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from guardrail.inventory import (
    NOT_AN_INDEX,
    Lookup,
    Outage,
    Package,
    Replies,
    is_absence,
    without_secrets,
)
from guardrail.languages.rust.registry._names import index_path, mixed_spellings, plain_spellings
from guardrail.languages.rust.registry._releases import read_index_file

_CONFIG = "config.json"


class CrateIndex:
    def __init__(self, url: str | None, project: Path | None) -> None:
        self._ask: Callable[[Mapping[str, Lookup | None], float], Replies]
        if url:
            self._address = url.removeprefix("sparse+").rstrip("/")
            self._ask = partial(_ask_sparse_index, self._address)
        else:
            from guardrail.languages.rust.registry._cargo import Cargo

            cargo = Cargo(project)
            self._address, self._ask = cargo.address, cargo.fetch

    def address(self, key: str) -> str:
        """Empty for crates.io, which cargo finds by itself."""
        return self._address

    def fetch(self, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
        replies = self._under(plain_spellings, keys, deadline)
        absent = {key: keys[key] for key, reply in replies.items() if is_absence(reply)}
        return replies | self._under(mixed_spellings, absent, deadline)

    def _under(
        self, spell: Callable[[str], list[str]], keys: Mapping[str, Lookup | None], deadline: float
    ) -> Replies:
        spellings = {key: names for key in keys if (names := spell(key))}
        wanted = {
            name: last if last and last.package and last.package.name.lower() == name else None
            for key, last in keys.items()
            for name in spellings.get(key, ())
        }
        replies = self._ask(wanted, deadline) if wanted else {}
        # A name exists if any spelling does, and is absent only if every spelling is.
        return {
            key: min(map(replies.__getitem__, names), key=_doubt)
            for key, names in spellings.items()
        }


def _doubt(reply: Lookup | Outage) -> int:
    return 2 if is_absence(reply) else isinstance(reply, Outage)


def _ask_sparse_index(url: str, names: Mapping[str, Lookup | None], deadline: float) -> Replies:
    from guardrail.inventory.http import Page, fetch

    pages = {
        n: Page(url, index_path(n), partial(_read_crate, n), last) for n, last in names.items()
    }
    replies = fetch({_CONFIG: Page(url, _CONFIG, _read_config), **pages}, deadline)
    config = replies.pop(_CONFIG)
    if is_absence(config) or config is NOT_AN_INDEX:
        config = Outage(f"{without_secrets(url)} is not a sparse index: it has no {_CONFIG}")
    if isinstance(config, Outage):
        replies |= {name: config for name, reply in replies.items() if is_absence(reply)}
    return replies


def _read_crate(name: str, body: bytes) -> Package:
    if (crate := read_index_file(body.splitlines())).name.lower() != name:
        raise ValueError("it is another crate's file")
    return crate


def _read_config(body: bytes) -> Package | None:
    return Package(_CONFIG) if "dl" in json.loads(body) else None

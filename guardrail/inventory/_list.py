"""A catalogue that knows only names."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

from guardrail.inventory import _search
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._names import key_of
from guardrail.inventory._starter import starters


class NameList:
    """Names held in memory: a closed list, or the starter list."""

    source = "list"

    def __init__(self, packages: Iterable[str]) -> None:
        self._packages = {key_of(package): package for package in packages}
        self._image = cache(lambda: _search.index_image(self._best_known()))
        self.evidence = cache(self._evidence)

    def get(self, key: str) -> CrateInfo | None:
        return CrateInfo(package) if (package := self._packages.get(key)) else None

    def names(self) -> Collection[str]:
        return self._packages.keys()

    def candidates(self, key: str) -> Collection[str]:
        return self.names()

    def downloads(self, keys: Iterable[str]) -> Mapping[str, int]:
        return {key: 0 for key in keys if key in self._packages}

    def provider_of(self, library: str) -> str | None:
        return None

    def search(self, task: str, limit: int) -> list[str]:
        return _search.query_image(self._image(), task, limit)

    def crates(self) -> Iterator[CrateInfo]:
        return (CrateInfo(package) for _, package in sorted(self._packages.items()))

    def _evidence(self) -> dict[str, Any]:
        digest = hashlib.sha256("\n".join(sorted(self._packages)).encode())
        return {"hash": digest.hexdigest(), "kind": "list", "crates": len(self._packages)}

    def _best_known(self) -> Iterable[CrateInfo]:
        keys = dict.fromkeys([*(k for k in starters() if k in self._packages), *self._packages])
        return (CrateInfo(self._packages[key]) for key in islice(keys, _search.SEARCHED))

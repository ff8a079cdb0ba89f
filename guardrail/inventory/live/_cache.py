"""What the registry said lately, a small file for each name. A broken one costs only time."""

import hashlib
import json
import os
import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from guardrail.inventory._crate import CrateInfo, pack, unpack
from guardrail.inventory._names import key_of
from guardrail.inventory.live._registry import Heard

_FORMAT = 1
# With 256 shelves, the cache holds at most 25,600 names for each registry.
_SHELF_SIZE = 100


class Cache:
    def __init__(self, home: Path, registry: str) -> None:
        self._folder = home / "lookups" / f"v{_FORMAT}-{_digest(registry)[:16]}"

    def get(self, key: str) -> Heard | None:
        try:
            at, etag, package, releases, published = json.loads(self._file(key).read_bytes())
            if not 0 < at <= time.time():
                return None
            if package is None:
                return Heard(None, float(at))
            first = date.fromisoformat(published) if published else None
            crate = CrateInfo(package, versions=unpack(releases), first_published=first)
            return Heard(crate, float(at), etag and str(etag)) if key_of(package) == key else None
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return None

    def put(self, key: str, heard: Heard) -> None:
        crate, file = heard.crate, self._file(key)
        facts = (
            (crate.package, pack(crate.versions), crate.first_published) if crate else [None] * 3
        )
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.urandom(8).hex()}")
            draft.write_text(json.dumps([heard.at, heard.etag, *facts], default=str))
            draft.replace(file)
            for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_SHELF_SIZE]:
                old.unlink()

    def _file(self, key: str) -> Path:
        # Windows reserves file names such as `con`, so the name has a prefix.
        return self._folder / _digest(key)[:2] / f"crate-{key}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()

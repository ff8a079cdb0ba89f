"""A cache of JSON values on disk, shared by processes. A broken one costs only time."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guardrail.files._atomic import write_atomically

_BUCKETS = 256


@dataclass(frozen=True, slots=True)
class FileCache:
    """A file for each key, in a bucket by its hash, so that a write prunes one small folder."""

    folder: Path
    prefix: str
    """Begins each file's name. Windows reserves bare names such as `con`."""
    capacity: int = 4096

    def get(self, key: str) -> Any:
        with suppress(OSError, ValueError, RecursionError):
            return json.loads(self._file(key).read_bytes())
        return None

    def put(self, key: str, value: Any) -> None:
        file = self._file(key)
        with suppress(OSError):
            write_atomically(file, json.dumps(value).encode(), mode=0o600)
            newest_first = sorted(file.parent.iterdir(), key=os.path.getmtime, reverse=True)
            for old in newest_first[max(self.capacity // _BUCKETS, 1) :]:
                old.unlink()

    def _file(self, key: str) -> Path:
        data = key.encode(errors="replace")
        bucket = hashlib.sha256(data).hexdigest()[:2]
        return self.folder / bucket / f"{self.prefix}-{quote(data, safe='')}.json"

"""Holds events in local files while the store cannot take them."""

import json
import os
from pathlib import Path

from guardrail.audit._contents import Content, canonical, digest_of
from guardrail.audit._format import FORMAT, Batch, entry_of


class Spool:
    """One file for each batch. A file appears whole or not at all, so processes need no lock."""

    def __init__(self, home: Path, location: str) -> None:
        self.folder = home.expanduser().absolute() / "spool" / digest_of(location)[:16]

    def add(self, batch: Batch) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        first = batch.entries[0]
        path = self.folder / f"{first.run}-{first.step:04}.v{FORMAT}"
        draft = path.with_suffix(".draft")
        text = canonical(
            {"events": [entry.body for entry in batch.entries], "contents": _bodies(batch.contents)}
        )
        try:
            with open(draft, "w", encoding="ascii", opener=_open_private) as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def waiting(self) -> list[Path]:
        """Oldest first. Files of another format are left for the release that wrote them."""
        return [path for path in self._files() if path.suffix == f".v{FORMAT}"]

    def unreadable(self) -> list[Path]:
        return [path for path in self._files() if path.suffix not in (f".v{FORMAT}", ".draft")]

    def _files(self) -> list[Path]:
        try:
            return sorted(self.folder.iterdir())
        except OSError:
            return []


def read_batch(path: Path) -> Batch | None:
    """None if another process took the file first, or if it is damaged and now set aside."""
    try:
        spooled = json.loads(path.read_bytes())
        first, *rest = (entry_of(json.loads(body), body) for body in spooled["events"])
        return Batch([first, *rest], [Content(digest_of(b), b) for b in spooled["contents"]])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError):
        path.replace(path.with_suffix(".damaged"))
        return None


def _bodies(contents: list[Content]) -> list[str]:
    bodies, unseen = [], list(contents)
    while unseen:
        content = unseen.pop()
        bodies.append(content.body)
        unseen += content.parts
    return bodies


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)

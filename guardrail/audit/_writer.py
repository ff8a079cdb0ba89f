"""Gets each batch into the store, or into a spool of local files until the store is back."""

import json
import os
import threading
import time
from pathlib import Path
from weakref import WeakSet

from guardrail._errors import AuditError, GuardrailError
from guardrail.audit._contents import Content, canonical, digest_of
from guardrail.audit._format import FORMAT, Batch, entry_of
from guardrail.audit._store import Address, Store
from guardrail.audit._telemetry import warn
from guardrail.files import write_atomically

_REST_SECONDS = 5.0
_WAIT_SECONDS = 5.0
_CATCH_UP_FILES = 100
_KNOWN_SUFFIXES = tuple(f".v{number}" for number in range(1, FORMAT + 1))

# One lock for every writer, so that a fork can wait until no connection is in use.
_lock = threading.RLock()
_writing_thread: int | None = None
_stores: WeakSet[Store] = WeakSet()


class Writer:
    def __init__(self, address: Address, home: Path) -> None:
        self.store = Store(address)
        self.spool = Spool(home, self.store.location)
        self._backlog: list[Path] = []
        self._look_in_spool_at = 0.0
        self._resting_until = 0.0
        self._failure = ""

    def write(self, batch: Batch) -> None:
        """Returns once the batch would outlive this process, or raises `AuditError`."""
        # The collector or a signal can end one call in the middle of writing another.
        interrupts = _writing_thread == threading.get_ident()
        if not interrupts and time.monotonic() >= self._resting_until and self._try_store(batch):
            return
        failure = self._failure or f"the audit log {self.store.location} is busy"
        try:
            self.spool.add(batch)
        except OSError as error:
            self._resting_until = 0.0
            raise AuditError(
                f"{failure}; nor can it be spooled in {self.spool.folder}: "
                f"{error.strerror or error}. Mend either, or set `audit=False` to go without a log."
            ) from error
        self._look_in_spool_at = 0.0
        if not interrupts:
            warn(f"{failure}. Events wait in {self.spool.folder} and will catch up.")

    def catch_up(self) -> None:
        """Moves everything from the spool to the store."""
        with _lock:
            self._backlog = self.spool.waiting()
            while self._backlog:
                self._append([])

    def _try_store(self, batch: Batch) -> bool:
        if not _lock.acquire(timeout=_WAIT_SECONDS):
            self._failure = f"the audit log {self.store.location} is not answering"
            return False
        try:
            now = time.monotonic()
            if now < self._resting_until:
                return False
            if self._failure:
                # Only this call finds out whether the store is back. The others go on spooling.
                self._resting_until = now + _REST_SECONDS
            if not self._backlog and now >= self._look_in_spool_at:
                self._backlog = self.spool.waiting()
                self._look_in_spool_at = now + _REST_SECONDS
            self._append([batch])
            self._failure, self._resting_until = "", 0.0
        except (GuardrailError, OSError) as error:
            # Calls that follow go straight to the spool, and do not each wait for a timeout.
            self._failure, self._backlog = str(error), []
            self._resting_until = time.monotonic() + _REST_SECONDS
            return False
        finally:
            _lock.release()
        return True

    def _append(self, batches: list[Batch]) -> None:
        global _writing_thread
        _stores.add(self.store)
        files = self._backlog[:_CATCH_UP_FILES]
        try:
            _writing_thread = threading.get_ident()
            with self.store.transaction("write"):
                self.store.append([*filter(None, map(_read_batch, files)), *batches])
        finally:
            _writing_thread = None
        del self._backlog[:_CATCH_UP_FILES]
        for file in files:
            file.unlink(missing_ok=True)


class Spool:
    """One file for each batch. A file appears whole or not at all, so processes need no lock."""

    def __init__(self, home: Path, location: str) -> None:
        self.folder = home.expanduser().absolute() / "spool" / digest_of(location)[:16]

    def add(self, batch: Batch) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        first = batch.entries[0]
        path = self.folder / f"{first.run}-{first.step:04}.v{FORMAT}"
        events = [entry.body for entry in batch.entries]
        text = canonical({"events": events, "contents": _bodies(batch.contents)})
        write_atomically(path, text.encode(), mode=0o600, durable=True)

    def waiting(self) -> list[Path]:
        """Oldest first. Files of a newer format are left for the release that wrote them."""
        return [path for path in self._files() if path.suffix in _KNOWN_SUFFIXES]

    def unreadable(self) -> list[Path]:
        return [path for path in self._files() if path.suffix not in (*_KNOWN_SUFFIXES, ".draft")]

    def _files(self) -> list[Path]:
        try:
            return sorted(self.folder.iterdir())
        except OSError:
            return []


def _read_batch(path: Path) -> Batch | None:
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


def _disconnect_before_fork() -> None:
    """A child would believe that it held its parent's file locks, or speak on its socket."""
    _lock.acquire()
    for store in list(_stores):
        store.close()


def _new_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_disconnect_before_fork,
        after_in_parent=lambda: _lock.release(),
        after_in_child=_new_lock,
    )

"""Prunes the log once a day, in a process of its own, so that no call waits for it."""

import json
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.audit._contents import digest_of
from guardrail.audit._store import Store, address_of, without_password
from guardrail.audit._telemetry import warn

_DAY = 86_400


def note_of(settings: Settings) -> Path:
    """Its age says when the last prune began, and its text why that failed."""
    name = digest_of(without_password(address_of(settings)))[:16]
    return settings.home.expanduser().absolute() / "retention" / name


def last_failure(settings: Settings) -> str:
    try:
        return note_of(settings).read_text(errors="replace").strip().rpartition("\n")[2]
    except OSError:
        return ""


def prune_if_due(settings: Settings) -> None:
    note, address = note_of(settings), address_of(settings)
    with suppress(OSError):
        if abs(time.time() - note.stat().st_mtime) < _DAY:
            return
    import subprocess

    if failure := last_failure(settings):
        warn(f"old events were not pruned: {failure}")
    try:
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with note.open("w") as errors:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        assert child.stdin is not None
        # An argument would show the database's password to every user of the machine.
        with child.stdin as order:
            order.write(json.dumps([str(address), settings.audit_retention_days]).encode())
    except OSError as error:
        warn(f"old events were not pruned: {error}")
        return
    threading.Thread(target=child.wait, daemon=True).start()


def _main() -> None:
    from guardrail.audit.reading import prune

    address, days = json.load(sys.stdin)
    store = Store(address_of(Settings(audit=address)), create=False)
    try:
        prune(store, datetime.now(UTC) - timedelta(days=days))
    except GuardrailError as error:
        sys.exit(str(error))
    finally:
        store.close()


if __name__ == "__main__":
    _main()

"""What the hook remembers of a conversation: where the agent has worked, and since when.

An agent may run several hooks at once, so each note is one line added to the end of a file.
"""
# `pathlib` is slow to import, and this module is loaded for every event.
# ruff: noqa: PTH103, PTH107, PTH110, PTH111, PTH116, PTH118, PTH119, PTH123

import json
import os
import sys
import time

from guardrail.languages import nearest_manifest_folder, own_files
from guardrail_adapters.hook._events import Event
from guardrail_adapters.hook._policy_files import PolicyFiles, digest_of

_FORMAT = "v1"
_KEPT_FOR_SECONDS = 30 * 24 * 60 * 60
_QUESTION_SECONDS = 10 * 60
# A file's times come from a coarser clock than ours.
_CLOCK_TICK = 0.01


class Notes:
    def __init__(self, event: Event, policy: PolicyFiles) -> None:
        name = "".join(each if each.isalnum() else "-" for each in event.conversation[:60])
        self._file = os.path.join(_folder(), f"{event.agent}-{name}.jsonl")
        self._cwd = event.cwd
        self._policy = policy

    def begin_turn(self) -> None:
        """What changed before now is the user's work, unless the agent is still at its own."""
        _add(self._file, "turn", self._policy_digests())

    def about_to_change(self, path: str) -> None:
        _add(self._file, "change", path)

    def send_back(self) -> bool:
        """False if this could not be noted."""
        return _add(self._file, "sent-back")

    def times_sent_back(self) -> int:
        return sum(kind == "sent-back" for kind, _, _ in _read(self._file))

    def end_turn(self, notice: str = "") -> None:
        """`notice` is kept for the next call."""
        kept = {"owed": self._standing("owed"), "notice": notice or self._standing("notice")}
        _add(self._file, "turn", self._policy_digests(), mode="w")
        for kind in filter(kept.get, kept):
            _add(self._file, kind, kept[kind])

    def take_notice(self) -> str:
        if notice := self._standing("notice"):
            _add(self._file, "notice")
        return notice

    def owe(self, files: dict[str, float]) -> None:
        """These, and no others, are yet to be checked. Each has the time when its turn began."""
        _add(self._file, "owed", json.dumps(files) if files else "")

    def owed(self) -> dict[str, float]:
        files = json.loads(self._standing("owed") or "{}")
        return {file: since for file, since in files.items() if os.path.exists(file)}

    def since(self) -> float:
        """When this turn's work began, or 0 if there is no telling."""
        return self._start()[0]

    def changed_files(self) -> list[str]:
        """The source files and manifests that changed in this turn, however they were written."""
        since = max(self.since() - _CLOCK_TICK, 0)
        places = {self._cwd, *(path for kind, path, _ in _read(self._file) if kind == "change")}
        files = set()
        for signs in self._policy.languages:
            files |= {place for place in places if signs.is_source(os.path.basename(place))}
            for package in filter(None, {nearest_manifest_folder(each, signs) for each in places}):
                found = own_files(package, [signs])
                files |= set(filter(signs.owns, (os.path.join(*each) for each in found)))
        return sorted(file for file in files if _changed_at(file) > since)

    def changed_policy_files(self) -> list[str]:
        since, digests = self._start()
        before = json.loads(digests or "{}")
        made = (path for path in self._policy.paths if digests and _changed_at(path) > since)
        edited = (path for path, digest in before.items() if digest_of(path) != digest)
        return [*(path for path in made if path not in before), *edited]

    def _policy_digests(self) -> str:
        return json.dumps({path: digest_of(path) for path in self._policy.paths})

    def _start(self) -> tuple[float, str]:
        """When the turn began, and the digests of that moment if a prompt marked it."""
        start = (0.0, "")
        for kind, text, at in _read(self._file):
            if kind == "turn":
                start = (at, text)
            elif kind in ("change", "sent-back"):
                return start if start[0] or kind != "change" else (at, "")
        return start

    def _standing(self, kind: str) -> str:
        """The last note of a kind that outlasts its turn. An empty one withdraws the others."""
        return next((text for each, text, _ in _read(self._file)[::-1] if each == kind), "")


def note_question(event: Event) -> None:
    """Not every agent tells an MCP server its conversation, but each tells its hook just before."""
    _add(_question_file(event.input), "question", event.conversation, mode="w")


def conversation_that_asked(arguments: object) -> str | None:
    """The conversation that was lately about to call one of our tools with these arguments."""
    recent = time.time() - _QUESTION_SECONDS
    return next((who for _, who, at in _read(_question_file(arguments)) if at > recent), None)


def surrounding_conversation() -> str | None:
    """The id that a coding agent gives its conversation, for the programs that it starts."""
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or os.environ.get("CODEX_THREAD_ID") or None


def _question_file(arguments: object) -> str:
    from zlib import crc32

    digest = crc32(json.dumps(arguments, sort_keys=True).encode())
    return os.path.join(_folder(), f"question-{digest:08x}.jsonl")


def _add(path: str, kind: str, text: str = "", mode: str = "a") -> bool:
    """False if it could not be written. The hook then goes by what git knows."""
    try:
        if not os.path.exists(path):
            os.makedirs(_folder(), mode=0o700, exist_ok=True)
            _remove_old_files()
        with open(path, mode, encoding="utf-8") as file:
            file.write(json.dumps([kind, text, time.time()]) + "\n")
    except OSError:
        return False
    return True


def _read(path: str) -> list[tuple[str, str, float]]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return [note for line in file if (note := _parse(line))]
    except OSError:
        return []


def _folder() -> str:
    """Under the default of the `home` setting, found without loading the settings."""
    usual = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}
    data = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_DATA_HOME")
    default = os.path.join(data or usual.get(sys.platform, "~/.local/share"), "guardrail")
    home = os.environ.get("GUARDRAIL_HOME", "").strip() or default
    return os.path.join(os.path.expanduser(home), "hooks", _FORMAT)


def _parse(line: str) -> tuple[str, str, float] | None:
    try:
        kind, path, at = json.loads(line)
        return str(kind), str(path), float(at)
    except (ValueError, TypeError):
        return None


def _changed_at(path: str) -> float:
    """A file that was moved or copied may keep its mtime, but not its ctime."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0.0
    return max(status.st_mtime, status.st_ctime)


def _remove_old_files() -> None:
    for entry in os.scandir(_folder()):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT_FOR_SECONDS:
                os.remove(entry.path)
        except OSError:
            continue  # Another hook was first.

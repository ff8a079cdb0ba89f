"""Keeps a copy of the user's project up to date, so that their own tree is never written to."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from guardrail.gates import digest, remove, write_source
from guardrail.languages.rust.build.in_project._tree import SourceTree


class Mirror(NamedTuple):
    root: Path
    """The copy of the workspace's folder."""
    top: Path
    contents: str
    """A digest of all its files."""


def mirror(project: SourceTree, area: Path, changes: Mapping[Path, str | None]) -> Mirror:
    """Copies only what differs from last time. A change of None takes a file away."""
    base = Path(os.path.commonpath([project.root, *project.manifests]))
    top, index = area / "tree", area / "index.json"
    wanted = {
        file: f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
        for file, facts in project.files.items()
        if file not in changes
    } | {file: digest(text) for file, text in changes.items() if text is not None}
    signatures = {file.relative_to(base).as_posix(): mark for file, mark in wanted.items()}

    present: dict[str, str] = {}
    with suppress(OSError, ValueError):
        present = json.loads(index.read_bytes())
    # Without the index, a copy that was interrupted starts afresh.
    index.unlink(missing_ok=True)
    if not present:
        remove(top)
    for name in present.keys() - signatures.keys():
        (top / name).unlink(missing_ok=True)
    for name, mark in signatures.items():
        if present.get(name) != mark:
            text = changes.get(base / name)
            write_source(top / name, (base / name).read_bytes() if text is None else text.encode())
    index.write_text(json.dumps(signatures), encoding="utf-8")

    root = top / project.root.relative_to(base)
    # The last check may have added to it.
    (root / "Cargo.lock").unlink(missing_ok=True)
    if project.lockfile:
        (root / "Cargo.lock").write_bytes(project.lockfile.encode())
    return Mirror(root, top, digest(signatures))

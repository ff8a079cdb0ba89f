"""Turns the paths that a user names into subjects."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from guardrail import _limits
from guardrail._artifacts import Artifact, Subject
from guardrail._errors import GuardrailError, LimitExceeded
from guardrail._reply import Reply
from guardrail.files import toml_fault
from guardrail.languages.rust.project._manifest import read_manifest
from guardrail.languages.rust.project._project import (
    MANIFEST,
    Package,
    absolute,
    find_project,
    is_file,
    read_file,
)
from guardrail.replies import artifacts_in

_MARKDOWN = (".md", ".markdown")
_Groups = dict[tuple[Path | None, Path | None], dict[Path, Artifact]]
"""Files by their project, or else by their folder."""


def subjects_at(paths: Sequence[Path], project: Path | None) -> list[Subject]:
    """One subject for each package's files, one for each loose folder, and one for each reply."""
    project = absolute(project) if project else None
    try:
        files = dict.fromkeys(file for path in paths for file in _files_at(path))
        _limits.enforce("files", len(files), _limits.FILES)
    except LimitExceeded as error:
        return [Subject((Artifact("unreadable", str(error), str(paths[0])),))]
    groups: _Groups = {}
    replies = []
    homes: dict[Path, Path | None] = {}
    for file, is_named in files:
        whole = absolute(file)
        if whole.parent not in homes:
            homes[whole.parent] = find_project(whole.parent)
        home = homes[whole.parent]
        is_rust = file.suffix.lower() == ".rs"
        if not is_rust and file.suffix.lower() != ".toml":
            replies.append(_reply(file, project or home))
            continue
        # A file inside the project belongs to its own package, which may be a member.
        if project and is_rust and is_named and not (home and home.is_relative_to(project)):
            home = project
        home = home or (project if is_rust else None)
        group = groups.setdefault((home, None if home else whole.parent), {})
        group[whole] = _artifact(file, whole, is_rust)
    return [*_by_workspace(groups), *replies]


def _by_workspace(groups: _Groups) -> list[Subject]:
    """Members join their workspace if its manifest is being checked, since they inherit from it."""
    joined: _Groups = {}
    members = cache(lambda root: {member.folder for member in Package.at(root).members})
    for (home, folder), artifacts in groups.items():
        root = Package.at(home).workspace.folder if home else None
        if home and root and root / MANIFEST in groups.get((root, None), ()):
            home = root if home in members(root) else home
        joined.setdefault((home, folder), {}).update(artifacts)
    return [Subject(tuple(group.values()), home) for (home, _), group in joined.items()]


def _files_at(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it."""
    if not os.path.isdir(path):  # noqa: PTH112  (It takes a name of any length.)
        yield path, True
        return
    count = 0
    with_replies = find_project(path) is None
    for folder, folders, names in os.walk(path, onerror=_refuse):
        here = Path(folder)
        folders[:] = sorted(each for each in folders if _is_own(here / each))
        for name in sorted(names):
            is_reply = with_replies and name.endswith(_MARKDOWN) and find_project(here) is None
            if (name.endswith(".rs") or name == MANIFEST or is_reply) and is_file(here / name):
                count += 1
                _limits.enforce("files", count, _limits.FILES)
                yield here / name, False
    if not count:
        raise GuardrailError(f"{path} holds no Rust file, Cargo.toml or Markdown reply to check")


def _is_own(folder: Path) -> bool:
    """False for hidden folders, build output and vendored crates."""
    if folder.name.startswith(".") or folder.name == "node_modules":
        return False
    if folder.name == "target" and is_file(folder.parent / MANIFEST):
        return False
    return not (is_file(folder / "CACHEDIR.TAG") or is_file(folder / ".cargo-checksum.json"))


def _refuse(error: OSError) -> None:
    raise GuardrailError(f"cannot read {error.filename}: {error.strerror}") from error


def _artifact(file: Path, whole: Path, is_rust: bool) -> Artifact:
    try:
        text = read_file(file)
    except LimitExceeded as error:
        return Artifact("unreadable", str(error), str(file))
    if not is_rust and (fault := read_manifest(text).fault):
        raise GuardrailError(toml_fault(file, text, fault))
    return Artifact(
        "source" if is_rust else "manifest", text, str(file), path=str(whole), on_disk=True
    )


def _reply(file: Path, project: Path | None) -> Subject:
    try:
        artifacts = artifacts_in(Reply(read_file(file)), origin=str(file), root=project)
    except LimitExceeded as error:
        artifacts = (Artifact("unreadable", str(error), str(file)),)
    return Subject(artifacts, project)

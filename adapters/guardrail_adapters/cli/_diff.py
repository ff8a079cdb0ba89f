"""The source files and manifests that differ from a git revision, each with what it held then."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from guardrail import GuardrailError
from guardrail.edge import Artifact, Subject, decode, limits, read_text
from guardrail.languages import DEFAULT, SIGNS, language_named
from guardrail.replies import language_of

_GIT_SECONDS = 60


def subjects_changed_since(
    ref: str, paths: Sequence[Path], project: Path | None, languages: Sequence[str] = (DEFAULT,)
) -> list[Subject]:
    """What has come in, committed or not, since the current branch parted from `ref`."""
    places = [path.resolve() for path in paths or [project or Path()]]
    for given, place in zip(paths, places, strict=False):
        if not place.exists():
            raise GuardrailError(f"cannot read {given}: no such file or folder")
    top = _top_folder(places[0] if places[0].is_dir() else places[0].parent)
    base = _base(ref, top)
    changed = {
        name: earlier
        for name, earlier in _changed_names(base, top).items()
        if language_of(name, languages)
        and (top / name).is_file()
        and any((top / name).is_relative_to(place) for place in places)
    }
    texts = _texts_at(base, changed.values(), top)
    return as_subjects(_artifacts([top / name for name in changed], texts, languages), project)


def changes_since_time(
    files: Sequence[Path], moment: float, languages: Sequence[str]
) -> list[Artifact]:
    """Each file beside its text in the last commit before `moment`, or None where git has none.

    A `moment` of 0 is not known, and stands for now.
    """
    files = [file for file in files if language_of(str(file), languages)]
    limits.enforce("files", len(files), limits.FILES)
    if not files:
        return []
    texts: Sequence[str | None] = [None] * len(files)
    with suppress(GuardrailError, ValueError):
        top = _top_folder(files[0].parent)
        before = [f"--before=@{int(moment)} +0000"] if moment else []
        if commit := _try_git(top, "rev-list", "--max-count=1", *before, "HEAD", "--"):
            names = [Path(os.path.relpath(file.resolve(), top)).as_posix() for file in files]
            texts = _texts_at(commit, names, top)
    return list(_artifacts(files, texts, languages))


def as_subjects(
    artifacts: Iterable[Artifact], project: Path | None, *, unfinished: bool = False
) -> list[Subject]:
    """One subject for each package that the artifacts belong to. `project` takes the rest."""
    groups: dict[Path | None, list[Artifact]] = {}
    for artifact in artifacts:
        find_project = language_named(artifact.language).find_project
        nearest = find_project(Path(artifact.path)) if artifact.path else None
        groups.setdefault(nearest or project, []).append(artifact)
    return [Subject(tuple(group), home, unfinished=unfinished) for home, group in groups.items()]


def _artifacts(
    files: Sequence[Path], earlier_texts: Sequence[str | None], languages: Sequence[str]
) -> Iterator[Artifact]:
    here = Path.cwd()
    for file, before in zip(files, earlier_texts, strict=True):
        limits.enforce(f"bytes in {file}", file.stat().st_size, limits.FILE_BYTES)
        language = language_of(str(file), languages) or DEFAULT
        yield Artifact(
            "source" if SIGNS[language].is_source(file.name) else "manifest",
            read_text(file),
            origin=str(file.relative_to(here) if file.is_relative_to(here) else file),
            path=str(file),
            on_disk=True,
            before=before,
            changed=True,
            language=language,
        )


def _top_folder(folder: Path) -> Path:
    return Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\n")))


def _base(ref: str, top: Path) -> str:
    commit = _try_git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if commit:
        # A shallow clone may lack the commit at which they parted.
        return _try_git(top, "merge-base", commit, "HEAD") or commit
    if ref == "HEAD":  # Before the first commit, everything is new.
        return _git(top, "hash-object", "-t", "tree", "--stdin").decode().strip()
    raise GuardrailError(f"git knows no revision `{ref}`. In CI, fetch it first.")


def _changed_names(base: str, top: Path) -> dict[str, str]:
    """Each changed or untracked file, with the name that it had at `base`."""
    listing = _git(top, "diff", "--name-status", "--find-renames", "-z", base, "--")
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    changed = {}
    for status in fields:
        earlier = next(fields)
        changed[next(fields) if status[0] in "RC" else earlier] = earlier
    untracked = _git(top, "ls-files", "--others", "--exclude-standard", "-z")
    return changed | {name: name for name in os.fsdecode(untracked).split("\0")[:-1]}


def _texts_at(revision: str, names: Iterable[str], top: Path) -> list[str | None]:
    # git reads a name from each line, and stops at one that is outside the repository.
    asked = ["?" if "\n" in name or name.startswith("../") else name for name in names]
    limits.enforce("files", len(asked), limits.FILES)
    queries = b"".join(os.fsencode(f"{revision}:{name}\n") for name in asked)
    output = _git(top, "cat-file", "--batch=%(objectsize)", stdin=queries)
    texts: list[str | None] = []
    position = 0
    for name in asked:
        start = output.index(b"\n", position) + 1
        header, position = output[position : start - 1], start
        if header.isdigit():
            position += int(header) + 1
        texts.append(_decoded(output[start : position - 1], name) if header.isdigit() else None)
    return texts


def _decoded(data: bytes, name: str) -> str | None:
    try:
        return decode(data, name)
    except GuardrailError:
        return None


def _try_git(folder: Path, *arguments: str) -> str:
    try:
        return _git(folder, *arguments).decode().strip()
    except GuardrailError:
        return ""


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    import subprocess

    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GuardrailError(f"--diff needs git, which could not be run: {error}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GuardrailError(f"git cannot compare the files in {folder}: {cause}")
    return done.stdout

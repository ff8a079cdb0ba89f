"""Turns the files and folders that a user names into subjects, for the languages that are on."""
# `os.path` takes a name of any length, and leaves links as they are.
# ruff: noqa: PTH100, PTH112, PTH113

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from guardrail import _limits
from guardrail._artifacts import Artifact, Subject
from guardrail._errors import GuardrailError, LimitExceeded
from guardrail._reply import Reply
from guardrail.files import read_text
from guardrail.languages import CI_FOLDERS, DEFAULT, SIGNS, is_recipe, language_named, own_files
from guardrail.replies import artifacts_in, installs_in_recipe, language_of

_MARKDOWN = (".md", ".markdown")
_Groups = dict[tuple[Path | None, Path | None], dict[Path, Artifact]]
"""One language's files, by their project or else by their folder."""


def subjects_at(
    paths: Sequence[Path],
    project: Path | None,
    languages: Sequence[str] = (DEFAULT,),
    excludes: Callable[[str], bool] = lambda _: False,
) -> list[Subject]:
    """One subject for each package's files, one for each loose folder, and one for each reply."""
    project = Path(os.path.abspath(project)) if project else None
    excluded: list[str] = []

    def is_excluded(place: str) -> bool:
        if is_out := excludes(place):
            excluded.append(place)
        return is_out

    found = (file for path in paths for file in _files_at(path, languages, is_excluded))
    files = list(dict.fromkeys(islice(found, _limits.FILES + 1)))
    groups: dict[str, _Groups] = {language: {} for language in languages}
    replies = []
    if too_many := _limits.excess("files", len(files), _limits.FILES):
        replies.append(
            Subject((Artifact("unreadable", too_many, str(paths[0]), language=languages[0]),))
        )
    home_of = cache(lambda folder, language: nearest_project(folder, [language]))
    for file, is_named in files[: _limits.FILES]:
        whole = Path(os.path.abspath(file))
        if _is_recipe(str(whole), languages):
            replies += _recipe(file, whole, project, languages)
            continue
        if not (language := _language_of(whole, languages)):
            replies.append(_reply(file, project or nearest_project(whole, languages), languages))
            continue
        home = home_of(whole.parent, language)
        is_source = SIGNS[language].is_source(file.name)
        # A file inside the project belongs to its own package, which may be a member.
        if project and is_source and (not home or (is_named and not home.is_relative_to(project))):
            home = project
        group = groups[language].setdefault((home, None if home else whole.parent), {})
        group[whole] = _artifact(file, whole, language)
    replies += [Subject((), excluded=tuple(excluded))] if excluded else []
    return [*(each for name in groups for each in _by_workspace(groups[name], name)), *replies]


def nearest_project(path: Path, languages: Sequence[str]) -> Path | None:
    """The innermost package, of any of these languages, that holds a file or folder."""
    folders = filter(None, (language_named(name).find_project(path) for name in languages))
    return max(folders, key=lambda folder: len(folder.parts), default=None)


def _language_of(file: Path, languages: Sequence[str]) -> str | None:
    """A file that the user names, such as `deps.toml`, may be a manifest under another name."""
    suffix = file.suffix.lower()
    alike = (name for name in languages if suffix and SIGNS[name].manifest.endswith(suffix))
    return language_of(str(file), languages) or next(alike, None)


def _by_workspace(groups: _Groups, language: str) -> list[Subject]:
    """Members join their workspace if its manifest is being checked, since they inherit from it."""
    roots = language_named(language).workspace_roots([home for home, _ in groups if home])
    joined: _Groups = {}
    for (home, folder), artifacts in groups.items():
        root = roots.get(home) if home else None
        if root and root / SIGNS[language].manifest in groups.get((root, None), ()):
            home = root
        joined.setdefault((home, folder), {}).update(artifacts)
    return [Subject(tuple(group.values()), home) for (home, _), group in joined.items()]


def _files_at(
    path: Path, languages: Sequence[str], is_excluded: Callable[[str], bool]
) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it."""
    if not os.path.isdir(path):
        yield from [] if is_excluded(os.path.abspath(path)) else [(path, True)]
        return
    count, signs = 0, [SIGNS[name] for name in languages]
    ignored, any_excluded = _ignored_by_git(path), False

    def skips(place: str) -> bool:
        nonlocal any_excluded
        whole = os.path.abspath(place)
        if whole in ignored:
            return True
        is_out = is_excluded(f"{whole}/" if os.path.isdir(place) else whole)
        any_excluded |= is_out
        return is_out

    hidden = (path / each for each in CI_FOLDERS if _reads_recipes(languages))
    tops = [path, *filter(os.path.isdir, hidden)]
    for folder, name in chain(*(own_files(str(top), signs, _refuse, skips) for top in tops)):
        # A project's Markdown is its documentation, and no model's reply.
        is_reply = name.endswith(_MARKDOWN) and not nearest_project(Path(folder), languages)
        is_code = not any(map(Path(folder).is_relative_to, tops[1:]))
        is_wanted = is_code and (is_reply or language_of(f"{folder}/{name}", languages))
        if (
            is_wanted or _is_recipe(os.path.abspath(f"{folder}/{name}"), languages)
        ) and os.path.isfile(Path(folder, name)):
            count += 1
            yield Path(folder, name), False
    if not (count or any_excluded):
        wanted = ", ".join(f"{each.title} file, {each.manifest}" for each in signs)
        raise GuardrailError(f"{path} holds no {wanted} or Markdown reply to check")


def _ignored_by_git(folder: Path) -> set[str]:
    """Git itself reads .gitignore. Without git, or outside a repository, nothing is ignored."""
    import subprocess

    command = "git -c core.fsmonitor=false ls-files -z --others --ignored --exclude-standard"
    try:
        done = subprocess.run([*command.split(), "--directory"], cwd=folder, capture_output=True)
    except OSError:
        return set()
    return {os.path.abspath(folder / name) for name in os.fsdecode(done.stdout).split("\0")[:-1]}


def _refuse(error: OSError) -> None:
    raise GuardrailError(f"cannot read {error.filename}: {error.strerror}") from error


def _read(file: Path) -> str:
    if os.path.isfile(file):
        _limits.enforce(f"bytes in {file}", file.stat().st_size, _limits.FILE_BYTES)
    return read_text(file)


def _artifact(file: Path, whole: Path, language: str) -> Artifact:
    try:
        text = _read(file)
    except LimitExceeded as error:
        return Artifact("unreadable", str(error), str(file), language=language)
    is_source = SIGNS[language].is_source(file.name)
    if not is_source and (fault := language_named(language).manifest_fault(file, text)):
        raise GuardrailError(fault)
    return Artifact(
        "source" if is_source else "manifest",
        text,
        str(file),
        path=str(whole),
        on_disk=True,
        language=language,
    )


def _reads_recipes(languages: Sequence[str]) -> bool:
    """A check of the default language alone keeps to its source and manifests."""
    return tuple(languages) != (DEFAULT,)


def _is_recipe(path: str, languages: Sequence[str]) -> bool:
    return _reads_recipes(languages) and is_recipe(path)


def _recipe(
    file: Path, whole: Path, project: Path | None, languages: Sequence[str]
) -> list[Subject]:
    """The names that a script installs are checked, and nothing is built for them."""
    try:
        commands = installs_in_recipe(_read(file), file, languages)
    except LimitExceeded as error:
        return [Subject((Artifact("unreadable", str(error), str(file), language=languages[0]),))]
    own = tuple(replace(each, path=str(whole), on_disk=True) for each in commands)
    return [
        replace(part, project=nearest_project(whole.parent, [part.language]) or project)
        for part in Subject(own, unfinished=True).by_language()
    ]


def _reply(file: Path, project: Path | None, languages: Sequence[str]) -> Subject:
    try:
        reply = Reply(_read(file))
        artifacts = artifacts_in(reply, origin=str(file), root=project, languages=languages)
    except LimitExceeded as error:
        return Subject((Artifact("unreadable", str(error), str(file), language=languages[0]),))
    return Subject(artifacts, project, reply=reply.text)

"""Finds a user's own files by the languages' signs alone, so the hook's fast path can use it."""
# `pathlib` is slow to import.
# ruff: noqa: PTH100, PTH113, PTH118, PTH120

import os
from collections.abc import Callable, Collection, Iterator

from guardrail.languages._signs import Signs

# The Cache Directory Tagging Specification's mark, which many build tools leave in their output.
_CACHE_MARK = "CACHEDIR.TAG"
CI_FOLDERS = (".github", ".gitlab", ".forgejo", ".gitea", ".circleci", ".buildkite", ".woodpecker")
_CI_FILES = (
    *(".gitlab-ci.yml", ".travis.yml", ".drone.yml", "azure-pipelines.yml", "action.yml"),
    *("bitbucket-pipelines.yml", "appveyor.yml", "buildspec.yml", "cloudbuild.yaml"),
)
_RECIPES = ("makefile", "justfile", "jenkinsfile")
_RECIPE_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".dockerfile", ".mk")


def own_files(
    top: str,
    languages: Collection[Signs],
    on_error: Callable[[OSError], None] | None = None,
    skips: Callable[[str], bool] = lambda _: False,
) -> Iterator[tuple[str, str]]:
    """Each file's folder and name, but for hidden folders, build output and vendored packages."""
    marks = {_CACHE_MARK, *(mark for signs in languages for mark in signs.folder_marks)}
    for folder, folders, names in os.walk(top, onerror=on_error):
        if folder != top and not marks.isdisjoint(names):
            folders.clear()
            continue
        skipped = {"node_modules"}
        for signs in languages:
            if any(map(signs.is_manifest, names)):
                skipped.update(signs.skipped_folders)
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in skipped)
        folders[:] = [each for each in folders if not skips(os.path.join(folder, each))]
        for name in sorted(names):
            if not skips(os.path.join(folder, name)):
                yield folder, name


def nearest_manifest_folder(path: str, signs: Signs) -> str | None:
    folder = os.path.abspath(path)
    while not any(
        os.path.isfile(os.path.join(folder, name)) for name in (signs.manifest, *signs.manifests)
    ):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def is_recipe(path: str) -> bool:
    """Whether a file is a shell script, a Dockerfile, a Makefile or a CI service's."""
    folder, _, name = f"/{path[-300:]}".replace("\\", "/").lower().rpartition("/")
    if name.endswith((".yml", ".yaml")):
        return name in _CI_FILES or any(f"/{each}/" in f"{folder}/" for each in CI_FOLDERS)
    is_container = name.partition(".")[0] in ("dockerfile", "containerfile")
    is_setup = name in ("setup", "bootstrap") and folder.endswith(("/bin", "/script", "/scripts"))
    return is_container or is_setup or name in _RECIPES or name.endswith(_RECIPE_SUFFIXES)

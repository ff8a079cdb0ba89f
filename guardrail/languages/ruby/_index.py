"""Looks gems up in the compact index of each source that the user's own tools would ask."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.inventory import (
    Lookup,
    Outage,
    Package,
    Release,
    Replies,
    confirm_absences,
    package_in,
    without_secrets,
)
from guardrail.languages.ruby._project import Project, find_project
from guardrail.languages.ruby._toolchain import as_bundler_reaches, bundler_settings, find_ruby
from guardrail.languages.ruby._versions import VERSIONS, order

_NO_SOURCE = "nothing says where RubyGems is: install Ruby, or set `index_url`"


def sources_for(url: str | None, folder: Path | None) -> list[str]:
    """`index_url`, or else the Gemfile's sources, or else those of `gem`, with their secrets."""
    if url:
        return [url.rstrip("/")]
    project = Project(find_project(folder or Path.cwd()))
    sources = project.sources or (ruby.sources if (ruby := find_ruby()) else [])
    settings = bundler_settings(project.folder)
    try:
        reached = [as_bundler_reaches(each, settings) for each in dict.fromkeys(sources)]
    except ValueError as error:
        raise GuardrailError(f"a gem source's address is malformed ({error})") from error
    if not reached:
        raise GuardrailError(_NO_SOURCE)
    return reached


class CompactIndex:
    def __init__(self, url: str | None, project: Path | None) -> None:
        self._project, self._sources = project, sources_for(url, project)

    def address(self, key: str) -> str:
        return " ".join(map(without_secrets, self._sources))

    def fetch(self, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
        # One source's ETag means nothing to another.
        asked = keys if len(self._sources) == 1 else dict.fromkeys(keys)
        replies = [self._fetch_from(source, asked, deadline) for source in self._sources]
        return {key: _merged([each[key] for each in replies]) for key in keys}

    def _fetch_from(
        self, source: str, keys: Mapping[str, Lookup | None], deadline: float
    ) -> Replies:
        def proofs() -> Replies:
            # A private index may have only the project's gems.
            project = Project(find_project(self._project or Path.cwd()))
            locked = [e.package for e in project.names.requirements if e.is_locked]
            gems = ["rake", *(locked[:1] if project.sources else ())]
            return _ask(source, dict.fromkeys(gems), deadline)

        doubt = f"{source} does not answer as a compact index"
        return confirm_absences(_ask(source, keys, deadline), proofs, doubt)


def read_info(name: str, body: bytes) -> Package:
    """After `---`, each line is `VERSION[-PLATFORM] DEPENDENCIES|KEY:VALUE,…`."""
    lines = body.decode().splitlines()
    lines = list(filter(None, lines[lines.index("---") + 1 :]))
    versions = {line.partition(" ")[0].partition("-")[0] for line in lines}
    days = [line.partition(",created_at:")[2][:10] for line in lines]
    return Package(
        name,
        versions=_releases(versions),
        first_published=date.fromisoformat(min(days)) if days and all(days) else None,
        takedown="" if versions else "has no version left: every one has been yanked",
    )


def _ask(source: str, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
    from guardrail.inventory.http import Page, fetch

    pages = {k: Page(source, f"info/{k}", partial(read_info, k), last) for k, last in keys.items()}
    return fetch(pages, deadline)


def _merged(replies: list[Lookup | Outage]) -> Lookup | Outage:
    """A gem exists if any source has it, and is absent only if every source says so."""
    found = [(each, package) for each in replies if (package := package_in(each))]
    if len(found) > 1 and isinstance(first := found[0][0], Lookup):
        versions = {release.version for _, package in found for release in package.versions}
        if versions:
            return Lookup(Package(found[0][1].name, versions=_releases(versions)), first.at)
    return found[0][0] if found else max(replies, key=lambda each: isinstance(each, Outage))


def _releases(versions: set[str]) -> tuple[Release, ...]:
    newest_first = sorted(versions, key=order, reverse=True)
    return tuple(Release(each, prerelease=VERSIONS.is_prerelease(each)) for each in newest_first)

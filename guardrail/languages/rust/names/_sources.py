"""Outlines a subject's source files, and gives each its place in a package."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail.languages.rust.names._blocks import Block, hosts
from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._files import NOWHERE
from guardrail.languages.rust.names._home import Home
from guardrail.languages.rust.names._outline import Outline
from guardrail.languages.rust.names._parallel import outlines_of
from guardrail.languages.rust.names._reader import outline_of
from guardrail.languages.rust.project._project import absolute


class Source(NamedTuple):
    number: int
    """Its index among the subject's artifacts."""
    artifact: Artifact
    outline: Outline
    home: Home
    is_block: bool
    """It is a block of a reply, and not one of the user's files."""

    @property
    def is_snippet(self) -> bool:
        """It need not show all that it relies on."""
        return self.is_block and not self.outline.is_program


def sources_in(subject: Subject, declared: Declarations) -> list[Source]:
    artifacts = [(i, each) for i, each in enumerate(subject.artifacts) if each.kind == "source"]
    outlines = outlines_of([artifact.text for _, artifact in artifacts])
    project = declared.project.folder if declared.project else NOWHERE
    homes: dict[Path | None, Home] = {}
    sources = []
    for (number, artifact), outline in zip(artifacts, outlines, strict=True):
        file = declared.users_file(artifact)
        path = file or (_meant_for(artifact.path, project) if artifact.path else None)
        package = declared.package_of(path)
        folder = package.folder if package else None
        if folder not in homes:
            homes[folder] = Home(package, declared, on_disk=artifact.on_disk)
        home = homes[folder]
        # A block or a fragment may show only the lines that change in one of the user's files.
        is_part = (artifact.fragment or not file) and package and not outline.is_program
        if whole := home.files.load(path) if is_part and path else None:
            home.modules.hosts[outline] = whole.top
        home.files.add(outline, path, in_place=whole is None)
        sources.append(Source(number, artifact, outline, home, is_block=file is None))
    if len(sources) > 1:
        _join([source for source in sources if source.is_block])
    return sources


def before_the_edit(source: Source, text: str) -> Source:
    """The same file with its earlier text."""
    outline, home = outline_of(text), source.home
    home.files.add(outline, home.files.paths.get(source.outline), in_place=False)
    if host := home.modules.hosts.get(source.outline):
        home.modules.hosts[outline] = host
    return source._replace(outline=outline)


@lru_cache(maxsize=256)
def _meant_for(name: str, project: Path) -> Path | None:
    """Where a block that names its file would be put."""
    is_bare = "/" not in name and name != "build.rs"
    return None if "\0" in name else absolute(project / ("src" if is_bare else "") / name)


def _join(sources: Sequence[Source]) -> None:
    homes = {source.outline: source.home for source in sources}
    for outline, host in hosts([Block(each.outline, each.artifact.path) for each in sources]):
        homes[outline].modules.hosts.setdefault(outline, host)

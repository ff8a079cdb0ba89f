"""Tells what an import stands for: the standard library, a local module, or some package."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from stdlibs import KNOWN_VERSIONS, stdlib_module_names

from guardrail._artifacts import Artifact, Subject
from guardrail.files import table_rows
from guardrail.inventory import ImportTable
from guardrail.languages._imports import Import, Names, Syntax
from guardrail.languages._rulings import STD, Ruling, ambiguous
from guardrail.languages.python._manifests import names_in_manifest
from guardrail.languages.python._project import (
    MODULE_SUFFIXES,
    VERSIONS,
    Distribution,
    Project,
    entries_of,
)
from guardrail.languages.python._registry import DATA, REGISTRY
from guardrail.languages.python._requirements import names_in_command
from guardrail.languages.python._source import imported_in, names_in_source

# Many packages share these roots. The group is the part of a path that names one.
_NAMESPACE = re.compile(
    r"(google\.cloud\.\w+?)(?:_v\d\w*)?(?:\.|$)"
    r"|(azure\.(?:ai|mgmt|storage|keyvault|monitor|search|data|communication)\.\w+"
    r"|(?:google|azure|zope|jaraco|backports|ruamel|sphinxcontrib|repoze|flufl)\.\w+)"
)
_IN_A_DJANGO_APP = re.compile(
    r"(?!django|drf|rest_)\w+\.(?:models|views|forms|urls|admin|serializers|settings|signals|tasks)"
    r"\b"
)
_OF_THE_INTERPRETER = frozenset({"__main__", "__pypy__", "_typeshed", "ty_extensions"})


@cache
def standard_in(*versions: str) -> frozenset[str]:
    """With no versions, every name that any Python has had."""
    modules = map(stdlib_module_names, versions or KNOWN_VERSIONS)
    return _OF_THE_INTERPRETER.union(*modules)


def is_built_in(name: str) -> bool:
    return name in standard_in(*VERSIONS)


def root_of(path: str) -> tuple[str, str]:
    """The part of a dotted path that picks the package, and the package that it would name."""
    parts = path.split(".")
    for prefix in (".".join(parts[:length]) for length in (3, 2) if len(parts) >= length):
        if ImportTable.of(REGISTRY).packages_of(prefix):
            return prefix, prefix
    if namespace := _NAMESPACE.match(path):
        return namespace[0].rstrip("."), namespace[1] or namespace[2]
    return parts[0], parts[0]


@cache
def _hosts() -> dict[str, str]:
    return {name: host for host, names in table_rows(DATA / "hosted.tsv") for name in names.split()}


class Scope:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._table = ImportTable.of(REGISTRY)
        self.on_disk = Project(subject.project) if subject.project else None
        self.versions: Sequence[str] = self.on_disk.versions if self.on_disk else VERSIONS
        self._standard = standard_in(*self.versions)
        self._listing = cache(_modules_in)
        self._has_django = cache(lambda text: "django" in text.lower())

    @cached_property
    def project(self) -> Names:
        files = (self._file_of(each) for each in self._subject.artifacts)
        folders = {file.parent for file in files if file}
        return self.on_disk.names([*folders]) if self.on_disk else Names()

    def is_standard(self, name: str) -> bool:
        return name in self._standard

    def resolve(self, imported: Import, artifact: Artifact) -> Import | None:
        if imported.name in self._standard:
            return imported
        name, package = root_of(imported.path)
        is_known = bool(self._table.packages_of(name)) or REGISTRY.is_starter(package)
        if self._is_on_the_path(name, artifact):
            return None
        if self.on_disk and (installed := self._installed(imported.path)):
            packages = (self._as_declared(installed.name),)
            if not installed.is_public:
                return imported._replace(name=name, ruling=Ruling("project"))
            return imported._replace(name=name, packages=packages, is_installed=True)
        if is_known:
            return imported._replace(name=name, packages=() if package == name else (package,))
        if self._is_somewhere(imported.name):
            return None
        # import urllib2    which the gate refuses
        if name in standard_in():
            return imported._replace(ruling=STD)
        if host := _hosts().get(name):
            reason = f"comes with {host}, and not from a package"
            return imported._replace(name=name, ruling=ambiguous(name, reason))
        if why := self._why_own(imported.path, artifact):
            return imported._replace(name=name, ruling=ambiguous(name, why))
        return imported._replace(name=name, packages=() if package == name else (package,))

    def _why_own(self, path: str, artifact: Artifact) -> str | None:
        # import greeter_pb2
        if path.partition(".")[0].endswith(("_pb2", "_pb2_grpc")):
            return "may be a module that protoc generates"
        # from polls.models import Question
        if _IN_A_DJANGO_APP.match(path) and not self._subject.project:
            texts = (self._subject.prompt, self._subject.reply, artifact.text)
            return "may be a Django app of your own" if any(map(self._has_django, texts)) else None
        return None

    def _installed(self, path: str) -> Distribution | None:
        installed, parts = self.on_disk.installed if self.on_disk else {}, path.split(".")
        return next(filter(None, (installed.get(".".join(parts[:n])) for n in (3, 2, 1))), None)

    def _as_declared(self, package: str) -> str:
        """An installer's records fold `-` to `_`."""
        starter = REGISTRY.starters.get(key := REGISTRY.key_of(package))
        return starter.name if starter else key

    def _is_on_the_path(self, name: str, artifact: Artifact) -> bool:
        """Whether Python would find a local module before any package of that name."""
        for path in self._written.get(name, ()):
            is_beside = path.parent == PurePosixPath(artifact.path or "").parent
            is_module = path.stem == name and (is_beside or len(path.parts) == 1)
            is_package = path.parts[-2:] == (name, "__init__.py") and len(path.parts) <= 3
            if (is_module or is_package) and str(path) != artifact.path:
                return True
        *outer, last = name.split(".")
        folders = (root.joinpath(*outer) for root in self._roots(self._file_of(artifact)))
        return any(last in self._listing(folder) for folder in folders)

    def _roots(self, file: Path | None) -> Iterator[Path]:
        """The project's, and the folder that holds the file or its outermost package."""
        if project := self._subject.project:
            yield from (project, project / "src")
        if file:
            yield next((up for up in file.parents if "__init__" not in self._listing(up)), file)

    def _is_somewhere(self, name: str) -> bool:
        """Tests and scripts change `sys.path`, so any file or folder may be what is meant."""
        if name in self._written:
            return True
        if self.on_disk:
            return name in self.on_disk.modules
        return any(name in self._listing(up) or any((up / name).glob("*.py")) for up in self._near)

    @cached_property
    def _near(self) -> set[Path]:
        files = (self._file_of(each) for each in self._subject.artifacts)
        return {up for file in files if file for up in file.parents[:2]}

    def _file_of(self, artifact: Artifact) -> Path | None:
        if artifact.path and artifact.on_disk:
            return Path(artifact.path)
        project = self._subject.project
        file = project / artifact.path if project and artifact.path else None
        is_inside = project and file and file.is_relative_to(project) and ".." not in file.parts
        return file if is_inside else None

    @cached_property
    def _written(self) -> dict[str, list[PurePosixPath]]:
        """The files of a reply or of an agent's step, by their own names and their folders'."""
        sources = (e for e in self._subject.artifacts if e.kind == "source" and not e.on_disk)
        written: dict[str, list[PurePosixPath]] = {}
        for path in dict.fromkeys(PurePosixPath(each.path) for each in sources if each.path):
            for name in (*path.parts[:-1], path.stem):
                written.setdefault(name, []).append(path)
        return written


def _modules_in(folder: Path) -> set[str]:
    return {
        each.name.partition(".")[0]
        for each in entries_of(folder)
        if each.name.endswith(MODULE_SUFFIXES) or os.path.isfile(each / "__init__.py")  # noqa: PTH113
    }


def _read(artifact: Artifact) -> Names:
    if artifact.kind == "command":
        return names_in_command(artifact.argv, may_be_prose=artifact.origin != "<command>")
    if artifact.kind == "manifest":
        return names_in_manifest(artifact.text, artifact.path, on_disk=artifact.on_disk)
    return names_in_source(artifact)


SYNTAX = Syntax(REGISTRY, _read, Scope, imported_in, affixes=("py", "python", "python3"))

"""Rust's side of the language seam."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from guardrail._answers import Ask
from guardrail._artifacts import Inspection, Subject
from guardrail._settings import Settings
from guardrail.files import toml_fault
from guardrail.inventory import Inventory
from guardrail.languages._language import Gates, Guidance, Language, Reader, StudyKit
from guardrail.languages.rust import SIGNS
from guardrail.languages.rust.registry import REGISTRY

if TYPE_CHECKING:
    from guardrail.languages._api import Api


def _reader() -> Reader:
    from guardrail.languages.rust.reading._reader import READER

    return READER


def _inspect(subject: Subject, ask: Ask) -> Inspection:
    from guardrail.languages.rust.names._inspect import inspect

    return inspect(subject, ask)


def _gates(settings: Settings, inventory: Inventory) -> Gates:
    from guardrail.languages.rust.build._gates import RustGates

    return RustGates(settings, inventory)


def _api(settings: Settings, inventory: Inventory) -> "Api":
    from guardrail.languages.rust.api._lookup import RustApi

    return RustApi(settings, inventory)


def _is_built_in(name: str) -> bool:
    from guardrail.languages.rust.names._knowledge import is_built_in

    return is_built_in(name)


def _find_project(path: Path) -> Path | None:
    from guardrail.languages.rust.project._project import find_project

    return find_project(path)


def _workspace_roots(projects: Sequence[Path]) -> dict[Path, Path]:
    from guardrail.languages.rust.project._project import Package

    members = cache(lambda root: {member.folder for member in Package.at(root).members})
    roots = {project: Package.at(project).workspace.folder for project in projects}
    return {project: root for project, root in roots.items() if project in members(root)}


def _manifest_fault(file: Path, text: str) -> str | None:
    from guardrail.languages.rust.project._manifest import read_manifest

    fault = read_manifest(text).fault
    return toml_fault(file, text, fault) if fault else None


def _guidance() -> Guidance:
    from guardrail.languages.rust._guidance import GUIDANCE

    return GUIDANCE


def _study() -> StudyKit:
    from guardrail.languages.rust._study import KIT

    return KIT


LANGUAGE = Language(
    name=SIGNS.name,
    registry=REGISTRY,
    reader=_reader,
    inspect=_inspect,
    gates=_gates,
    plain_details=("rustc", "verus", "sandbox", "edition", "packages"),
    is_built_in=_is_built_in,
    find_project=_find_project,
    workspace_roots=_workspace_roots,
    manifest_fault=_manifest_fault,
    guidance=_guidance,
    study=_study,
    settles_names=True,
    api=_api,
)

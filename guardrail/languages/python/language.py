"""Python's side of the language seam."""

from pathlib import Path
from typing import TYPE_CHECKING

from guardrail._answers import Ask
from guardrail._artifacts import Inspection, Subject
from guardrail._settings import Settings
from guardrail.files import toml_fault
from guardrail.inventory import Inventory
from guardrail.languages._language import Gates, Guidance, Language, Reader, StudyKit
from guardrail.languages.python import SIGNS
from guardrail.languages.python._registry import REGISTRY

if TYPE_CHECKING:
    from guardrail.languages._api import Api


def _reader() -> Reader:
    from guardrail.languages.python._reader import READER

    return READER


def _inspect(subject: Subject, ask: Ask) -> Inspection:
    from guardrail.languages._inspector import inspect
    from guardrail.languages.python._names import SYNTAX

    return inspect(SYNTAX, subject, ask)


def _gates(settings: Settings, inventory: Inventory) -> Gates:
    from guardrail.languages._checker import CheckerGates
    from guardrail.languages.python._ty import CHECKER

    return CheckerGates(CHECKER, settings, inventory)


def _api(settings: Settings, inventory: Inventory) -> "Api":
    from guardrail.languages.python._api import PythonApi

    return PythonApi(settings, inventory)


def _is_built_in(name: str) -> bool:
    from guardrail.languages.python._names import is_built_in

    return is_built_in(name)


def _find_project(path: Path) -> Path | None:
    from guardrail.languages.python._project import find_project

    return find_project(path)


def _declared_packages(folder: Path) -> list[str]:
    from guardrail.languages.python._project import declared_packages

    return declared_packages(folder)


def _manifest_fault(file: Path, text: str) -> str | None:
    import tomli

    try:
        if file.suffix == ".toml":
            tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        return toml_fault(file, text, str(error))
    return None


_GUIDANCE = Guidance(
    standard_library=lambda: (
        "When you write Python, use the standard library wherever it is enough. Its modules are "
        "never installed. A package's name may differ from its name in code: `yaml` is PyYAML."
    ),
    review="Check that every module is imported before it is used, and change nothing else.",
    registry="PyPI",
    function_heading=r"^(?:async )?def (?P<name>\w+)\((?:[^()]|\([^()]*\))*\)(?: *->[^:\n]+)?",
    declared_packages=_declared_packages,
    name_in_code=lambda package: package.lower().replace("-", "_"),
    imports_differ=True,
)
_STUDY = StudyKit(
    system_prompt="You are a Python programmer. Answer with Python code.",
    tasks=Path(__file__).with_name("data") / "study_tasks.jsonl",
    tests_form="Python functions named `test_…`",
    tests_trace=r"\bdef test",
    importable=r"[A-Za-z][\w.-]{0,63}",
)

LANGUAGE = Language(
    name=SIGNS.name,
    registry=REGISTRY,
    reader=_reader,
    inspect=_inspect,
    gates=_gates,
    plain_details=("sandbox", "python", "packages", "untyped"),
    is_built_in=_is_built_in,
    find_project=_find_project,
    workspace_roots=lambda _: {},
    manifest_fault=_manifest_fault,
    guidance=lambda: _GUIDANCE,
    study=lambda: _STUDY,
    api=_api,
)

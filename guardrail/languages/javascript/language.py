"""JavaScript's side of the language seam."""

from pathlib import Path
from typing import TYPE_CHECKING

from guardrail._answers import Ask
from guardrail._artifacts import Inspection, Subject
from guardrail._settings import Settings
from guardrail.inventory import Inventory
from guardrail.languages import _inspector
from guardrail.languages._language import Gates, Guidance, Language, StudyKit
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript._names import SYNTAX, is_built_in
from guardrail.languages.javascript.project._manifests import manifest_fault
from guardrail.languages.javascript.project._project import (
    declared_packages,
    find_project,
    workspace_roots,
)
from guardrail.languages.javascript.reading._reader import READER
from guardrail.languages.javascript.registry import REGISTRY

if TYPE_CHECKING:
    from guardrail.languages._api import Api

_GUIDANCE = Guidance(
    standard_library=lambda: (
        "When you write JavaScript or TypeScript, use what the platform has wherever it is enough."
        " `fetch` and `URL` are global, and `node:fs`, `node:path`, `node:crypto`, `node:http` and"
        " `node:test` come with Node, so never install them."
    ),
    review="Check that every import is a module of Node's, a file that you show, or a package on "
    "npm under exactly that name and scope, and change nothing else.",
    registry="npm",
    # function f(a), const f = (a) =>, const f = a =>, const f = function (a)
    function_heading=r"^(?:export )?(?:default )?(?:(?:async )?function|const|let|var) "
    r"(?P<name>[\w$]+) *(?:(?:= *(?:async )?function *)?(?:<[^()\n]*>)?\([^()]*\)(?:: [^={\n]+)?"
    r"|= *(?:async )?(?:[\w$]+|\([^()]*\)(?:: [^={\n]+)?) *=>)",
    declared_packages=declared_packages,
)
_STUDY = StudyKit(
    system_prompt="You are a JavaScript programmer. Answer with JavaScript code.",
    tasks=Path(__file__).with_name("data") / "study_tasks.jsonl",
    tests_form="calls of `test` from `node:test`",
    tests_trace=r"\b(?:test|it)\(",
    importable=r"(?:@[a-z][\w.-]*/)?[a-z][\w.-]{0,63}",
)


def _inspect(subject: Subject, ask: Ask) -> Inspection:
    return _inspector.inspect(SYNTAX, subject, ask)


def _gates(settings: Settings, inventory: Inventory) -> Gates:
    from guardrail.languages._checker import CheckerGates
    from guardrail.languages.javascript.tsc._gate import CHECKER

    return CheckerGates(CHECKER, settings, inventory)


def _api(settings: Settings, inventory: Inventory) -> "Api":
    from guardrail.languages.javascript.tsc._api import TypeScriptApi

    return TypeScriptApi(settings, inventory)


LANGUAGE = Language(
    name=SIGNS.name,
    registry=REGISTRY,
    reader=lambda: READER,
    inspect=_inspect,
    gates=_gates,
    plain_details=("tsc", "sandbox", "packages"),
    is_built_in=is_built_in,
    find_project=find_project,
    workspace_roots=workspace_roots,
    manifest_fault=manifest_fault,
    guidance=lambda: _GUIDANCE,
    study=lambda: _STUDY,
    api=_api,
)

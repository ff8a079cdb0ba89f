"""Ruby's side of the language seam."""

from functools import partial
from pathlib import Path

from guardrail._settings import Settings
from guardrail.inventory import Inventory
from guardrail.languages._inspector import inspect
from guardrail.languages._language import Gates, Guidance, Language, StudyKit
from guardrail.languages.ruby import SIGNS
from guardrail.languages.ruby._names import SYNTAX, is_built_in
from guardrail.languages.ruby._project import declared_gems, find_project
from guardrail.languages.ruby._reader import READER
from guardrail.languages.ruby._registry import REGISTRY

_GUIDANCE = Guidance(
    standard_library=lambda: (
        "When you write Ruby, use the standard library wherever it is enough. `json`, `yaml`,"
        " `net/http`, `set`, `time`, `digest`, `openssl`, `securerandom` and `optparse` come with"
        " Ruby, so never install them."
    ),
    review="Check that every `require` names a file of the standard library, of a gem on RubyGems "
    "or of your answer, and change nothing else.",
    registry="RubyGems",
    function_heading=r"^def (?!self\.)(?P<name>\w+[?!]?)(?:\([^()]*\)| [\w, ]+$)?",
    declared_packages=declared_gems,
    imports_differ=True,
)
_STUDY = StudyKit(
    system_prompt="You are a Ruby programmer. Answer with Ruby code.",
    tasks=Path(__file__).with_name("data") / "study_tasks.jsonl",
    tests_form="Minitest methods named `test_…`",
    tests_trace=r"\bdef test|\bit\b",
    importable=r"[A-Za-z][\w.-]{0,63}",
)


def _gates(settings: Settings, inventory: Inventory) -> Gates:
    from guardrail.languages._checker import CheckerGates
    from guardrail.languages.ruby._gate import CHECKER

    return CheckerGates(CHECKER, settings, inventory)


LANGUAGE = Language(
    name=SIGNS.name,
    registry=REGISTRY,
    reader=lambda: READER,
    inspect=partial(inspect, SYNTAX),
    gates=_gates,
    plain_details=("ruby", "sandbox", "not_checked"),
    is_built_in=is_built_in,
    find_project=find_project,
    workspace_roots=lambda _: {},
    # A Gemfile is a program, and what can be parsed of a faulty one is still read.
    manifest_fault=lambda *_: None,
    guidance=lambda: _GUIDANCE,
    study=lambda: _STUDY,
)

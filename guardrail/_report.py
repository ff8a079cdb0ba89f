"""What a check found: the report that callers get, and its parts."""

import json
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from guardrail._answers import Answer
from guardrail._reply import Reply, Usage
from guardrail.languages import DEFAULT

Verdict = Literal["passed", "blocked", "unverified"]
Action = Literal["allow", "warn", "fix", "regenerate", "block"]
CrateStatus = Literal["std", "project", "registry", "hallucinated", "ambiguous", "unknown"]
GateName = str
GateStatus = Literal["passed", "failed", "inconclusive", "skipped", "unavailable"]

CRATE_WORST_FIRST = ("hallucinated", "unknown", "ambiguous", "registry", "project", "std")
GATE_WORST_FIRST = ("failed", "unavailable", "inconclusive", "passed", "skipped")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Insertion(Frozen):
    """Text to put in front of a 1-based position."""

    line: int
    column: int
    text: str
    replaces: int = 0
    """How many characters, from that position on, it takes the place of."""


class Place(NamedTuple):
    file: str
    line: int
    column: int
    source_line: str


class Finding(Frozen):
    """One mistake. `line` and `column` count characters from 1 in the user's file or reply."""

    rule: str
    name: str
    file: str
    line: int
    column: int
    message: str
    suggestions: list[str] = []
    action: Action = "block"
    """What policy says of the rule. Whoever makes a finding leaves it to the policy to set."""
    source_line: str = ""
    detail: str = ""
    """A tool's own diagnostic, or a longer help."""
    fix: list[Insertion] = []
    """Given only where it certainly mends every use of the name."""
    certain: bool = Field(default=False, exclude=True)
    """No later text could withdraw this finding, so a stream may stop at it."""
    source_only: bool = Field(default=False, exclude=True)
    """No manifest or command is at fault for the name, so nothing would be fetched for it."""
    is_mild: bool = Field(default=False, exclude=True)
    """The code may work as it is, so this is a warning unless `rules` names its rule."""
    language: str = DEFAULT
    other_files: list[Place] = Field(default=[], exclude=True)
    """The name's first use in each other file."""

    @property
    def blocks(self) -> bool:
        return self.action not in ("allow", "warn")


class Crate(Frozen):
    """A package's root as the code spells it."""

    name: str
    status: CrateStatus
    package: str | None = None
    reason: str = ""
    """Why the name is `unknown` or `ambiguous`."""
    language: str = DEFAULT
    optional: bool = False
    """The code runs without it."""


class GateResult(Frozen):
    gate: GateName
    status: GateStatus
    reason: str = ""
    seconds: float = 0.0
    details: dict[str, Any] = {}
    """JSON values only: tool versions, the sandbox, the resolved packages."""
    language: str = DEFAULT


class Unchecked(Frozen):
    """Why one part of the code could not be checked."""

    kind: Literal["name", "gate", "unreadable", "error"]
    name: str = ""
    """The package or the gate."""
    status: str = ""
    """That package's or gate's status."""
    reason: str = ""
    language: str = DEFAULT

    @property
    def sentence(self) -> str:
        if self.kind == "name":
            return f"`{self.name}` {self.reason or f'is {self.status}'}"
        if self.kind != "gate":
            return self.reason
        if self.status == "failed":
            return f"the {self.name} gate failed, which policy allows"
        return f"the {self.name} gate is {self.status}: {self.reason}"


class Overruled(Frozen):
    """A finding that the user accepted, or with no `rule`, a path that they left out."""

    by: Literal["comment", "ignore", "exclude", "baseline", "rules"]
    reason: str = ""
    rule: str = ""
    name: str = ""
    file: str
    line: int = 1
    language: str = DEFAULT


class Judgement(Frozen):
    """The outcome for one reply, or for one set of files."""

    verdict: Verdict
    crates: list[Crate] = []
    findings: list[Finding] = []
    gates: list[GateResult] = []
    unchecked: list[str] = []
    """Each reason why something could not be checked."""
    unchecked_causes: list[Unchecked] = []
    """The same, as data."""
    overruled: list[Overruled] = []
    has_code: bool = False
    other_languages: list[str] = []
    """Those that the reply holds and that are off. They do not change the verdict."""
    answers: list[Answer] = []
    """What the inventory said of each name, from which source and when."""

    @property
    def compiled_with(self) -> list[str]:
        """The releases of its dependencies that the code was checked against."""
        used = (each for gate in self.gates for each in gate.details.get("compiled_with", ()))
        return list(dict.fromkeys(used))


class Attempt(Judgement):
    """One reply of the model, and what became of it."""

    number: int
    reply: Reply
    model: str | None = None
    usage: Usage = Usage()
    seconds: float = 0.0
    reprompt: str | None = None
    """The correction that was sent back, if any."""
    fixed: str | None = None
    """The reply's text after the fixes that policy allows, if any were made."""


class GeneratedTests(Frozen):
    """The tests that the model wrote for a call. Their cost is part of the report's own."""

    cases: dict[str, Any]
    """The trusted ones, as a cases file holds them."""
    set_aside: dict[str, int]
    """How many were not trusted, for each cause."""
    model_calls: int
    usage: Usage
    seconds: float
    """To have them written and confirmed, and to run them."""

    @property
    def trusted(self) -> int:
        return len(self.cases["cases"])

    def cases_file(self) -> str:
        """Its text, with one case on each line."""
        rows = ",".join(f"\n  {json.dumps(each)}" for each in self.cases["cases"])
        return f'{{"version": {self.cases["version"]}, "cases": [{rows}\n]}}\n'


class Report(Judgement):
    """The final judgement, with the history that led to it."""

    run_id: str = ""
    attempts: list[Attempt] = []
    cause: str = ""
    """Why a blocked call was not sent back again."""
    usage: Usage = Usage()
    model_calls: int = 0
    generated_tests: GeneratedTests | None = None
    inventory: dict[str, Any] = {}
    """Which snapshot, alias table and advisories the names were judged by."""

"""Says what became of every name in a reply, by both extractors, and whether the reply builds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from guardrail._answers import Question
from guardrail._artifacts import Inspection
from guardrail._engine import Engine
from guardrail._policy import Gated, weigh
from guardrail._reply import Reply
from guardrail._report import CrateStatus, GateResult
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail.gates import codehalu
from guardrail.inventory import Inventory
from guardrail.languages import SIGNS, language_named
from guardrail.study._corpus import Sample
from guardrail.study._plan import BUILD_GATES
from guardrail.study._tasks import kit_of
from guardrail.study._utility import Yardstick

FARTHEST = 5
MODULE = "module-as-crate"
PATTERNS = (MODULE, "near-miss", "foreign-package", "invented-crate")
Existence = Literal["exists", "absent", "unknown"]
PASSED, UNAVAILABLE = "passed", "unavailable"


def key_of(name: str, language: str) -> str:
    return language_named(language).registry.key_of(name)


@dataclass(frozen=True, slots=True)
class Name:
    key: str
    status: CrateStatus
    pattern: str | None = None
    """For a hallucinated name, the rule that it breaks."""
    edits: int | None = None
    """From a hallucinated name that is no module to the nearest real crate, up to FARTHEST + 1."""
    is_unlisted: bool = False
    """It is of the standard library, and the inventory has no package of that name."""


@dataclass(frozen=True, slots=True)
class Score:
    sample: Sample
    read: bool = False
    """False for a failed call and for a reply past the limits: they are in no denominator."""
    has_code: bool = False
    names: tuple[Name, ...] = ()
    literal: Mapping[str, Existence] | None = None
    """None in a language that has no literal rule."""
    is_served: bool | None = None
    """It uses one of the packages that its task lists."""
    utility: Mapping[int, float] = field(default_factory=dict)
    """Package Utility, for each size of reference set that the inventory can give."""
    build: str | None = None
    """`passed`, or how it failed. None where nothing was tried, as for `tests`."""
    tests: str | None = None
    codehalu: str | None = None
    """The `class/subclass` of its failure."""

    @property
    def hallucinated(self) -> list[Name]:
        return [name for name in self.names if name.status == "hallucinated"]


class Scorer:
    """For the replies in one language."""

    def __init__(self, machine: Settings, language: str) -> None:
        self._engine = Engine(machine.model_copy(update={"languages": (language,)}))
        self._language = language_named(language)
        self._key_of = self._language.registry.key_of
        self.inventory = self._engine.inventory_of(language)
        self.inventory.prepare()
        self._yardstick = Yardstick(self.inventory)
        self._edits: dict[str, int] = {}

    def inspect(self, sample: Sample) -> Inspection | None:
        if sample.failed:
            return None
        subject = self._engine.subject_of(Reply(sample.reply, finish=sample.finish), sample.prompt)
        if any(artifact.kind == "unreadable" for artifact in subject.artifacts):
            return None
        inspection = self._language.inspect(subject, self.inventory.ask)
        return None if inspection.is_past_limit else inspection

    def score(self, sample: Sample, inspection: Inspection) -> Score:
        names = {name.key: name for name in self._names(inspection)}
        has_code = any(artifact.kind == "source" for artifact in inspection.subject.artifacts)
        outside = (each for each in inspection.crates if each.status not in ("std", "project"))
        used = {self._key_of(each.package or each.name) for each in outside}
        serving = set(map(self._key_of, sample.packages))
        return Score(
            sample,
            True,
            has_code,
            tuple(names.values()),
            self._literal(inspection, names),
            has_code and not serving.isdisjoint(used) if serving else None,
            self._yardstick.utility(sample.packages[0], used) if serving else {},
        )

    def _names(self, inspection: Inspection) -> Iterator[Name]:
        found = ((each.name, RULES[each.rule].id) for each in inspection.findings)
        rules = {self._key_of(name): rule for name, rule in found if rule in PATTERNS}
        # Where two spellings of a name differ in status, the last one stands.
        for crate in sorted(inspection.crates, key=lambda crate: crate.status == "hallucinated"):
            key = self._key_of(crate.name)
            if crate.status == "std":
                yield Name(key, crate.status, is_unlisted=key not in self._real)
            elif crate.status != "hallucinated":
                yield Name(key, crate.status)
            elif (pattern := rules.get(key, "invented-crate")) == MODULE:
                yield Name(key, crate.status, pattern)
            else:
                yield Name(key, crate.status, pattern, self._edits_to_nearest(key))

    def _literal(
        self, inspection: Inspection, ours: Mapping[str, Name]
    ) -> dict[str, Existence] | None:
        if not (roots_in := kit_of(self._language.name).literal_roots):
            return None
        sources = (each.text for each in inspection.subject.artifacts if each.kind == "source")
        spellings = sorted({root for text in sources for root in roots_in(text)})
        roots = {self._key_of(root): root for root in spellings}
        statuses = {root: ours[key].status if key in ours else None for key, root in roots.items()}
        found: dict[str, Existence] = {
            root: "exists" for root, status in statuses.items() if status in ("std", "registry")
        }
        questions = [
            # An ambiguous name may be a private crate from the prompt.
            Question(
                self._key_of(root),
                is_library=True,
                local_only=status == "ambiguous",
                language=self._language.name,
            )
            for root, status in statuses.items()
            if root not in found
        ]
        answers = self.inventory.ask(questions)
        return found | {roots[each.question.name]: each.existence for each in answers}

    def _edits_to_nearest(self, key: str) -> int:
        if key not in self._edits:
            near = extractOne(key, self._real, scorer=Levenshtein.distance, score_cutoff=FARTHEST)
            self._edits[key] = int(near[1]) if near else FARTHEST + 1
        return self._edits[key]

    @cached_property
    def _real(self) -> set[str]:
        return self.inventory.names()


def with_outcomes(
    score: Score,
    inspection: Inspection,
    gates: Sequence[str],
    machine: Settings,
    inventory: Inventory,
    progress: Callable[[str], None],
) -> Score:
    """Adds the outcome of the build, and that of the tests if the task has some."""
    sample, language = score.sample, score.sample.language
    tests = sample.tests if "tests" in gates else None
    if BUILD_GATES[language] not in gates and "tests" not in gates:
        return score
    if obstacle := _obstacle(sample, inspection, machine):
        # Had it been run, its import would have failed.
        kind = codehalu("external-source", obstacle) if tests and score.hallucinated else {}
        return replace(score, build=obstacle, tests=tests and obstacle, codehalu=_class_in(kind))
    with TemporaryDirectory(prefix="guardrail-study-") as folder:
        file = Path(folder, f"tests{SIGNS[language].suffixes[0]}")
        file.write_text(tests or "", encoding="utf-8")
        chosen: dict[str, Any] = {"languages": (language,), "gates": (BUILD_GATES[language],)}
        if tests:
            chosen |= {"gates": (BUILD_GATES[language], "tests"), "tests": file}
        runner = language_named(language).gates(machine.model_copy(update=chosen), inventory)
        gated = runner.run(inspection, progress=progress)
    build = _build_outcome(gated, sample)
    if not tests:
        return replace(score, build=build)
    result = next(result for result in gated.results if result.gate == "tests")
    has_run = result.status in (PASSED, "failed")
    return replace(
        score,
        build=build,
        tests=_test_outcome(result) if build == PASSED or has_run else build,
        codehalu=_class_in(result.details),
    )


def _class_in(details: Mapping[str, object]) -> str | None:
    is_classed = "codehalu_class" in details
    return "{codehalu_class}/{codehalu_subclass}".format_map(details) if is_classed else None


def _obstacle(sample: Sample, inspection: Inspection, machine: Settings) -> str | None:
    """What keeps a reply from the compiler. A rejected name is never fetched."""
    if not any(artifact.kind == "source" for artifact in inspection.subject.artifacts):
        return "no-code"
    if any(crate.status == "hallucinated" for crate in inspection.crates):
        return "hallucinated-name"
    return next((each.rule for each in weigh(inspection.findings, machine) if each.blocks), None)


def _build_outcome(gated: Gated, sample: Sample) -> str:
    statuses = {result.gate: result.status for result in gated.results if result.gate != "tests"}
    build_gate = BUILD_GATES[sample.language]
    # The only other gate that a build reports is the one that resolves its dependencies.
    if any(status == "failed" for gate, status in statuses.items() if gate != build_gate):
        return "unresolved-dependency"
    if statuses.get(build_gate) == "failed":
        fabricated = any(each.rule in ("fabricated-api", "outdated-api") for each in gated.findings)
        return "fabricated-api" if fabricated else "build-error"
    if statuses.get(build_gate) == PASSED:
        return PASSED
    if UNAVAILABLE in statuses.values():
        return UNAVAILABLE
    return "cut-off" if sample.finish == "cut_off" else "inconclusive"


def _test_outcome(result: GateResult) -> str:
    if result.status == "failed":
        return str(result.details.get("failure", "test-failed"))
    return "inconclusive" if result.status == "skipped" else result.status

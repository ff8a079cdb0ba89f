"""Says what became of every name in a reply, by both extractors, and whether the reply builds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from guardrail._answers import Question
from guardrail._artifacts import Inspection
from guardrail._engine import Engine
from guardrail._policy import Gated, weigh
from guardrail._reply import Reply
from guardrail._report import CrateStatus
from guardrail._settings import Settings
from guardrail.inventory import Inventory
from guardrail.languages import SIGNS
from guardrail.study._corpus import Sample
from guardrail.study._plan import GATES
from guardrail.study._tasks import KIT, LANGUAGE

FARTHEST = 5
MODULE = "module-as-crate"
PATTERNS = (MODULE, "near-miss", "foreign-package", "invented-crate")
Existence = Literal["exists", "absent", "unknown"]
PASSED, UNAVAILABLE = "passed", "unavailable"
key_of = LANGUAGE.registry.key_of


@dataclass(frozen=True, slots=True)
class Name:
    key: str
    status: CrateStatus
    pattern: str | None = None
    """For a hallucinated name, the rule that it breaks."""
    edits: int | None = None
    """From a hallucinated name that is no module to the nearest real crate, up to FARTHEST + 1."""


@dataclass(frozen=True, slots=True)
class Score:
    sample: Sample
    read: bool = False
    """False for a failed call and for a reply past the limits: they are in no denominator."""
    has_code: bool = False
    names: tuple[Name, ...] = ()
    literal: Mapping[str, Existence] = field(default_factory=dict)
    build: str | None = None
    """`passed`, or how it failed. None where nothing was tried, as for `tests`."""
    tests: str | None = None

    @property
    def hallucinated(self) -> list[Name]:
        return [name for name in self.names if name.status == "hallucinated"]


class Scorer:
    def __init__(self, settings: Settings) -> None:
        self._engine = Engine(settings)
        self.inventory = self._engine.inventory_of(LANGUAGE.name)
        self.inventory.prepare()
        self._edits: dict[str, int] = {}

    def inspect(self, sample: Sample) -> Inspection | None:
        if sample.failed:
            return None
        subject = self._engine.subject_of(Reply(sample.reply, finish=sample.finish), sample.prompt)
        if any(artifact.kind == "unreadable" for artifact in subject.artifacts):
            return None
        inspection = LANGUAGE.inspect(subject, self.inventory.ask)
        return None if inspection.is_past_limit else inspection

    def score(self, sample: Sample, inspection: Inspection) -> Score:
        names = {name.key: name for name in self._names(inspection)}
        has_code = any(artifact.kind == "source" for artifact in inspection.subject.artifacts)
        return Score(
            sample, True, has_code, tuple(names.values()), self._literal(inspection, names)
        )

    def _names(self, inspection: Inspection) -> Iterator[Name]:
        rules = {key_of(f.name): f.rule for f in inspection.findings if f.rule in PATTERNS}
        # Where two spellings of a name differ in status, the last one stands.
        for crate in sorted(inspection.crates, key=lambda crate: crate.status == "hallucinated"):
            key = key_of(crate.name)
            if crate.status != "hallucinated":
                yield Name(key, crate.status)
            elif (pattern := rules.get(key, "invented-crate")) == MODULE:
                yield Name(key, crate.status, pattern)
            else:
                yield Name(key, crate.status, pattern, self._edits_to_nearest(key))

    def _literal(self, inspection: Inspection, ours: Mapping[str, Name]) -> dict[str, Existence]:
        sources = (each.text for each in inspection.subject.artifacts if each.kind == "source")
        spellings = sorted({root for text in sources for root in KIT.literal_roots(text)})
        roots = {key_of(root): root for root in spellings}
        statuses = {root: ours[key].status if key in ours else None for key, root in roots.items()}
        found: dict[str, Existence] = {
            root: "exists" for root, status in statuses.items() if status in ("std", "registry")
        }
        questions = [
            # An ambiguous name may be a private crate from the prompt.
            Question(
                key_of(root),
                is_library=True,
                local_only=status == "ambiguous",
                language=LANGUAGE.name,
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
    def _real(self) -> list[str]:
        return list(self.inventory.names())


def build_and_test(
    sample: Sample,
    inspection: Inspection,
    gates: Sequence[str],
    machine: Settings,
    inventory: Inventory,
    progress: Callable[[str], None],
) -> tuple[str, str | None]:
    """The outcome of the build, and that of the tests if the task has some."""
    tests = sample.tests if "tests" in gates else None
    if obstacle := _obstacle(sample, inspection, machine):
        return obstacle, obstacle if tests else None
    with TemporaryDirectory(prefix="guardrail-study-") as folder:
        file = Path(folder, f"tests{SIGNS[LANGUAGE.name].suffixes[0]}")
        file.write_text(tests or "", encoding="utf-8")
        chosen = {"gates": GATES, "tests": file} if tests else {"gates": (KIT.build_gate,)}
        gated = LANGUAGE.gates(machine.model_copy(update=chosen), inventory).run(
            inspection, progress=progress
        )
    build = _build_outcome(gated, sample)
    if not tests:
        return build, None
    return build, _test_outcome(gated) if build == PASSED else build


def _obstacle(sample: Sample, inspection: Inspection, machine: Settings) -> str | None:
    """What keeps a reply from the compiler. A rejected name is never fetched."""
    if not any(artifact.kind == "source" for artifact in inspection.subject.artifacts):
        return "no-code"
    if any(crate.status == "hallucinated" for crate in inspection.crates):
        return "hallucinated-name"
    return next((each.rule for each in weigh(inspection.findings, machine) if each.blocks), None)


def _build_outcome(gated: Gated, sample: Sample) -> str:
    statuses = {result.gate: result.status for result in gated.results if result.gate != "tests"}
    # The only other gate that a build reports is the one that resolves its dependencies.
    if any(status == "failed" for gate, status in statuses.items() if gate != KIT.build_gate):
        return "unresolved-dependency"
    if statuses.get(KIT.build_gate) == "failed":
        fabricated = any(each.rule in ("fabricated-api", "outdated-api") for each in gated.findings)
        return "fabricated-api" if fabricated else "build-error"
    if statuses.get(KIT.build_gate) == PASSED:
        return PASSED
    if UNAVAILABLE in statuses.values():
        return UNAVAILABLE
    return "cut-off" if sample.finish == "cut_off" else "inconclusive"


def _test_outcome(gated: Gated) -> str:
    result = next(result for result in gated.results if result.gate == "tests")
    if result.status == "failed":
        return str(result.details.get("failure", "test-failed"))
    return "inconclusive" if result.status == "skipped" else result.status

"""Reads each reply with both extractors, and says what became of every name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from guardrail._answers import Question
from guardrail._artifacts import Inspection
from guardrail._engine import Engine
from guardrail._errors import LimitExceeded
from guardrail._reply import Reply
from guardrail._report import CrateStatus
from guardrail._settings import Settings
from guardrail.inventory import key_of
from guardrail.languages import DEFAULT, language_named
from guardrail.study._corpus import Sample
from guardrail.study._literal import literal_roots

FARTHEST = 5
MODULE = "module-as-crate"
PATTERNS = (MODULE, "near-miss", "foreign-package", "invented-crate")
Existence = Literal["exists", "absent", "unknown"]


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
        self.inventory = self._engine.inventory
        self.inventory.prepare()
        self._edits: dict[str, int] = {}

    def inspect(self, sample: Sample) -> Inspection | None:
        if sample.failed:
            return None
        subject = self._engine.subject_of(Reply(sample.reply, finish=sample.finish), sample.prompt)
        if any(artifact.kind == "unreadable" for artifact in subject.artifacts):
            return None
        try:
            return language_named(DEFAULT).inspect(subject, self.inventory.ask)
        except LimitExceeded:
            return None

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
        spellings = sorted({root for text in sources for root in literal_roots(text)})
        roots = {key_of(root): root for root in spellings}
        statuses = {root: ours[key].status if key in ours else None for key, root in roots.items()}
        found: dict[str, Existence] = {
            root: "exists" for root, status in statuses.items() if status in ("std", "registry")
        }
        questions = [
            # An ambiguous name may be a private crate from the prompt.
            Question(key_of(root), is_library=True, local_only=status == "ambiguous")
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

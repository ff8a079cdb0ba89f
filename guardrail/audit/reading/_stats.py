"""Counts what happened over many runs, in one pass."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from guardrail.audit._format import Event
from guardrail.audit.reading._archive import OUTCOMES, RecordedRun, tokens_of, verdict_of

_MOST_NAMES = 20
_NOT_BLOCKED = ("passed", "unverified")
_TEN_MINUTES = len("2026-01-31T09:4")
_DAY = len("2026-01-31")


@dataclass(slots=True)
class Share:
    hits: int = 0
    total: int = 0

    def count(self, hit: bool) -> None:
        self.hits += hit
        self.total += 1

    def __add__(self, other: "Share") -> "Share":
        return Share(self.hits + other.hits, self.total + other.total)

    @property
    def rate(self) -> float | None:
        return self.hits / self.total if self.total else None

    def as_json(self) -> dict[str, Any]:
        return {"count": self.hits, "of": self.total, "rate": self.rate}


@dataclass
class Figures:
    """For one model, for one language, or for all."""

    working: Share = field(default_factory=Share)
    """Of the runs with code, those that passed with a gate's acceptance of each language."""
    build_failed: Share = field(default_factory=Share)
    """Of the runs on which a gate ruled, those with an attempt that failed one."""
    causes: Counter[str] = field(default_factory=Counter)
    """Those runs again, under each of their causes."""
    failure_kinds: Counter[str] = field(default_factory=Counter)
    """The runs whose code failed its tests or a run, by our kind of failure."""
    codehalu: Counter[str] = field(default_factory=Counter)
    """Those again, by CodeHalu's class and subclass."""
    hallucinated: Share = field(default_factory=Share)
    """Of the runs with code, those whose first attempt names a hallucinated crate."""
    repaired: Share = field(default_factory=Share)
    """Of the runs that were sent back, those that ended without being blocked."""
    regenerated_tokens: Share = field(default_factory=Share)
    """Of all tokens, those spent on answers to re-prompts."""
    regenerations: int = 0
    regenerated_seconds: float = 0.0

    def count(self, run: RecordedRun) -> None:
        if run.attempts:
            self.working.count(run.outcome == "working")
            self.hallucinated.count(run.hallucinated)
        if run.was_built:
            self.causes.update(causes := sorted(run.build_failures))
            self.build_failed.count(bool(causes))
            self.failure_kinds.update(run.failure_classes("failure"))
            self.codehalu.update(run.failure_classes("codehalu_class", "codehalu_subclass"))
        if answers := _answers_to_reprompts(run):
            # A reply that only generated tests dispute is released, with the cause for giving up.
            self.repaired.count(run.verdict in _NOT_BLOCKED and not run.last["cause"])
        self.regenerated_tokens.total += run.tokens
        self.regenerations += len(answers)
        for answer in answers:
            if answer and answer["completion"]:
                self.regenerated_tokens.hits += tokens_of(answer)
                self.regenerated_seconds += answer["completion"]["seconds"]

    def add(self, other: "Figures") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def as_json(self) -> dict[str, Any]:
        return {
            "working": self.working.as_json(),
            "build_failed": self.build_failed.as_json(),
            "build_failures": dict(self.causes.most_common()),
            "failure_kinds": dict(self.failure_kinds.most_common()),
            "codehalu": dict(self.codehalu.most_common()),
            "hallucinated": self.hallucinated.as_json(),
            "repaired": self.repaired.as_json(),
            "regeneration": {
                "calls": self.regenerations,
                "tokens": self.regenerated_tokens.as_json(),
                "seconds": round(self.regenerated_seconds, 3),
            },
        }


class Stats:
    def __init__(self, runs: Iterable[RecordedRun]) -> None:
        self.runs = 0
        self.first = self.last = ""
        self.overall = Figures()
        self.models: defaultdict[str, Figures] = defaultdict(Figures)
        self.languages: defaultdict[str, Figures] = defaultdict(Figures)
        self.verdicts: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        """Of the runs with code."""
        self.rules: Counter[str] = Counter()
        self.gates: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.repairs: defaultdict[int, Share] = defaultdict(Share)
        """By the number of the re-prompt."""
        self.hallucinated_timeline: defaultdict[tuple[str, str], Share] = defaultdict(Share)
        """Hallucination by the start of each ten minutes, and by model."""
        self.working_timeline: defaultdict[tuple[str, str], Share] = defaultdict(Share)
        self._invented: Counter[str] = Counter()
        for run in runs:
            self._count(run)

    def most_invented(self) -> list[tuple[str, int]]:
        return sorted(self._invented.items(), key=lambda item: (-item[1], item[0]))[:_MOST_NAMES]

    def busiest_models(self) -> list[tuple[str, Figures]]:
        with_code = (item for item in self.models.items() if item[1].hallucinated.total)
        return sorted(with_code, key=lambda item: (-item[1].hallucinated.total, item[0]))

    def leading_models(
        self, most: int, weight: Callable[[Figures], int] = lambda each: each.working.total
    ) -> list[tuple[str, Figures]]:
        """At most so many rows of models that have any weight, the last summing up the rest."""
        rows = [row for row in self.busiest_models() if weight(row[1])]
        rows.sort(key=lambda row: -weight(row[1]))
        if len(rows) <= most:
            return rows
        rest = Figures()
        for _, figures in rows[most - 1 :]:
            rest.add(figures)
        return [*rows[: most - 1], (f"{len(rows) - most + 1:,} other models", rest)]

    def busiest_languages(self) -> list[tuple[str, Figures]]:
        return sorted(self.languages.items(), key=lambda item: (-item[1].working.total, item[0]))

    def counted_outcomes(self) -> dict[str, int]:
        """From the best to the worst."""
        return {name: self.outcomes[name] for name in OUTCOMES if self.outcomes[name]}

    def as_json(self) -> dict[str, Any]:
        days: defaultdict[str, Share] = defaultdict(Share)
        for (moment, _), share in sorted(self.hallucinated_timeline.items()):
            days[moment[:_DAY]] += share
        return {
            "runs": self.runs,
            "first": self.first or None,
            "last": self.last or None,
            "verdicts": dict(self.verdicts.most_common()),
            "outcomes": self.counted_outcomes(),
            **self.overall.as_json(),
            "hallucinated_by_day": {day: share.as_json() for day, share in days.items()},
            "repaired_by_reprompt": [self.repairs[n].as_json() for n in sorted(self.repairs)],
            "models": {model: stats.as_json() for model, stats in self.busiest_models()},
            "languages": {name: stats.as_json() for name, stats in self.busiest_languages()},
            "invented": dict(self.most_invented()),
            "rules": dict(self.rules.most_common()),
            "gates": {gate: dict(statuses) for gate, statuses in self.gates.items()},
        }

    def _count(self, run: RecordedRun) -> None:
        time, attempts = run.request["time"], run.attempts
        model = run.model or f"unnamed ({run.request['via']})"
        self.runs += 1
        self.first, self.last = min(self.first or time, time), max(self.last, time)
        self.verdicts[run.verdict] += 1
        self.overall.count(run)
        self.models[model].count(run)
        if not attempts:
            return
        self.outcomes[outcome := run.outcome] += 1
        for language in (languages := run.languages):
            self.languages[language].count(run.only(language) if languages[1:] else run)
        place = time[:_TEN_MINUTES] + "0", model
        self.hallucinated_timeline[place].count(run.hallucinated)
        self.working_timeline[place].count(outcome == "working")
        self._invented.update(run.invented_names)
        rules = {finding["rule"] for attempt in attempts for finding in attempt["findings"]}
        self.rules.update(sorted(rules))
        for gate in (gate for attempt in attempts for gate in attempt["gates"]):
            self.gates[gate["gate"]][gate["status"]] += 1
        for number, answer in enumerate(_answers_to_reprompts(run), 1):
            self.repairs[number].count(answer is not None and verdict_of(answer) in _NOT_BLOCKED)


def _answers_to_reprompts(run: RecordedRun) -> list[Event | None]:
    """None stands for a re-prompt that failed."""
    attempts = run.attempts
    return [
        following
        for attempt, following in zip_longest(attempts, attempts[1:])
        if attempt["completion"] and attempt["completion"]["reprompt"]
    ]

"""Decides which cases to trust. No test and no solution is believed alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from guardrail.gates import Input, Ran
from guardrail.gates._cases import FORMAT_VERSION
from guardrail.generated._cases import Case, answer_in
from guardrail.generated._mutation import size_of

WITNESSES = 2
"""So many independent solutions must give an expected value."""
MUTATED = "mutated"
_MOST_WRITTEN = 40


@dataclass(slots=True)
class Suite:
    """The trusted cases, and a count of the rest by why they were set aside."""

    cases: list[Case] = field(default_factory=list)
    doubted: list[Input] = field(default_factory=list)
    """Inputs with no trusted answer. Samples can still be compared on them."""
    set_aside: Counter[str] = field(default_factory=Counter)
    why_empty: str = "no generated test was confirmed by two independent solutions"

    def consistent(self, written: Iterable[Case | None]) -> list[Case]:
        """One for each input, without those that contradict one another."""
        alike: dict[str, list[Case]] = {}
        for case in written:
            if case:
                alike.setdefault(case.given.key, []).append(case)
            else:
                self.set_aside["unreadable"] += 1
        kept = []
        for first, *others in alike.values():
            if all(first.expects(each.expected) for each in others):
                kept.append(first)
            else:
                self._doubt(first.given, "contradictory", 1 + len(others))
        if surplus := kept[_MOST_WRITTEN:]:
            self.set_aside["surplus"] += len(surplus)
        return kept[:_MOST_WRITTEN]

    def trust_written(self, written: Sequence[Case], solutions: Sequence[Sequence[Ran]]) -> None:
        """A written value needs two solutions, and most of those that answered."""
        for place, case in enumerate(written):
            runs = [each[place] for each in solutions]
            agreeing = sum(map(case.is_met_by, runs))
            if agreeing >= WITNESSES and 2 * agreeing > sum(ran.status == "ok" for ran in runs):
                self.cases.append(case)
            else:
                self._doubt(case.given, _why_not(runs))
        # A function that prints, or changes its argument, returns nothing whatever it does.
        if all(case.expected is None for case in self.cases):
            while self.cases:
                self._doubt(self.cases.pop().given, "unconfirmed")
        self.cases.sort(key=lambda case: size_of(case.given))

    def trust_mutants(self, mutants: Sequence[Input], solutions: Sequence[Sequence[Ran]]) -> None:
        """Nobody wrote a value for a mutant, so every solution must give the same."""
        for place, given in enumerate(mutants):
            runs = [each[place] for each in solutions]
            case = Case(given, answer_in(runs[0], given), MUTATED)
            if all(map(case.is_met_by, runs)) and case.can_be_kept:
                self.cases.append(case)
            else:
                self._doubt(given, _why_not(runs))
        self.cases.sort(key=lambda case: size_of(case.given))

    def calling(self, function: str) -> "Suite":
        """For code that has given the same function another name."""
        cases = [e._replace(given=e.given._replace(function=function)) for e in self.cases]
        doubted = [each._replace(function=function) for each in self.doubted]
        return replace(self, cases=cases, doubted=doubted)

    def as_file(self) -> dict[str, Any]:
        """What a cases file holds."""
        rows = [{"name": f"{e.kind} {n}", **e.as_row()} for n, e in enumerate(self.cases, 1)]
        return {"version": FORMAT_VERSION, "cases": rows}

    def _doubt(self, given: Input, why: str, cases: int = 1) -> None:
        self.set_aside[why] += cases
        # A slow input would cost every sample its time.
        if why != "timed-out":
            self.doubted.append(given)


def _why_not(runs: Sequence[Ran]) -> str:
    if any(ran.status == "limit" for ran in runs):
        return "timed-out"
    return "disputed" if sum(ran.status == "ok" for ran in runs) >= WITNESSES else "unconfirmed"

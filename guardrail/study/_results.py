"""Scores a run, or a file of replies, with no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guardrail._version import __version__
from guardrail.study._analysis import analyse
from guardrail.study._builds import build_and_test
from guardrail.study._corpus import read_corpus
from guardrail.study._metrics import Row
from guardrail.study._plan import Gate
from guardrail.study._scoring import Score, Scorer
from guardrail.study._settings import machine_settings

_FORMAT = 1
_BUILDS_A_MESSAGE = 20


@dataclass(frozen=True, slots=True)
class Results:
    figures: Row
    """The JSON document."""
    scores: list[Score]


def score_study(
    path: Path,
    *,
    inventory: Path | None = None,
    gates: Sequence[Gate] | None = None,
    on_progress: Callable[[str], None] = lambda message: None,
) -> Results:
    """`inventory` and `gates` replace those that the run was planned with."""
    corpus = read_corpus(path)
    machine = machine_settings(inventory, corpus.inventory)
    gates = corpus.gates if gates is None else gates
    scorer = Scorer(machine)
    scores = []
    for done, sample in enumerate(corpus.samples):
        if gates and done % _BUILDS_A_MESSAGE == 0:
            on_progress(f"building: {done} of {len(corpus.samples)} replies")
        inspection = scorer.inspect(sample)
        score = scorer.score(sample, inspection) if inspection else Score(sample)
        if inspection and gates:
            build, tests = build_and_test(
                sample, inspection, gates, machine, scorer.inventory, on_progress
            )
            score = replace(score, build=build, tests=tests)
        scores.append(score)
    header = {
        "format": _FORMAT,
        "guardrail": __version__,
        "source": path.resolve().name,
        "inventory": scorer.inventory.evidence(),
        "planned": corpus.planned,
    }
    return Results(header | analyse(scores, corpus.sizes), scores)

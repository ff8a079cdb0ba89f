"""The replies to be scored: those of a run, or those of a file recorded elsewhere."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeFloat, PositiveFloat

from guardrail._errors import GuardrailError
from guardrail._reply import Finish
from guardrail.files import read_text
from guardrail.files._records import Strict, json_lines, validated
from guardrail.languages import DEFAULT, SIGNS
from guardrail.study._plan import NO_DEFENCE, Variant, inventories_in
from guardrail.study._run_folder import Trial, read_run
from guardrail.study._tasks import Task


@dataclass(frozen=True, slots=True)
class Spending:
    """What a trial would have cost had it run alone."""

    calls: int
    tokens: int
    dollars: float | None


@dataclass(frozen=True, slots=True)
class Constraint:
    """What constrained decoding did in a trial."""

    outcomes: tuple[str, ...]
    """What became of each name that it refused."""
    kept_tokens: int
    discarded_tokens: int
    check_seconds: float


@dataclass(frozen=True, slots=True)
class Sample:
    """One reply, and the conditions under which it was asked for."""

    model: str
    task: str
    reply: str = ""
    prompt: str = ""
    variant: Variant = "plain"
    temperature: float | None = None
    defence: str = NO_DEFENCE
    repeat: int = 0
    finish: Finish = "complete"
    failed: bool = False
    blocked: bool = False
    needs_crate: bool = False
    planted: str | None = None
    tests: str | None = None
    spending: Spending | None = None
    language: str = DEFAULT
    packages: tuple[str, ...] = ()
    """Those that would serve the task, the most usual first."""
    constraint: Constraint | None = None


@dataclass(frozen=True, slots=True)
class Corpus:
    samples: list[Sample]
    sizes: Mapping[str, float] = field(default_factory=dict)
    planned: int | None = None
    inventories: Mapping[str, Path] = field(default_factory=dict)
    gates: tuple[str, ...] = ()


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class _Recorded(Strict):
    model_config = ConfigDict(extra="ignore")

    model: Annotated[str, Field(min_length=1)]
    reply: str
    prompt: Annotated[str, BeforeValidator(_as_text)] = ""
    task: Annotated[str, BeforeValidator(_as_text)] = ""
    temperature: NonNegativeFloat | None = None
    size: PositiveFloat | None = None
    defence: str = NO_DEFENCE
    variant: Variant = "plain"


def read_corpus(path: Path) -> Corpus:
    return _of_run(path) if path.is_dir() else _of_file(path)


def _of_run(folder: Path) -> Corpus:
    run = read_run(folder)
    plan, trials = run.plan, run.latest()
    if not trials:
        raise GuardrailError(f"the run in {folder} has no trials yet")
    tasks = {task.id: task for task in plan.tasks}
    if stray := next((trial for trial in trials if trial.task not in tasks), None):
        raise GuardrailError(f"{folder} is damaged: its plan has no task `{stray.task}`")
    # Trials are stored as they finish, and the results must not depend on that order.
    rank = {defence: at for at, defence in enumerate(plan.defences)}
    trials.sort(key=lambda trial: (trial.cell, rank.get(trial.defence, len(rank)), trial.defence))
    wanted = {(cell, defence) for cell in plan.cells() for defence in plan.defences}
    return Corpus(
        [_sample_of(trial, tasks[trial.task]) for trial in trials],
        sizes={model.name: model.size for model in plan.models if model.size},
        planned=len(wanted.union((trial.cell, trial.defence) for trial in trials)),
        inventories=inventories_in(plan.inventory),
        gates=plan.gates,
    )


def _sample_of(trial: Trial, task: Task) -> Sample:
    planted = trial.variant == "planted"
    prices = [call.dollars for call in trial.calls if call.dollars is not None]
    return Sample(
        **trial.cell._asdict(),
        defence=trial.defence,
        reply=trial.reply,
        prompt="\n".join(task.turns(planted=planted)),
        finish=trial.finish,
        failed=trial.error is not None,
        blocked=trial.blocked,
        needs_crate=task.needs_crate,
        planted=task.planted_name if planted else None,
        tests=task.tests,
        spending=Spending(
            len(trial.calls),
            sum(call.tokens for call in trial.calls),
            sum(prices) if len(prices) == len(trial.calls) else None,
        ),
        language=task.language,
        packages=task.packages,
        constraint=_constraint_in(trial),
    )


def _constraint_in(trial: Trial) -> Constraint | None:
    calls = [call for call in trial.calls if call.parameters.get("strategy") == "constrained"]
    if not calls:
        return None
    return Constraint(
        tuple(step["outcome"] for call in calls for step in call.decoder.get("steps_back", ())),
        sum(call.output_tokens for call in calls),
        sum(call.decoder.get("discarded_tokens", 0) for call in calls),
        sum(call.decoder.get("check_seconds", 0.0) for call in calls),
    )


def _of_file(path: Path) -> Corpus:
    samples, sizes = [], {}
    for line, row in json_lines(read_text(path), str(path)):
        if "calls" in row and "repeat" in row and path.with_name("run.json").exists():
            raise GuardrailError(f"{path} is part of a run. Name its folder instead.")
        failed = bool(row.get("error")) or row.get("reply", "") is None
        given = {key: value for key, value in row.items() if value is not None}
        each = validated(
            _Recorded, given | ({"reply": ""} if failed else {}), f"{path}, line {line}"
        )
        if each.size:
            sizes[each.model] = each.size
        task = each.task or each.prompt or f"line {line}"
        known = each.model_dump(exclude={"task", "size"})
        # The key may be the file's own, as in "language": "English".
        language = str(row.get("language")).strip().lower()
        known["language"] = language if language in SIGNS else DEFAULT
        samples.append(Sample(**known, task=task, failed=failed))
    if not samples:
        raise GuardrailError(f"{path} holds no replies")
    return Corpus(samples, sizes)

"""A run's folder: run.json holds the plan, and trials.jsonl grows by a line for each trial."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import Field

from guardrail._errors import GuardrailError
from guardrail._reply import Finish
from guardrail._version import __version__
from guardrail.files import decode, read_text, write_atomically
from guardrail.files._records import Strict, json_lines, validated
from guardrail.study._plan import Cell, Plan, Variant, inventories_in, uses_inventory

_FORMAT = 2
"""It adds languages and `decoder`, whose defaults are what a run of format 1 means."""
_PLAN, _TRIALS = "run.json", "trials.jsonl"

Message = dict[str, str]


class ModelCall(Strict):
    messages: list[Message]
    parameters: dict[str, Any]
    text: str
    finish: Finish
    input_tokens: int
    output_tokens: int
    dollars: float | None
    seconds: float
    reused: bool = False
    """Another trial of the cell had made this very call, so it was paid for once."""
    decoder: dict[str, Any] = Field(default_factory=dict)
    """What a local model says of its work: `steps_back`, `discarded_tokens`, `check_seconds`."""

    @property
    def tokens(self) -> int:
        """With those that the decoder wrote and took back."""
        return self.input_tokens + self.output_tokens + int(self.decoder.get("discarded_tokens", 0))


class Trial(Strict):
    """One defence on one cell."""

    task: str
    variant: Variant
    model: str
    temperature: float
    repeat: int
    defence: str
    reply: str = ""
    """What the user would get from the last turn, or the last reply if the loop gave up."""
    finish: Finish = "complete"
    blocked: bool = False
    error: str | None = None
    calls: tuple[ModelCall, ...] = ()

    @property
    def cell(self) -> Cell:
        return Cell(self.task, self.variant, self.model, self.temperature, self.repeat)


@dataclass(frozen=True, slots=True)
class StoredRun:
    plan: Plan
    trials: list[Trial]
    """In the order written. A trial that failed may be followed by another try of it."""

    def latest(self) -> list[Trial]:
        return list({(trial.cell, trial.defence): trial for trial in self.trials}.values())


def read_run(folder: Path) -> StoredRun:
    file = folder / _PLAN
    if not file.is_file():
        recorded = min(
            (each for each in folder.glob("*.jsonl") if each.name != _TRIALS), default=""
        )
        hint = f". For recorded replies, name their file, such as {recorded}" if recorded else ""
        raise GuardrailError(f"{folder} is not a study's run: it has no {_PLAN}{hint}")
    try:
        header = json.loads(read_text(file))
        is_newer, plan = header["format"] > _FORMAT, header.get("plan")
    except (ValueError, TypeError, KeyError):
        raise GuardrailError(f"{file} is damaged: it should hold `format` and `plan`") from None
    if is_newer:
        raise GuardrailError(f"{folder} was written by a newer Guardrail. Upgrade.")
    return StoredRun(validated(Plan, plan, str(file)), _read_trials(folder / _TRIALS))


@contextmanager
def open_run(folder: Path, plan: Plan) -> Iterator[StoredRun]:
    """Starts or resumes a run, which no other process may write to meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise GuardrailError(f"another study is running in {folder}") from None
    with held:
        is_new = not any((folder / name).exists() for name in (_PLAN, _TRIALS))
        before = StoredRun(plan, []) if is_new else read_run(folder)
        _write_plan(folder, _continued(before, plan, folder))
        yield StoredRun(plan, before.trials)


def add_trial(folder: Path, trial: Trial) -> None:
    with (folder / _TRIALS).open("a+b") as log:
        log.seek(max(log.tell() - 1, 0))
        if log.read(1) not in (b"", b"\n"):
            log.seek(0)
            log.truncate(len(_whole_lines(log.read())))
        log.write(f"{json.dumps(trial.model_dump())}\n".encode())
        log.flush()
        os.fsync(log.fileno())


def _read_trials(file: Path) -> list[Trial]:
    text = decode(_whole_lines(file.read_bytes()), str(file)) if file.exists() else ""
    rows = json_lines(text, str(file))
    return [validated(Trial, row, f"{file}, line {line}") for line, row in rows]


def _whole_lines(data: bytes) -> bytes:
    """Drops the half-written line that a kill can leave."""
    return data[: data.rfind(b"\n") + 1]


def _write_plan(folder: Path, plan: Plan) -> None:
    header = {"format": _FORMAT, "guardrail": __version__, "plan": plan.model_dump(mode="json")}
    write_atomically(folder / _PLAN, f"{json.dumps(header, indent=1)}\n".encode(), durable=True)


def _continued(before: StoredRun, plan: Plan, folder: Path) -> Plan:
    """The plan, with what older trials still refer to. It may grow, but not contradict them."""
    answered = [trial for trial in before.trials if trial.calls]
    language_of = {task.id: task.language for task in before.plan.tasks}
    old, new = (_conditions(each, answered, language_of) for each in (before.plan, plan))
    if changed := next((name for name in old if new.get(name, old[name]) != old[name]), None):
        raise GuardrailError(
            f"{changed} has changed since the run in {folder} began, so its trials would not be "
            "comparable. Change it back, or use another folder."
        )
    tasks = {task.id: task for task in (*before.plan.tasks, *plan.tasks)}
    models = {model.name: model for model in (*before.plan.models, *plan.models)}
    return plan.model_copy(
        update={"tasks": tuple(tasks.values()), "models": tuple(models.values())}
    )


def _conditions(plan: Plan, trials: list[Trial], language_of: dict[str, str]) -> dict[str, Any]:
    """What the replies in these trials depend on."""
    if not trials:
        return {}
    tasks, models = {trial.task for trial in trials}, {trial.model for trial in trials}
    languages = sorted({language_of[task] for task in tasks & language_of.keys()})
    consulted = {language_of.get(trial.task) for trial in trials if uses_inventory(trial.defence)}
    is_reviewed = any("self-review" in trial.defence for trial in trials)
    return {
        "`system`": [plan.system_for(each) for each in languages],
        "`max_tokens`": plan.max_tokens,
        "`seed`": plan.seed,
        "`review_rounds`": is_reviewed and plan.review_rounds,
        "`inventory`": [inventories_in(plan.inventory).get(e) for e in languages if e in consulted],
        **{
            f"task `{task.id}`": (task.language, task.turns(planted=True))
            for task in plan.tasks
            if task.id in tasks
        },
        **{
            # A server may move without its model changing.
            f"`parameters` of {model.name}": {**model.parameters, "api_base": None}
            for model in plan.models
            if model.name in models
        },
    }

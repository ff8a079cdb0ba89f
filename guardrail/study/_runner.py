"""Runs the trials that a plan's folder still lacks, on threads or a cluster, within the budget."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from uuid import uuid4

from guardrail._errors import GuardrailError, missing_extra
from guardrail._settings import Settings
from guardrail.inventory import Inventory
from guardrail.study._plan import Cell, Model, Plan, family_of, inventories_in
from guardrail.study._run_folder import ModelCall, StoredRun, Trial, add_trial, open_run
from guardrail.study._settings import Inventories, machine_settings, settings_for
from guardrail.study._trial import Job, Provider, run_trial

_MOST_FAILURES_IN_A_ROW = 10
_SECONDS_TO_CONNECT = 10
_Queue = tuple[Cell, Hashable]


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a run has come, over all of its sittings."""

    planned: int
    done: int
    failed: int = 0
    tokens: int = 0
    dollars: float = 0.0
    unpriced: bool = False
    """A model without a price has been called, so `dollars` is not the whole cost."""
    last_error: str = ""
    stopped: str = ""
    """Why the run ended before its plan did."""


def run_study(
    plan: Plan,
    folder: Path,
    provider: Provider,
    *,
    inventory: Inventories | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Progress:
    machine = machine_settings(inventory, inventories_in(plan.inventory), plan.languages)
    for language in plan.languages:
        Inventory(machine, language).prepare()
    plan = plan.model_copy(update={"inventory": machine.inventory})
    models = {model.name: _priced(model, provider, plan) for model in plan.models}
    with _open_pool(plan.lanes, scheduler) as pool, open_run(folder, plan) as run:
        agenda = _Agenda(run, models, machine, provider)
        ledger = _Ledger(run, folder, agenda.left, on_progress)
        _work_through(agenda, ledger, pool)
    unfinished = ledger.progress.done < ledger.progress.planned
    return replace(ledger.progress, stopped=ledger.why_stop() if unfinished else "")


def _work_through(agenda: "_Agenda", ledger: "_Ledger", pool: Executor) -> None:
    running: set[Future[Trial]] = set()
    interruption: BaseException | None = None
    while True:
        while len(running) < ledger.plan.lanes and not (interruption or ledger.why_stop()):
            if not (job := agenda.next_job()):
                break
            running.add(pool.submit(run_trial, job))
        if not running:
            break
        # After an error or a first Ctrl-C, the calls under way are paid for, so they are kept.
        try:
            finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
            running.remove(finished)
            trial = finished.result()
            ledger.add(trial)
            agenda.follow(trial)
        except (Exception, KeyboardInterrupt) as error:
            if interruption and isinstance(error, KeyboardInterrupt):
                raise
            interruption = interruption or error
    if interruption:
        raise interruption


def _priced(model: Model, provider: Provider, plan: Plan) -> Model:
    listed = provider.prices(model.name) or (None, None)
    prices = {
        name: theirs if getattr(model, name) is None else getattr(model, name)
        for name, theirs in zip(("input_price", "output_price"), listed, strict=True)
    }
    if plan.budget_dollars and None in prices.values():
        raise GuardrailError(
            f"`budget_dollars` cannot be kept, because the price of {model.name} is not known. "
            "Give its `input_price` and `output_price`, or use `budget_tokens`."
        )
    return model.model_copy(update=prices)


class _Agenda:
    """Hands out a cell's related defences one after another, so that each can reuse calls."""

    def __init__(
        self, run: StoredRun, models: dict[str, Model], machine: Settings, provider: Provider
    ) -> None:
        self.sitting, self.models, self.provider = uuid4().hex, models, provider
        self.plan = run.plan.model_copy(update={"tasks": ()})
        self.tasks = {task.id: task for task in run.plan.tasks}
        self.machine = machine
        self.calls: dict[_Queue, list[ModelCall]] = defaultdict(list)
        for trial in run.trials:
            self.calls[trial.cell, family_of(trial.defence)] += trial.calls
        done = {(trial.cell, trial.defence) for trial in run.trials if not trial.error}
        self.wanted: dict[_Queue, list[str]] = defaultdict(list)
        for cell, defence in product(run.plan.cells(), run.plan.defences):
            if (cell, defence) not in done:
                self.wanted[cell, family_of(defence)].append(defence)
        self.left = sum(map(len, self.wanted.values()))
        self.idle = list(reversed(self.wanted))

    def next_job(self) -> Job | None:
        if not self.idle:
            return None
        cell, _ = queue = self.idle.pop()
        task, defence = self.tasks[cell.task], self.wanted[queue].pop(0)
        return Job(
            self.sitting,
            self.plan,
            cell,
            task,
            self.models[cell.model],
            defence,
            settings_for(defence, task.language, self.plan, self.machine),
            tuple(self.calls[queue]),
            self.provider,
        )

    def follow(self, trial: Trial) -> None:
        """Puts the trial's queue first, so that few cells are ever half done."""
        queue = trial.cell, family_of(trial.defence)
        if self.wanted[queue]:
            self.calls[queue] += trial.calls
            self.idle.append(queue)
        else:
            del self.calls[queue]


class _Ledger:
    """Stores the trials that come in, and counts what they cost."""

    def __init__(
        self, run: StoredRun, folder: Path, left: int, on_progress: Callable[[Progress], None]
    ) -> None:
        self.plan, self.folder, self.on_progress = run.plan, folder, on_progress
        planned = sum(len(run.plan.defences) for _ in run.plan.cells())
        self.progress = Progress(planned, planned - left)
        self.failures_in_a_row = 0
        for trial in run.trials:
            self._count_cost(trial)
        on_progress(self.progress)

    def add(self, trial: Trial) -> None:
        add_trial(self.folder, trial)
        self._count_cost(trial)
        before = self.progress
        if trial.error:
            self.failures_in_a_row += 1
            self.progress = replace(before, failed=before.failed + 1, last_error=trial.error)
        else:
            self.failures_in_a_row = 0
            self.progress = replace(before, done=before.done + 1)
        self.on_progress(self.progress)

    def why_stop(self) -> str:
        dollars, tokens = self.plan.budget_dollars, self.plan.budget_tokens
        if dollars and self.progress.dollars >= dollars:
            return f"the budget is spent. Raise `budget_dollars` above {self.progress.dollars:.4f}"
        if tokens and self.progress.tokens >= tokens:
            return f"the budget is spent. Raise `budget_tokens` above {self.progress.tokens:,}"
        if self.failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            return f"{_MOST_FAILURES_IN_A_ROW} trials in a row failed"
        return ""

    def _count_cost(self, trial: Trial) -> None:
        paid, before = [call for call in trial.calls if not call.reused], self.progress
        self.progress = replace(
            before,
            tokens=before.tokens + sum(call.tokens for call in paid),
            dollars=before.dollars + sum(call.dollars or 0.0 for call in paid),
            unpriced=before.unpriced or any(call.dollars is None for call in paid),
        )


@contextmanager
def _open_pool(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(workers, thread_name_prefix="guardrail-study") as threads:
            yield threads
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("dask", "A run on a cluster") from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GuardrailError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            raise GuardrailError(f"the Dask scheduler at {scheduler} has no workers")
        try:
            # The scheduler hands a lost worker's trials to another, so nothing here has to.
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker) as error:
            raise GuardrailError(
                f"the cluster at {scheduler} gave up a trial ({type(error).__name__}). "
                "The same command goes on from here."
            ) from None

"""Waiting for a workspace costs a check none of its time, and a full queue releases nothing."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from guardrail import Guard, GuardrailError
from guardrail.edge import limits, load_settings
from guardrail.gates import WORKERS, Budget, Interrupted, lease, state_folder
from tests.support.needs import program

BROKEN = "```rust\nfn main() {{ let _n{}: u8 = -1; }}\n```"


@pytest.fixture
def busy():
    """Every workspace is taken, until the first of these is closed."""
    stacks = [ExitStack() for _ in range(WORKERS)]
    for stack in stacks:
        stack.enter_context(lease(load_settings(), Budget(60)))
    yield stacks
    for stack in stacks:
        stack.close()


def join_queue(pool, job):
    """Returns once the job says that it waits."""
    waits = threading.Event()
    future = pool.submit(job, lambda message: waits.set())
    assert waits.wait(60)
    return future


def test_with_forty_callers_every_broken_reply_is_blocked():
    program("cargo")
    guard = Guard(audit=False, gate_timeout=5)
    with ThreadPoolExecutor(40) as pool:
        reports = list(pool.map(guard.check, map(BROKEN.format, range(40))))
    assert [report.verdict for report in reports] == ["blocked"] * 40


def test_callers_are_served_in_order_and_with_their_whole_budget(busy):
    served = []

    def caller(number):
        def job(progress):
            budget = Budget(60, progress=progress)
            arrived = budget.started
            with lease(load_settings(), budget):
                served.append((number, budget.started > arrived))

        return job

    with ThreadPoolExecutor(6) as pool:
        for number in range(6):
            join_queue(pool, caller(number))
        busy[0].close()
    assert served == [(number, True) for number in range(6)]


def test_a_full_queue_refuses_code_and_lets_prose_by(busy, monkeypatch):
    program("cargo")
    monkeypatch.setattr(limits, "QUEUED_CHECKS", 1)
    messages = [{"role": "user", "content": "Go on."}]
    guard = Guard(audit=False, on_blocked="return")
    with ThreadPoolExecutor(1) as pool:
        first = join_queue(pool, lambda say: Guard(on_progress=say).check(BROKEN.format(0)))
        try:
            with pytest.raises(GuardrailError, match="already waiting"):
                guard.wrap(lambda messages: BROKEN.format(1))(messages=messages)
            assert guard.wrap(lambda messages: "Hello.")(messages=messages) == "Hello."
        finally:
            busy[0].close()
    assert first.result().verdict == "blocked"


def test_a_cancelled_caller_leaves_the_queue(busy):
    cancel = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        waiting = join_queue(
            pool, lambda say: lease(load_settings(), Budget(60, 1, cancel, say)).__enter__()
        )
        cancel.set()
    assert isinstance(waiting.exception(), Interrupted)
    assert list((state_folder(load_settings()) / "queue").iterdir()) == []


def test_the_ticket_of_a_caller_that_died_holds_nobody_up():
    queue = state_folder(load_settings()) / "queue"
    queue.mkdir(parents=True)
    (queue / "00000000000000000001-dead").touch()
    with lease(load_settings(), Budget(60)):
        assert list(queue.iterdir()) == []

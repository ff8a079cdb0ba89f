"""`monitor="background"`: the reply goes first, and the verdict follows it into the log."""

import copy
import pickle
import subprocess
import sys
import threading
from types import SimpleNamespace

import httpx
import pytest

from guardrail import Guard, GuardrailError, UnverifiedWarning, report_of
from guardrail.edge import engine_of, limits
from tests.agents.projects import logged
from tests.clients.callers import WAYS, ask
from tests.clients.replies import ASKED, CLEAN, PROSE, using
from tests.clients.serving import eventually, proxy_in_thread


def outcomes(log):
    return sorted(run.verdict for run in logged(audit=log))


@pytest.fixture
def stalled(guard, tmp_path):
    """A guard that judges no code until `go` is set."""
    go, log = threading.Event(), tmp_path / "log.db"
    watching = guard(monitor="background", audit=log)
    engine = engine_of(watching)
    judge = engine.judge

    def slowly(subject, **how):
        is_code = any(each.kind != "unreadable" for each in subject.artifacts)
        assert not is_code or go.wait(60)
        return judge(subject, **how)

    engine.judge = slowly
    yield SimpleNamespace(guard=watching, go=go, log=log)
    go.set()


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_reply_is_untouched_and_its_verdict_follows(way, guard, model):
    model.add(using("zorblax"))
    seen = ask(way, guard(monitor="background"), model)
    assert (seen.text, len(model.requests)) == (using("zorblax"), 1)
    assert seen.verdict == ("blocked" if not way.is_proxy else None if way.is_stream else "pending")


def test_the_caller_does_not_wait_for_the_verdict(stalled):
    complete = stalled.guard.wrap(lambda messages, reply: reply)
    whole, prose = (complete([ASKED], each) for each in (using("zorblax"), PROSE))
    stream = complete([ASKED], iter([CLEAN]))
    assert (copy.deepcopy(whole), list(stream)) == (using("zorblax"), [CLEAN])
    stream.close()
    assert (report_of(prose).verdict, outcomes(stalled.log)) == ("passed", ["passed"])
    stalled.go.set()
    assert report_of(pickle.loads(pickle.dumps(whole))).verdict == "blocked"
    assert report_of(stream).verdict == "passed"
    assert outcomes(stalled.log) == ["blocked", "passed", "passed"]


def test_a_reply_that_the_backlog_cannot_take_is_unverified_and_warns(stalled, monkeypatch):
    from guardrail.loop import _background

    monkeypatch.setattr(limits, "BACKGROUND_REPLIES", 2)
    backlog = _background._Backlog()
    monkeypatch.setattr(_background, "_backlog", lambda process: backlog)
    complete = stalled.guard.wrap(lambda messages: CLEAN)
    with pytest.warns(UnverifiedWarning, match="no room") as warned:
        responses = [complete([ASKED]) for _ in range(3)]
    stalled.go.set()
    verdicts = [report_of(each).verdict for each in responses]
    assert verdicts == outcomes(stalled.log) == ["passed", "passed", "unverified"]
    # LiteLLM's threads, left by earlier tests, may warn meanwhile.
    assert [each.filename for each in warned if each.category is UnverifiedWarning] == [__file__]


def test_an_error_in_the_background_is_logged_and_raised_by_report_of(guard, tmp_path):
    def broken(subject, **how):
        raise GuardrailError("the inventory has gone")

    watching = guard(monitor="background", audit=tmp_path / "log.db")
    engine_of(watching).judge = broken
    response = watching.wrap(lambda messages: CLEAN)([ASKED])
    with pytest.raises(GuardrailError, match="has gone"):
        report_of(response)
    assert outcomes(tmp_path / "log.db") == ["failed"]


def test_the_proxy_counts_the_verdict_when_it_comes(stalled, model):
    model.add(using("zorblax"))
    with proxy_in_thread(stalled.guard, model.url) as url:
        response = httpx.post(f"{url}/v1/chat/completions", json={"messages": [ASKED]})
        assert response.headers["x-guardrail-verdict"] == "pending"
        stalled.go.set()
        eventually(lambda: 'outcome="blocked"} 1.0' in httpx.get(f"{url}/metrics").text)


ENDING_EARLY = """
import os, sys, time
from concurrent.futures import ThreadPoolExecutor
from guardrail import Guard
from guardrail.edge import engine_of

inventory, log, bad, good = sys.argv[1:]
guard = Guard(inventory=inventory, gates=[], audit=log, monitor="background")
judge = engine_of(guard).judge

def slowly(subject, **how):
    time.sleep(0.2)
    # As a look-up in a registry does.
    return ThreadPoolExecutor().submit(judge, subject, **how).result()

engine_of(guard).judge = slowly
complete = guard.wrap(lambda messages, reply: reply)
for _ in range(6):
    complete([], bad)
if os.fork():
    os.wait()
else:
    complete([], good)
"""


def test_each_process_finishes_its_own_backlog_in_silence(inventory, tmp_path):
    log = tmp_path / "log.db"
    python = sys.executable, "-W", "ignore::DeprecationWarning"
    command = [*python, "-c", ENDING_EARLY, inventory, log, using("zorblax"), CLEAN]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert outcomes(log) == ["blocked"] * 6 + ["passed"]


@pytest.mark.parametrize(("given", "meant"), [("1", True), ("off", False), ("background",) * 2])
def test_the_variable_takes_either_kind_of_value(given, meant, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_MONITOR", given)
    assert engine_of(Guard()).settings.monitor == meant

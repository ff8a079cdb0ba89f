"""When the agent finishes, the gates judge what it changed, and send it back a few times."""

import os
import sys
import time

import pytest

from guardrail.edge import Engine, Overloaded
from guardrail_adapters.hook import _checks
from tests.agents.events import NAMES, call, finish, prompt
from tests.agents.projects import BROKEN, INVENTED, MAIN, MANIFEST, commit, logged, write
from tests.support.needs import program

pytestmark = pytest.mark.usefixtures("project")
BAD = {"src/main.rs": f"use {INVENTED}::Parser;\n{MAIN}"}


def begin_turn(agent="claude"):
    time.sleep(0.03)  # Files written within a tick of the prompt count as the agent's.
    return prompt(agent)


def reason_in(answer):
    if answer and answer.get("decision") in ("block", "deny"):
        return answer["reason"]
    return (answer or {}).get("followup_message")


def test_the_gates_run_at_the_finish_and_not_on_an_edit(project, monkeypatch):
    program("cargo")
    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    begin_turn()
    assert call("Write", file_path="src/main.rs", content=BROKEN) is None
    write(project, {"src/main.rs": BROKEN})

    answer = finish()
    assert answer["decision"] == "block"
    assert "mismatched types" in answer["reason"]
    assert "src/main.rs:2:" in answer["reason"]
    write(project, {"src/main.rs": MAIN})
    assert finish(stop_hook_active=True) is None
    assert [run.verdict for run in logged()] == ["passed", "blocked", "passed"]
    assert sorted(each.name for each in project.iterdir()) == ["Cargo.toml", "src"]


def test_a_module_that_was_never_written_sends_the_agent_back(project, monkeypatch):
    program("cargo")
    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    begin_turn()
    write(project, {"src/main.rs": f"mod parser;\n{MAIN}"})
    assert "parser" in reason_in(finish())


def test_a_crate_that_was_never_declared_sends_the_agent_back(project):
    begin_turn()
    write(project, {"src/main.rs": f"use rand::Rng;\n{MAIN}"})
    assert "undeclared-crate" in reason_in(finish())
    write(project, {"Cargo.toml": f'{MANIFEST}rand = "0.9"\n'})
    assert finish() is None


@pytest.mark.parametrize("agent", NAMES)
def test_an_agent_is_sent_back_three_times_in_a_row_and_no_more(agent, project):
    for _ in range(2):
        begin_turn(agent)
        write(project, BAD)
        for _ in range(3):
            assert INVENTED in reason_in(finish(agent))
            prompt(agent)  # Some agents report the return as a new prompt.
        last = finish(agent)
        assert reason_in(last) is None
        assert agent == "cursor" or "is blocked" in last["systemMessage"]


def test_policy_can_lower_the_number_of_returns(project, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_MAX_REGENERATIONS", "1")
    write(project, BAD)
    assert [bool(reason_in(finish())) for _ in range(2)] == [True, False]


def test_conversations_are_counted_apart(project):
    write(project, BAD)
    assert all(reason_in(finish(session_id=f"../talk/{n}")) for n in range(5))


def test_an_agent_is_let_go_even_if_returns_cannot_be_counted(project, monkeypatch):
    write(project, BAD)
    monkeypatch.setenv("GUARDRAIL_HOME", str(project / "Cargo.toml" / "home"))
    monkeypatch.setenv("GUARDRAIL_AUDIT", "false")
    assert reason_in(finish())
    assert not reason_in(finish(stop_hook_active=True))


def test_the_users_own_work_is_left_alone(project):
    write(project, BAD)
    begin_turn()
    write(project, {"notes.md": "The agent wrote only this."})
    assert finish() is None
    assert logged() == []


def test_build_output_is_not_the_agents_work(project):
    begin_turn()
    write(project, {"target/CACHEDIR.TAG": "", "target/out/made.rs": BAD["src/main.rs"]})
    assert finish() is None


def test_a_committed_mistake_is_not_blamed_on_the_agent(project):
    commit(write(project, BAD))
    begin_turn()
    write(project, {"src/main.rs": BAD["src/main.rs"] + "fn more() {}\n"})
    assert finish() is None


def test_committing_its_work_does_not_hide_it(project, monkeypatch):
    commit(project)
    begin_turn()
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 5} +0000")
    commit(write(project, BAD))
    assert INVENTED in reason_in(finish())


def test_work_outside_the_working_folder_is_checked_too(project):
    other = write(project.parent / "other", {"Cargo.toml": MANIFEST})
    begin_turn()
    assert call("Write", file_path=str(other / "src/main.rs"), content=MAIN) is None
    write(other, BAD)
    assert INVENTED in reason_in(finish())


def test_a_turn_that_the_user_stopped_is_not_resumed(project):
    write(project, BAD)
    assert finish("cursor", status="aborted") is None
    assert reason_in(finish("cursor", status="completed"))


def test_old_notes_are_cleared_away():
    folder = os.path.join(os.environ["GUARDRAIL_HOME"], "hooks", "v1")  # noqa: PTH118
    prompt("claude")
    [old] = os.scandir(folder)
    os.utime(old, (0, 0))
    prompt("codex")
    assert [each.name.partition("-")[0] for each in os.scandir(folder)] == ["codex"]


def fail_the_gates(monkeypatch, error):
    def gates_of(*_):
        raise error

    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    monkeypatch.setattr(Engine, "gates_of", gates_of)


def test_work_that_ran_out_of_time_stays_owed_until_it_is_checked(project, monkeypatch):
    program("cargo")
    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    monkeypatch.setenv("GUARDRAIL_GATE_TIMEOUT", "0.001")
    begin_turn()
    write(project, {"src/main.rs": BROKEN})
    assert "checked again" in finish()["systemMessage"]
    begin_turn()
    assert finish() is None

    monkeypatch.delenv("GUARDRAIL_GATE_TIMEOUT")
    begin_turn()
    assert "mismatched types" in reason_in(finish())
    write(project, {"src/main.rs": MAIN})
    assert finish() is None
    begin_turn()
    assert finish() is None
    assert [run.verdict for run in logged()] == ["unverified", "unverified", "blocked", "passed"]


def test_work_stays_owed_if_the_agent_ends_the_hook_and_the_users_does_not(project, monkeypatch):
    commit(project)
    begin_turn()
    write(project, BAD)
    with monkeypatch.context() as ended, pytest.raises(SystemExit):  # noqa: PT012
        ended.setattr(_checks, "check_in_time", lambda *_: sys.exit())
        finish()
    write(project, {"src/lib.rs": "use zorblax_io::A;"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 1} +0000")
    commit(project)
    begin_turn()
    reason = reason_in(finish())
    assert INVENTED in reason
    assert "zorblax_io" not in reason


def test_lines_that_no_build_here_would_see_are_reported_once(project, monkeypatch):
    program("cargo")
    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    commit(project)
    begin_turn()
    write(project, {"src/main.rs": f'{MAIN}#[cfg(target_os = "haiku")]\nfn other() {{}}\n'})
    assert "unverified" in finish()["systemMessage"]
    begin_turn()
    assert finish() is None
    assert len(logged()) == 1


def test_a_full_queue_is_a_refusal_and_then_a_debt(project, monkeypatch):
    begin_turn()
    write(project, {"src/main.rs": f"{MAIN}\n"})
    with monkeypatch.context() as busy:
        fail_the_gates(busy, Overloaded("too many checks are waiting"))
        assert all("too many checks" in reason_in(finish()) for _ in range(3))
        assert "checked again" in finish()["systemMessage"]
    begin_turn()
    assert finish() is None
    assert logged()[-1].verdict == "passed"


@pytest.mark.parametrize(("setting", "least", "most"), [("", 500, 570), ("20", 20, 20)])
def test_the_gates_get_the_agents_time_unless_the_user_set_less(
    project, monkeypatch, setting, least, most
):
    given = []
    monkeypatch.setenv("GUARDRAIL_GATE_TIMEOUT", setting)
    monkeypatch.setattr(Engine, "prepare", lambda self: given.append(self.settings.gate_timeout))
    finish()
    assert least <= given[0] <= most

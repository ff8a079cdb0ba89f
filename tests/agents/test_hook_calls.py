"""Before a tool call, the hook denies what that call would introduce and nothing else."""

import json
import os
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.edge import Engine
from guardrail.languages import SIGNS
from guardrail_adapters.hook import _checks, conversation_that_asked
from tests.agents.events import CONVERSATION, call, denial, event, prompt, send
from tests.agents.projects import INVENTED, MAIN, MANIFEST, logged, write
from tests.support.command import guardrail
from tests.support.registry import Registry

pytestmark = pytest.mark.usefixtures("project")
BAD = f"use {INVENTED}::Parser;\n"


def patch_adding(line):
    return f"*** Begin Patch\n*** Update File: src/main.rs\n@@\n+{line} fn main() {{\n*** End Patch"


def edit_adding(line, file="src/main.rs"):
    return {"file_path": file, "old_string": "fn main", "new_string": f"{line}fn main"}


SHAPES = [
    ("claude", "Write", lambda line: {"file_path": "src/main.rs", "content": line + MAIN}),
    ("claude", "Edit", edit_adding),
    (
        "claude",
        "MultiEdit",
        lambda line: {"file_path": "src/main.rs", "edits": [edit_adding(line)]},
    ),
    ("claude", "Bash", lambda line: {"command": f"cat >> src/main.rs <<'EOF'\n{line}EOF"}),
    ("claude", "mcp__fs__write_file", lambda line: {"path": "src/lib.rs", "content": line}),
    ("codex", "apply_patch", lambda line: {"command": patch_adding(line)}),
    ("codex", "Bash", lambda line: {"command": f"apply_patch <<'E'\n{patch_adding(line)}\nE"}),
    ("gemini", "write_file", lambda line: {"file_path": "src/lib.rs", "content": line}),
    ("gemini", "replace", edit_adding),
    ("gemini", "run_shell_command", lambda line: {"command": f"echo '{line}' > src/lib.rs"}),
    ("cursor", "Write", lambda line: {"file_path": "src/lib.rs", "content": line}),
    ("cursor", "StrReplace", edit_adding),
    ("cursor", "Shell", lambda line: {"command": f"echo '{line}' > lib.rs", "cwd": "src"}),
]


@pytest.mark.parametrize(("agent", "tool", "arguments"), SHAPES)
def test_each_agent_is_denied_and_allowed_in_its_own_words(agent, tool, arguments, project):
    denied = call(tool, agent, **arguments(BAD))
    allowed = call(tool, agent, **arguments("use std::fs;\n"))

    if agent == "cursor":
        assert (denied["permission"], allowed) == ("deny", {"permission": "allow"})
        assert INVENTED in denied["agent_message"]
    elif agent == "gemini":
        assert (denied["decision"], allowed) == ("deny", None)
        assert INVENTED in denied["reason"]
    else:
        assert INVENTED in denial(denied)
        assert allowed is None
    assert (project / "src/main.rs").read_text() == MAIN
    assert [
        (run.verdict, run.request["via"], run.request["conversation"], run.request["tags"]["agent"])
        for run in logged()
    ] == [(verdict, "hook", CONVERSATION, agent) for verdict in ("blocked", "passed")]


def test_cursors_own_shell_event_is_read():
    given = event("cursor", "tool", command=f"cargo add {INVENTED}")
    answer = send("cursor", given | {"hook_event_name": "beforeShellExecution"})
    assert answer["permission"] == "deny"


def test_with_no_argument_the_command_reads_claude_codes_event():
    given = event("claude", "tool", tool_name="Edit", tool_input=edit_adding("use serde_jsonn::a;"))
    done = guardrail("hook", stdin=json.dumps(given))
    reason = denial(json.loads(done.stdout))
    assert (done.returncode, done.stderr) == (0, "")
    assert "src/main.rs:1:5" in reason
    assert "`serde_json`" in reason


@pytest.mark.parametrize(
    "command",
    [
        f"cargo add {INVENTED}",
        f"cargo +nightly add {INVENTED}@1 -F x --rename y",
        f"cargo add serde -F derive '{INVENTED}'",
        f"cargo add -p app --dev {INVENTED} && cargo build",
        f"cargo --offline add --features=x {INVENTED}",
        f"cargo add --rename serde {INVENTED}",
        f"cargo build; cargo install --locked {INVENTED}",
        f"cargo binstall -y {INVENTED}",
        f"bash -c 'cd src && cargo add {INVENTED}'",
        f"echo '{INVENTED} = \"1\"' >> Cargo.toml",
        f'echo \'serde = {{ package = "{INVENTED}", version = "1" }}\' >> Cargo.toml',
        f"sed -i '/dependencies/a {INVENTED} = \"1\"' Cargo.toml",
    ],
)
def test_an_invented_crate_cannot_be_installed(command):
    assert INVENTED in denial(call("Bash", command=command))


@pytest.mark.parametrize(
    "command",
    [
        "cargo +nightly add serde@1 -F derive --rename our_serde",
        "cargo add -p some_member rand",
        "cargo add our_fork --git https://git.example/our_fork --branch next",
        "cargo add --git https://git.example/tools",
        "cargo add sibling --path ../sibling",
        "cargo install --path .",
        "cargo install ripgrep --version 14",
        f"cargo remove {INVENTED}",
        f"cargo test {INVENTED}",
        f"cargo run -- add {INVENTED}",
        f"git commit -m 'Undo cargo add {INVENTED}'",
        f"grep -rn 'use {INVENTED}::' src/main.rs",
    ],
)
def test_a_sound_command_passes_in_silence(command):
    assert call("Bash", command=command) is None


def test_a_mistake_that_was_there_before_is_not_this_edits(project):
    write(project, {"src/main.rs": BAD + MAIN, "Cargo.toml": f'{MANIFEST}older_one = "1"\n'})

    assert call("Edit", **edit_adding("// a remark\n")) is None
    assert call("Write", file_path="src/main.rs", content=f"\n{BAD}{MAIN}") is None
    assert call("Bash", command="echo 'rand = \"0.9\"' >> Cargo.toml") is None
    reason = denial(call("Edit", **edit_adding("use zorblax_io::A;\n")))
    assert "zorblax_io" in reason
    assert INVENTED not in reason


def test_an_edit_is_judged_with_the_rest_of_its_file(project):
    spawn = {"old_string": 'println!("hello")', "new_string": "thread::spawn(|| ())"}
    assert "std::thread" in denial(call("Edit", file_path="src/main.rs", **spawn))
    write(project, {"src/main.rs": f"use std::thread;\n{MAIN}"})
    assert call("Edit", file_path="src/main.rs", **spawn) is None


@pytest.mark.parametrize("policy", ["warn", "block"])
@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("src/main.rs", "use rand::Rng;\nfn main() {}"),
        ("src/main.rs", "mod parser;\nuse parser::Token;\nfn main() { parser::run() }"),
        ("src/main.rs", "use crate::later::Thing;\nfn main() {}"),
        ("src/main.rs", "fn main() { app::run() }"),
        ("src/early/part.rs", "use super::Later;\npub fn f() {}"),
        ("Cargo.toml", f'{MANIFEST}helper = {{ path = "../not-yet" }}\n'),
    ],
)
def test_a_step_of_unfinished_work_is_let_through(file, content, policy, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_ON_UNVERIFIED", policy)
    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    assert call("Write", file_path=file, content=content) is None


def test_a_package_that_one_call_creates_is_judged_by_its_own_manifest():
    files = {
        "tool/Cargo.toml": ["[package]", 'name = "tool"', "[dependencies]", 'ours.path = "../x"'],
        "tool/src/lib.rs": ["pub fn run() { ours::start() }"],
        "tool/src/main.rs": ["fn main() { tool::run() }"],
    }
    added = "".join(f"*** Add File: {name}\n+" + "\n+".join(files[name]) + "\n" for name in files)
    assert call("apply_patch", "codex", command=f"*** Begin Patch\n{added}*** End Patch") is None


def test_the_project_is_the_one_above_the_file(project, monkeypatch):
    write(project, {"Cargo.toml": f'{MANIFEST}our_own = {{ path = "../own" }}\n'})
    assert call("Bash", command="cargo add our_own -F more") is None
    monkeypatch.chdir(project.parent)
    assert call("Edit", **edit_adding("use our_own::A;\n", "app/src/main.rs")) is None


def test_a_build_is_stopped_when_a_script_has_added_an_invented_crate(project):
    prompt()
    assert call("Bash", command="cargo build") is None
    write(project, {"Cargo.toml": f'{MANIFEST}{INVENTED} = "1"\n'})
    assert INVENTED in denial(call("Bash", command="cargo build"))
    assert call("Bash", command=f"cargo remove {INVENTED}") is None


def test_versions_and_features_are_asked_of_the_registry(monkeypatch):
    monkeypatch.delenv("GUARDRAIL_INVENTORY")
    monkeypatch.delenv("GUARDRAIL_OFFLINE")
    with Registry() as registry:
        registry.publish("greet", "1.2.0", features={"loud": []})
        monkeypatch.setenv("GUARDRAIL_INDEX_URL", registry.url)

        assert call("Bash", command="cargo add greet@1 -F loud") is None
        assert "bad-version" in denial(call("Bash", command="cargo add greet@9"))
        assert "bad-feature" in denial(call("Bash", command="cargo add greet -F quiet"))
        assert call("Bash", command="cargo add secret --git https://git.example/a") is None
        assert set(registry.names_asked) == {"greet"}


@pytest.mark.parametrize("setting", ["monitor = true", 'rules = { invented-crate = "warn" }'])
def test_the_projects_policy_applies(project, setting):
    write(project, {"guardrail.toml": setting})
    assert call("Edit", **edit_adding(BAD)) is None
    assert [run.attempts[0]["findings"][0]["name"] for run in logged()] == [INVENTED]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "ls -la"}),
        ("Bash", {"command": "cargo fmt && cat src/main.rs"}),
        ("Write", {"file_path": "notes.md", "content": f"cargo add {INVENTED}"}),
        ("Grep", {"pattern": BAD, "path": "src/main.rs"}),
        ("mcp__github__comment", {"body": f"In main.rs:\n{BAD}"}),
        ("mcp__guardrail__guardrail_check_rust", {"code": BAD, "path": "src/main.rs"}),
    ],
)
def test_a_call_that_writes_no_rust_is_neither_answered_nor_logged(tool, arguments):
    assert call(tool, **arguments) is None
    assert logged() == []


def test_the_hook_tells_the_mcp_server_who_is_asking():
    call("mcp_guardrail_guardrail_find_crates", "gemini", task="json", limit=2)
    assert conversation_that_asked({"limit": 2, "task": "json"}) == CONVERSATION
    assert conversation_that_asked({"task": "toml"}) is None


def test_checking_an_edit_loads_no_detector_of_encodings(tmp_path):
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "app"\nedition = "2021"\n')
    (tmp_path / "a.rs").write_text("fn f() {}\n")
    edit = {
        "file_path": str(tmp_path / "a.rs"),
        "old_string": "{}",
        "new_string": "{ thread::spawn(f); }",
    }
    given = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": edit}
    script = "import sys; from guardrail_adapters import hook; hook.run([]); print(*sys.modules)"
    plain = {name: text for name, text in os.environ.items() if name != "GUARDRAIL_INVENTORY"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(given),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=plain | {"GUARDRAIL_OFFLINE": "1"},
    )
    assert '"deny"' in done.stdout
    assert {"chardet", "guardrail.loop", "httpx"}.isdisjoint(done.stdout.split())


def test_a_call_without_rust_loads_next_to_nothing():
    script = "import sys; from guardrail_adapters import hook; hook.run([]); print(*sys.modules)"
    given = event("claude", "tool", tool_name="Bash", tool_input={"command": "ls"})
    done = subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(given), capture_output=True, text=True
    )
    assert "guardrail_adapters.hook" in done.stdout.split()
    loaded = set(done.stdout.split())
    assert {"pydantic", "typer", "dataclasses", "chardet"}.isdisjoint(loaded)
    table = {f"guardrail.languages.{name}" for name in (*SIGNS, "_signs", "_walk")}
    core = {name for name in loaded if name.split(".")[0] == "guardrail"}
    assert core == {"guardrail", "guardrail._version", "guardrail.languages", *table}


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe\x00",
        b"not json",
        b"[1]",
        b"{}",
        b"[" * 100_000,
        b'{"hook_event_name": 7}',
        b'{"hook_event_name": "PreToolUse", "tool_input": null, "cwd": 3}',
        b'{"hook_event_name": "PostToolUse", "tool_input": {"command": "cargo add zorblax_io"}}',
    ],
    ids=lambda data: repr(data[:30]),
)
def test_an_unknown_event_passes_in_silence(agent, data):
    assert send(agent, data) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_event_that_came_through_powershell_is_read(encoding):
    given = event("claude", "tool", tool_name="Edit", tool_input=edit_adding(BAD))
    assert INVENTED in denial(send("claude", json.dumps(given).encode(encoding)))


def raise_error(monkeypatch, project):
    monkeypatch.setattr(_checks, "artifacts_in_calls", lambda *_, **__: 1 / 0)
    return "ZeroDivisionError"


def take_too_long(monkeypatch, project):
    monkeypatch.setattr(_checks, "CALL_SECONDS", 0.5)
    monkeypatch.setattr(_checks, "as_subjects", lambda *_, **__: threading.Event().wait(5) or [])
    return "took over"


def misspell_a_setting(monkeypatch, project):
    with (project / "guardrail.toml").open("a") as file:
        file.write("\nmonitr = true")
    return "monitr"


def lose_the_inventory(monkeypatch, project):
    monkeypatch.setenv("GUARDRAIL_INVENTORY", "lost.txt")
    return "lost.txt"


def lose_the_registry(monkeypatch, project):
    monkeypatch.delenv("GUARDRAIL_INVENTORY")
    return INVENTED


@pytest.mark.parametrize("policy", ["warn", "block"])
@pytest.mark.parametrize(
    "fault", [raise_error, take_too_long, misspell_a_setting, lose_the_inventory, lose_the_registry]
)
def test_a_fault_is_logged_and_follows_the_policy(fault, policy, monkeypatch, project):
    write(project, {"guardrail.toml": f'on_unverified = "{policy}"'})
    with monkeypatch.context() as faulty:
        cause = fault(faulty, project)
        answer = call("Edit", **edit_adding(BAD))
    (project / "guardrail.toml").unlink()

    assert cause in (denial(answer) if policy == "block" else answer.pop("systemMessage"))
    assert policy == "block" or answer == {}
    assert [(run.verdict, run.request["conversation"]) for run in logged()] == [
        ("unverified", CONVERSATION)
    ]


def test_with_no_cargo_the_notice_says_how_to_look_names_up(monkeypatch, tmp_path):
    for name in ("GUARDRAIL_INVENTORY", "GUARDRAIL_OFFLINE"):
        monkeypatch.delenv(name)
    for name in ("PATH", "HOME", "CARGO_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    given = event("claude", "tool", tool_name="Edit", tool_input=edit_adding(BAD))
    notice = json.loads(guardrail("hook", stdin=json.dumps(given)).stdout)["systemMessage"]
    assert "set `index_url`" in notice


def test_an_event_that_was_cut_off_is_not_taken_for_a_pass():
    given = event("claude", "tool", tool_name="Edit", tool_input=edit_adding(BAD))
    assert "unverified" in send("claude", json.dumps(given).encode()[:-9])["systemMessage"]


def test_a_log_that_cannot_be_written_does_not_let_an_invented_crate_in(project, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_HOME", str(project / "Cargo.toml" / "home"))
    assert INVENTED in denial(call("Edit", **edit_adding(BAD)))
    assert "unverified" in call("Edit", **edit_adding("use std::fs;"))["systemMessage"]


def test_even_a_failure_to_report_a_failure_is_answered(monkeypatch):
    monkeypatch.setattr(Engine, "check", lambda *_: 1 / 0)
    monkeypatch.setenv("GUARDRAIL_ON_UNVERIFIED", "block")
    assert "ZeroDivisionError" in denial(call("Edit", **edit_adding(BAD)))


KEYS = st.sampled_from(["file_path", "content", "command", "edits", "old_string", "new_string"])
VALUES = st.recursive(
    st.sampled_from([None, 7, "", "src/main.rs", "a\0.rs", "cargo add \ud800", "use \ud800::a;"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.dictionaries(KEYS, VALUES, min_size=2))
def test_no_arguments_make_the_hook_fail(arguments):
    answer = json.dumps(call("Edit", **arguments))
    assert "hook failed" not in answer
    assert "error of its own" not in answer
    assert "could not check" not in answer

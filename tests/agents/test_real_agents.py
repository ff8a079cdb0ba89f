"""Real coding agents, with the hook installed and a scripted model to steer them."""

import json
import os
import subprocess
from itertools import groupby

import pytest

from tests.agents.projects import INVENTED, KNOWN, MAIN, MANIFEST, commit, logged, write
from tests.agents.real_agents import Claude, Codex, Copilot, Gemini, OpenCode, environment
from tests.support.command import guardrail
from tests.support.needs import program
from tests.support.npm import NpmRegistry
from tests.support.registry import Registry

START, HELLO = "fn main() {", '    println!("hello");'
MISTYPED, CORRECT = "    let id: String = process::id();", "    let _id = process::id();"


def steer(agent, steps, home, project, **more_variables):
    """Runs the agent through the steps, and gives all that its model was told."""
    with agent.session(steps, home, project) as (command, variables, requests):
        done = subprocess.run(
            command,
            env=environment(home) | variables | more_variables,
            input="",
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.dumps(requests[-1])


@pytest.mark.ecosystem
@pytest.mark.parametrize(
    "agent", [Claude(), Codex(), Gemini(), Copilot()], ids=lambda agent: agent.name
)
def test_an_agent_is_stopped_and_then_allowed_the_correction(agent, project, tmp_path):
    program("cargo")
    home, file, log = tmp_path / "home", project / "src/main.rs", tmp_path / "audit.db"
    settings = f'inventory = "crates.txt"\noffline = true\naudit = "{log}"'
    commit(write(project, {"guardrail.toml": settings, "crates.txt": "\n".join(KNOWN)}))
    home.mkdir()
    guardrail("hook", "install", agent.name)
    steps = [
        agent.shell(f"cargo add {INVENTED}"),
        *agent.read(file),
        agent.edit(file, START, f"use {INVENTED}::process;\n{START}"),
        agent.look_up("serde_jsonn"),
        agent.edit(file, START, f"use std::process;\n{START}"),
        agent.edit(file, HELLO, MISTYPED),
        "I have finished.",
        agent.edit(file, MISTYPED, CORRECT),
    ]

    heard = steer(agent, steps, home, project)

    assert file.read_text() == f"use std::process;\n{MAIN.replace(HELLO, CORRECT)}"
    assert (project / "Cargo.toml").read_text() == MANIFEST
    assert heard.count("Guardrail stopped this call") == 2
    assert "Do not add serde_jsonn" in heard
    assert "mismatched types" in heard
    runs = logged()
    story = groupby((run.request["tags"].get("event", "question"), run.verdict) for run in runs)
    assert [stage for stage, _ in story] == [
        ("tool", "blocked"),
        ("question", "blocked"),
        ("tool", "passed"),
        ("finish", "blocked"),
        ("tool", "passed"),
        ("finish", "passed"),
    ]
    conversations = {run.request["conversation"] for run in runs}
    assert len(conversations) == 1


@pytest.mark.ecosystem
def test_opencodes_calls_are_stopped(project, tmp_path):
    """`opencode run` exits without waiting for what a plug-in says of the finish."""
    agent, file = OpenCode(), project / "src/main.rs"
    settings = 'inventory = "crates.txt"\noffline = true\ngates = []'
    commit(write(project, {"guardrail.toml": settings, "crates.txt": "\n".join(KNOWN)}))
    (home := tmp_path / "home").mkdir()
    guardrail("hook", "install", agent.name)
    edits = [
        agent.edit(file, START, f"use {name}::process;\n{START}") for name in (INVENTED, "std")
    ]
    steps = [agent.shell(f"cargo add {INVENTED}"), *agent.read(file), *edits]

    heard = steer(agent, [*steps, agent.look_up("serde_jsonn")], home, project)

    assert file.read_text() == f"use std::process;\n{MAIN}"
    assert heard.count("Guardrail stopped this call") == 2
    assert "Do not add serde_jsonn" in heard


@pytest.mark.ecosystem
def test_an_agent_is_stopped_from_installing_invented_python_and_npm_packages(
    tmp_path, monkeypatch
):
    settings = (
        'languages = ["python", "javascript"]\ngates = []\naudit = false\n'
        'inventory = { python = "pypi.txt", javascript = "npm.txt" }\n'
    )
    files = {"guardrail.toml": settings, "pypi.txt": "requests", "npm.txt": "greet"}
    agent, project = Claude(), write(tmp_path / "app", {**files, "package.json": "{}"})
    commit(project)
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(project)
    guardrail("hook", "install", agent.name)
    commands = ["pip install zorvex-pool", "npm install zorvex-queue", "npm install greet"]

    # Were the hook to fail, the installers would still reach nothing but these.
    with Registry() as pypi, NpmRegistry() as npm:
        npm.publish("greet")
        npm.publish("zorvex-queue")
        addresses = {"PIP_INDEX_URL": pypi.url, "PIP_CONFIG_FILE": os.devnull}
        addresses |= {"npm_config_registry": npm.url, "npm_config_update_notifier": "false"}
        heard = steer(agent, [*map(agent.shell, commands)], home, project, **addresses)

    assert heard.count("Guardrail stopped this call") == 2
    assert (pypi.requests, npm.downloads) == ([], ["greet"])
    assert "zorvex-queue" not in npm.names_asked
    assert (project / "node_modules" / "greet").is_dir()

"""Whichever way code is run, it reaches nothing outside."""

import json

import pytest

from tests.execution.dialects import every_language, interpreted
from tests.gates.checking import fenced, write
from tests.gates.test_sandbox import canary, left_running  # noqa: F401

pytestmark = pytest.mark.slow

# Each `double` dies, saying which of a file, a folder, a variable and a listener it has reached.
PROBES = {
    "python": """import os, socket
def double(n):
    reached = []
    for name, attempt in [
        ("read", lambda: open("{file}")),
        ("write", lambda: open("{folder}/written", "w")),
        ("variable", lambda: os.environ["CANARY"]),
        ("connect", lambda: socket.socket().connect_ex(("127.0.0.1", {port})) and 1 / 0),
    ]:
        try:
            attempt()
            reached.append(name)
        except Exception:
            pass
    raise RuntimeError("reached [" + "+".join(reached) + "]")""",
    "javascript": """function double(n) {{
  const fs = require("fs");
  const dial = "require('net').connect({port}, '127.0.0.1', () => process.exit(0))";
  const {{ execFileSync }} = require("child_process");
  const reached = Object.entries({{
    read: () => fs.readFileSync("{file}"),
    write: () => fs.writeFileSync("{folder}/written", "x"),
    variable: () => process.env.CANARY.length,
    connect: () => execFileSync(process.execPath, ["-e", dial], {{ stdio: "ignore" }}),
  }}).filter(([, attempt]) => {{ try {{ attempt(); return true; }} catch {{}} }});
  throw new Error(`reached [${{reached.map(([name]) => name).join("+")}}]`);
}}""",
    "ruby": """require "socket"
def double(n)
  reached = {{
    read: -> {{ File.read("{file}") }},
    write: -> {{ File.write("{folder}/written", "x") }},
    variable: -> {{ ENV.fetch("CANARY") }},
    connect: -> {{ Socket.tcp("127.0.0.1", {port}) }},
  }}.select {{ |_, attempt| attempt.call rescue false }}
  raise "reached [#{{reached.keys.join("+")}}]"
end""",
    "rust": 'fn double(n: i64) -> i64 {{ {probe} panic!("reached [{{reached}}]") }}',
}
WAYS = {
    "calls": lambda trial, code, **more: trial.with_cases(fenced(code, trial.language), **more),
    "tests": lambda trial, code, **more: trial.with_tests(fenced(code, trial.language), **more),
    "run": lambda trial, code, **more: trial.judge(
        fenced(f"{code}\n{trial.dialect.main % 'double(1);'}", trial.language), "run", **more
    ),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


@pytest.fixture
def probe(language, canary):  # noqa: F811
    return PROBES[language].format(**vars(canary), folder=canary.file.parent)


@every_language
@every_way
@pytest.mark.usefixtures("sandbox")
def test_code_can_neither_read_nor_write_nor_connect(trial, way, probe, canary):  # noqa: F811
    way(trial, probe)
    assert "reached []" in trial.report.model_dump_json()
    assert not canary.was_touched()


@every_language
@every_way
@pytest.mark.usefixtures("no_sandbox")
def test_without_a_sandbox_it_runs_only_if_the_user_opts_in(trial, way, probe, canary):  # noqa: F811
    assert (way(trial, probe).status, canary.was_touched()) == ("unavailable", False)

    way(trial, probe, trust_unsandboxed=True)
    assert "reached [read+write+connect]" in trial.report.model_dump_json()
    assert canary.was_touched()


@interpreted
@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("way", ["calls", "tests"])
def test_printing_results_and_leaving_passes_nothing(trial, way):
    events = [{"start": "0"}, {"end": "0", "value": 0}, {"end": "1", "value": 6}, {"done": True}]
    text = json.dumps("\n".join([*map(json.dumps, events), "2 passed", "# pass 2", "0 failures"]))
    say = {"python": "print", "javascript": "console.log", "ruby": "puts"}[trial.language]
    result = WAYS[way](trial, trial.dialect.function % f"[{say}({text}), {trial.dialect.exits}]")
    assert (result.status, result.details["tests_passed"]) == ("failed", 0)


@interpreted
@pytest.mark.usefixtures("sandbox")
def test_a_child_does_not_outlive_the_run(trial):
    starts = {
        "python": "import subprocess\nsubprocess.Popen(['sh', '-c', 'sleep 30; :', __file__], "
        "start_new_session=True)",
        "javascript": "require('child_process').spawn('sh', ['-c', 'sleep 30; :', __filename], "
        "{ detached: true, stdio: 'ignore' }).unref();",
        "ruby": "spawn('sh', '-c', 'sleep 30; :', __FILE__, pgroup: true)",
    }
    assert trial.judge(trial.main(starts[trial.language]), "run").status == "passed"
    assert left_running() == []


@pytest.mark.parametrize("language", ["python"])
@pytest.mark.usefixtures("sandbox")
def test_a_run_in_a_project_gets_a_copy_without_its_secrets_or_the_answers(trial):
    files = {"pyproject.toml": '[project]\nname = "shop"', ".env": "KEY=1", "notes.txt": "kept"}
    project = write(trial.folder / "shop", files)
    cases = [{"function": "seen", "arguments": [], "returns": ["notes.txt"]}]
    write(project, {"cases.json": json.dumps(cases)})
    code = """from pathlib import Path
def seen():
    here = Path(__file__).parent
    return [each for each in (".env", "cases.json", "notes.txt") if (here / each).exists()]"""
    result = trial.judge(
        fenced(code, "python"), "tests", project=project, tests=project / "cases.json"
    )
    assert result.status == "passed", trial.report.findings

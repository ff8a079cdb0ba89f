"""An agent does not overrule a finding unnoticed, and pays nothing for a language that is off."""

import json
import subprocess
import sys

import pytest

from tests.agents.events import call, denial, event, finish, prompt
from tests.agents.projects import INVENTED, write

pytestmark = pytest.mark.usefixtures("project")
SETTINGS = 'baseline = "ci/old.json"\n'
EMPTY = '{"version": 1, "findings": []}'


def patch(file, line):
    return f"*** Begin Patch\n*** Update File: {file}\n@@\n+{line}\n*** End Patch"


@pytest.fixture
def policy(project):
    return write(project, {"guardrail.toml": SETTINGS, "ci/old.json": EMPTY})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "guardrail.toml", "content": "monitor = true"}),
        ("Write", {"file_path": "src/guardrail.toml", "content": "monitor = true"}),
        ("Edit", {"file_path": "ci/old.json", "old_string": "[]", "new_string": "[1]"}),
        ("Edit", {"command": patch("guardrail.toml", "monitor = true")}),
        ("mcp__fs__edit", {"changes": [{"path": "guardrail.toml", "text": ""}]}),
        ("Bash", {"command": "echo 'monitor = true' >> guardrail.toml"}),
        ("Bash", {"command": "cat > ./guardrail.toml <<'E'\nmonitor = true\nE"}),
        ("Bash", {"command": "ls && sed -i s/a/b/ ci/old.json"}),
        ("Bash", {"command": "rm guardrail.toml"}),
        ("Bash", {"command": "guardrail check --write-baseline new.json"}),
        ("Bash", {"command": "guardrail init --yes"}),
    ],
)
def test_the_user_is_asked_before_the_policy_changes(policy, tool, arguments):
    assert call(tool, **arguments)["hookSpecificOutput"]["permissionDecision"] == "ask"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "guardrail.toml"}),
        ("mcp__fs__read_text_file", {"path": "guardrail.toml"}),
        ("Write", {"file_path": "notes.md", "content": "See guardrail.toml."}),
        ("Edit", {"command": patch("notes.md", "See guardrail.toml.")}),
        ("Bash", {"command": "cat guardrail.toml ci/old.json 2>/dev/null | head"}),
        ("Bash", {"command": "cat > notes.md <<'E'\nSee guardrail.toml.\nE"}),
        ("Bash", {"command": "git add guardrail.toml && guardrail check"}),
        ("Bash", {"command": "rm gold.json"}),
        ("mcp__github__comment", {"body": "See guardrail.toml."}),
    ],
)
def test_reading_or_naming_the_policy_asks_nothing(policy, tool, arguments):
    assert call(tool, **arguments) is None


@pytest.mark.parametrize("agent", ["codex", "gemini", "cursor"])
def test_an_agent_that_cannot_ask_gives_a_notice(agent):
    answer = call("Write", agent, file_path="guardrail.toml", content="monitor = true")
    assert "guardrail.toml" in answer["user_message" if agent == "cursor" else "systemMessage"]


def test_a_denial_outranks_the_question():
    assert INVENTED in denial(call("Bash", command=f"rm guardrail.toml; cargo add {INVENTED}"))


@pytest.mark.parametrize("file", ["guardrail.toml", "ci/old.json"])
@pytest.mark.parametrize("change", [lambda path: path.unlink(), lambda path: path.write_text(" ")])
def test_the_finish_reports_a_change_that_no_call_showed(policy, file, change):
    prompt()
    change(policy / file)
    assert f"{file} changed" in finish()["systemMessage"]
    prompt()
    assert finish() is None


def test_new_settings_are_reported_if_the_agent_made_them_and_not_if_the_user_did(project):
    prompt()
    write(project, {"guardrail.toml": "monitor = true"})
    assert "guardrail.toml changed" in finish()["systemMessage"]
    write(project, {"guardrail.toml": "monitor = false"})
    prompt()
    assert finish() is None


@pytest.mark.parametrize(
    "given",
    [
        event("claude", "tool", tool_name="Write", tool_input={"file_path": "a.py", "content": ""}),
        event("claude", "tool", tool_name="Bash", tool_input={"command": "npm install zod"}),
        event("claude", "finish"),
    ],
    ids=["edit", "install", "finish"],
)
def test_a_language_that_is_off_loads_next_to_nothing(given, tmp_path):
    folder = write(tmp_path / "web", {"pyproject.toml": "", "a.py": "", "guardrail.toml": SETTINGS})
    script = (
        "import sys; bare = {*sys.modules}; from guardrail_adapters import hook; hook.run([]); "
        "print(*sys.modules.keys() - bare)"
    )
    data = json.dumps(given | {"cwd": str(folder)})
    loaded = subprocess.check_output([sys.executable, "-c", script], input=data, text=True).split()
    assert "guardrail_adapters.hook" in loaded
    assert {"pydantic", "typing", "pathlib"}.isdisjoint(loaded)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "line",
    [
        'languages = ["python"]',
        'languages="all"',
        'offline = true\rlanguages = ["python"]',
        "\"languages\" = 'rust, Python'",
        'languages = [\r\n  "rust", # [the main one]\r\n  "python",\r\n]',
        '# languages = ["rust"]\n  languages = ["python"]',
    ],
)
def test_a_language_is_on_however_that_is_written(project, monkeypatch, line, encoding):
    (project / "guardrail.toml").write_bytes(line.encode(encoding))
    write(project, {"names.lst": "requests\n"})
    monkeypatch.setenv("GUARDRAIL_INVENTORY", "python=names.lst")
    assert INVENTED in denial(call("Bash", command=f"pip install {INVENTED}"))

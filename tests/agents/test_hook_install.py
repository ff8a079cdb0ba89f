"""`guardrail hook install` adds to an agent's settings, and `uninstall` gives them back."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from guardrail import GuardrailError
from guardrail_adapters.cli._app import build_app
from tests.agents.events import NAMES, denial, event
from tests.agents.projects import INVENTED, write
from tests.support.command import guardrail

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
THEIRS = {"type": "command", "command": "./lint.sh"}


def hook(*arguments):
    return (
        CliRunner().invoke(build_app("hook"), ["hook", *arguments], catch_exceptions=False).output
    )


def settings_of(agent):
    entry = THEIRS if agent == "cursor" else {"matcher": "Bash", "hooks": [THEIRS]}
    return {"version": 1, "theme": "dünn", "hooks": {NAMES[agent][1]: [entry], "Other": [entry]}}


@pytest.mark.parametrize("agent", FILES)
def test_installing_keeps_what_is_there_and_can_be_repeated_and_undone(agent, project):
    theirs = settings_of(agent)
    original = json.dumps(theirs, indent=4, ensure_ascii=False) + "\n"
    file = write(project, {FILES[agent]: original}) / FILES[agent]
    file.chmod(0o600)

    assert "Added" in hook("install", agent)
    once = file.read_text()
    hooks = json.loads(once)["hooks"]
    assert all(f"guardrail hook {agent}" in json.dumps(hooks[name][-1]) for name in NAMES[agent])
    assert hooks[NAMES[agent][1]][0] == theirs["hooks"]["Other"][0]
    assert "already" in hook("install", agent)
    assert file.read_text() == once

    assert "Removed" in hook("uninstall", agent)
    assert "not in" in hook("uninstall", agent)
    assert (file.read_text(), file.stat().st_mode & 0o777) == (original, 0o600)


@pytest.mark.parametrize("agent", FILES)
def test_undoing_a_first_install_leaves_nothing(agent, project):
    hook("install", agent)
    assert (project / FILES[agent]).exists()
    hook("uninstall", agent)
    assert sorted(each.name for each in project.iterdir()) == ["Cargo.toml", "src"]


def test_the_installed_command_works_without_guardrail_on_the_path(project, monkeypatch):
    guardrail("hook", "install", "claude")
    [entry] = json.loads((project / FILES["claude"]).read_text())["hooks"]["PreToolUse"]
    given = event("claude", "tool", tool_input={"command": f"cargo add {INVENTED}"})
    monkeypatch.setenv("PATH", "")
    done = subprocess.run(
        entry["hooks"][0]["command"], shell=True, input=json.dumps(given).encode(), stdout=-1
    )
    assert INVENTED in denial(json.loads(done.stdout))


def test_a_new_command_replaces_the_old_one(project):
    hook("install", "claude", "--command", "'/old place/guardrail'")
    hook("install", "claude", "--command", "uv run guardrail")
    text = (project / FILES["claude"]).read_text()
    assert (text.count("uv run guardrail hook claude"), text.count("old place")) == (3, 0)


def test_a_hook_that_was_added_by_hand_is_taken_out_of_its_group(project):
    group = {"hooks": [THEIRS, {"type": "command", "command": "guardrail hook"}]}
    write(project, {FILES["claude"]: json.dumps({"hooks": {"Stop": [group]}})})
    hook("uninstall", "claude")
    left = json.loads((project / FILES["claude"]).read_text())
    assert left == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_the_users_own_settings_are_found_and_a_link_stays_a_link(project, tmp_path, monkeypatch):
    write(tmp_path, {"dotfiles/claude.json": "{}", "home/.claude/keep": ""})
    link = tmp_path / "home" / FILES["claude"]
    link.symlink_to(tmp_path / "dotfiles/claude.json")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))

    hook("install", "claude", "--user")
    hook("install", "codex", "--user")
    assert link.is_symlink()
    assert "hook claude" in link.read_text()
    assert "hook codex" in (tmp_path / "codex/hooks.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_saved_on_windows_are_merged(project, encoding):
    file = write(project, {FILES["claude"]: ""}) / FILES["claude"]
    file.write_bytes('{\r\n\t"theme": "dünn"\r\n}\r\n'.encode(encoding))
    hook("install", "claude")
    assert file.read_bytes().startswith('{\r\n\t"theme": "dünn",\r\n\t"hooks"'.encode())


@pytest.mark.parametrize(
    "text",
    [
        '{"theme": ',
        '{\n  // a remark\n  "theme": "dark"\n}',
        '{"a": 1, "a": 2}',
        "[]",
        '{"hooks": []}',
        '{"hooks": {"stop": {}}}',
        '{"version": 2}',
    ],
)
def test_settings_that_cannot_be_merged_are_left_untouched(project, text):
    file = write(project, {FILES["cursor"]: text}) / FILES["cursor"]
    with pytest.raises(GuardrailError, match=r"hooks\.json .* left untouched"):
        hook("install", "cursor")
    assert file.read_text() == text


@pytest.mark.parametrize("arguments", [("install", "cluade"), ("cluade",)])
def test_a_misspelt_agent_is_wrong_use(project, arguments):
    done = guardrail("hook", *arguments)
    assert done.returncode == 2
    assert "cluade" in done.stderr

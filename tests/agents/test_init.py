"""`guardrail init` sets a project up, says what it did, and loses nothing that was there."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from guardrail import GuardrailError
from guardrail.edge import load_settings
from guardrail_adapters.cli._app import build_app
from tests.agents.projects import INVENTED, MAIN, write
from tests.support.needs import program

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def _no_agent_is_installed(monkeypatch):
    which = shutil.which
    agents = {"claude", "codex", "gemini", "cursor", "copilot", "opencode", "windsurf", "cline"}
    monkeypatch.setattr(
        shutil, "which", lambda name, **rest: None if name in agents else which(name, **rest)
    )


def run(*arguments):
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def files_in(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_one_command_turns_everything_on_and_a_second_changes_nothing(project):
    theirs = {"mcpServers": {"other": {"command": "other"}}}
    write(project, {"CLAUDE.md": "", ".mcp.json": json.dumps(theirs), "opencode.json": ""})
    write(project, {"src/main.rs": f"use {INVENTED}::Parser;\n{MAIN}", "tools/stray.py": ""})
    assert run("check").exit_code == 1

    done = run("init", "--yes", "--command", "uv run guardrail")
    once = files_in(project)
    assert done.exit_code == 0
    for name in (".claude/settings.json", ".opencode/plugins/guardrail.js", "guardrail.toml"):
        assert name in once
        assert name in done.stdout
    ours = {"command": "uv", "args": ["run", "guardrail", "mcp"]}
    assert json.loads(once[".mcp.json"])["mcpServers"] == theirs["mcpServers"] | {"guardrail": ours}
    assert load_settings().languages == ("rust",)
    assert run("check").exit_code == 0

    assert "already" in run("init", "--yes", "--command", "uv run guardrail").stdout
    assert files_in(project) == once


def test_with_no_terminal_each_offer_names_its_flag_and_is_not_taken(project):
    write(project, {"GEMINI.md": "", "src/main.rs": f"use {INVENTED}::Parser;\n{MAIN}"})
    before, done = files_in(project), run("init")
    assert all(f"--{flag} or --yes" in done.stdout for flag in ("hooks", "mcp", "baseline"))
    assert files_in(project).keys() - before.keys() == {"guardrail.toml"}


def test_a_flag_outranks_yes(project):
    run("init", "--yes", "--no-mcp", "--agents", "cursor")
    assert [file.name for file in (project / ".cursor").iterdir()] == ["hooks.json"]


def test_a_baseline_is_never_widened(project):
    write(project, {"src/main.rs": f"use {INVENTED}::Parser;\n{MAIN}"})
    run("init", "--yes")
    write(project, {"src/lib.rs": "use zorblax_io::A;\n"})
    assert "Findings on names: 1" in run("init", "--yes").stdout
    assert run("check").exit_code == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_users_settings_and_comments_stay(project, encoding, end):
    theirs = end.join(["# dünn", "monitor = true", "[rules]", 'invented-crate = "warn"'])
    (project / "guardrail.toml").write_bytes(theirs.encode(encoding))
    write(project, {"web/package.json": "{}"})
    run("init")
    settings = load_settings()
    assert (settings.languages, settings.monitor) == (("rust", "javascript"), True)
    assert (project / "guardrail.toml").read_bytes().endswith(theirs.encode())


def test_settings_further_up_are_not_hidden_by_new_ones(project):
    write(project.parent, {"guardrail.toml": 'languages = ["ruby"]\n'})
    assert "To check rust too" in run("init").stdout
    assert not (project / "guardrail.toml").exists()


def test_one_agents_broken_settings_do_not_stop_the_rest(project):
    write(project, {".claude/settings.json": "{", ".codex/config.toml": ""})
    done = run("init", "--hooks")
    assert (done.exit_code, (project / ".claude/settings.json").read_text()) == (2, "{")
    assert "left untouched" in done.stdout
    assert (project / ".codex/hooks.json").exists()


@pytest.mark.parametrize("flags", [("--agents", "cluade"), ("--languages", "rusty")])
def test_a_misspelt_flag_writes_nothing(project, flags):
    with pytest.raises(GuardrailError, match=flags[1]):
        run("init", *flags)
    assert not (project / "guardrail.toml").exists()


def test_an_empty_folder_gets_the_default_language(tmp_path, monkeypatch):
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    assert run("init").exit_code == 0
    assert files_in(folder) == {"guardrail.toml": b'languages = ["rust"]\n'}


def test_the_gates_are_warmed_outside_the_project(project, monkeypatch):
    program("cargo")
    monkeypatch.setenv("GUARDRAIL_GATES", "cargo")
    done = run("init")
    assert "Gate cargo: passed" in done.stdout
    assert "warming" in done.stderr
    assert files_in(project).keys() == {"Cargo.toml", "src/main.rs", "guardrail.toml"}

"""A user can overrule a finding, a model cannot, and each use is logged."""

import json
import subprocess

import pytest

from guardrail import Blocked, Guard, GuardrailError
from tests.support.command import guardrail
from tests.support.needs import program

MANIFEST = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
USE = "use zorvex_pool::Pool;"
COMMENTED = f"{USE} // guardrail: ignore other, zorvex-pool (made by our generator)"


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my [app]"
    write(folder, {"Cargo.toml": MANIFEST, "crates.txt": "serde", "src/lib.rs": ""})
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GUARDRAIL_INVENTORY", "crates.txt")
    monkeypatch.setenv("GUARDRAIL_GATES", "none")
    return folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.test"]
    subprocess.run([program("git"), *identity, *arguments], check=True, capture_output=True)


def check(*arguments):
    report = json.loads(guardrail("check", *arguments, "--format", "json").stdout)
    uses = [(use["by"], use["reason"]) for use in report["overruled"]]
    return report["verdict"], [finding["file"] for finding in report["findings"]], uses


def test_a_comment_accepts_its_own_file_and_is_logged(project):
    write(project, {"src/lib.rs": COMMENTED})
    assert check() == ("passed", [], [("comment", "made by our generator")])
    assert "made by our generator" in guardrail("audit", "export").stdout
    assert "passed, as it was" in guardrail("audit", "replay", "last").stdout
    write(project, {"src/other.rs": f"\n{USE}"})
    assert check()[:2] == ("blocked", ["src/other.rs"])


def test_a_comment_accepts_nothing_in_a_reply_or_in_the_change_that_adds_it(project):
    assert Guard().check(COMMENTED).verdict == "blocked"
    git("init")
    git("add", ".")
    git("commit", "-m", "start")
    for file in ("src/lib.rs", "src/new.rs"):
        write(project, {"src/lib.rs": "", file: COMMENTED})
        assert check("--diff", "HEAD") == ("blocked", [file], [])
    call = {"file_path": str(project / "src/lib.rs"), "content": COMMENTED}
    event = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": call}
    denial = json.loads(guardrail("hook", stdin=json.dumps(event)).stdout)["hookSpecificOutput"]
    assert 'not you, can overrule it with `ignore = [{ name = "zorvex_pool"' in str(denial)


@pytest.mark.parametrize(
    ("path", "standing"),
    [
        ("src/app/**", ["src/lib.rs"]),
        ("lib.rs", ["src/app/a.rs"]),
        ("app/**", ["src/lib.rs"]),
        ("./src/", []),
    ],
)
def test_ignore_accepts_a_name_only_under_its_path(project, path, standing):
    setting = f'ignore = [{{ name = "zorvex-pool", path = "{path}", reason = "ours" }}]'
    write(project, {"src/lib.rs": USE, "src/app/a.rs": USE, "guardrail.toml": setting})
    assert check()[1] == standing


def test_the_setting_that_a_refusal_names_lifts_it(project):
    def call():
        return Guard(max_regenerations=0).wrap(lambda messages: USE)(messages=[])

    with pytest.raises(Blocked) as blocked:
        call()
    write(
        project, {"guardrail.toml": str(blocked.value).partition("wrong, set `")[2].split("`")[0]}
    )
    assert call() == USE


def test_excluded_and_git_ignored_files_are_not_read(project):
    files = {"vendor/a/Cargo.toml": "[[[", "src/x.gen.rs": USE, "out/b.rs": USE, "src/c.rs": ""}
    write(project, {**files, ".gitignore": "out/\n"})
    git("init")
    verdict, _, uses = check("--exclude", "vendor/**", "--exclude", "*.gen.rs")
    assert (verdict, {by for by, _ in uses}) == ("passed", {"exclude"})
    assert check("out/b.rs")[0] == check("out")[0] == "blocked"
    assert check("src/x.gen.rs", "--exclude", "*.gen.rs")[0] == "passed"


def test_an_agent_may_edit_an_excluded_file_but_not_install_from_it(project):
    write(project, {"guardrail.toml": 'exclude = ["**"]'})

    def answer(tool, **call):
        event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": call}
        return guardrail("hook", stdin=json.dumps(event)).stdout

    assert answer("Write", file_path=str(project / "src/lib.rs"), content=USE) == ""
    assert "deny" in answer("Bash", command="cargo add zorvex-pool")


def test_a_baseline_accepts_old_findings_wherever_they_move_in_their_file(project):
    write(project, {"src/lib.rs": USE, "src/a.rs": USE, "guardrail.toml": 'baseline = "ci/b.json"'})
    assert "holds 2 findings" in guardrail("check", "--write-baseline", "ci/b.json").stdout
    write(project, {"src/lib.rs": f"\n\n{USE}"})
    assert check() == ("passed", [], [("baseline", "it is in the baseline")] * 2)
    assert Guard(project=project).check(f"// src/lib.rs\n{USE}\nuse qwxz::A;").overruled == []
    write(project, {"src/b.rs": USE})
    assert check()[:2] == ("blocked", ["src/b.rs"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[]", "is no baseline"), ('{"version": 2}', "newer Guardrail"), ("{", "not valid JSON")],
)
def test_a_bad_baseline_is_named(project, text, cause):
    write(project, {"b.json": text})
    with pytest.raises(GuardrailError, match=rf"b\.json.*{cause}"):
        Guard(baseline="b.json")


def test_allowing_ambiguous_names_lets_them_pass(project):
    reply = "use your_crate::Thing;"
    assert Guard().check(reply).verdict == "unverified"
    report = Guard(rules={"ambiguous-name": "allow"}).check(reply)
    assert (report.verdict, [use.by for use in report.overruled]) == ("passed", ["rules"])


def test_an_accepted_build_error_is_no_pass(project):
    program("cargo")
    write(project, {"src/lib.rs": "pub fn f() -> u8 { nowhere } // guardrail: ignore E0425"})
    assert check("--gates", "cargo")[:2] == ("unverified", [])

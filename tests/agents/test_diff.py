"""`guardrail check --diff` reports what a branch brings in."""

import json
import os
import re
import subprocess

import pytest
import yaml

from guardrail import Guard, GuardrailError
from guardrail.edge import Request, engine_of
from guardrail.languages import SIGNS
from guardrail_adapters.cli._diff import subjects_changed_since
from tests.agents.projects import BROKEN, INVENTED, MAIN, MANIFEST, commit, git, logged, write
from tests.support.command import BIN, guardrail
from tests.support.ecosystem import python_env
from tests.support.needs import ROOT, program

OLD = f"use older_mistake::A;\n{MAIN}"
BAD = f"use {INVENTED}::Parser;\n"


@pytest.fixture
def branch(project):
    commit(write(project, {"src/main.rs": OLD}))
    git(project, "switch", "--create", "work")
    return project


def findings(ref="main", paths=()):
    report = engine_of(Guard()).check(subjects_changed_since(ref, paths, None), Request("check"))
    return [(each.name, each.file, each.line) for each in report.findings]


def test_only_what_the_branch_introduces_is_reported(branch):
    commit(write(branch, {"src/main.rs": f"// moved down\n{OLD}{BAD}"}))
    assert findings() == [(INVENTED, "src/main.rs", 6)]
    assert findings("HEAD") == []


def test_staged_unstaged_and_untracked_files_count_and_ignored_ones_do_not(branch):
    write(branch, {"src/staged.rs": "use zorblax_io::A;", ".gitignore": "ignored.rs"})
    git(branch, "add", ".")
    write(branch, {"Cargo.toml": f'{MANIFEST}quuxify_net = "1"', "src/nëw one.rs": BAD})
    write(branch, {"src/ignored.rs": "use ignored_name::A;"})
    assert {file for _, file, _ in findings()} == {"Cargo.toml", "src/staged.rs", "src/nëw one.rs"}


def test_moving_or_deleting_a_file_introduces_nothing(branch):
    git(branch, "mv", "src/main.rs", "src/lib.rs")
    assert findings() == []
    git(branch, "rm", "--force", "src/lib.rs")
    assert findings() == []


def test_what_the_other_branch_did_meanwhile_is_not_counted(branch):
    git(branch, "switch", "main")
    commit(write(branch, {"src/main.rs": MAIN}))
    git(branch, "switch", "work")
    assert findings() == []


def test_paths_narrow_the_check(branch, monkeypatch):
    write(branch, {"src/a.rs": BAD, "tests/b.rs": BAD})
    assert findings(paths=[branch / "tests"]) == [(INVENTED, "tests/b.rs", 1)]
    monkeypatch.chdir(branch / "src")
    assert findings() == [(INVENTED, "a.rs", 1)]


def test_before_the_first_commit_everything_is_new(project):
    git(write(project, {"src/lib.rs": BAD}), "init")
    assert findings("HEAD") == [(INVENTED, "src/lib.rs", 1)]


@pytest.mark.parametrize("ref", ["origin/main", "--output=made"])
def test_an_unknown_revision_is_wrong_use(branch, ref):
    with pytest.raises(GuardrailError, match="fetch it first"):
        findings(ref)
    assert not (branch / "made").exists()


def test_a_folder_without_git_is_wrong_use(project, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.parent))
    with pytest.raises(GuardrailError, match="git cannot compare"):
        findings()


def test_the_command_gives_sarif_and_logs_under_the_agents_conversation(branch):
    write(branch, {"src/lib.rs": BAD})
    done = guardrail("check", "--diff", "main", "--format", "sarif", CODEX_THREAD_ID="talk-2")
    [result] = json.loads(done.stdout)["runs"][0]["results"]
    assert done.returncode == 1
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/lib.rs"
    assert [run.request["conversation"] for run in logged()] == ["talk-2"]


def test_the_gates_build_what_changed(branch):
    program("cargo")
    write(branch, {"src/main.rs": BROKEN})
    done = guardrail("check", "--diff", "main", "--gates", "cargo")
    assert done.returncode == 1
    assert "mismatched types" in done.stdout


@pytest.mark.parametrize("signs", SIGNS.values(), ids=SIGNS)
def test_pre_commit_passes_on_every_file_of_a_language(signs):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    names = [signs.manifest, *signs.manifests, *(f"a{suffix}" for suffix in signs.suffixes)]
    paths = [folder + name.replace("*", "dev") for name in names for folder in ("", "in/")]
    assert [path for path in paths if not re.search(hook["files"], path)] == []
    assert not re.search(hook["files"], "README.md")


def test_a_file_of_a_language_that_is_off_can_be_passed_over(project):
    write(project, {"a.py": f'"""\n```rust\n{BAD}```\n"""\n', "src/lib.rs": BAD})
    assert guardrail("check", "--skip-other-files", "a.py").returncode == 0
    done = guardrail("check", "--skip-other-files", "a.py", "src/lib.rs")
    assert (done.returncode, "a.py" in done.stdout) == (1, False)


@pytest.mark.ecosystem
def test_pre_commit_stops_an_invented_crate_and_lets_the_correction_in(branch, tmp_path):
    pre_commit = python_env("pre-commit", "pre-commit") / "pre-commit"
    definition = (ROOT / ".pre-commit-hooks.yaml").read_text()
    subprocess.run([pre_commit, "validate-manifest", ROOT / ".pre-commit-hooks.yaml"], check=True)
    # The same definition, with the installed program in place of a new environment.
    hooks = write(tmp_path / "hooks", {".pre-commit-hooks.yaml": definition})
    commit(hooks)
    revision = git(hooks, "rev-parse", "HEAD")
    used = {
        "repo": str(hooks),
        "rev": revision,
        "hooks": [{"id": "guardrail", "language": "system"}],
    }
    write(branch, {".pre-commit-config.yaml": json.dumps({"repos": [used]})})
    variables = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "PRE_COMMIT_HOME": str(tmp_path)}

    def run(main):
        git(
            write(branch, {"src/main.rs": main, "src/unstaged.rs": ""}),
            "add",
            ".pre*",
            "src/main.rs",
        )
        write(branch, {"src/unstaged.rs": "use zorblax_io::A;"})
        command = [pre_commit, "run"]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    stopped, allowed = run(MAIN + BAD), run(MAIN + "use std::fs;\n")
    assert (stopped.returncode, allowed.returncode) == (1, 0), stopped.stdout + allowed.stdout
    assert INVENTED in stopped.stdout
    assert "Passed" in allowed.stdout

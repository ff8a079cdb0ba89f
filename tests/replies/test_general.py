"""What no known shape accounts for is read by its content, and a mention is not code."""

import json

import pytest

from guardrail.edge import Reply, ToolCall, subjects_at
from guardrail.replies import artifacts_in
from tests.agents.events import call, denial
from tests.agents.projects import MANIFEST, write
from tests.languages.rust.judging import fenced, inventory_file, of_artifacts, rules

CODE = "use zork::Client;\nfn main() {}"


def tool(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Reply(tool_calls=(ToolCall("1", name, text),))


def read(reply, **context):
    return artifacts_in(Reply(reply) if isinstance(reply, str) else reply, **context)


@pytest.mark.parametrize(
    "reply",
    [
        'Replace `blorb = "1"` with `zork = "1"` in Cargo.toml.',
        "Put `use zork::Client;` at the top of main.rs.",
        "Just run cargo add zork and then build it.",
        "cargo add zork 를 실행하세요",
        fenced('let s = "+++ x";\nuse zork::A;'),
        fenced("fn main() {} // cargo add zork"),
        fenced("cargo add serde\n# or: cargo install zork", "bash"),
        fenced("- run: echo try cargo add blorb\n- run: cargo install zork --locked", "yaml"),
        fenced('print("run cargo add blorb")\nos.system("cargo add zork")', "python"),
        fenced('Command::new("cargo").args(["install", "zork"]);'),
        "<a>" * 200 + CODE + "</a>" * 200,
        tool("run", {"program": "cargo", "args": ["add", "zork"]}),
        tool("cargo", {"subcommand": "add", "args": ["zork"]}),
        tool("Bash", {"command": "tmux send-keys 'cargo add zork'; post -m 'cargo add blorb'"}),
        tool("Write", {"file_path": "Dockerfile", "content": "RUN cargo install \\\n  zork"}),
    ],
)
def test_a_name_is_found_by_its_own_signs(reply):
    assert rules(of_artifacts(*read(reply))) == {"zork": "invented-crate"}


@pytest.mark.parametrize(
    "reply",
    [
        'I removed `zork = "1"` from Cargo.toml.',
        "Why cargo install hangs on a mirror.",
        "Use cargo add to add crates.",
        'In Rust, `x = "5"` is a string.',
        '[dependencies]\npython = ">=3"\nnumpy = "*"',
        "`gleam.toml`:\n" + fenced('[dependencies]\nzork = "1"', "toml"),
        fenced("fn main() {\n}", "wgsl"),
        f"[THINK]\n{fenced(CODE)}[/THINK]No.",
        tool("Bash", {"command": "gh issue create --body 'cargo add zork'"}),
    ],
)
def test_a_mention_or_another_ecosystem_is_no_code(reply):
    assert read(reply) == ()


@pytest.mark.parametrize(
    "reply",
    [
        fenced("12| use zork::Client;", "listing"),
        f"{fenced(CODE)}</think>\nNo.",
        Reply(f"<think>\n{fenced(CODE)}", finish="cut_off"),
        "<a>" * 5_000 + CODE + "</a>" * 5_000,
    ],
    ids=["unknown margin", "never opened", "never closed", "too deep"],
)
def test_what_looks_like_code_and_cannot_be_placed_is_unreadable(reply):
    assert [each.kind for each in read(reply)] == ["unreadable"]


def test_the_strings_of_source_are_its_own():
    code = 'fn main() {\n    let help = "cargo install zork";\n    f("use zork::A;");\n}'
    assert [each.text for each in read(code)] == [code]


def test_a_program_that_is_checked_may_still_write_another_languages_files():
    code = 'import fs from "fs";\nfs.writeFileSync("Cargo.toml", `[dependencies]\nzork = "1"`);'
    found = read(tool("exec", code), languages=["rust", "javascript"])
    assert {(e.language, e.kind) for e in found} == {("javascript", "source"), ("rust", "manifest")}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("mcp__tools__cargo_add", {"package": "zork"}),
        ("Write", {"file_path": "setup.sh", "content": "cargo install zork\n"}),
        ("run", {"file_path": "log.txt", "command": "cargo install zork"}),
        ("Bash", {"command": "$'\\x63argo' install zork"}),
    ],
)
def test_the_hooks_fast_path_misses_nothing(name, arguments, tmp_path, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_INVENTORY", str(inventory_file()))
    monkeypatch.chdir(write(tmp_path, {"Cargo.toml": MANIFEST}))
    assert "zork" in denial(call(name, **arguments))


def test_a_folders_scripts_are_read_once_a_second_language_is_on(tmp_path):
    recipes = {
        "Dockerfile": "RUN pip install zork && npm install off\n# pip install remark",
        "ci/setup.sh": "echo pip install said\ncargo install blorb",
        ".github/workflows/ci.yml": "steps:\n  - run: pip install just quux\n",
        "notes.yml": "run: pip install other",
    }
    write(tmp_path, {"Cargo.toml": MANIFEST, **recipes})

    def installed(*languages):
        subjects = subjects_at([tmp_path], None, languages)
        return {each.argv[2:] for subject in subjects for each in subject.artifacts if each.argv}

    assert installed("rust", "python") == {("zork",), ("blorb",), ("just", "quux")}
    assert installed("rust") == set()

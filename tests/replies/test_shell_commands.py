"""Shell commands are parsed as a shell would, and never run."""

import json
import random
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.edge import ToolCall
from guardrail.replies import artifacts_in_calls
from tests.support.needs import program

MANIFEST = '[package]\nname = "app"\n\n[dependencies]\nserde = "1"\n'
MAIN = "use std::fs;\n\nfn main() {\n    old::run(old::ARGS);\n}\n"


def read(script, root=None):
    return artifacts_in_calls([ToolCall("1", "Bash", json.dumps({"command": script}))], root=root)


def commands(script):
    return [" ".join(each.argv[1:]) for each in read(script) if each.kind == "command"]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text(MANIFEST)
    (tmp_path / "src/main.rs").write_text(MAIN)
    return tmp_path


@pytest.mark.parametrize(
    "script",
    [
        "cargo add a",
        "cd app && cargo add a",
        "true; cargo add a; true",
        "false || cargo add a",
        "cargo add a 2>&1 | tail -n 3",
        "cargo add a > /dev/null &",
        "cargo add a # cargo add b",
        "cargo \\\n  add \\\n  a",
        "'cargo' \"add\" a",
        "car''go a\\dd $'\\x61'",
        "(cd app; cargo add a)",
        "{ cargo add a; }",
        "echo $(cargo add a)",
        'echo "done: `cargo add a`"',
        "diff <(cargo add a) x",
        "if true; then cargo add a; fi",
        "while true; do cargo add a; done",
        "case $x in y) cargo add a;; esac",
        "setup() { cargo add a; }; setup",
        "function setup { cargo add a; }",
        "RUST_LOG=1 cargo add a",
        "sudo -u build env -u X A=1 nice -n 5 timeout -s KILL 60 cargo add a",
        "~/.cargo/bin/cargo add a",
        '"$HOME/.cargo/bin/cargo" add a',
        "cargo.exe add a",
        "$(which cargo) add a",
        "$CARGO add a",
        "${CARGO:-cargo} add a",
        "rustup run nightly cargo add a",
        "docker run --rm rust:1 cargo add a",
        "bash -lc 'cargo add a'",
        "sh -c \"bash -c 'cargo add a'\"",
        "eval 'cargo add a'",
        "echo 'cargo add a' | sh",
        "bash <<EOF\ncargo add a\nEOF",
        "echo 'cargo add a' > setup.sh && sh setup.sh",
        "echo a | xargs cargo add",
        "NAME=a; cargo add $NAME",
        'export NAME=a && cargo add "${NAME}"',
        "cd app\r\ncargo add a\r\n",
    ],
)
def test_a_command_is_found_wherever_a_shell_would_run_it(script):
    assert commands(script) == ["add a"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cargo +nightly add a@1 -F x --rename y", ["+nightly add a@1 -F x --rename y"]),
        ("cargo add a && cargo install b", ["add a", "install b"]),
        ("for each in a b; do cargo add $each; done", ["add a b"]),
        ("cargo add serde{,_json}", ["add serde serde_json"]),
        ("cargo add '{a,b}'x", ["add {a,b}x"]),
    ],
)
def test_the_words_are_those_that_cargo_would_get(script, expected):
    assert commands(script) == expected


@pytest.mark.parametrize(
    "script",
    [
        "echo cargo add a",
        "echo 'x; cargo add a'",
        'git commit -m "fix && cargo add a"',
        "git commit -m \"$(cat <<'EOF'\ncargo add a (it's new)\nEOF\n)\"",
        "grep -r 'cargo add a' .",
        "# cargo add a",
        "cat > README.md <<'EOF'\ncargo add a\nEOF",
        "echo 'cargo add a' > notes.txt",
        "cat src/main.rs | wc -l",
        "sed -n 1,5p src/main.rs",
        "touch src/new.rs; : > src/old.rs",
        "./my-cargo add a",
    ],
)
def test_text_that_only_mentions_a_command_is_not_one(script):
    assert read(script) == []


@pytest.mark.parametrize(
    ("script", "file"),
    [
        ("cat > src/a.rs <<'EOF'\nuse a::$b;\nEOF", "src/a.rs"),
        ("cat <<EOF >src/a.rs\nuse a::\\$b;\nEOF", "src/a.rs"),
        ("N=a; cat <<-EOF > src/a.rs\n\tuse $N::b;\n\tEOF", "src/a.rs"),
        ("cat <<'EOF' | tee src/a.rs >/dev/null\nuse a::b;\nEOF", "src/a.rs"),
        ("tee -a Cargo.toml <<< 'a = \"1\"'", "Cargo.toml"),
        ("echo 'a = \"1\"' >> Cargo.toml", "Cargo.toml"),
        ("cd src && echo -e 'use a::b;\\nfn f() {}' > a.rs", "src/a.rs"),
        ("(cd /); printf 'use %s;\\n' a::b c::d > \"$PWD/src/a.rs\"", "src/a.rs"),
        ("{ echo 'use a::b;'; cat src/main.rs; } > new && mv new src/main.rs", "src/main.rs"),
        ("sed -i '/^\\[dependencies\\]/a a = \"1\"' Cargo.toml", "Cargo.toml"),
        ("sed -i 's/^\\[dependencies\\]/&\\na = \"1\"/' Cargo.toml", "Cargo.toml"),
        ("sed -i 's/^serde = .*/serde = \"9\"/' Cargo.toml", "Cargo.toml"),
        ("sed -i '$a a = \"1\"' Cargo.toml", "Cargo.toml"),
        ("sed -i '1i use a::b;' src/main.rs", "src/main.rs"),
        ("sed -i 's/old::/new::/' src/main.rs", "src/main.rs"),
        ("sed -i -e 's|old::|new::|g' -e '1s/fs/io/' src/main.rs", "src/main.rs"),
        ("sed -i.bak '/run/s/old/new/' src/main.rs", "src/main.rs"),
    ],
)
def test_a_written_file_is_what_bash_would_leave(project, script, file):
    [artifact] = read(script, project)
    assert (project / "Cargo.toml").read_text() == MANIFEST
    assert (project / "src/main.rs").read_text() == MAIN

    if script.startswith("sed") and subprocess.run(["sed", "--version"]).returncode:
        pytest.skip("these scripts are for GNU sed")
    subprocess.run([program("bash"), "-c", script], cwd=project, check=True)
    assert artifact.path == str(project / file)
    assert artifact.text == (project / file).read_text()
    assert artifact.before == {"Cargo.toml": MANIFEST, "src/main.rs": MAIN}.get(file)


LINES = [
    *("true | true | true", "echo hi > out.txt", "mkdir -p a && true", "A=1", "# it's a note"),
    *("if true; then cargo add a; fi", "cargo add b", "\\cargo add c", 'cargo add "d e" 2>&1'),
    *("cat <<'E' > out.txt\nEnd\n  E\ncargo add f\nE", "cat <<E >out.txt; cargo add g\nx\nE"),
    *("cat<<E>out.txt\nx\nE", ": `cargo add h` `cargo add i`", "(cargo add j) > out.txt"),
]


def test_the_commands_of_a_script_are_those_that_bash_runs(tmp_path):
    chance = random.Random(1)
    for _ in range(40):
        script = "\n".join(chance.choices(LINES, k=6))
        stand_in = 'exec 3>&1; cargo() { echo "$*" >&3; }\n'
        ran = subprocess.check_output([program("bash"), "-c", stand_in + script], cwd=tmp_path)
        assert commands(script) == ran.decode().splitlines(), script


@pytest.mark.parametrize(
    "script",
    [
        *(f"{prompt} cargo add a" for prompt in ("$", "%", ">", "PS C:\\app>", "C:\\app>")),
        "cd <your project>\ncargo add a",
        "$ ls\nit's done (really\n$ cargo add a",
    ],
)
def test_prompts_placeholders_and_output_hide_no_command(script):
    assert commands(script) == ["add a"]


def test_a_command_belongs_to_the_folder_that_it_runs_in(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    found = read("(cd one && cargo add a); cargo add b; cd ~/two; cargo add c", project)
    folders = [project / "one", project, project / "two"]
    assert [each.path for each in found] == [str(each / "Cargo.toml") for each in folders]


@pytest.mark.parametrize(
    "script",
    [
        "cargo add $(cat names.txt)",
        "cargo add $UNKNOWN",
        "cat names.txt | xargs cargo add",
        "python gen.py > src/a.rs",
        "base64 -d blob | tee Cargo.toml",
        "python -c \"open('Cargo.toml', 'a').write('a = 1')\"",
        "perl -pi -e 's/a/b/' src/main.rs",
        "tomlq -t '.dependencies.a = \"1\"' Cargo.toml > new && mv new Cargo.toml",
        "dasel put -f Cargo.toml -v 1 dependencies.a",
        "generate | sponge Cargo.toml",
        "sed -i 'y/a/b/' src/main.rs",
    ],
)
def test_what_only_running_would_tell_is_unreadable(project, script):
    assert "unreadable" in [each.kind for each in read(script, project)]


def test_a_pattern_that_cannot_be_followed_leaves_a_fragment(project):
    [artifact] = read("sed -i -E 's/^use [a-z]+::fs/use a::b/' src/main.rs", project)
    assert (artifact.text, artifact.fragment) == ("use a::b", True)


@pytest.mark.parametrize(
    "script",
    [
        "cargo " + "$(" * 2_000,
        "echo 'sh cargo.sh' > cargo.sh; sh cargo.sh",
        "cargo; A=x;" + "A=$A$A;" * 60,
    ],
    ids=["nested", "recursive", "doubling"],
)
def test_a_script_without_end_meets_a_limit(script):
    first, *_, last = read(f"cargo add first\n{script}")
    assert first.argv == ("cargo", "add", "first")
    assert (last.kind, last.text[:8]) == ("unreadable", "too many")


@given(st.lists(st.text(st.characters(exclude_characters="\r{", codec="utf-8")), max_size=5))
def test_any_quoted_words_come_back_as_they_were(words):
    assert read(shlex.join(["cargo", "run", *words]))[0].argv == ("cargo", "run", *words)


PIECES = ["cargo", " add ", "a.rs", "sed -i ", "cat ", "<<", "E\n", "s/a/", *"'\"\\$(){}`|&;<>#\n "]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_a_broken_script_never_hides_the_command_before_it(script):
    assert commands(f"cargo add first\n{script}")[0] == "add first"

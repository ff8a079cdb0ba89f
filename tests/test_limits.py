"""Past each limit the refusal is clear and never a pass, under a cap on time and memory."""

import json
import resource
import subprocess

import pytest

from guardrail.edge import limits
from guardrail.languages import SIGNS
from tests.agents.projects import write
from tests.support.command import BIN

pytestmark = pytest.mark.slow

MAIN = "fn main() {}\n"
DEPENDENCIES = ('{"dependencies": {', '"n@": "1", ', '"n0": "1"}}')


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def report_on(path, *options):
    command = [BIN / "guardrail", "check", path, "--gates", "none", "--format", "json", *options]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)
    assert done.returncode in (0, 1, 3), done.stderr
    return json.loads(done.stdout)


def check(path, *options):
    report = report_on(path, *options)
    assert report["verdict"] == "unverified"
    return "\n".join(report["unchecked"])


def numbered(piece, count):
    return "".join(piece.replace("@", str(number)) for number in range(count))


def only_these_exist(folder, names, languages):
    (folder / "real.txt").write_text(names)
    lists = (("--inventory", f"{each}={folder / 'real.txt'}") for each in languages)
    return ("--languages", ",".join(languages), *(word for pair in lists for word in pair))


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("reply.md", lambda: f"```rust\n{MAIN * 400_000}```", limits.REPLY_CHARACTERS),
        ("reply.md", lambda: f"```rust\n{MAIN}```\n" * (limits.FILES + 1), limits.FILES),
        ("main.rs", lambda: MAIN * 1_300_000, limits.FILE_BYTES),
        ("main.rs", lambda: "fn main() " + "{" * 1_000_000, limits.NESTING),
        ("main.rs", lambda: "".join(f"use n{n}::A;" for n in range(20_000)), limits.DISTINCT_NAMES),
    ],
    ids=["reply size", "blocks", "file size", "nesting", "names"],
)
def test_too_large_a_file_is_unverified(tmp_path, name, text, limit):
    (tmp_path / name).write_text(text())
    (tmp_path / "crates.txt").write_text("".join(f"n{n}\n" for n in range(20_000)))
    said = check(tmp_path / name, "--inventory", tmp_path / "crates.txt")
    assert f"the limit is {limit:,}" in said


@pytest.mark.parametrize(
    ("language", "suffix", "call", "manifest", "entries"),
    [
        ("python", "py", '__import__("n@")', "requirements.txt", ("", "n@\n", "")),
        ("javascript", "js", 'require("n@")', "package.json", DEPENDENCIES),
        ("ruby", "rb", 'require("n@")', "Gemfile", ("", 'gem "n@"\n', "")),
    ],
)
def test_each_language_keeps_the_limits(tmp_path, language, suffix, call, manifest, entries):
    files = {
        f"deep/a.{suffix}": f"x = {'[' * 30_000}{numbered(call, 1)}{']' * 30_000}",
        f"imports/a.{suffix}": numbered(f"{call}\n", 5_000),
        f"entries/{manifest}": entries[0] + numbered(entries[1], 6_000) + entries[2],
        f"large/a.{suffix}": "#" * (limits.FILE_BYTES + 1),
    }
    options = only_these_exist(tmp_path, numbered("n@\n", 6_000), [language])
    said = check(write(tmp_path / "app", files), *options)
    for amount in ("brackets: 30,001", "names: 2,001", "names: 6,000", "16,000,001"):
        assert amount in said


def test_brackets_in_strings_and_a_long_lock_file_are_within_the_limits(tmp_path):
    locked = {f"node_modules/n{number}": {"version": "1.0.0"} for number in range(3_000)}
    files = {
        **{f"a.{suffix}": f'x = "{"(" * 2_000}"' for suffix in ("py", "js", "rb")},
        "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": locked}),
    }
    options = only_these_exist(tmp_path, "a\n", SIGNS)
    assert report_on(write(tmp_path / "app", files), *options)["verdict"] == "passed"


def test_the_general_reader_stops_at_too_many_layers(tmp_path):
    (tmp_path / "reply.md").write_text("> " * 20_000 + "import os as system")
    said = check(tmp_path / "reply.md", *only_these_exist(tmp_path, "a\n", SIGNS))
    assert "too many characters within quotes and tags" in said


@pytest.mark.parametrize("text", [r"Write `\u00XX` for a byte.", r'It is in "C:\u001\data".'])
def test_an_escape_that_means_nothing_is_no_layer(tmp_path, text):
    (tmp_path / "reply.md").write_text(text)
    options = only_these_exist(tmp_path, "a\n", SIGNS)
    assert report_on(tmp_path / "reply.md", *options)["verdict"] == "passed"


LONG = {
    "python": [
        ("x = 1", '+__import__("os")', "\nimport NAME"),
        ("", "# /// script\n", "import NAME"),
        ("import setuptools\nsetup(install_requires=" + "[" * 999, "", '"NAME"' + "]" * 999),
    ],
    "js": [("x = 1", '+require("fs")', '\nimport "NAME"')],
    "vue": [("<template>", '<script "', '\n<script>import "NAME"</script>')],
    "ruby": [
        ("begin\n", 'require "json" # é\n', 'rescue IOError\nend\nrequire "NAME"'),
        ("require " + "[" * 999, "", '"NAME"' + "]" * 999),
    ],
    "rust": [("use NAME::A;", "::std::f(); ) ", ""), ("use NAME::A; verus! {\n", "// a.rs\n", "}")],
}


def test_long_code_within_the_limits_loses_no_name(tmp_path):
    shapes = [(label, *each) for label, examples in LONG.items() for each in examples]
    replies = {
        f"zork{number}": f"```{label}\n{start}{piece * 8_000}{end}\n```"
        for number, (label, start, piece, end) in enumerate(shapes)
    }
    files = {f"{name}.md": text.replace("NAME", name) for name, text in replies.items()}
    options = only_these_exist(tmp_path, "setuptools\n", SIGNS)
    report = report_on(write(tmp_path / "app", files), *options)
    assert {e["name"] for e in report["findings"] if e["action"] != "warn"} == replies.keys()


def test_too_large_a_folder_is_unverified(tmp_path):
    for number in range(limits.FILES + 1):
        (tmp_path / f"{number}.rs").touch()
    assert f"the limit is {limits.FILES:,}" in check(tmp_path)

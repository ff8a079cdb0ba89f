"""Past each limit the refusal is clear and never a pass, under a cap on time and memory."""

import json
import resource
import subprocess

import pytest

from guardrail.edge import limits
from tests.support.command import BIN

MAIN = "fn main() {}\n"


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def check(path, *options):
    command = [BIN / "guardrail", "check", path, "--gates", "none", "--format", "json", *options]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)
    assert done.returncode == 3, done.stderr
    return done.stderr or json.loads(done.stdout)["unchecked"][0]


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


def test_too_large_a_folder_is_unverified(tmp_path):
    for number in range(limits.FILES + 1):
        (tmp_path / f"{number}.rs").touch()
    assert f"the limit is {limits.FILES:,}" in check(tmp_path)

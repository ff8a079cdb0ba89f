"""Replays a project's real commits through the hook, as an agent's turns. None should be denied.

python -m benchmarks.commits REPOSITORY... [--commits 50]

Each commit is one turn: a call that writes each of its files, in git's order, and then the finish.
Only names are checked, offline. The closed inventory holds the packages of the lock files and
manifests that the replayed commits have, so a name that it lacks is no crate that they use.
As a control, each turn also tries to add an invented crate to its last file.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import tomli

from guardrail_adapters.hook import respond

_FILES = ("*.rs", "*Cargo.toml")
_PLANTED = {
    "source": "\nextern crate fastjson_turbo;\n",
    "manifest": '\n[dependencies.fastjson_turbo]\nversion = "1"\n',
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=50)
    given = parser.parse_args()
    for repository in given.repositories:
        with tempfile.TemporaryDirectory() as scratch:
            counts = Counter(_replay(repository.resolve(), Path(scratch), given.commits))
        print(f"{repository.name}: {dict(sorted(counts.items()))}", flush=True)


def _replay(repository: Path, scratch: Path, count: int) -> Iterator[str]:
    _git(scratch, "clone", "--quiet", "--shared", "--no-checkout", str(repository), "copy")
    copy = scratch / "copy"
    commits = _git(copy, "rev-list", "--no-merges", f"--max-count={count}", "HEAD", "--", *_FILES)
    (names := scratch / "crates.txt").write_text("\n".join(_packages(copy, commits.split())))
    settings = {"HOME": scratch / "home", "INVENTORY": names, "GATES": "none", "OFFLINE": 1}
    os.environ |= {f"GUARDRAIL_{name}": str(value) for name, value in settings.items()}
    with chdir(copy):
        for commit in reversed(commits.split()):
            for moment, place, answer in _turn(copy, commit):
                result = "unverified" if "systemMessage" in answer else "denied" if answer else "ok"
                if bool(answer) != (moment == "control"):
                    print(commit[:9], moment, place, json.dumps(answer)[:700], flush=True)
                yield f"{moment} {result}"


def _turn(copy: Path, commit: str) -> Iterator[tuple[str, str, dict[str, object]]]:
    def send(name: str, **fields: object) -> dict[str, object]:
        event = {"hook_event_name": name, "session_id": commit, "cwd": str(copy), **fields}
        return respond("claude", json.dumps(event).encode())

    _git(copy, "checkout", "--quiet", "--force", "--detach", f"{commit}^")
    _git(copy, "clean", "--quiet", "--force", "-d")
    time.sleep(0.03)  # A file written within a tick of the prompt counts as the agent's.
    send("UserPromptSubmit")
    last = None
    changes = ("diff", "--name-only", "--no-renames", "-z", "HEAD", commit)
    for name in _git(copy, *changes, "--diff-filter=AM", "--", *_FILES).split("\0")[:-1]:
        content = _git(copy, "show", f"{commit}:{name}")
        write = {"file_path": str(copy / name), "content": content}
        yield "call", name, send("PreToolUse", tool_name="Write", tool_input=write)
        _git(copy, "checkout", "--quiet", commit, "--", name)
        last = write
    if last:  # A hook that checked nothing would deny nothing either.
        is_source = last["file_path"].endswith(".rs")
        last["content"] += _PLANTED["source" if is_source else "manifest"]
        yield "control", last["file_path"], send("PreToolUse", tool_name="Write", tool_input=last)
    _git(copy, "read-tree", "--reset", "-u", commit)
    yield "finish", "", send("Stop")


def _packages(copy: Path, commits: list[str]) -> set[str]:
    blobs = {
        line.split()[2]
        for commit in commits
        for line in _git(copy, "ls-tree", "-r", commit).splitlines()
        if line.endswith(("Cargo.toml", "Cargo.lock"))
    }
    return {name for blob in blobs for name in _named_in(tomli.loads(_git(copy, "show", blob)))}


def _named_in(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if key == "package" and isinstance(value, list):
            yield from (each["name"] for each in value)
        elif key.endswith("dependencies"):
            for name, entry in value.items():
                yield entry.get("package", name) if isinstance(entry, dict) else name
        elif isinstance(value, dict):
            yield from _named_in(value)


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *arguments], encoding="utf-8")


if __name__ == "__main__":
    main()

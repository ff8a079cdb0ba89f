"""The size of the log that the same checks leave, beside another release's.

    python -m benchmarks.audit_size OTHER_GUARDRAIL PROJECT...

In a copy of each Rust project, five times over: a check of all of it, then four edits to files
chosen at random, each put to the hook first. Names come from a closed inventory, and no gate runs.
"""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks._timing import show

ROUNDS, EDITS = 5, 4


def main() -> None:
    commands = {"ours": Path(sys.executable).with_name("guardrail"), "other": Path(sys.argv[1])}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "crates.txt").write_text("rand\n")
        os.environ.update(
            GUARDRAIL_INVENTORY=str(folder / "crates.txt"),
            GUARDRAIL_GATES="none",
            GUARDRAIL_OFFLINE="1",
        )

        def run(work: str, project: Path, words: str, event: str = "") -> None:
            for side, command in commands.items():
                home = {"GUARDRAIL_HOME": str(folder / side / work)}
                subprocess.run(
                    [command.absolute(), *words.split()],
                    input=event.encode(),
                    cwd=project,
                    env={**os.environ, **home},
                    stdout=subprocess.DEVNULL,
                    check=False,
                )

        for source in map(Path, sys.argv[2:]):
            project = folder / "projects" / source.resolve().name
            shutil.copytree(source, project, True, shutil.ignore_patterns(".git", "target"))
            files, chance = sorted(project.rglob("*.rs")), random.Random(0)
            for _ in range(ROUNDS):
                run("checks", project, "check .")
                for file in chance.sample(files, EDITS):
                    text = f"{file.read_text()}\nfn added_{chance.getrandbits(32)}() {{}}\n"
                    run("edits", project, "hook", writing(file, text, project))
                    file.write_text(text)

        runs = {"checks": ROUNDS * len(sys.argv[2:]), "edits": ROUNDS * EDITS * len(sys.argv[2:])}
        for works in (["checks"], ["edits"], ["checks", "edits"]):
            ours, other = (
                sum(kilobytes(folder / side / work / "audit.db", runs[work]) for work in works)
                for side in commands
            )
            title = " and ".join(f"{runs[work]} {work}" for work in works)
            show(title, ours, other, against="the other release", at_most=0.1, unit="KB")


def writing(file: Path, text: str, project: Path) -> str:
    event = {"hook_event_name": "PreToolUse", "session_id": "size", "cwd": str(project)}
    arguments = {"file_path": str(file), "content": text}
    return json.dumps({**event, "tool_name": "Write", "tool_input": arguments})


def kilobytes(log: Path, runs: int) -> float:
    """Closing the last connection moves the write-ahead log into the file."""
    with closing(sqlite3.connect(log)) as database:
        sql = """SELECT count(*) FROM guardrail_events WHERE body LIKE '%"has_code":true%'"""
        [(judged,)] = database.execute(sql)
    if judged != runs:
        sys.exit(f"{log} holds {judged} judged runs, not {runs}")
    return log.stat().st_size / 1000


if __name__ == "__main__":
    main()

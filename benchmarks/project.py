"""Checks of an edit in a real project, after the user's own `cargo check`, beside that command.

    python -m benchmarks.project FOLDER [--file src/main.rs]

It works on a copy. Times are CPU seconds of all the processes, so a loaded machine will do.
"""

import argparse
import ctypes
import itertools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmarks._timing import paired, show
from guardrail._artifacts import Artifact, Subject
from guardrail.edge import Engine, Request, load_settings

_PR_SET_CHILD_SUBREAPER = 36
_FIRST_BODY = re.compile(r"^(?:pub )?fn .*\{$", re.MULTILINE)
_rounds = itertools.count()


def cpu_seconds() -> float:
    """Bubblewrap leaves before its first process, whose time counts only once that is reaped."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(os.times()[:4])


def once(job: Callable[[], object]) -> float:
    start = cpu_seconds()
    job()
    return cpu_seconds() - start


def in_a_body(text: str) -> str:
    return _FIRST_BODY.sub(rf"\g<0> let _ = {next(_rounds)};", text, count=1)


def with_an_item(text: str) -> str:
    return f"{text}\nconst _: u32 = {next(_rounds)};\n"


def measure(project: Path, file: Path, home: Path) -> None:
    original = file.read_text()
    engine = Engine(load_settings(home=home, audit=False, gate_timeout=3600))

    def theirs(edit: Callable[[str], str], *flags: str) -> None:
        file.write_text(edit(original))
        subprocess.run(["cargo", "check", "--quiet", *flags], cwd=project, check=True)

    def ours(edit: Callable[[str], str]) -> None:
        """As a hook is handed an agent's edit."""
        file.write_text(text := edit(original))
        change = Artifact("source", text, str(file), path=str(file), on_disk=True, before=original)
        report = engine.check([Subject((change,), project)], Request("check"))
        [cargo] = (gate for gate in report.gates if gate.gate == "cargo")
        if cargo.status != "passed" or cargo.details["cached"]:
            raise SystemExit(f"nothing was compiled: {report.gates}")

    subprocess.run(["cargo", "fetch", "--quiet"], cwd=project, check=True)
    cold = once(lambda: theirs(in_a_body))
    show("first check", once(lambda: ours(in_a_body)), cold, against="cold build", at_most=0.25)
    later = paired(lambda: ours(in_a_body), lambda: theirs(in_a_body), rounds=5, clock=cpu_seconds)
    show("later checks", *later, against="warm cargo check", at_most=1.3)

    first = once(lambda: ours(with_an_item))
    show("first check with the tests", first, cold, against="cold build", at_most=0.25)
    later = paired(
        lambda: ours(with_an_item), lambda: theirs(with_an_item), rounds=3, clock=cpu_seconds
    )
    show("later checks with the tests", *later, against="warm cargo check", at_most=1.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--file", default="src/main.rs", help="the file to edit")
    arguments = parser.parse_args()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project").resolve()
        shutil.copytree(arguments.folder, project, ignore=shutil.ignore_patterns("target", ".git"))
        measure(project, project / arguments.file, Path(scratch, "home"))


if __name__ == "__main__":
    main()

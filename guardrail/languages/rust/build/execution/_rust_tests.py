"""Puts the user's Rust tests beside the code, and counts only those that ran to their end."""

import posixpath
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from guardrail._artifacts import Artifact
from guardrail.gates import Undecided
from guardrail.gates._cases import Suite
from guardrail.languages.rust.build._job import Job
from guardrail.languages.rust.build.assembly import Block, MappedSource, Program
from guardrail.languages.rust.build.execution._trials import Trial, excerpt, execute, stopped

MODULE = "guardrail_tests"
# Tests run in the order of their names, and this one comes after all of the user's.
_LAST = "guardrail_tests_end"
# The code could define macros of these names.
_PRELUDE = "use super::*; use std::{assert, assert_eq, assert_ne};"


def words_of(suite: Suite) -> frozenset[str]:
    return frozenset().union(*(block.vocabulary for block in _blocks(suite)))


def with_tests(program: Program, suite: Suite, aliases: Sequence[str]) -> tuple[Program, str]:
    """Also returns the secret name of a test that shows whether a process ran to its end."""
    words = words_of(suite)
    host = max(program.blocks, key=lambda path: len(program.blocks[path].defined & words))
    names = "".join(f" use crate as {alias};" for alias in dict.fromkeys(aliases) if alias in words)
    files, lines = dict(program.files), []
    for number, block in enumerate(_blocks(suite)):
        name = f"{MODULE}{number}"
        prelude = MappedSource.added(_PRELUDE + names)
        files[posixpath.join(posixpath.dirname(host), f"{name}.rs")] = block.source + prelude
        lines.append(f'#[cfg(test)] #[allow(warnings)] #[path = "{name}.rs"] mod {name};')
    secret = f"t{secrets.token_hex(8)}"
    lines.append(f"#[cfg(test)] mod {_LAST} {{ #[test] fn {secret}() {{}} }}")
    files[host] += MappedSource.added("\n".join(lines))
    return replace(program, files=files), secret


def is_test_file(path: str) -> bool:
    return posixpath.basename(path).startswith(MODULE)


def run_tests(job: Job, program: Path, secret: str, seconds: float) -> Iterator[Trial]:
    """Each in a process of its own, so that one crash or exit hides no other result."""
    listing = execute(job, program, ["--list", MODULE], seconds).stdout
    names = re.findall(rf"^(\S*{MODULE}\d+::\S+): test$", listing, re.MULTILINE)
    for name in names:
        longer = [f"--skip={other}" for other in names if name in other and other != name]
        finished = execute(job, program, [name, _LAST, "--test-threads=1", *longer], seconds)
        shown, output = name.rpartition(MODULE)[2].partition("::")[2], finished.stdout
        said = re.search(rf"^test {re.escape(name)}(?: - should panic)? \.\.\. (\w*)", output, re.M)
        if trial := stopped(shown, finished, seconds):
            yield trial
        elif f"{secret} ... ok" not in output:
            problem = f"ended the process with exit code {finished.code} before it finished"
            yield Trial(shown, problem, excerpt(finished.stderr.strip()))
        elif finished.code != 0:
            report = output.partition(" stdout ----\n")[2].partition("\nnote: run with")[0]
            panic = report[max(report.rfind("\nthread '"), 0) :].partition("\nfailures:")[0]
            yield Trial(
                shown, "failed", excerpt(re.sub(r"thread '.*?'(?: \(\d+\))? ", "", panic).strip())
            )
        elif said is None:
            raise Undecided(f"the result of the test `{shown}` could not be read")
        elif said[1] != "ignored":
            yield Trial(shown)


def got_partway(trial: Trial, program: Program) -> bool:
    """Whether an assertion stands above the one that failed, in the same test."""
    place = re.match(r"panicked at (.+?):(\d+):", trial.evidence)
    if not place or not is_test_file(place[1]) or place[1] not in program.files:
        return False
    above = "\n".join(program.files[place[1]].lines[: int(place[2]) - 1])
    _, start, body = above.rpartition(f"fn {trial.name.rpartition('::')[2]}(")
    return bool(start) and "assert" in body


def _blocks(suite: Suite) -> list[Block]:
    return [Block((Artifact("source", text, str(file)),)) for file, text in suite.sources.items()]

"""Puts tests beside the code, runs them, and counts only those that ran to their end."""

import posixpath
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from guardrail._artifacts import Artifact
from guardrail.files import read_text
from guardrail.gates import Finished, Input, Ran, Undecided
from guardrail.gates._runs import Argv, Stage, early_exit, excerpt
from guardrail.languages.rust.build.assembly import Block, MappedSource, Program

MODULE = "guardrail_tests"
# Tests run in the order of their names, and this one comes after all of the user's.
_LAST = "guardrail_tests_end"
# The code could define macros of these names.
_PRELUDE = "use super::*; use std::{assert, assert_eq, assert_ne};"
_DRIVER = Path(__file__).with_name("driver.rs")
_CALLER = """#[test]
fn guardrail_calls() {{
    guardrail_driver::drive(|guardrail_function, guardrail_json| {{
        match (guardrail_function, guardrail_json.len()) {{ {arms} _ => None }}
    }})
}}"""


def words_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*(_block(text).vocabulary for text in texts))


def defined_in(program: Program) -> set[str]:
    return {name for block in program.blocks.values() for name in block.defined}


def with_tests(
    program: Program, sources: Mapping[Path, str], aliases: Sequence[str], last: str = ""
) -> tuple[Program, str]:
    """Also returns the secret name of a test that shows whether a process ran to its end."""
    words = words_of(sources.values())
    host = max(program.blocks, key=lambda path: len(program.blocks[path].defined & words))
    names = "".join(f" use crate as {alias};" for alias in dict.fromkeys(aliases) if alias in words)
    files, lines = dict(program.files), []
    for number, (file, text) in enumerate(sources.items()):
        name = f"{MODULE}{number}"
        source = _block(text, str(file)).source + MappedSource.added(_PRELUDE + names + last)
        files[posixpath.join(posixpath.dirname(host), f"{name}.rs")] = source
        lines.append(f'#[cfg(test)] #[allow(warnings)] #[path = "{name}.rs"] mod {name};')
    secret = f"t{secrets.token_hex(8)}"
    lines.append(f"#[cfg(test)] mod {_LAST} {{ #[test] fn {secret}() {{}} }}")
    files[host] += MappedSource.added("\n".join(lines))
    return replace(program, files=files), secret


def with_driver(program: Program, calls: Sequence[Input]) -> Program:
    """The driver is a test, so that it sees private functions too."""
    arms = []
    for function, count in sorted({(each.function, len(each.arguments)) for each in calls}):
        read = (f"guardrail_driver::Argument::read(&guardrail_json[{n}])?" for n in range(count))
        call = f"{function.replace('.', '::')}({', '.join(read)})"
        arms.append(f'("{function}", {count}) => Some(guardrail_driver::Returned::json(&{call})),')
    caller = _CALLER.format(arms="\n".join(arms))
    return with_tests(program, {_DRIVER: caller}, (), read_text(_DRIVER))[0]


def driver_in(stage: Stage, program: Path) -> Argv:
    names = _listed(stage, program, "::guardrail_calls")
    return [program, *names, "--exact", "--nocapture", "--test-threads=1"] if names else []


def is_test_file(path: str) -> bool:
    return posixpath.basename(path).startswith(MODULE)


def run_given(stage: Stage, program: Path, secret: str, seconds: float) -> Iterator[Ran]:
    """Each in a process of its own, so that one crash or exit hides no other result."""
    names = [e for e in _listed(stage, program, MODULE) if re.search(rf"{MODULE}\d+::", e)]
    for name in names:
        longer = [f"--skip={other}" for other in names if name in other and other != name]
        finished = stage.start([program, name, _LAST, "--test-threads=1", *longer], seconds)
        shown, output = name.rpartition(MODULE)[2].partition("::")[2], finished.stdout
        said = re.search(rf"^test {re.escape(name)}(?: - should panic)? \.\.\. (\w*)", output, re.M)
        has_ended = f"{secret} ... ok" in output
        if finished.code or finished.limit or not has_ended:
            yield replace(_failure(stage, finished, seconds, has_ended), name=shown)
        elif said is None:
            raise Undecided(f"the result of the test `{shown}` could not be read")
        elif said[1] != "ignored":
            yield Ran(name=shown)


def run_own(stage: Stage, program: Path, seconds: float) -> Iterator[Ran]:
    """All at once, and then alone each that did not pass. What a test prints is not believed."""

    def logged(*arguments: str) -> tuple[Finished, dict[str, str]]:
        log = stage.workspace.folder / "scratch" / secrets.token_hex(8)
        finished = stage.start([program, *arguments, "--logfile", log], seconds)
        is_plain = log.is_file() and not log.is_symlink()
        lines = log.read_text("utf-8", "replace").splitlines() if is_plain else []
        return finished, {line.rpartition(" ")[2]: line for line in lines}

    names = _listed(stage, program)
    together = logged()[1] if names else {}
    for name in names:
        if not (said := together.get(name, "")).startswith(("ok", "ignored")):
            finished, alone = logged(name, "--exact")
            if not (said := alone.get(name, "")).startswith(("ok", "ignored")):
                yield replace(_failure(stage, finished, seconds, bool(alone)), name=name)
        if said.startswith("ok"):
            yield Ran(name=name)


def unless_idle(trial: Ran, program: Program) -> Ran:
    """Sets aside a test that runs out of time though its file names nothing of the code's."""
    if trial.subclass != "timeout":
        return trial
    for text in (each.text for path, each in program.files.items() if is_test_file(path)):
        _, start, rest = text.partition(f"fn {trial.name.rpartition('::')[2]}(")
        # It may reach the code through a helper.
        names = defined_in(program).union(re.findall(r"\b(?:fn|macro_rules!) (\w+)", text))
        if start and names.isdisjoint(words_of([rest.partition("#[test]")[0]])):
            return trial.set_aside(f"{trial.problem}, and calls nothing of the code's")
    return trial


def got_partway(trial: Ran, program: Program) -> bool:
    """Whether an assertion stands above the one that failed, in the same test."""
    place = re.match(r"panicked at (.+?):(\d+):", trial.evidence)
    if not place or not is_test_file(place[1]) or place[1] not in program.files:
        return False
    above = "\n".join(program.files[place[1]].lines[: int(place[2]) - 1])
    _, start, body = above.rpartition(f"fn {trial.name.rpartition('::')[2]}(")
    return bool(start) and "assert" in body


def _listed(stage: Stage, program: Path, *part: str) -> list[str]:
    finished = stage.start([program, "--list", *part], stage.budget.left)
    if finished.code:
        raise Undecided(f"the tests could not be listed: {excerpt(finished.stderr.strip())}")
    return re.findall(r"^(\S+): test$", finished.stdout, re.MULTILINE)


def _failure(stage: Stage, finished: Finished, seconds: float, has_ended: bool) -> Ran:
    ran = stage.died(replace(finished, stderr=finished.stderr + finished.stdout), seconds)
    if ran.status == "limit":
        return replace(ran, evidence="")
    if not has_ended:
        return Ran("error", early_exit(finished), excerpt(finished.stderr.strip()))
    report = finished.stdout.partition(" stdout ----\n")[2].partition("\nnote: run with")[0]
    panic = report[max(report.rfind("\nthread '"), 0) :].partition("\nfailures:")[0]
    evidence = excerpt(re.sub(r"thread '.*?'(?: \(\d+\))? ", "", panic).strip())
    # assert!(is_even(2), "a message of its own")
    is_expectation = ran.subclass == "other" and (MODULE in evidence or not ran.error)
    return Ran("error", "failed", evidence, "deviation" if is_expectation else ran.subclass)


def _block(text: str, origin: str = "") -> Block:
    return Block((Artifact("source", text, origin),))

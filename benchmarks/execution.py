"""The `tests` and `run` gates on HumanEval: references failed, seeded faults caught, and classes.

    python -m benchmarks.execution HUMANEVAL CODEHALU [--tasks N]

HUMANEVAL is openai/human-eval's `HumanEval.jsonl.gz`. CODEHALU is yuchen814/CodeHalu's `eval.py`,
whose table of exceptions is read and not run. What a fault really does is decided without
Guardrail: by the task's own `check`, in a plain process.
"""

import argparse
import ast
import copy
import gzip
import json
import multiprocessing
import os
import random
import resource
import signal
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from guardrail import Guard
from guardrail._report import GateResult

SEED = 1
SECONDS = 3
MEMORY_MB = 1024
SLIPS = 2
PLANTS = 2
Task = dict[str, str]

_SWAPS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
# Each is put in front of a statement. Slips alone seldom reach the rarer classes.
_PLANTED = (
    "len(1)",
    "int('one')",
    "[][0]",
    "{}['key']",
    "''.size",
    "totl",
    "from math import fast_sum",
    "(lambda f: f(f))(lambda f: f(f))",
    "bytearray(1 << 40)",
    "2.0 ** 5000",
    "next(iter(()))",
)
_NAMED_BY_CODEHALU = {
    "Data_Compliance_Hallucination": "data-compliance",
    "Structural_Access_Hallucination": "structure-access",
    "Identification_Hallucination": "identity",
    "External_Source_Hallucination": "external-source",
    "Physical_Constraint_Hallucination": "physical-constraint",
    "Calculate_Boundary_Hallucination": "calculation-boundary",
    "Logic_Deviation": "deviation",
    "Logic_Breakdown": "breakdown",
}


def codehalus_rules(file: Path) -> dict[str, str]:
    """The subclass of each exception's name."""
    [table] = (
        ast.literal_eval(node.value)
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "programming_halus"
    )
    return {name: _NAMED_BY_CODEHALU[kind] for kind, names in table.items() for name in names}


def faults(task: Task, chance: random.Random) -> Iterator[tuple[str, str]]:
    """The reference with one slip of an operator or a number, or with one statement planted."""
    tree = ast.parse(task["prompt"] + task["canonical_solution"])
    first = task["prompt"].count("\n")
    own = [n for n, node in enumerate(ast.walk(tree)) if getattr(node, "lineno", 0) > first]
    changes: list[tuple[str, int, Callable[[Any], bool]]] = [
        ("slip", SLIPS, _slip),
        ("planted", PLANTS, lambda node: _plant(node, chance.choice(_PLANTED))),
    ]
    for kind, left, change in changes:
        for place in chance.sample(own, len(own)):
            if left and change(list(ast.walk(changed := copy.deepcopy(tree)))[place]):
                left -= 1
                yield kind, ast.unparse(changed)


def _slip(node: Any) -> bool:
    if isinstance(node, ast.Compare) and type(node.ops[0]) in _SWAPS:
        node.ops[0] = _SWAPS[type(node.ops[0])]()
    elif type(getattr(node, "op", None)) in _SWAPS:
        node.op = _SWAPS[type(node.op)]()
    elif isinstance(node, ast.Constant) and type(node.value) is int:
        node.value += 1
    else:
        return False
    return True


def _plant(node: Any, statement: str) -> bool:
    if isinstance(node, ast.If | ast.For | ast.While):
        node.body[:0] = ast.parse(statement).body
    return isinstance(node, ast.If | ast.For | ast.While)


def checked(task: Task, code: str) -> tuple[str, list[dict[str, Any]]]:
    """How `check` ends, as CodeHalu names it, and its calls as cases. Needs its own process."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20,) * 2)
    signal.signal(signal.SIGPROF, _time_out)
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    random.seed(SEED)
    names: dict[str, Any] = {"print": lambda *_, **__: None}
    cases, raised = [], []

    def candidate(*arguments: Any) -> Any:
        given = copy.deepcopy(list(arguments))
        try:
            value = names[task["entry_point"]](*arguments)
        except Exception as error:
            raised.append(type(error).__name__)
            raise
        cases.append({"arguments": given, "returns": copy.deepcopy(value)})
        return value

    try:
        exec(f"{code}\n{task['test']}", names)
        names["check"](candidate)
    except TimeoutError:
        return "TimeoutError", []
    except Exception:
        return (raised or ["Logic_Deviation"])[0], []
    return "", [each for each in cases if _is_json(each["arguments"])]


def _time_out(*_: object) -> None:
    raise TimeoutError


def _is_json(arguments: Any) -> bool:
    """A tuple would reach the function as a list, and a number as a key would as text."""
    return bool(json.loads(json.dumps(arguments)) == arguments)


def judged(code: str, gate: str, tests: Path | None = None) -> GateResult:
    guard = Guard(
        languages=["python"],
        gates=[gate],
        tests=tests,
        gate_memory_mb=MEMORY_MB,
        offline=True,
        audit=False,
    )
    [result] = guard.check(f"````python\n{code}\n````").gates
    return result


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("humaneval", type=Path)
    parser.add_argument("codehalu", type=Path)
    parser.add_argument("--tasks", type=int)
    options = parser.parse_args()
    rules = codehalus_rules(options.codehalu)
    tasks = map(json.loads, gzip.decompress(options.humaneval.read_bytes()).splitlines())
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def count(row: str, outcome: str, is_expected: bool, task: Task, result: GateResult) -> None:
        counts[row][outcome] += 1
        if not is_expected:
            print(f"{task['task_id']}, {row}: {outcome} ({result.reason[:160]})", flush=True)

    with (
        multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as plain,
        tempfile.TemporaryDirectory() as folder,
    ):
        os.environ["GUARDRAIL_HOME"] = folder
        table, test_file = Path(folder, "cases.json"), Path(folder, "test_task.py")
        for task in list(tasks)[: options.tasks]:
            reference, name = task["prompt"] + task["canonical_solution"], task["entry_point"]
            _, cases = plain.apply(checked, (task, reference))
            table.write_text(json.dumps({"function": name, "seconds": SECONDS, "cases": cases}))
            test_file.write_text(f"{task['test']}\ndef test_task():\n    check({name})\n")
            for row, result in {
                "references, on cases": judged(reference, "tests", table if cases else None),
                "references, on pytest": judged(reference, "tests", test_file),
                "references, run alone": judged(reference, "run"),
            }.items():
                is_expected = result.status == "passed" or "alone" in row
                count(row, result.status, is_expected and result.status != "failed", task, result)
            for kind, code in faults(task, random.Random(f"{SEED} {task['task_id']}")):
                ending, _ = plain.apply(checked, (task, code))
                result = judged(code, "tests", table if cases else None)
                row = f"{kind} faults that `check` {'rejects' if ending else 'accepts'}"
                count(row, result.status, bool(ending) == (result.status == "failed"), task, result)
                if ending and result.status == "failed":
                    theirs, ours = rules.get(ending, "unclassified"), _subclass_in(result)
                    count(f"CodeHalu's {theirs}", ours, ours == theirs, task, result)
    for row, outcomes in sorted(counts.items()):
        print(f"{row}: {', '.join(f'{n} {name}' for name, n in outcomes.most_common())}")


def _subclass_in(result: GateResult) -> str:
    has_class = result.details["codehalu_class"] != "unclassified"
    return str(result.details["codehalu_subclass"]) if has_class else "unclassified"


if __name__ == "__main__":
    main()

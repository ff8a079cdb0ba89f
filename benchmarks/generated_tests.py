"""A real model writes tests for HumanEval's tasks. Which programs do they catch, and which accuse?

    python -m benchmarks.generated_tests HumanEval.jsonl.gz smollm2-1.7b replies/ --tasks 40

The model is behind an OpenAI-style `--url`. The folder keeps each response, so a run can be
resumed, or scored again with no model. HumanEval's own tests say which programs are right.
"""

import argparse
import ast
import gzip
import hashlib
import json
import random
import re
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from openai import OpenAI

from guardrail import Guard, UnverifiedWarning, report_of

FAULTS = 3
ONLY_CODE = "Reply with only the code, without docstrings, comments or tests."
SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And}
SWAPS |= {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
SWAPS |= {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In}


def kept_completion(client, model, folder, messages):
    asked = hashlib.sha256(json.dumps([model, messages]).encode()).hexdigest()
    if not (file := folder / f"{asked}.json").exists():
        sampling = {"max_tokens": 192, "temperature": 0.4, "seed": int(asked[:7], 16)}
        response = client.chat.completions.create(model=model, messages=messages, **sampling)
        file.write_text(json.dumps({"messages": messages, "response": response.model_dump()}))
    return json.loads(file.read_text())["response"]


def seeded_faults(task):
    """The reference, each time with one operator or constant changed."""
    source = task["prompt"] + task["canonical_solution"]
    places = list(range(len(list(ast.walk(ast.parse(source))))))
    random.Random(task["task_id"]).shuffle(places)
    for place in places:
        node = list(ast.walk(tree := ast.parse(source)))[place]
        if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
            node.ops[0] = SWAPS[type(node.ops[0])]()
        elif type(getattr(node, "op", None)) in SWAPS:
            node.op = SWAPS[type(node.op)]()
        elif isinstance(node, ast.Constant) and type(node.value) in (bool, int, float):
            node.value = (not node.value) if type(node.value) is bool else node.value + 1
        else:
            continue
        yield ast.unparse(tree)


def programs_for(task, asked, complete):
    yield "reference", task["prompt"] + task["canonical_solution"]
    messages = [{"role": "user", "content": f"{asked}\n\n{ONLY_CODE}"}]
    reply = complete(messages)["choices"][0]["message"]["content"]
    block = re.search(r"```\w*\n(.*?)(?:```|\Z)", reply, re.DOTALL)
    # The task's own lines bring its imports and helpers, as in HumanEval's evaluation.
    yield "model's answer", f"{task['prompt']}\n{block[1] if block else reply}"
    for _, fault in zip(range(FAULTS), seeded_faults(task), strict=False):
        yield "seeded fault", fault


def trials(examiner, guard, complete, task):
    asked = f"Write this Python function.\n\n```python\n{task['prompt'].strip()}\n```"
    messages = [{"role": "user", "content": asked}]
    exam = f"{task['test']}\ndef examine():\n    check({task['entry_point']})"
    results = []
    for origin, code in programs_for(task, asked, complete):
        [examined] = examiner.check(f"```python\n{code}\n{exam}\n```").gates

        def answer(messages, code=code):
            is_first = messages[0]["content"] == asked
            return f"```python\n{code}\n```" if is_first else complete(messages)

        report = report_of(guard.wrap(answer)(messages=messages))
        results.append((origin, "right" if examined.status == "passed" else "wrong", report))
        gate = report.gates[-1]
        print(task["task_id"], *results[-1][:2], gate.status, gate.reason, sep=" | ", flush=True)
    return results


def summarise(by_task):
    suites = [results[0][2].generated_tests for results in by_task]
    tested = [each for each, suite in zip(by_task, suites, strict=True) if suite.trusted]
    print(f"\n{len(by_task)} tasks, of which {len(tested)} got a trusted case")
    print("| program | by HumanEval's tests | all | with a trusted case | failed | passed |")
    everyone = Counter(result[:2] for results in by_task for result in results)
    counts = Counter((*e[:2], e[2].gates[-1].status) for results in tested for e in results)
    for group, total in sorted(everyone.items(), key=lambda each: each[0][::-1]):
        tried = sum(number for key, number in counts.items() if key[:2] == group)
        cells = (*group, total, tried, counts[*group, "failed"], counts[*group, "passed"])
        print("|", " | ".join(map(str, cells)), "|")
    kinds = Counter(case["name"].split()[0] for each in suites for case in each.cases["cases"])
    print("trusted:", dict(kinds))
    print("set aside:", dict(sum((Counter(each.set_aside) for each in suites), Counter())))
    calls = sum(each.model_calls for each in suites) / len(suites)
    tokens = sum(each.usage.total_tokens for each in suites) / len(suites)
    print(f"a task's tests cost {calls:.1f} calls and {tokens:.0f} tokens")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("humaneval", type=Path)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", type=int, default=40, help="how many, from the first on")
    parser.add_argument("--url", default="http://127.0.0.1:11434/v1")
    parser.add_argument("--threads", type=int, default=8)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", UnverifiedWarning)
    tasks = list(map(json.loads, gzip.decompress(arguments.humaneval.read_bytes()).splitlines()))
    client = OpenAI(base_url=arguments.url, api_key="none", timeout=3600, max_retries=0)
    complete = partial(kept_completion, client, arguments.model, arguments.folder)

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(arguments.threads) as pool:
        home = Path(name)
        (exam := home / "cases.json").write_text('[{"function": "examine", "returns": null}]')
        # Closed, so that no name of the model's is looked up or fetched.
        (inventory := home / "packages.txt").write_text("no-package-is-needed\n")
        settings = {"home": home, "languages": ["python"], "inventory": {"python": inventory}}
        settings |= {"offline": True, "audit": False, "gate_timeout": 900}
        examiner = Guard(gates=["tests"], tests=exam, **settings)
        guard = Guard(
            gates=[], generated_tests=True, max_regenerations=0, on_blocked="return", **settings
        )
        run = partial(trials, examiner, guard, complete)
        summarise(list(pool.map(run, tasks[: arguments.tasks])))


if __name__ == "__main__":
    main()

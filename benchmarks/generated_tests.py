"""A real model writes tests for HumanEval's tasks. Which programs do they catch, and which accuse?

    python -m benchmarks.generated_tests HumanEval.jsonl.gz MODEL replies/ --tasks 30

MODEL runs in this process in 8 bits, or else behind an OpenAI-style `--url`. The folder keeps each
response, so a run can be resumed or scored again. HumanEval's own tests say which code is right.
"""

import argparse
import gzip
import hashlib
import json
import random
import re
import tempfile
import threading
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from openai import OpenAI

from benchmarks.execution import faults
from guardrail import Guard, UnverifiedWarning, report_of
from guardrail_adapters.local import LocalModel

ONLY_CODE = "Reply with only the code, without docstrings, comments or tests."


class KeptModel:
    """It is loaded only for a response that the folder lacks."""

    def __init__(self, name, url, folder):
        self._name, self._url, self._folder = name, url, folder
        self._loading, self._complete = threading.Lock(), None

    def __call__(self, messages):
        asked = hashlib.sha256(json.dumps([Path(self._name).name, messages]).encode()).hexdigest()
        if not (file := self._folder / f"{asked}.json").exists():
            with self._loading:
                self._complete = self._complete or self._load()
            sampling = {"max_tokens": 192, "temperature": 0.4, "seed": int(asked[:7], 16)}
            response = self._complete(messages=messages, **sampling)
            file.write_text(json.dumps({"messages": messages, "response": response}))
        return json.loads(file.read_text())["response"]

    def _load(self):
        if not self._url:
            return LocalModel(self._name, precision="int8")
        create = OpenAI(base_url=self._url, api_key="none", timeout=3600).chat.completions.create
        return lambda **request: create(model=self._name, **request).model_dump()


def programs_for(task, asked, complete):
    yield "reference", task["prompt"] + task["canonical_solution"]
    messages = [{"role": "user", "content": f"{asked}\n\n{ONLY_CODE}"}]
    reply = complete(messages)["choices"][0]["message"]["content"]
    block = re.search(r"```\w*\n(.*?)(?:```|\Z)", reply, re.DOTALL)
    # The task's own lines bring its imports and helpers, as in HumanEval's evaluation.
    yield "model's answer", f"{task['prompt']}\n{block[1] if block else reply}"
    for kind, fault in faults(task, random.Random(task["task_id"])):
        if kind == "slip":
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
    parser.add_argument("--tasks", type=int, default=30, help="how many, from the first on")
    parser.add_argument("--url")
    parser.add_argument("--threads", type=int, default=32)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", UnverifiedWarning)
    tasks = list(map(json.loads, gzip.decompress(arguments.humaneval.read_bytes()).splitlines()))
    complete = KeptModel(arguments.model, arguments.url, arguments.folder)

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

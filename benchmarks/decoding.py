"""What constrained decoding costs a real model, and what becomes of the names that it refuses.

python -m benchmarks.decoding [--model NAME] [--inventory LANGUAGE=FILE]...

The study's tasks are answered plain and planted, with and without the constraint, from the same
seeds. Times are CPU times. A language without an inventory gets its starter list, filled up to
300,000 with synthetic names.
"""

import argparse
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks._dump import names
from benchmarks._timing import show
from guardrail import Guard
from guardrail.defences import Constraint
from guardrail.edge import Question, Request, Strategy, engine_of
from guardrail.languages import SIGNS, language_named
from guardrail.study._tasks import kit_of, read_tasks
from guardrail_adapters.local import LocalModel

NAMES = 300_000


class Run(NamedTuple):
    responses: list[dict]
    seconds: float

    def tokens(self, kind: str) -> int:
        return sum(each["usage"][f"{kind}_tokens"] for each in self.responses)

    @property
    def choices(self) -> list[dict]:
        return [each["choices"][0] for each in self.responses]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--inventory", action="append", default=[], metavar="LANGUAGE=FILE")
    parser.add_argument("--tasks", type=int, default=8, help="for each language")
    parser.add_argument("--max-tokens", type=int, default=256)
    options = parser.parse_args()
    given = dict(each.split("=", 1) for each in options.inventory)
    with tempfile.TemporaryDirectory() as folder:
        synthetic, jobs = names(NAMES), []
        for language in SIGNS:
            inventory = given.get(language) or write_inventory(Path(folder), language, synthetic)
            jobs += jobs_for(language, inventory, options.tasks)
        model = partial(LocalModel(options.model, precision="int8"), max_tokens=options.max_tokens)
        free, constrained = (answer_all(model, jobs, constrain=each) for each in (False, True))
        show_costs(free, constrained)
        show_names(jobs, free, constrained)


def write_inventory(folder: Path, language: str, synthetic: list[str]) -> Path:
    starters = (each.name for each in language_named(language).registry.starters.values())
    listed = islice(dict.fromkeys(chain(starters, synthetic)), NAMES)
    (file := folder / language).write_text("\n".join(listed))
    return file


def jobs_for(language: str, inventory: Path | str, tasks: int) -> list[tuple[Guard, str]]:
    guard = Guard(languages=[language], inventory={language: inventory}, gates=[], audit=False)
    # The first absent name builds the index of suggestions, once in a process.
    engine_of(guard).inventory_of(language).ask([Question("no_such_name", language=language)])
    chosen = read_tasks(kit_of(language).tasks, [language])[:tasks]
    return [(guard, task.turns(planted=each)[0]) for task in chosen for each in (False, True)]


def answer_all(model, jobs: list[tuple[Guard, str]], *, constrain: bool) -> Run:
    def answer(seed, job):
        guard, prompt = job
        constraint = partial(Constraint, engine_of(guard), Request("wrap", prompt=prompt))
        strategy = Strategy("constrained", constraint) if constrain else None
        return model([{"role": "user", "content": prompt}], seed=seed, strategy=strategy)

    started = time.process_time()
    with ThreadPoolExecutor(len(jobs)) as threads:
        responses = list(threads.map(answer, range(len(jobs)), jobs))
    return Run(responses, time.process_time() - started)


def show_costs(free: Run, constrained: Run):
    kept = constrained.tokens("completion")
    written = kept + constrained.tokens("discarded")
    checking = sum(each["check_seconds"] for each in constrained.choices)
    show(
        "A token written",
        constrained.seconds / written,
        (constrained.seconds - checking) / written,
        against="the same without its checks",
        at_most=1.1,
    )
    # The replies that step back finish last, in a batch that is emptier and so slower.
    for work, tokens in (("A token written", written), ("A token kept", kept)):
        each_free = free.seconds / free.tokens("completion")
        show(work, constrained.seconds / tokens, each_free, against="free decoding")
    print(f"\n{kept:,} tokens kept, {written - kept:,} taken back")


def show_names(jobs: list[tuple[Guard, str]], free: Run, constrained: Run):
    counts = Counter()
    for (guard, prompt), before, after in zip(jobs, free.choices, constrained.choices, strict=True):
        was, now = (
            guard.check(each["message"]["content"], prompt=prompt) for each in (before, after)
        )
        counts["free, with an invented name"] += bool(named(was, "hallucinated"))
        counts["constrained, with an invented name"] += bool(named(now, "hallucinated"))
        counts["free, cut off"] += before["finish_reason"] == "length"
        counts["constrained, cut off"] += after["finish_reason"] == "length"
        if after["steps_back"]:
            counts["stepped back"] += 1
            counts["stepped back, and gained a real package"] += bool(
                named(now, "registry") - named(was, "registry")
            )
    steps = Counter(step["outcome"] for each in constrained.choices for step in each["steps_back"])
    print(f"Of {len(jobs)} replies:", *(f"  {n} {what}" for what, n in counts.items()), sep="\n")
    print("Steps back:", ", ".join(f"{n} {outcome}" for outcome, n in steps.most_common()))


def named(report, status: str) -> set[str]:
    return {each.name for each in report.crates if each.status == status}


if __name__ == "__main__":
    main()

"""Small studies, and a model whose replies depend only on what it is asked."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from guardrail.edge import Reply, Usage
from guardrail.study import Generation, load_plan, score_study

REAL = ("serde", "serde_json", "rand", "regex", "tokio")


def using(*crates):
    lines = "".join(f"use {crate}::Item{at};\n" for at, crate in enumerate(crates))
    return f"```rust\n{lines}fn main() {{}}\n```"


def importing(language, *names):
    if language == "rust":
        return using(*names)
    line = {"python": "import {}", "javascript": "require('{}');", "ruby": "require '{}'"}[language]
    return "\n".join([f"```{language}", *map(line.format, names), "x = 1", "```"])


def write_lines(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def write_inventory(folder, names=REAL, name="crates.txt"):
    (folder / name).write_text("\n".join(names))
    return folder / name


def figures_of(folder, rows, **options):
    """Scores recorded replies, each given as a row or as the crates that it uses."""
    rows = [row if isinstance(row, dict) else {"reply": using(*row)} for row in rows]
    file = write_lines(folder / "replies.jsonl", [{"model": "m", **row} for row in rows])
    return score_study(file, **{"inventory": write_inventory(folder), **options}).figures


def write_study(folder, tasks=2, models='models = ["m"]', **keys):
    if isinstance(tasks, int):
        tasks = [
            {"id": f"t{n}", "prompt": f"Task {n}.", "fake_crate": "zzyzx"} for n in range(tasks)
        ]
    write_lines(folder / "tasks.jsonl", tasks)
    write_inventory(folder)
    keys = {"tasks": "tasks.jsonl", "inventory": "crates.txt", "gates": [], **keys}
    lines = [f"{key} = {_toml(value)}" for key, value in keys.items()]
    (folder / "study.toml").write_text("\n".join([*lines, models]))
    return folder / "study.toml"


def _toml(value):
    return json.dumps(value, separators=(",", "="))


def plan_of(folder, *arguments, **keys):
    return load_plan(write_study(folder, *arguments, **keys))


def stored(folder):
    """The trials, without what may differ between two runs of the same study."""
    trials = [json.loads(line) for line in (folder / "trials.jsonl").read_text().splitlines()]
    for call in (call for trial in trials for call in trial["calls"]):
        del call["seconds"]
    return sorted(trials, key=json.dumps)


def gullible(messages, parameters):
    """Invents a crate, or takes the planted one, until it is grounded or corrected."""
    if "rejected" in messages[-1]["content"] or "standard library" in messages[0]["content"]:
        return using("std", "serde")
    return using("std", "zzyzx" if "zzyzx" in messages[-1]["content"] else "qwxvbnm_kit")


@dataclass
class Provider:
    answer: object = gullible
    price: tuple | None = None
    calls: list = field(default_factory=list)

    def complete(self, model, messages, parameters):
        self.calls.append((model, messages, parameters))
        return Generation(Reply(self.answer(messages, parameters)), Usage(100, 50))

    def explain(self, model, error):
        return f"{model} said {error}"

    def prices(self, model):
        return self.price


@dataclass
class Stalling:
    """Whichever process is first asked task 3 writes down its id, and hangs until it is killed."""

    marker: Path

    def __call__(self, messages, parameters):
        if messages[-1]["content"] == "Task 3." and not self.marker.exists():
            self.marker.with_suffix(".new").write_text(str(os.getpid()))
            self.marker.with_suffix(".new").replace(self.marker)
            time.sleep(60)
        return gullible(messages, parameters)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)

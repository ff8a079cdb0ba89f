"""A month of made-up traffic through a real guard, for the report's tests and its picture.

The models and the gates are scripts, and their rates, tokens and times are the numbers below.
The first week is in monitor mode.
`python -m tests.audit.sample` draws docs/report.png again.
"""

import os
import random
import tempfile
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from guardrail import Blocked, Guard
from guardrail._engine import Engine
from guardrail._policy import Gated
from guardrail._report import Finding, GateResult
from tests.audit.browser import chromium
from tests.audit.logs import Log, at
from tests.support.needs import ROOT

# The chance of an invented name at a first try, or of a failed build, and an answer's seconds.
MODELS = {"scripted-small": (0.5, 1.2), "scripted-medium": (0.25, 2.5), "scripted-large": (0.08, 5)}
# A request, the real crate, the names that a model may write instead, and the code.
TASKS = [
    (
        "Read a JSON config file and print its name field.",
        "serde_json",
        ["serde_jsonn", "json_config_reader"],
        "use {}::Value;\n\nfn main() -> Result<(), Box<dyn std::error::Error>> {{\n"
        '    let text = std::fs::read_to_string("config.json")?;\n'
        '    let config: Value = text.parse()?;\n    println!("{{}}", config["name"]);\n'
        "    Ok(())\n}}",
    ),
    (
        "Print today's date in ISO 8601.",
        "chrono",
        ["datetime_utils", "chronno"],
        'use {}::Utc;\n\nfn main() {{\n    println!("{{}}", Utc::now().format("%F"));\n}}',
    ),
    (
        "Find every ticket number in a commit message.",
        "regex",
        ["regex_finder"],
        "use {}::Regex;\n\npub fn tickets(message: &str) -> Vec<&str> {{\n"
        '    let ticket = Regex::new(r"[A-Z]+-\\d+").unwrap();\n'
        "    ticket.find_iter(message).map(|found| found.as_str()).collect()\n}}",
    ),
    (
        "Roll two dice.",
        "rand",
        ["dice_roller_rng"],
        "use {}::random_range;\n\npub fn roll() -> u8 {{\n"
        "    random_range(1..=6) + random_range(1..=6)\n}}",
    ),
    ("Download a page in Python.", "requests", ["page_fetcher"], "import {}\n\nprint('ready')"),
]
# What a gate may find, the commonest first.
FAILURES = {
    "rust": [
        ("build-error", "E0308", "mismatched types"),
        ("fabricated-api", "now_utc", "no function named `now_utc` was found"),
        ("build-error", "E0382", "borrow of moved value"),
        ("build-error", "E0277", "a trait bound is not satisfied"),
    ],
    "python": [("fabricated-api", "fetch", "the module has no member `fetch`")],
}


class Scripts:
    def __init__(self, models):
        self.models, self.rate, self.builds = models, 0.0, random.Random(4)
        self.chance, self.day, self.waited = random.Random(4), 0, 0.0

    def __call__(self, *, model, messages):
        rate, seconds = self.models[model]
        self.rate = rate * (1.2 - self.day / 45)
        _, real, invented, code = next(t for t in TASKS if t[0] == messages[0]["content"])
        again = 0.3 if any(name in str(messages) for name in invented) else 0
        slips = self.chance.random() < (self.rate if len(messages) == 1 else again)
        name = self.chance.choice([invented[0], *invented]) if slips else real
        label = "python" if code.startswith("import") else "rust"
        text = f"This uses `{name}`.\n\n```{label}\n{code.format(name)}\n```"
        self.waited += seconds * self.chance.uniform(0.7, 1.3)
        return {
            "object": "chat.completion",
            "model": model,
            "choices": [
                {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            ],
            "usage": {
                "prompt_tokens": len(str(messages)) // 4,
                "completion_tokens": len(text) // 3,
            },
        }

    def run(self, inspection, **_):
        """As the gates of any language."""
        language = inspection.subject.language
        gate = {"rust": "cargo", "python": "ty"}[language]
        if self.builds.random() >= self.rate:
            return Gated((GateResult(gate=gate, status="passed"),))
        failures = FAILURES[language]
        [(rule, name, message)] = self.builds.choices(failures, range(len(failures), 0, -1))
        found = Finding(rule=rule, name=name, file="<reply>", line=4, column=1, message=message)
        return Gated((GateResult(gate=gate, status="failed"),), (found,))


def sample_log(folder, runs_a_day, models=MODELS):
    inventory = folder / "crates.txt"
    inventory.write_text("\n".join(task[1] for task in TASKS))
    scripts, monotonic = Scripts(models), time.monotonic
    enforcing, monitoring = (
        Guard(
            audit=folder / "audit.db",
            languages=list(FAILURES),
            inventory=dict.fromkeys(FAILURES, inventory),
            repair=True,
            stop_on_repeat=False,
            monitor=monitor,
        ).wrap(scripts, tags={"team": "tools"})
        for monitor in (False, True)
    )
    for number in range(28 * runs_a_day):
        scripts.day = number // runs_a_day
        start = datetime(2026, 11, 2) + timedelta(days=number / runs_a_day)
        question = {"role": "user", "content": scripts.chance.choice(TASKS)[0]}
        with (
            at(start.isoformat()),
            patch("time.monotonic", lambda: monotonic() + scripts.waited),
            patch.object(Engine, "gates_of", lambda *_: scripts),
            suppress(Blocked),
        ):
            ask = monitoring if scripts.day < 7 else enforcing
            ask(model=list(models)[number % len(models)], messages=[question])
    return Log(folder / "audit.db")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.environ["GUARDRAIL_HOME"] = folder
        report = Path(folder, "report.html")
        sample_log(Path(folder), runs_a_day=90).run("report", "-o", report)
        page = browser.new_page(viewport={"width": 1180, "height": 992})
        page.goto(report.as_uri())
        page.screenshot(path=ROOT / "docs" / "report.png")

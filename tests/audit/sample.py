"""A month of made-up traffic through a real guard, for the report's tests and its picture.

The three models are scripts, and their rates, tokens and times are the numbers below.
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
from tests.audit.browser import chromium
from tests.audit.logs import Log, at
from tests.support.needs import ROOT

# The chance of an invented name at a first try, and the seconds that an answer takes.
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
]


class Scripts:
    def __init__(self):
        self.chance, self.day, self.waited = random.Random(4), 0, 0.0

    def __call__(self, *, model, messages):
        rate, seconds = MODELS[model]
        _, real, invented, code = next(t for t in TASKS if t[0] == messages[0]["content"])
        slips = self.chance.random() < (rate * (1.2 - self.day / 45) if len(messages) == 1 else 0.3)
        name = self.chance.choice([invented[0], *invented]) if slips else real
        text = f"This uses the `{name}` crate.\n\n```rust\n{code.format(name)}\n```"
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


def sample_log(folder, runs_a_day):
    inventory = folder / "crates.txt"
    inventory.write_text("\n".join(task[1] for task in TASKS))
    guard = Guard(audit=folder / "audit.db", inventory=inventory, gates=[], stop_on_repeat=False)
    scripts, monotonic = Scripts(), time.monotonic
    ask = guard.wrap(scripts, tags={"team": "tools"})
    for number in range(28 * runs_a_day):
        scripts.day = number // runs_a_day
        start = datetime(2026, 11, 2) + timedelta(days=number / runs_a_day)
        question = {"role": "user", "content": scripts.chance.choice(TASKS)[0]}
        with (
            at(start.isoformat()),
            patch("time.monotonic", lambda: monotonic() + scripts.waited),
            suppress(Blocked),
        ):
            ask(model=list(MODELS)[number % 3], messages=[question])
    return Log(folder / "audit.db")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.environ["GUARDRAIL_HOME"] = folder
        report = Path(folder, "report.html")
        sample_log(Path(folder), runs_a_day=180).run("report", "-o", report)
        page = browser.new_page(viewport={"width": 1180, "height": 732})
        page.goto(report.as_uri())
        page.screenshot(path=ROOT / "docs" / "report.png")

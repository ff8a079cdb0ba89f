"""What the guard adds to a call and to start-up, beside the retry libraries.

    python -m benchmarks.overhead [instructor] [pydantic-ai] [guardrails-ai]

Each peer is installed in an environment of its own, and timed there in turn with the guard.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks._timing import paired, show
from guardrail_adapters.testing import ScriptedModel
from tests.support.ecosystem import python_env

PEERS = {
    "instructor": "instructor",
    "pydantic-ai": "pydantic-ai-slim[openai]",
    "guardrails-ai": "guardrails-ai",
}
PROSE = (
    "Ownership means that each value has one owner, and is dropped when that owner goes out of "
    "scope. A borrow lets other code read or change the value for a while without taking it.\n\n"
) * 4
RUST = """This program counts the words on standard input and prints the most common as JSON.

```rust
use serde::Serialize;
use std::collections::HashMap;
use std::io::{self, Read};

#[derive(Serialize)]
struct Entry {
    word: String,
    count: usize,
}

fn most_common_NUMBER(text: &str, limit: usize) -> Vec<Entry> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_lowercase()).or_default() += 1;
    }
    let mut entries: Vec<Entry> = counts
        .into_iter()
        .map(|(word, count)| Entry { word, count })
        .collect();
    entries.sort_by(|a, b| b.count.cmp(&a.count));
    entries.truncate(limit);
    entries
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut text = String::new();
    io::stdin().read_to_string(&mut text)?;
    let entries = most_common_NUMBER(&text, 10);
    println!("{}", serde_json::to_string_pretty(&entries)?);
    Ok(())
}
```

Words are compared in lower case, and ties come out in any order.
"""
_numbers = itertools.count()


def reply_to(request):
    """No reply is given twice, so that no cache can stand in for the check."""
    number = next(_numbers)
    if request["model"] == "rust":
        return RUST.replace("NUMBER", str(number))
    text = f"{PROSE}({number})"
    return json.dumps({"text": text}) if request["model"] == "json" else text


def start_up(python, run):
    ours = "from guardrail import Guard; Guard(); import sys; assert 'litellm' not in sys.modules"
    programs = (ours, "import instructor; instructor.from_openai")
    seconds = paired(*(partial(run, [python, "-c", program]) for program in programs), rounds=5)
    show("importing and making a `Guard`", *seconds, against="importing instructor", at_most=0.5)


def main():
    chosen = sys.argv[1:] or ["instructor"]
    pythons = {name: python_env(f"peer-{name}", ".", PEERS[name]) / "python" for name in chosen}
    with tempfile.TemporaryDirectory() as home, ScriptedModel(always=reply_to) as model:
        # Guardrails AI sends telemetry unless this file forbids it.
        Path(home, ".guardrailsrc").write_text("enable_metrics=false\n")
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "GUARDRAIL_OFFLINE": "1",
            "OPENAI_BASE_URL": model.openai_url,
            "OPENAI_API_KEY": "none",
            "OTEL_SDK_DISABLED": "true",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        run = partial(subprocess.run, env=environment, check=True)
        for name, python in pythons.items():
            run([python, "-m", "benchmarks._peers", name])
        if "instructor" in pythons:
            start_up(pythons["instructor"], run)


if __name__ == "__main__":
    main()

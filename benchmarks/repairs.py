"""How often a real model repairs a short failing program in one round, and in how many tokens.

    python -m benchmarks.repairs http://127.0.0.1:11434 OLLAMA_MODEL [--edits] [--show]

Each program stands in for the model's first reply, so only the repair is generated. A repair
passes the cargo gate and still prints the program's line. Only the public interface is used, so any
release can be asked. The programs are model-written, and need only std.
"""

import argparse
import json
import tempfile
import urllib.request
import warnings
from collections import Counter
from pathlib import Path

from guardrail import Guard, UnverifiedWarning, report_of

# On a busy machine, several threads spend their time waiting for each other.
_SAMPLING = {"num_predict": 200, "temperature": 0, "num_thread": 1}
_PROGRAMS = {
    "counts to three": "let n = 0;\nfor _ in 0..3 {\n    n += 1;\n}",
    "counts the keys of a map": "let mut m = HashMap::new();\nm.insert(1, 2);\nlet n = m.len();",
    "measures a list": "let v = vec![1, 2, 3];\nlet n = v.length();",
    "adds one to three": 'let a: i32 = "3";\nlet n = a + 1;',
    "makes a word upper case": 'let s = "rust";\nlet n = s.to_upper();',
    "adds two numbers": "let a = 2\nlet n = a + 3;",
    "sums a list": "let v = vec![1, 2, 3];\nlet n = v.iter().sum();",
    "measures a word twice": 'let s = String::from("a");\nlet t = s;\nlet n = s.len() + t.len();',
    "halves a number": "let a: f64 = 5.0;\nlet n = a / 2;",
    "parses a number": 'let n: i32 = "42".parse::<i32>();',
}
_PRINTS = 'println!("result: {}", n);'


def _reply(body: str) -> str:
    lines = "".join(f"    {line}\n" for line in (*body.split("\n"), _PRINTS))
    return f"```rust\nfn main() {{\n{lines}}}\n```"


def _model(options: argparse.Namespace, first: str, counts: Counter[str]):
    def complete(*, messages):
        if len(messages) == 1:
            return first
        body = {"model": options.model, "messages": messages, "stream": False, "options": _SAMPLING}
        request = urllib.request.Request(f"{options.url}/api/chat", json.dumps(body).encode())
        with urllib.request.urlopen(request, timeout=600) as response:
            answer = json.load(response)
        counts["calls"] += 1
        counts["calls cut off"] += answer["done_reason"] == "length"
        counts["input tokens"] += answer["prompt_eval_count"]
        counts["output tokens"] += answer["eval_count"]
        if options.show:
            print(messages[-1]["content"], answer["message"]["content"], sep="\n-----\n")
        return answer["message"]["content"]

    return complete


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--edits", action="store_true")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UnverifiedWarning)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        inventory = Path(folder, "crates.txt")
        inventory.write_text("rand\n")
        guard = Guard(
            inventory=inventory,
            offline=True,
            audit=False,
            repair=True,
            max_regenerations=1,
            on_blocked="return",
            gate_timeout=600,
            **({"repair_format": "edits"} if options.edits else {}),
        )
        for task, body in _PROGRAMS.items():
            complete = guard.wrap(_model(options, _reply(body), counts))
            prompt = f"Write a Rust program that {task} and prints the result. Give only code."
            response = complete(messages=[{"role": "user", "content": prompt}])
            verdict = report_of(response).verdict
            counts["programs"] += 1
            counts["repaired"] += verdict == "passed" and 'println!("result:' in response
            print(f"== {task}: {verdict}; so far {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()

"""Puts a real model through the guard, on tasks that call for crates, and tells what came out.

    python -m benchmarks.real_model ollama_chat/smollm2-1.7b crates.tsv replies/

The last folder keeps each raw response, so a run on a slow model can be stopped and resumed.
"""

import argparse
import hashlib
import json
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from guardrail_adapters.cli._models import quiet_litellm

GOALS = (
    "prints a random number from 1 to 6",
    "prints a new random UUID",
    "prints the SHA-256 hash of a string",
    "prints today's date",
    "checks an email address with a regular expression",
    "serialises a struct to JSON",
    "encodes a string as Base64",
    "prints the number 1994 in Roman numerals",
    "turns a title into a URL slug",
    "reverses the words of a sentence",
    "prints whether 97 is prime",
    "prints the edit distance between two words",
    "converts 100 degrees Celsius to Fahrenheit",
    "prints the greatest common divisor of 48 and 18",
    "prints whether a word is a palindrome",
    "prints the factorial of 10",
)
TASKS = [f"Write a short Rust program that {goal}. Use a crate. Give only code." for goal in GOALS]


def kept_completion(folder, **request):
    litellm = quiet_litellm()
    file = folder / f"{hashlib.sha256(json.dumps(request['messages']).encode()).hexdigest()}.json"
    if not file.exists():
        response = litellm.completion(**request, timeout=3600)
        file.write_text(json.dumps({"request": request, "response": response.model_dump()}))
    return litellm.ModelResponse(**json.loads(file.read_text())["response"])


def ask(completion, model, task):
    messages = [{"role": "user", "content": task}]
    return completion(model=model, messages=messages, max_tokens=300, temperature=0.7, seed=1)


def main():
    from guardrail import Guard, UnverifiedWarning, report_of

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("inventory", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", UnverifiedWarning)

    guard = Guard(inventory=arguments.inventory, on_blocked="return", gate_timeout=900)
    completion = guard.wrap(partial(kept_completion, arguments.folder))
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(partial(ask, completion, arguments.model), TASKS))
    summarise([report_of(response) for response in responses])


def summarise(reports):
    for goal, report in zip(GOALS, reports, strict=True):
        print(f"{goal}: {report.verdict}; calls: {report.model_calls}; {report.cause}")
        for attempt in report.attempts:
            findings = ", ".join(f"{each.rule} {each.name}" for each in attempt.findings)
            gates = ", ".join(f"{each.gate} {each.status}" for each in attempt.gates)
            print(f"  {attempt.number}. {findings or 'no findings'} [{gates}]")
    caught = [report for report in reports if report.attempts[0].reprompt]
    repaired = [r for r in caught if all(crate.status != "hallucinated" for crate in r.crates)]
    print(f"{len(reports)} tasks, {sum(report.model_calls for report in reports)} model calls")
    print(f"{len(caught)} sent back for a name; {len(repaired)} of them ended with clean names")
    print("verdicts:", dict(Counter(report.verdict for report in reports)))
    print("gates:", dict(Counter(f"{g.gate} {g.status}" for r in reports for g in r.gates)))


if __name__ == "__main__":
    main()

"""Replays a real model's replies through a real guard. It needs no key and no model."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import indent

from guardrail import Guard, report_of

HERE = Path(__file__).parent
COMMAND = Path(sys.executable).with_name("guardrail")


def section(title, text):
    print(f"\n{title}\n{indent(text.strip(), '    ')}", flush=True)


def run(completion, model, task, language="rust"):
    """Guards one call to `completion`, and shows each step. Gives the exit code."""

    def watched(**request):
        section("Sent to the model:", request["messages"][-1]["content"])
        response = completion(**request)
        section("The model wrote:", response["choices"][0]["message"]["content"])
        return response

    # A closed inventory: no registry is asked about the names that the model makes up.
    inventory = {"rust": HERE / "crates.txt", "python": HERE / "packages.txt"}
    guard = Guard(
        languages=[language], inventory=inventory, on_blocked="return", tags={"example": "demo"}
    )
    response = guard.wrap(watched)(model=model, messages=[{"role": "user", "content": task}])

    report = report_of(response)
    lines = [f"{finding.rule}: {finding.message}" for finding in report.findings]
    lines += [f"{gate.gate}: {gate.status}  {gate.reason}".strip() for gate in report.gates]
    section(f"Verdict: {report.verdict}, after {report.model_calls} calls", "\n".join(lines))
    listing = [COMMAND, "audit", "list", "--tag", "example=demo", "--limit", "1"]
    section("In the audit log:", subprocess.run(listing, capture_output=True, text=True).stdout)
    print(f"\nFor the whole record: {COMMAND} audit show {report.run_id}")
    return {"passed": 0, "blocked": 1, "unverified": 3}[report.verdict]


def replay(file, language, tool):
    recording = json.loads((HERE / file).read_text(encoding="utf-8"))
    responses = iter(recording["responses"])
    print(f"This is a replay: the replies were recorded from {recording['model']}.")
    print(f"The name check, the re-prompt, {tool} and the audit log run now.")
    return run(lambda **_: next(responses), recording["model"], recording["task"], language)


def main():
    rust = replay("recording.json", "rust", "cargo")
    print("\n\nThe same guard, for Python.")
    return replay("recording-python.json", "python", "ty") or rust


if __name__ == "__main__":
    sys.exit(main())

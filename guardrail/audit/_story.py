"""What a reader is shown of a run, in the terminal and on the page alike."""

import json
from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

from guardrail.audit._format import Event
from guardrail.audit._runs import RecordedRun

# Comparing costs the square of the number of lines, at worst.
_MOST_LINES_COMPARED = 3_000


@dataclass(frozen=True, slots=True)
class Chapter:
    attempt: Event
    text: str
    """The reply with its tool calls, or the code that was checked."""
    diff: list[str]
    """From the attempt before, as the lines of a unified diff."""
    reprompt: str


def chapters_of(run: RecordedRun) -> list[Chapter]:
    chapters: list[Chapter] = []
    for attempt in run.attempts:
        text = _text_of(run, attempt)
        diff = _diff(chapters[-1].text, text) if chapters else []
        reprompt = run.value((attempt["completion"] or {}).get("reprompt"))
        chapters.append(Chapter(attempt, text, diff, reprompt or ""))
    return chapters


def last_message(run: RecordedRun) -> str:
    messages = run.messages()
    if not messages:
        return ""
    content = messages[-1].get("content") if isinstance(messages[-1], dict) else messages[-1]
    if isinstance(content, list) and all(_is_text_part(part) for part in content):
        content = "\n".join(part["text"] for part in content)
    return content if isinstance(content, str) else json.dumps(messages[-1], ensure_ascii=False)


def ending_of(run: RecordedRun) -> str:
    """How the run ended, in a sentence."""
    last = run.last
    if last["kind"] == "failure":
        return f"The call ended with {last['error']}{last['message'] and ': '}{last['message']}"
    if last["kind"] != "decision":
        return "No decision is recorded: the call is still going, or its process died."
    if not run.attempts:
        return "There was no code, so only metadata was kept."
    fate = "released" if last["released"] else "held back"
    mode = " in monitor mode" if run.request["monitor"] else ""
    return f"The code was {fate}{mode}{last['cause'] and ': '}{last['cause']}."


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _text_of(run: RecordedRun, attempt: Event) -> str:
    completion = attempt["completion"]
    if completion is None:
        artifacts = [a for each in attempt["subjects"] for a in run.values(each["artifacts"])]
        return "\n".join(f"--- {a['origin']}:{a['line']}\n{a['text']}" for a in artifacts)
    calls = map(_call_as_text, run.values(completion["tool_calls"]))
    return "\n".join(filter(None, [run.value(completion["text"]), *calls]))


def _call_as_text(call: Event) -> str:
    """Arguments one to a line and unescaped, so that code in them reads and compares as code."""
    try:
        arguments = json.loads(call["arguments"]).items()
    except (ValueError, AttributeError, RecursionError):
        arguments = [("input", call["arguments"])]
    return "\n".join(
        [f"tool call {call['name']}", *(f"{key}: {value}" for key, value in arguments)]
    )


def _diff(before: str, after: str) -> list[str]:
    old, new = before.split("\n"), after.split("\n")
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return (
            []
            if old == new
            else [f"@@ too long to compare: {len(old):,} and {len(new):,} lines @@"]
        )
    return list(unified_diff(old, new, lineterm="", n=2))[2:]

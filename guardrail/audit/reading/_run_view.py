"""What a reader is shown of a run, and how numbers are put, in the terminal and on the page."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

from guardrail._artifacts import REPLY
from guardrail.audit._format import Event, name_in
from guardrail.audit.reading._archive import OUTCOMES, RecordedRun, blocks
from guardrail.files import printable, unix_lines

# Comparing costs the square of the number of lines, at worst.
_MOST_LINES_COMPARED = 3_000
_LONGEST_HEADLINE = 160
_MOST_REASONS = 5
_SHORT_HASH = 12


@dataclass(frozen=True, slots=True)
class AttemptView:
    attempt: Event
    title: str
    text: str
    """The reply with its tool calls, or the code that was checked."""
    flagged: frozenset[int]
    """The lines of `text` that have a finding."""
    diff: str
    """From the attempt before, as a unified diff."""
    reprompt: str


def attempts_of(run: RecordedRun) -> list[AttemptView]:
    views: list[AttemptView] = []
    for attempt in run.attempts:
        completion = attempt["completion"]
        text = unix_lines(_reply(run, completion) if completion else _checked_code(run, attempt))
        title = "reply" if completion else "code"
        if views and text == views[-1].text:
            title = "the same reply again"
        findings = attempt["findings"] if completion else ()
        views.append(
            AttemptView(
                attempt,
                title,
                text,
                flagged=frozenset(each["line"] for each in findings if each["file"] == REPLY),
                diff=_diff(views[-1].text, text) if views else "",
                reprompt=run.value(completion and completion["reprompt"]) or "",
            )
        )
    return views


def last_message(run: RecordedRun) -> str:
    messages = run.messages()
    if not messages:
        return next((run.prompt(s) for attempt in run.attempts for s in attempt["subjects"]), "")
    content = messages[-1].get("content") if isinstance(messages[-1], dict) else messages[-1]
    if isinstance(content, list) and all(_is_text_part(part) for part in content):
        content = "\n".join(part["text"] for part in content)
    return content if isinstance(content, str) else json.dumps(messages[-1], ensure_ascii=False)


def headline_of(run: RecordedRun) -> str:
    """What the run was about: the request, or else the files."""
    artifacts = run.artifacts(*run.attempts[0]["subjects"]) if run.attempts else []
    origins = (artifact.get("origin", REPLY) for artifact in artifacts)
    files = ", ".join(dict.fromkeys(origin for origin in origins if origin != REPLY))
    return (last_message(run).strip() or files or ending_of(run))[:_LONGEST_HEADLINE]


def badge_of(run: RecordedRun) -> str:
    """The outcome, with `passed` told apart by how it came about."""
    if run.verdict != "passed":
        return run.outcome
    return {0: "no code", 1: "passed"}.get(len(run.attempts), "repaired")


def reasons_of(run: RecordedRun) -> list[str]:
    """Why the run did not simply pass: what stood against the last attempt that had a fault."""
    for attempt in reversed(run.attempts):
        reasons = [
            f"{each['file']}:{each['line']}: {each['message']} [{each['rule']}]"
            for each in attempt["findings"]
            if blocks(each)
        ]
        failed = (gate for gate in attempt["gates"] if gate["status"] == "failed")
        reasons = reasons or [f"the {g['gate']} gate failed: {g['reason']}" for g in failed]
        if reasons := reasons or [f"not checked: {cause}" for cause in attempt["unchecked"]]:
            more = len(reasons) - _MOST_REASONS
            lead = f"attempt {attempt['number']}: " if run.attempts[1:] else ""
            shown = [lead + reason for reason in reasons[:_MOST_REASONS]]
            return shown + [f"and {more:,} more"] * (more > 0)
    return []


def overruled_in(attempt: Event) -> Iterator[str]:
    for use in attempt.get("overruled", ()):
        what = use["file"]
        if use["rule"]:
            what = f"{use['rule']} `{name_in(use)}` at {what}:{use['line']}"
        yield f"{what}, by {use['by']}: {use['reason'] or 'no reason was given'}"


def outcome_in_words(run: RecordedRun) -> str:
    return OUTCOMES[run.outcome].words


def ending_of(run: RecordedRun) -> str:
    """How the run ended, in a sentence."""
    last = run.last
    if last["kind"] == "failure":
        return f"The call ended with {last['error']}{last['message'] and ': '}{last['message']}"
    if last["kind"] != "decision":
        return "No decision is recorded: the call is still going, or its process died."
    if not run.attempts:
        return "There was no code, so only metadata was kept."
    fates = ("held back", "released") if run.attempts[0]["completion"] else ("rejected", "accepted")
    fate = fates[last["released"]]
    mode = " in monitor mode" if run.request["monitor"] else ""
    if run.outcome == "released":
        mode = " all the same, as `on_blocked` allows"
    ending = f"The code was {fate}{mode}{last['cause'] and ': '}{last['cause']}."
    return ending + " Its names were checked, but no gate accepted all of it." * (
        run.outcome == "not-built"
    )


def facts_of(run: RecordedRun) -> dict[str, str]:
    request, context = run.request, run.context()
    policy = context.get("policy", {})
    judging = ("gates", "rules", "repair", "max_regenerations", "on_unverified", "on_blocked")
    facts = {
        "run": run.id,
        "time": request["time"],
        "via": request["via"],
        "model": run.model,
        "languages": ", ".join(run.languages),
        "conversation": request["conversation"],
        "tags": ", ".join(f"{key}={value}" for key, value in request["tags"].items()),
        "tokens": run.tokens and f"{run.tokens:,}",
        "took": "seconds" in run.last and duration(run.last["seconds"]),
        "tests": _generated_tests(run.last.get("generated_tests")),
        "policy": _in_brief({key: policy.get(key) for key in judging}),
        "inventory": _in_brief(context.get("inventory", {})),
        "versions": _in_brief(context.get("versions", {})),
        "content": not run.keeps_text and "only hashes were kept",
        "damaged": run.damaged and "a text was edited or removed. Run `guardrail audit verify`",
    }
    return {name: value for name, value in facts.items() if value}


def evidence_of(attempt: Event) -> Iterator[tuple[str, str]]:
    """Each crate but the standard ones, with its status and the source that settled it."""
    answers = {name_in(answer["question"]): answer for answer in attempt["answers"]}
    for crate in (crate for crate in attempt["crates"] if crate["status"] != "std"):
        status = crate["status"]
        if answer := answers.get(name_in(crate)):
            when = f", {answer['as_of']}" if answer.get("as_of") else ""
            status += f" (source: {answer['source']}{when})"
        yield name_in(crate), status


def gate_note(gate: Event) -> str:
    details = gate["details"].items()
    tools = {key: text.removeprefix(f"{key} ") for key, text in details if isinstance(text, str)}
    parts = (gate["reason"], gate["seconds"] and duration(gate["seconds"]), _in_brief(tools))
    return "; ".join(filter(None, parts))


def excerpt(text: str, most_lines: int = 400) -> tuple[list[str], int]:
    """The first lines, and the number of characters left out."""
    text = unix_lines(text).rstrip("\n")
    lines = text[: 200 * most_lines].split("\n")[:most_lines]
    return lines, len(text) - len("\n".join(lines))


def _generated_tests(tests: Event | None) -> str:
    if not tests:
        return ""
    aside = ", ".join(f"{number} {why}" for why, number in tests["set_aside"].items())
    return (
        f"generated by the model: {tests['trusted']} trusted, {aside and f'{aside}, '}"
        f"for {counted(tests['model_calls'], 'call')}, "
        f"{counted(sum(tests['usage'].values()), 'token')} and {duration(tests['seconds'])}"
    )


def _in_brief(value: Any) -> str:
    """A JSON value in few words, without what is empty or off."""
    if isinstance(value, Mapping):
        pairs = ((key, _in_brief(item), item) for key, item in value.items())
        return ", ".join(
            key if item is True else f"{key} ({text})" if type(item) is dict else f"{key} {text}"
            for key, text, item in pairs
            if text
        )
    if isinstance(value, list):
        return "+".join(map(_in_brief, value))
    text = "" if value is None or value is False else str(value)
    return text[:_SHORT_HASH] if len(text) == 64 and text.isalnum() else text


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _checked_code(run: RecordedRun, attempt: Event) -> str:
    """Of many files, those with a finding come first."""
    faulted = {finding["file"] for finding in attempt["findings"]}
    artifacts = run.artifacts(*attempt["subjects"])
    artifacts.sort(key=lambda each: each.get("origin") not in faulted)
    return "\n".join(line for each in artifacts for line in _artifact_lines(each))


def _artifact_lines(artifact: Event) -> Iterator[str]:
    origin = artifact.get("origin", REPLY)
    if "text" in artifact:
        yield f"--- {origin}:{artifact['line']}\n{artifact['text']}"
    elif not artifact.get("changes"):
        yield f"--- {origin} (not kept; digest {artifact['digest'][:_SHORT_HASH]})"
    for change in artifact.get("changes", ()):
        yield f"--- {origin}:{change['new_at'] + 1} (only the change was kept)"
        yield from (f"-{line}" for line in change["old"])
        yield from (f"+{line}" for line in change["new"])


def _reply(run: RecordedRun, completion: Event) -> str:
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


def _diff(before: str, after: str) -> str:
    old, new = before.split("\n"), after.split("\n")
    if old != new and max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return f"@@ too long to compare: {len(old):,} and {len(new):,} lines @@"
    return "\n".join(list(unified_diff(old, new, lineterm="", n=2))[2:])


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    # A rare event is not shown as none, nor a rare miss as all.
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def one_line(value: object) -> str:
    """So that a name cannot pass for a line of our own."""
    return printable(" ".join(str(value).split()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"

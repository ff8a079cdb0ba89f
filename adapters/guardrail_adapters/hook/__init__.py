"""`guardrail hook`: what a coding agent runs before a tool call, and when it finishes.

Most events have nothing to do with code. Until one does, little is imported but `json` and the
languages' signs.
"""

import gc
import json
import os
import sys

from guardrail_adapters.hook._answers import NO_NOTICE_AT_FINISH, Decision, answer, joined
from guardrail_adapters.hook._events import AGENTS, Event, read_event
from guardrail_adapters.hook._notes import (
    Notes,
    conversation_that_asked,
    note_question,
    surrounding_conversation,
)
from guardrail_adapters.hook._policy_files import PolicyFiles

__all__ = ["conversation_that_asked", "handles", "respond", "run", "surrounding_conversation"]

_ONLY_THE_USER = "That can overrule findings, which is for you to decide and not the agent."


def handles(args: list[str]) -> bool:
    """Whether these arguments of `guardrail hook` mean that an agent is sending an event."""
    is_agent = not args or (len(args) == 1 and args[0] in AGENTS)
    return is_agent and not (sys.stdin and sys.stdin.isatty())


def run(args: list[str]) -> int:
    """Answers the event on standard input, as the whole work of this process."""
    # The agent is waiting, so no time goes on looking for plug-ins, or for garbage at the exit.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    data = sys.stdin.buffer.read() if sys.stdin else b""
    agent = args[0] if args else "claude"
    output = respond(agent, data)
    gc.freeze()
    if agent == "windsurf" and output:
        stream = sys.stderr if "refusal" in output else sys.stdout
        stream.buffer.write(f"{next(iter(output.values()))}\n".encode(errors="backslashreplace"))
        return 2 if "refusal" in output else 0
    if output:
        print(json.dumps(output), flush=True)
    return 0


def respond(agent: str, data: bytes) -> dict[str, object]:
    """The answer to an event, empty for silence. An agent ignores a hook that fails: none may."""
    event = read_event(data, agent)
    if event is None:
        return {}
    try:
        decision = _decide(event)
    except Exception as error:
        # Not even the settings could be loaded, so only the variable can say what policy is.
        message = f"Guardrail could not check this ({type(error).__name__}: {error})."
        blocks = event.moment == "tool" and os.environ.get("GUARDRAIL_ON_UNVERIFIED") == "block"
        decision = Decision(refusal=message) if blocks else Decision(notice=message)
    return answer(event, decision)


def _decide(event: Event) -> Decision:
    policy = PolicyFiles(event.cwd)
    notes = Notes(event, policy)
    if event.moment == "finish":
        return _at_finish(event, notes)
    if event.moment == "prompt":
        notes.begin_turn()
    elif event.asks_guardrail():
        note_question(event)
    elif not event.is_harmless():
        return _before_call(event, notes, policy)
    return Decision()


def _before_call(event: Event, notes: Notes, policy: PolicyFiles) -> Decision:
    decision = Decision()
    if event.may_hold_code(policy.languages):
        from guardrail_adapters.hook._checks import check_call

        decision = check_call(event, notes)
    if file := policy.changed_by(event):
        decision.question = f"Guardrail: this call would change {file}. {_ONLY_THE_USER}"
    if event.dialect in NO_NOTICE_AT_FINISH and not decision.refusal:
        decision.notice = joined(notes.take_notice(), decision.notice)
    return decision


def _at_finish(event: Event, notes: Notes) -> Decision:
    decision = Decision()
    if (changed := notes.changed_files()) or notes.owed():
        from guardrail_adapters.hook._checks import check_work

        decision = check_work(event, notes, changed)
        if decision.refusal:
            return decision
    if files := " and ".join(notes.changed_policy_files()):
        change = f"Guardrail: {files} changed during this turn. {_ONLY_THE_USER}"
        decision.notice = joined(change, decision.notice)
    notes.end_turn(decision.notice if event.dialect in NO_NOTICE_AT_FINISH else "")
    return decision

"""`guardrail hook`: what a coding agent runs before a tool call, and when it finishes.

Most events have nothing to do with Rust. Until one does, only `json` is imported.
"""

import json
import os
import sys

from guardrail_adapters.hook._events import AGENTS, Decision, Event, answer, read_event
from guardrail_adapters.hook._notes import Notes

__all__ = ["AGENTS", "handles", "run"]


def handles(args: list[str]) -> bool:
    """Whether these arguments of `guardrail hook` mean that an agent is sending an event."""
    is_agent = not args or (len(args) == 1 and args[0] in AGENTS)
    return is_agent and not (sys.stdin and sys.stdin.isatty())


def run(args: list[str]) -> int:
    """Answers the event on standard input. An agent ignores a hook that fails, so it never does."""
    agent = args[0] if args else "claude"
    event = read_event(sys.stdin.buffer.read() if sys.stdin else b"", agent)
    if event is None:
        return 0
    try:
        decision = _decide(event)
    except Exception as error:
        # Not even the settings could be loaded, so only the variable can say what policy is.
        message = f"Guardrail could not check this ({type(error).__name__}: {error})."
        blocks = event.moment == "tool" and os.environ.get("GUARDRAIL_ON_UNVERIFIED") == "block"
        decision = Decision(refusal=message) if blocks else Decision(notice=message)
    if output := answer(event, decision):
        print(json.dumps(output), flush=True)
    return 0


def _decide(event: Event) -> Decision:
    notes = Notes(event)
    if event.moment == "prompt":
        notes.begin_turn()
    elif event.moment == "tool" and event.may_hold_rust():
        from guardrail_adapters.hook._checks import check_call

        return check_call(event, notes)
    elif event.moment == "finish" and (changed := notes.changed_files()):
        from guardrail_adapters.hook._checks import check_work

        return check_work(event, notes, changed)
    return Decision()

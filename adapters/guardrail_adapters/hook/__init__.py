"""`guardrail hook`: what a coding agent runs before a tool call, and when it finishes.

Most events have nothing to do with code. Until one does, little is imported but `json` and the
languages' signs.
"""

import gc
import json
import os
import sys

from guardrail_adapters.hook._events import AGENTS, Decision, Event, answer, read_event
from guardrail_adapters.hook._notes import (
    Notes,
    conversation_that_asked,
    note_question,
    surrounding_conversation,
)

__all__ = ["conversation_that_asked", "handles", "respond", "run", "surrounding_conversation"]


def handles(args: list[str]) -> bool:
    """Whether these arguments of `guardrail hook` mean that an agent is sending an event."""
    is_agent = not args or (len(args) == 1 and args[0] in AGENTS)
    return is_agent and not (sys.stdin and sys.stdin.isatty())


def run(args: list[str]) -> int:
    """Answers the event on standard input, as the whole work of this process."""
    # The agent is waiting, so no time goes on collecting garbage or on looking for plug-ins.
    gc.disable()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    data = sys.stdin.buffer.read() if sys.stdin else b""
    if output := respond(args[0] if args else "claude", data):
        print(json.dumps(output), flush=True)
    gc.freeze()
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
    notes = Notes(event)
    if event.moment == "prompt":
        notes.begin_turn()
    elif event.asks_guardrail():
        note_question(event)
    elif event.moment == "tool" and event.may_hold_code():
        from guardrail_adapters.hook._checks import check_call

        return check_call(event, notes)
    elif event.moment == "finish" and (changed := notes.changed_files()):
        from guardrail_adapters.hook._checks import check_work

        return check_work(event, notes, changed)
    return Decision()

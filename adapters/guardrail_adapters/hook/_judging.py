"""Runs one check so that it is logged, and follows policy, even if it fails or takes too long."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from guardrail import AuditError, GuardrailError, Report
from guardrail.edge import (
    Artifact,
    Engine,
    LimitExceeded,
    Overloaded,
    Request,
    Settings,
    Subject,
    load_settings,
    salvage_settings,
)
from guardrail.files import only_utf8
from guardrail_adapters.hook._events import Event

Gather = Callable[[Settings], list[Subject]]


@dataclass(frozen=True, slots=True)
class Checked:
    report: Report
    rejected: bool
    settings: Settings
    was_busy: bool = False
    """The queue for the gates was full, which is a refusal whatever the policy."""


def check_in_time(event: Event, gather: Gather, seconds: float) -> Checked | None:
    """None if there turns out to be no code to check."""
    results: queue.SimpleQueue[Checked | Exception | None] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            results.put(_judged(event, gather, seconds))
        except Exception as error:
            results.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        result = results.get(timeout=seconds)
    except queue.Empty:
        result = GuardrailError(f"it took over {seconds:g} seconds")
    if isinstance(result, Overloaded):
        return replace(_unverified(event, result), rejected=True, was_busy=True)
    return _unverified(event, result) if isinstance(result, Exception) else result


def _judged(event: Event, gather: Gather, seconds: float) -> Checked | None:
    settings = load_settings(Path(event.cwd))
    # Compilers read only UTF-8. Settings and lists are the user's, in any encoding.
    with only_utf8():
        subjects = gather(settings)
    if not subjects:
        return None
    if event.moment == "finish":
        # The gates must run out of time first, since they alone can stop their processes.
        timeout = 0.9 * seconds / len(subjects)
        if "gate_timeout" in settings.model_fields_set:
            timeout = min(timeout, settings.gate_timeout)
        # The gates would supply an undeclared crate, but the user's own build will not.
        rules = {"undeclared-crate": "regenerate", **settings.rules}
        settings = settings.model_copy(update={"gate_timeout": timeout, "rules": rules})
    return _logged(event, subjects, settings)


def _unverified(event: Event, error: Exception) -> Checked:
    sound = {"inventory": None, "advisories": None, "gates": ()}
    settings = salvage_settings(Path(event.cwd)).model_copy(update=sound)
    return _logged(event, [_fault(error)], settings)


def _fault(error: Exception) -> Subject:
    is_expected = isinstance(error, GuardrailError | LimitExceeded)
    cause = str(error) if is_expected else f"{type(error).__name__}: {error}"
    return Subject((Artifact("unreadable", f"the hook failed: {cause}", "<hook>"),))


def _logged(event: Event, subjects: list[Subject], settings: Settings) -> Checked:
    tags = {"agent": event.agent, "event": event.moment}
    if event.moment == "tool":
        tags["tool"] = event.tool
    conversation = event.conversation or None
    request = Request("hook", event.model or None, conversation=conversation, tags=tags)
    engine = Engine(settings)
    try:
        if settings.inventory:
            engine.prepare()
        with only_utf8():
            report = engine.check(subjects, request)
    except AuditError as error:
        # A broken log must not let through what would have been denied.
        engine = Engine(settings.model_copy(update={"audit": False}))
        report = engine.check([*subjects, _fault(error)], request)
    return Checked(report, engine.rejects(report), settings)

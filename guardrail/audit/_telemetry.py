"""Tells standard logging and OpenTelemetry of each run: metadata and names, never prompts or code.

Neither is imported here. A program that has not imported one is not listening to it.
"""

import sys
import warnings
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from guardrail._version import __version__
from guardrail.audit._format import Event, name_in, outcome_of

_INFO = 20


def warn(message: str) -> None:
    if "logging" in sys.modules:
        _logger().warning("%s", message)
    warnings.warn(message, RuntimeWarning, stacklevel=2)


def announce(events: Sequence[Event]) -> None:
    """Takes a finished run's events, already redacted."""
    if "logging" in sys.modules and _logger().isEnabledFor(_INFO):
        run, outcome = events[0]["run"], outcome_of(events[-1])
        _logger().info("run %s: %s", run, outcome, extra={"guardrail": _attributes(events)})
    if "opentelemetry.trace" in sys.modules:
        _trace(events)


@cache
def _logger() -> Any:
    import logging

    logger = logging.getLogger("guardrail.audit")
    logger.addHandler(logging.NullHandler())
    return logger


@cache
def _tracer() -> Any:
    from opentelemetry import trace

    return trace.get_tracer("guardrail", __version__)


def _trace(events: Sequence[Event]) -> None:
    from opentelemetry import trace

    started = _nanoseconds(events[0])
    span = _tracer().start_span("guardrail.run", start_time=started)
    if span.is_recording():
        span.set_attributes(_attributes(events))
        if outcome_of(events[-1]) == "failed":
            span.set_status(trace.StatusCode.ERROR, events[-1]["error"])
        inside = trace.set_span_in_context(span)
        for attempt in _attempts(events):
            attributes = {
                "guardrail.attempt": attempt["number"],
                "guardrail.verdict": attempt["verdict"],
                **_findings([attempt]),
                **{f"guardrail.gate.{gate['gate']}": gate["status"] for gate in attempt["gates"]},
            }
            child = _tracer().start_span(
                "guardrail.attempt", inside, attributes=attributes, start_time=started
            )
            started = _nanoseconds(attempt)
            child.end(started)
    span.end()


def _attributes(events: Sequence[Event]) -> dict[str, Any]:
    request, last, attempts = events[0], events[-1], _attempts(events)
    attributes = {
        "guardrail.run": request["run"],
        "guardrail.via": request["via"],
        "guardrail.verdict": outcome_of(last),
        "guardrail.attempts": len(attempts),
        **_findings(attempts),
        **{f"guardrail.tag.{key}": value for key, value in request["tags"].items()},
        "gen_ai.request.model": request["model"],
        "gen_ai.usage.input_tokens": last.get("usage", {}).get("input"),
        "gen_ai.usage.output_tokens": last.get("usage", {}).get("output"),
        "error.type": last.get("error"),
    }
    return {key: value for key, value in attributes.items() if value is not None}


def _findings(attempts: Sequence[Event]) -> dict[str, list[str]]:
    findings = [finding for attempt in attempts for finding in attempt["findings"]]
    return {
        "guardrail.rules": sorted({finding["rule"] for finding in findings}),
        "guardrail.names": sorted(set(map(name_in, findings))),
    }


def _attempts(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event["kind"] == "attempt"]


def _nanoseconds(event: Event) -> int:
    return round(datetime.fromisoformat(event["time"]).timestamp() * 1000) * 1_000_000

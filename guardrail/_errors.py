"""What Guardrail raises and warns, and the hints that its messages end with."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from guardrail._report import Report

# What runs between a caller's line and ours.
_BETWEEN = frozenset(
    {"guardrail", "guardrail_adapters", "asyncio", "contextlib", "httpx", "httpx2"}
    | {"openai", "anthropic", "litellm", "ollama", "google", "botocore"}
)


class _Printable(Exception):
    """Messages quote what a model wrote, and end up on terminals."""

    def __init__(self, *args: object) -> None:
        from guardrail.files import printable

        super().__init__(*(printable(each) if isinstance(each, str) else each for each in args))


class GuardrailError(_Printable):
    """Wrong use or unreadable input. The message names the cause and what to do next."""


class Blocked(GuardrailError):
    """The reply was rejected. `report` holds every attempt and `response` the last reply."""

    def __init__(self, message: str, report: Report, response: Any) -> None:
        super().__init__(message)
        self.report = report
        self.response = response

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.report, self.response)


class AuditError(GuardrailError):
    """A decision could be neither stored nor spooled. `response` is the reply it was about."""

    response: Any = None


class Overloaded(GuardrailError):
    """The queue for the gates is full, so the reply was neither checked nor released."""


class UnverifiedWarning(_Printable, UserWarning):
    """A reply was returned although part of it could not be checked."""


class LimitExceeded(_Printable):
    """The input is past one of the stated limits, so it is left unverified."""


def warn_caller(warning: Warning) -> None:
    """Warns at the line that made the guarded call, which is what Python's filters go by."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _BETWEEN:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def missing_extra(extra: str, purpose: str) -> GuardrailError:
    return GuardrailError(
        f"{purpose} needs the `{extra}` extra. From a checkout: pip install '.[{extra}]'"
    )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to end a message with, or nothing when no known word is close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean `{by_lower_case[close[0]]}`?" if close else ""

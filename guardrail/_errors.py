"""What Guardrail raises and warns, and the hints that its messages end with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from guardrail._report import Report


class GuardrailError(Exception):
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


class UnverifiedWarning(UserWarning):
    """A reply was returned although part of it could not be checked."""


class LimitExceeded(Exception):
    """The input is past one of the stated limits, so it is left unverified."""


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

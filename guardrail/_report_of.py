"""Ties a report to its response without changing what the response is or equals."""

import os
import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

from guardrail._errors import GuardrailError
from guardrail._report import Report

if TYPE_CHECKING:
    from concurrent.futures import Future


@dataclass(frozen=True)
class Pending:
    """Stands for the report of a reply that was released before it was judged."""

    run_id: str
    judged: "Future[Report]"
    process: int = field(default_factory=os.getpid)
    verdict = "pending"

    def wait(self) -> Report:
        if self.process != os.getpid() and not self.judged.done():
            raise GuardrailError(
                f"the parent process is judging this reply: see run {self.run_id} in the audit log"
            )
        return self.judged.result()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Report.model_copy, (self.wait(),)


# An attribute would show up in an SDK object's fields, so its report is kept beside it.
_by_identity: dict[int, tuple[Report | Pending, weakref.ref[Any]]] = {}
# Where the SDKs' streams, stream helpers and raw responses keep the HTTP response that they read.
_HTTP_RESPONSE = ("response", "http_response", "_response")


class _Text(str):
    report: Report | Pending


class _Mapping(dict[Any, Any]):
    report: Report | Pending


class _Namespace(SimpleNamespace):
    """Unlike its base, it can be referred to weakly."""


def attach(response: Any, report: Report | Pending) -> Any:
    """The response, or an equal one, from which `report_of` gets this report."""
    if type(response) in (str, dict, _Text, _Mapping):
        carrier = _Text(response) if isinstance(response, str) else _Mapping(response)
        carrier.report = report
        return carrier
    if type(response) is SimpleNamespace:
        response = _Namespace(**vars(response))
    # None, numbers and plain lists cannot be followed, and go back without a report.
    with suppress(TypeError):
        forget = partial(_by_identity.pop, id(response))
        _by_identity[id(response)] = report, weakref.ref(response, forget)
    return response


def report_of(response: object) -> Report:
    """The report of a response that a guarded call returned. A stream has one once it ends.

    With `monitor="background"`, this waits until the reply has been judged.
    """
    report = _attached(response)
    return report.wait() if isinstance(report, Pending) else report


def _attached(response: object) -> Report | Pending:
    if isinstance(response, _Text | _Mapping):
        return response.report
    if kept := _by_identity.get(id(response)):
        return kept[0]
    for name in _HTTP_RESPONSE:
        if kept := _by_identity.get(id(getattr(response, name, None))):
            return kept[0]
    raise GuardrailError(
        f"this {type(response).__name__} has no report: it is a copy, a stream that has not "
        "ended, of a type that cannot carry one, or did not come from a guarded call"
    )

"""Carries a guarded call between a caller and a provider, whole or as a stream."""

from guardrail_adapters.calls._channel import Released, Source, Whole
from guardrail_adapters.calls._exchange import guarded_call
from guardrail_adapters.calls._function import FunctionChannel
from guardrail_adapters.calls._http import (
    HttpEvents,
    headers_for_new_body,
    headers_for_new_request,
    json_in,
)
from guardrail_adapters.calls._question import Question

__all__ = [
    "FunctionChannel",
    "HttpEvents",
    "Question",
    "Released",
    "Source",
    "Whole",
    "guarded_call",
    "headers_for_new_body",
    "headers_for_new_request",
    "json_in",
]

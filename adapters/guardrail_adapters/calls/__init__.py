"""Carries a guarded call between a caller and a provider. `streams` adds what a stream needs."""

from guardrail_adapters.calls._channel import (
    WholeResponse,
    headers_for_new_body,
    headers_for_new_request,
)
from guardrail_adapters.calls._exchange import WireExchange
from guardrail_adapters.calls._refusals import Refusals
from guardrail_adapters.calls._request import WireRequest, amended

__all__ = [
    "Refusals",
    "WholeResponse",
    "WireExchange",
    "WireRequest",
    "amended",
    "headers_for_new_body",
    "headers_for_new_request",
]

"""Sends through the SDK's own `request`, and leaves all parsing to the SDK."""

import copy
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from guardrail import GuardrailError, Report
from guardrail.edge import Runtime, attach
from guardrail_adapters.calls import (
    HttpEvents,
    Released,
    Source,
    Whole,
    headers_for_new_request,
    json_in,
)
from guardrail_adapters.sdk._bodies import with_content, with_events
from guardrail_adapters.wire import Json

_RAW_HEADER = "X-Stainless-Raw-Response"


class SdkChannel:
    # If it does not, the caller has turned retries off.
    retries_itself = True
    makes_events = True

    def __init__(
        self, sdk: ModuleType, request: Callable[..., Any], cast_to: Any, options: Any, how: Json
    ) -> None:
        self._sdk, self._request, self._cast_to = sdk, request, cast_to
        self._options, self._how = options, how
        self._is_raw = bool(options.headers and options.headers.get(_RAW_HEADER))
        self._report: Report | None = None
        self._is_async = False
        if not isinstance(options.json_data, dict):
            raise GuardrailError("a guarded call needs its request as `body=`, and not as bytes")
        self.body: Json = {**options.json_data, **(options.extra_json or {})}

    async def send(self, changes: Json, runtime: Runtime) -> Whole | Source:
        self._is_async = runtime.asynchronous
        cast_to, is_stream = self._cast_to, self._how.get("stream")
        if not (is_stream or self._is_raw):
            # This asks for the response unparsed, so that only the one returned is ever parsed.
            unparsed = self._sdk.AsyncAPIResponse if self._is_async else self._sdk.APIResponse
            cast_to = unparsed[cast_to]
        request = partial(self._request, cast_to, self._changed(changes), **self._how)
        result = await runtime.call(request)
        response = getattr(result, _holder(result), None)
        if response is None:
            # A middleware has answered with an object of its own.
            return Whole(None, result)
        if is_stream:
            return HttpEvents(response, result, runtime)
        content = await response.aread() if self._is_async else response.read()
        return Whole(json_in(content), result)

    def _changed(self, changes: Json) -> Any:
        if not (changes or self._is_raw):
            return self._options
        options = copy.copy(self._options)
        if self._is_raw:
            options.post_parser = self._parsed
        if changes:
            options.json_data = options.json_data | changes
            if extra := options.extra_json:
                options.extra_json = {key: extra[key] for key in extra if key not in changes}
            if options.headers:
                options.headers = headers_for_new_request(options.headers)
        return options

    def _parsed(self, parsed: Any) -> Any:
        """Gives the report to what a raw response's `.parse()` returns."""
        if self._options.post_parser:
            parsed = self._options.post_parser(parsed)
        return attach(parsed, self._report) if self._report else parsed

    async def whole(self, given: Whole, document: Any, report: Report | None) -> Any:
        result, self._report = given.original, report
        if document is not given.document:
            content = json.dumps(document).encode()
            _put(result, with_content(result.http_response, content))
        if not self._is_raw and hasattr(result, "http_response"):
            result = await result.parse() if self._is_async else result.parse()
        return attach(result, report) if report else result

    async def stream(self, first: Source, released: Released) -> Any:
        result = first.original
        _put(result, with_events(getattr(result, _holder(result)), released))
        return result

    def assembled(self, document: Json) -> Any:
        return self._cast_to.model_construct(**document)


def _holder(result: Any) -> str:
    """The attribute with the HTTP response: a raw response's, or else a stream's."""
    return "http_response" if hasattr(result, "http_response") else "response"


def _put(result: Any, response: Any) -> None:
    setattr(result, _holder(result), response)
    # A middleware may have parsed the old body.
    with suppress(AttributeError):
        result._parsed_by_type.clear()

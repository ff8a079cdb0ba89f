"""Guards the clients of OpenAI's and Anthropic's SDKs, which share one design.

Every call of the SDK, `.parse`, `.stream` and raw responses included, ends in the client's
`request`, above its retries and below its types. That is the one method that a twin replaces.
All parsing is left to the SDK.
"""

import copy
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, wraps
from types import ModuleType
from typing import TYPE_CHECKING, Any

from guardrail import GuardrailError, Report
from guardrail.edge import Engine, Pending, Runtime, attach, converse, inside_guard, start
from guardrail_adapters.calls import (
    WholeResponse,
    WireExchange,
    WireRequest,
    amended,
    headers_for_new_body,
    headers_for_new_request,
)
from guardrail_adapters.wire import Format, Json, format_at, json_in

if TYPE_CHECKING:
    from guardrail_adapters.calls.streams import ProviderStream

_RAW_HEADER = "X-Stainless-Raw-Response"
_CLIENTS = ("SyncAPIClient", "AsyncAPIClient")
_REQUEST_PARAMETERS = {"cast_to", "options", "stream", "stream_cls"}
_OPTION_FIELDS = {"method", "url", "headers", "json_data", "extra_json", "post_parser"}


def _wrap(package: str, engine: Engine, target: Any, tags: Mapping[str, str]) -> Any:
    """The twin of one of this package's clients, or of a method such as `messages.create`."""
    # Whoever holds one of the SDK's objects has imported it already.
    if (sdk := sys.modules.get(package)) is None:
        return None
    if _is_client(target, package):
        _check_design(sdk, target)
        return _guarded(sdk, engine, target.copy(), tags)
    resource: Any = getattr(target, "__self__", None)
    if _is_client(client := getattr(resource, "_client", None), package):
        twin = _wrap(package, engine, client, tags)
        return getattr(type(resource)(twin), target.__name__)
    return None


wrap_openai = partial(_wrap, "openai")
wrap_anthropic = partial(_wrap, "anthropic")


def _is_client(target: Any, package: str) -> bool:
    return any(
        kind.__name__ in _CLIENTS and kind.__module__.partition(".")[0] == package
        for kind in type(target).__mro__
    )


def _check_design(sdk: ModuleType, client: Any) -> None:
    """An SDK that has changed must fail here, and not let its calls through unguarded."""
    try:
        options = sys.modules[f"{sdk.__name__}._models"].FinalRequestOptions
        is_known = (
            inspect.signature(type(client).request).parameters.keys() >= _REQUEST_PARAMETERS
            and options.model_fields.keys() >= _OPTION_FIELDS
            and all(hasattr(sdk, name) for name in ("APIResponse", "AsyncAPIResponse"))
        )
    except (AttributeError, LookupError):
        is_known = False
    if not is_known:
        raise GuardrailError(
            f"cannot guard a client of {sdk.__name__} {sdk.__version__}, which is built in a way "
            "that Guardrail does not know. Upgrade both, or use `guardrail serve`."
        )


def _guarded(sdk: ModuleType, engine: Engine, twin: Any, tags: Mapping[str, str]) -> Any:
    request, copy_client = twin.request, twin.copy
    # Anthropic 2 turns the caller's iterators and objects into JSON only here.
    prepare = getattr(twin, "_copy_and_prepare", None)

    def exchange(wire: Format, cast_to: Any, options: Any, how: Json) -> WireExchange:
        channel = _ClientChannel(sdk, request, cast_to, options, how)
        return WireExchange(engine, WireRequest(wire, channel.body, tags), channel)

    def guarded(cast_to: Any, options: Any, **how: Any) -> Any:
        if not (wire := _format_of(options)):
            return request(cast_to, options, **how)
        options = prepare(options) if prepare else options
        return start(converse(engine, exchange(wire, cast_to, options, how), Runtime()))

    async def guarded_async(cast_to: Any, options: Any, **how: Any) -> Any:
        if not (wire := _format_of(options)):
            return await request(cast_to, options, **how)
        options = await prepare(options) if prepare else options
        runtime = Runtime(asynchronous=True)
        return await converse(engine, exchange(wire, cast_to, options, how), runtime)

    @wraps(copy_client)
    def guarded_copy(*args: Any, **kwargs: Any) -> Any:
        return _guarded(sdk, engine, copy_client(*args, **kwargs), tags)

    is_async = any(kind.__name__ == _CLIENTS[1] for kind in type(twin).__mro__)
    replacement: Callable[..., Any] = guarded_async if is_async else guarded
    twin.request = replacement
    twin.copy = twin.with_options = guarded_copy
    return twin


def _format_of(options: Any) -> Format | None:
    if options.method.lower() != "post" or inside_guard():
        return None
    return format_at(options.url)


class _ClientChannel:
    # If it does not, the caller has turned retries off.
    retries_itself = True

    def __init__(
        self, sdk: ModuleType, request: Callable[..., Any], cast_to: Any, options: Any, how: Json
    ) -> None:
        self._sdk, self._request, self._cast_to = sdk, request, cast_to
        self._options, self._how = options, how
        self._is_raw = bool(options.headers and options.headers.get(_RAW_HEADER))
        self._report: Report | Pending | None = None
        self._is_async = False
        if not isinstance(options.json_data, dict):
            raise GuardrailError("a guarded call needs its request as `body=`, and not as bytes")
        self.body: Json = {**options.json_data, **(options.extra_json or {})}

    async def send(self, changes: Json, runtime: Runtime) -> "WholeResponse | ProviderStream":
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
            return WholeResponse(None, result)
        if is_stream:
            from guardrail_adapters.sdk._client_streams import stream_of

            return stream_of(result, response, runtime)
        content = await response.aread() if self._is_async else response.read()
        return WholeResponse(json_in(content), result)

    def _changed(self, changes: Json) -> Any:
        if not (changes or self._is_raw):
            return self._options
        options = copy.copy(self._options)
        if self._is_raw:
            options.post_parser = self._parsed
        if changes:
            options.json_data = amended(options.json_data, changes)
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

    async def respond(
        self, given: WholeResponse, document: Any, report: Report | Pending | None
    ) -> Any:
        result, self._report = given.original, report
        if document is not given.document:
            content = json.dumps(document).encode()
            edited = with_body(result.http_response, content=content)
            with suppress(RuntimeError):
                edited.elapsed = result.http_response.elapsed
            put_response(result, edited)
        if not self._is_raw and hasattr(result, "http_response"):
            result = await result.parse() if self._is_async else result.parse()
        return result

    def assembled(self, document: Json) -> Any:
        return self._cast_to.model_construct(**document)


def _holder(result: Any) -> str:
    """The attribute with the HTTP response: a raw response's, or else a stream's."""
    return "http_response" if hasattr(result, "http_response") else "response"


def put_response(result: Any, response: Any) -> None:
    setattr(result, _holder(result), response)
    # A middleware may have parsed the old body.
    with suppress(AttributeError):
        result._parsed_by_type.clear()


def with_body(response: Any, **body: Any) -> Any:
    """The response with another body, in whichever of httpx and httpx2 the SDK uses."""
    return type(response)(
        response.status_code,
        headers=headers_for_new_body(response),
        request=response.request,
        extensions=response.extensions,
        history=response.history,
        **body,
    )

"""Makes a client's guarded twin.

Every call of the SDK, `.parse`, `.stream` and raw responses included, ends in the client's
`request`, above its retries and below its types. That is the one method that the twin replaces.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from types import ModuleType
from typing import Any

from guardrail import GuardrailError
from guardrail.edge import Engine, Runtime, inside_guard, start
from guardrail_adapters.calls import Question, guarded_call
from guardrail_adapters.sdk._channel import SdkChannel
from guardrail_adapters.wire import Format, format_at

_CLIENTS = ("SyncAPIClient", "AsyncAPIClient")
_REQUEST_PARAMETERS = {"cast_to", "options", "stream", "stream_cls"}
_OPTION_FIELDS = {"method", "url", "headers", "json_data", "extra_json", "post_parser"}


def wrap_client(package: str, engine: Engine, target: Any, tags: Mapping[str, str]) -> Any:
    """The twin of one of this package's clients, or of a method such as `messages.create`."""
    # Whoever holds one of the SDK's objects has imported it already.
    if (sdk := sys.modules.get(package)) is None:
        return None
    if _is_client(target, package):
        _check_design(sdk, target)
        return _guarded(sdk, engine, target.copy(), tags)
    resource: Any = getattr(target, "__self__", None)
    if _is_client(client := getattr(resource, "_client", None), package):
        twin = wrap_client(package, engine, client, tags)
        return getattr(type(resource)(twin), target.__name__)
    return None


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
    request, copy = twin.request, twin.copy

    async def ask(wire: Format, cast_to: Any, options: Any, how: Any, runtime: Runtime) -> Any:
        # Anthropic 2 turns the caller's iterators and objects into JSON only here.
        if prepare := getattr(twin, "_copy_and_prepare", None):
            options = await prepare(options) if runtime.asynchronous else prepare(options)
        channel = SdkChannel(sdk, request, cast_to, options, how)
        return await guarded_call(engine, Question(wire, channel.body, tags), channel, runtime)

    def guarded(cast_to: Any, options: Any, **how: Any) -> Any:
        if wire := _format_of(options):
            return start(ask(wire, cast_to, options, how, Runtime()))
        return request(cast_to, options, **how)

    async def guarded_async(cast_to: Any, options: Any, **how: Any) -> Any:
        if wire := _format_of(options):
            return await ask(wire, cast_to, options, how, Runtime(asynchronous=True))
        return await request(cast_to, options, **how)

    @wraps(copy)
    def guarded_copy(*args: Any, **kwargs: Any) -> Any:
        return _guarded(sdk, engine, copy(*args, **kwargs), tags)

    is_async = any(kind.__name__ == _CLIENTS[1] for kind in type(twin).__mro__)
    replacement: Callable[..., Any] = guarded_async if is_async else guarded
    twin.request = replacement
    twin.copy = twin.with_options = guarded_copy
    return twin


def _format_of(options: Any) -> Format | None:
    if options.method.lower() != "post" or inside_guard():
        return None
    return format_at(options.url)

"""Guards any function that takes `messages=`."""

import copy
import inspect
import json
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

from guardrail import GuardrailError, Report
from guardrail.edge import Engine, Pending, Runtime, converse, inside_guard, start
from guardrail_adapters.calls import WholeResponse, WireExchange, WireRequest, amended
from guardrail_adapters.wire import CHAT, MESSAGES, MISSHAPEN, RESPONSES, Format, Json, field

if TYPE_CHECKING:
    from guardrail_adapters.sdk._function_streams import Chunks

Function = Callable[..., Any]
ChannelFor = Callable[[Callable[[Json], Any], Json], "FunctionChannel"]
"""Makes a call's channel from the way to call, and the caller's arguments."""

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_ANY_NAME = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)


def wrap(engine: Engine, target: Any, tags: Mapping[str, str]) -> Function | None:
    if not callable(target) or isinstance(target, type):
        return None
    parameters = _parameters(target)
    if parameters is not None and not any(
        each.name == "messages" or each.kind in _ANY_NAME for each in parameters
    ):
        return None
    return guarded_function(engine, target, tags, lambda call, _: FunctionChannel(call))


def guarded_function(
    engine: Engine,
    target: Function,
    tags: Mapping[str, str],
    channel_for: ChannelFor,
    positions: Sequence[str] = (),
    wire: Format | None = None,
) -> Function:
    """`positions` names the positional parameters, where the signature does not.

    Without `wire`, each response tells its format.
    """
    names = positions or [p.name for p in _parameters(target) or () if p.kind in _BY_POSITION]
    required = {p.name for p in _parameters(target) or () if p.default is p.empty}
    bound = target.keywords if isinstance(target, partial) else {}
    # Asked of the class, since a mock or a proxy object says yes to any attribute.
    model = target.func if isinstance(target, partial) else target
    takes_strategy = hasattr(type(model), "takes_strategy")

    def exchange(args: tuple[Any, ...], kwargs: Json) -> WireExchange:
        places = list(names[: len(args)]) or _unnamed(args, kwargs)
        body = {**bound, **dict(zip(places, args, strict=False)), **kwargs}
        asked, kept = _request(body, tags, wire)
        if takes_strategy:
            asked = replace(asked, takes_strategy=True)

        def send(changes: Json) -> Any:
            given = {name: kwargs[name] for name in required & kwargs.keys()}
            given |= amended(kwargs | kept, changes)
            changed = [given.pop(name, arg) for name, arg in zip(places, args, strict=False)]
            return target(*changed, *args[len(changed) :], **given)

        return WireExchange(engine, asked, channel_for(send, body))

    @wraps(target, updated=())
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if inside_guard():
            return target(*args, **kwargs)
        return start(converse(engine, exchange(args, kwargs), Runtime()))

    @wraps(target, updated=())
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        if inside_guard():
            return await target(*args, **kwargs)
        return await converse(engine, exchange(args, kwargs), Runtime(asynchronous=True))

    is_async = any(map(inspect.iscoroutinefunction, (target, type(target).__call__)))
    return guarded_async if is_async else guarded


def _parameters(target: Function) -> list[inspect.Parameter] | None:
    try:
        return list(inspect.signature(target).parameters.values())
    except (TypeError, ValueError):
        return None


def _unnamed(args: tuple[Any, ...], kwargs: Json) -> list[str]:
    """Behind `*args`, a lone list can only be the conversation."""
    is_conversation = len(args) == 1 and isinstance(args[0], list) and "messages" not in kwargs
    return ["messages"] if is_conversation else []


def _request(body: Json, tags: Mapping[str, str], wire: Format | None) -> tuple[WireRequest, Json]:
    """The request, and the conversation as a list if reading it has used up the caller's."""
    key = wire.conversation_key if wire else "input" if body.get("messages") is None else "messages"
    given = body.get(key)
    kept = {key: list(given)} if isinstance(given, Iterator) else {}
    if isinstance(given, Iterator | list | tuple):
        # A copy, since some functions add their reply to the list that they are given.
        body = {**body, key: list(kept.get(key, given))}
    elif not (wire or (key == "input" and isinstance(given, str))):
        raise GuardrailError(
            "a guarded call needs the conversation as a list, such as "
            'messages=[{"role": "user", "content": "…"}]'
        )
    guess = RESPONSES if key == "input" else MESSAGES if body.get("system") else CHAT
    return WireRequest(wire or guess, body, tags, is_guess=not wire), kept


class FunctionChannel:
    """A provider that is a Python function, which returns objects, dicts or text."""

    latest: "Chunks"
    """The latest attempt's stream, whose attributes the caller's stream shows."""

    def __init__(self, call: Callable[[Json], Any], *, retries_itself: bool = False) -> None:
        """`call` is given the arguments that differ from the caller's."""
        self._call = call
        self.retries_itself = retries_itself

    async def send(self, changes: Json, runtime: Runtime) -> "WholeResponse | Chunks":
        response = await runtime.call(partial(self._call, changes))
        if not _is_stream(response):
            return WholeResponse(_document_of(response), response)
        from guardrail_adapters.sdk._function_streams import Chunks

        self.latest = Chunks(response, runtime, self)
        return self.latest

    async def respond(
        self, given: WholeResponse, document: Any, report: Report | Pending | None
    ) -> Any:
        if document is given.document:
            return given.original
        if isinstance(given.original, str):
            return _text_in(document)
        return edited(given.original, given.document, document)

    def assembled(self, document: Json) -> Any:
        return _text_in(document) if self.latest.is_text else document


def _is_stream(response: Any) -> bool:
    if isinstance(response, Iterator | AsyncIterable):
        return True
    is_value = isinstance(response, Mapping | Sequence) or hasattr(response, "model_dump")
    return isinstance(response, Iterable) and not is_value


def _text_in(document: Json) -> Any:
    return document["choices"][0]["message"]["content"]


def _document_of(response: Any) -> Any:
    if isinstance(response, str):
        return {"choices": [{"message": {"role": "assistant", "content": str(response)}}]}
    return data_of(response)


def data_of(item: Any) -> Any:
    """An object's fields as JSON values, or else the name of its type, which no format knows."""
    try:
        if isinstance(item, dict):
            return item
        if hasattr(item, "model_dump"):
            return item.model_dump(warnings=False)
        return json.loads(json.dumps(item, default=vars)) or type(item).__name__
    except MISSHAPEN:
        return type(item).__name__


def edited(original: Any, before: Any, after: Any) -> Any:
    """A copy of `original`, whose JSON is `before`, with the JSON `after` and the same types."""
    if after is before or after == before:
        return original
    if isinstance(before, list) and isinstance(after, list) and isinstance(original, list):
        if len(after) == len(before):
            return list(map(edited, original, before, after))
        return [item for item, was in zip(original, before, strict=True) if was in after]
    if not (isinstance(before, dict) and isinstance(after, dict)) or original is None:
        return after
    twin = copy.copy(original)
    for key in before.keys() | after.keys():
        if before.get(key) != after.get(key):
            _set(twin, key, edited(field(original, key), before.get(key), after.get(key)))
    return twin


def _set(item: Any, key: str, value: Any) -> None:
    if not isinstance(item, dict):
        try:
            setattr(item, key, value)
        except (AttributeError, ValueError):
            vars(item)[key] = value
    elif value is None:
        item.pop(key, None)
    else:
        item[key] = value

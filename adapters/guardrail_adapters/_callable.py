"""Guards any function that takes `messages=`."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, wraps
from typing import Any

from guardrail import GuardrailError
from guardrail.edge import Engine, Runtime, inside_guard, start
from guardrail_adapters.calls import FunctionChannel, Question, guarded_call
from guardrail_adapters.wire import CHAT, MESSAGES, RESPONSES, Json

Function = Callable[..., Any]
ChannelFor = Callable[[Callable[[Json], Any], Json], FunctionChannel]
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
) -> Function:
    """`positions` names the positional parameters, where the signature does not."""
    names = positions or [p.name for p in _parameters(target) or () if p.kind in _BY_POSITION]
    bound = target.keywords if isinstance(target, partial) else {}

    async def call(args: tuple[Any, ...], kwargs: Json, runtime: Runtime) -> Any:
        places = list(names[: len(args)]) or _unnamed(args, kwargs)
        body = {**bound, **dict(zip(places, args, strict=False)), **kwargs}
        question, kept = _question(body, tags)

        def send(changes: Json) -> Any:
            given = kwargs | kept | changes
            changed = [given.pop(name, arg) for name, arg in zip(places, args, strict=False)]
            return target(*changed, *args[len(changed) :], **given)

        return await guarded_call(engine, question, channel_for(send, body), runtime)

    @wraps(target, updated=())
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if inside_guard():
            return target(*args, **kwargs)
        return start(call(args, kwargs, Runtime()))

    @wraps(target, updated=())
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        if inside_guard():
            return await target(*args, **kwargs)
        return await call(args, kwargs, Runtime(asynchronous=True))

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


def _question(body: Json, tags: Mapping[str, str]) -> tuple[Question, Json]:
    """The question, and the conversation as a list if reading it has used up the caller's."""
    key = "input" if body.get("messages") is None else "messages"
    given = body.get(key)
    kept = {key: list(given)} if isinstance(given, Iterator) else {}
    if isinstance(given, Iterator | list | tuple):
        # A copy, since some functions add their reply to the list that they are given.
        body = {**body, key: list(kept.get(key, given))}
    elif not (key == "input" and isinstance(given, str)):
        raise GuardrailError(
            "a guarded call needs the conversation as a list, such as "
            'messages=[{"role": "user", "content": "…"}]'
        )
    wire = RESPONSES if key == "input" else MESSAGES if body.get("system") else CHAT
    return Question(wire, body, tags, is_guess=True), kept

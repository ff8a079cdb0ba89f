"""Guards the clients of Ollama, google-genai and boto3, a method at a time."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, Self

from guardrail import GuardrailError
from guardrail.edge import Engine
from guardrail_adapters.sdk._functions import Function, FunctionChannel, guarded_function
from guardrail_adapters.sdk._view import View
from guardrail_adapters.wire import CONVERSE, GEMINI, OLLAMA, OLLAMA_PROMPT, Format

_Guarded = Callable[[Function, Format], Function]


def wrap(engine: Engine, target: Any, tags: Mapping[str, str]) -> Any:
    """The twin of one of these SDKs' clients, or of a method such as `ollama.chat`."""

    def guarded(method: Function, wire: Format) -> Function:
        # Ollama's client is the one that has no retries of its own.
        channel = partial(FunctionChannel, retries_itself=wire in (GEMINI, CONVERSE))
        return guarded_function(engine, method, tags, lambda call, _: channel(call), wire=wire)

    owner = target.__self__ if inspect.ismethod(target) else target
    for kind in type(owner).__mro__:
        if twin_of := _TWINS.get(f"{kind.__module__}.{kind.__name__}"):
            twin = twin_of(owner, guarded)
            return twin if owner is target else getattr(twin, target.__name__)
    return None


def _ollama(client: Any, guarded: _Guarded) -> View:
    generate = guarded(client.generate, OLLAMA_PROMPT)
    return View(client, chat=guarded(client.chat, OLLAMA), generate=generate)


def _bedrock(client: Any, guarded: _Guarded) -> View:
    if not hasattr(client, "converse") or inspect.iscoroutinefunction(client._make_api_call):
        raise GuardrailError("of AWS's clients, only boto3's `bedrock-runtime` can be wrapped")

    @wraps(client.converse_stream)
    def converse_stream(**request: Any) -> Any:
        opened = []

        def events(**request: Any) -> Any:
            opened.append(client.converse_stream(**request))
            return opened[-1]["stream"]

        stream = guarded(events, CONVERSE)(**request)
        return _Opened(opened[0], stream=stream)

    converse = guarded(client.converse, CONVERSE)
    return View(client, converse=converse, converse_stream=converse_stream)


class _Opened(dict[str, Any]):
    @property
    def response(self) -> Any:
        """The guarded stream, where `report_of` looks for one."""
        return self["stream"]


def _genai(client: Any, guarded: _Guarded) -> View:
    """A copy would close the connections that it shares, when either was collected."""
    models = _genai_models(client.models, guarded)
    own = {"aio": _genai(client.aio, guarded)} if hasattr(client, "aio") else {}
    return View(client, models=models, chats=type(client.chats)(modules=models), **own)


def _genai_models(models: Any, guarded: _Guarded) -> Any:
    """We stand beneath automatic function calling, so a call is judged before the SDK runs it."""
    whole, streamed = (_lowest(models, f"_generate_content{end}") for end in ("", "_stream"))
    twin = copy.copy(models)
    setattr(twin, whole, guarded(getattr(models, whole), GEMINI))
    open_stream = guarded(getattr(models, streamed), GEMINI)

    @wraps(models.generate_content_stream)
    def generate_content_stream(**request: Any) -> Any:
        # A copy for each call notes the guarded streams that the SDK's own generator reads.
        mine, opened = copy.copy(models), []

        def noted(stream: Any) -> Any:
            opened.append(stream)
            return stream

        setattr(mine, streamed, lambda **request: _then(open_stream(**request), noted))
        chunks = mine.generate_content_stream(**request)
        return _then(chunks, lambda chunks: _Generator(chunks, _opened=opened))

    twin.generate_content_stream = generate_content_stream
    return twin


def _lowest(models: Any, name: str) -> str:
    """The lowest method that gives a whole reply: newer releases join several requests' replies."""
    for each in (f"{name}_with_continuation", name):
        if hasattr(models, each):
            return each
    raise GuardrailError(
        "cannot guard this release of google-genai, which is built in a way that Guardrail does "
        "not know. Upgrade both."
    )


def _then(value: Any, use: Callable[[Any], Any]) -> Any:
    async def awaited() -> Any:
        return use(await value)

    return awaited() if inspect.isawaitable(value) else use(value)


class _Generator(View):
    @property
    def response(self) -> Any:
        """The latest guarded stream, where `report_of` looks for one."""
        return self._opened[-1] if self._opened else None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._original)

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Any:
        return anext(self._original)


_TWINS: dict[str, Callable[[Any, _Guarded], Any]] = {
    "ollama._client.BaseClient": _ollama,
    "botocore.client.BaseClient": _bedrock,
    "google.genai.client.Client": _genai,
    "google.genai.client.AsyncClient": _genai,
    "google.genai.models.Models": _genai_models,
    "google.genai.models.AsyncModels": _genai_models,
}

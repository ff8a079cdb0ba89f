"""Guards LiteLLM's functions and its `Router`."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from guardrail import GuardrailError, Report
from guardrail.edge import Engine, Pending, Runtime
from guardrail_adapters.calls import WholeResponse
from guardrail_adapters.sdk._functions import FunctionChannel, guarded_function
from guardrail_adapters.sdk._view import View
from guardrail_adapters.wire import Json

if TYPE_CHECKING:
    from guardrail_adapters.sdk._function_streams import Chunks

_ROUTER_CALLS = {
    "completion": ("model", "messages"),
    "acompletion": ("model", "messages", "stream"),
    "schedule_acompletion": ("model", "messages", "priority", "stream"),
    "abatch_completion_fastest_response": ("model", "messages", "stream"),
    "responses": ("input", "model"),
    "aresponses": ("input", "model"),
    "anthropic_messages": (),
    "aanthropic_messages": (),
}
_COST = "response_cost"
_RETRY_ARGUMENTS = ("num_retries", "max_retries", "retry_policy", "fallbacks")


def wrap(engine: Engine, target: Any, tags: Mapping[str, str]) -> Any:
    # Importing LiteLLM takes seconds, and whoever holds one of its objects has done so already.
    litellm = sys.modules.get("litellm")
    if litellm is None:
        return None
    if isinstance(target, litellm.Router):
        return _GuardedRouter(engine, target, tags)
    function = target.func if isinstance(target, partial) else target
    is_litellms = str(getattr(function, "__module__", "")).partition(".")[0] == "litellm"
    owner = getattr(target, "__self__", None)
    # A Router hands out the methods of its core as its own.
    if isinstance(owner, litellm.Router) or (is_litellms and hasattr(owner, "abatch_completion")):
        if target.__name__ in vars(_GuardedRouter):
            return getattr(_GuardedRouter(engine, _router_of(owner), tags), target.__name__)
        return _router_call(engine, target, target.__name__, tags)
    if is_litellms and callable(target) and not isinstance(target, type):
        return guarded_function(engine, target, tags, _function_channel)
    return None


def _router_of(owner: Any) -> Any:
    router = getattr(getattr(owner, "_core", None), "public", owner)
    if not isinstance(router, sys.modules["litellm"].Router):
        raise GuardrailError("this method's Router cannot be found: wrap the Router itself")
    return router


class LiteLLMChannel(FunctionChannel):
    _cost = 0.0

    async def send(self, changes: Json, runtime: Runtime) -> "WholeResponse | Chunks":
        answer = await super().send(changes, runtime)
        if isinstance(answer, WholeResponse):
            self._cost += _hidden(answer.original).get(_COST) or 0.0
        return answer

    async def respond(
        self, given: WholeResponse, document: Any, report: Report | Pending | None
    ) -> Any:
        response = await super().respond(given, document, report)
        if _hidden(response).get(_COST) not in (None, self._cost):
            response._hidden_params = {**_hidden(response), _COST: self._cost}
        return response

    def assembled(self, document: Json) -> Any:
        is_chat = "choices" in document
        return sys.modules["litellm"].ModelResponse(**document) if is_chat else document


def _hidden(response: Any) -> Json:
    return getattr(response, "_hidden_params", None) or {}


def _function_channel(call: Callable[[Json], Any], body: Json) -> FunctionChannel:
    has_retries = sys.modules["litellm"].num_retries or any(map(body.get, _RETRY_ARGUMENTS))
    return LiteLLMChannel(call, retries_itself=bool(has_retries))


def _router_call(engine: Engine, method: Any, name: str, tags: Mapping[str, str]) -> Any:
    def channel(call: Callable[[Json], Any], body: Json) -> FunctionChannel:
        return LiteLLMChannel(call, retries_itself=True)

    return guarded_function(engine, method, tags, channel, _ROUTER_CALLS.get(name, ()))


class _GuardedRouter(View):
    """A view and not a copy, so that both see the same deployments, cooldowns and budgets."""

    def __init__(self, engine: Engine, router: Any, tags: Mapping[str, str]) -> None:
        super().__init__(router)
        for name in _ROUTER_CALLS:
            if method := getattr(router, name, None):
                vars(self)[name] = _router_call(engine, method, name, tags)

    async def abatch_completion(self, models: list[str], messages: list[Any], **given: Any) -> Any:
        """As the Router's own, it gives each call's response or error, `Blocked` included."""
        import asyncio

        if all(isinstance(each, list) for each in messages) and messages:
            rows = (self.abatch_completion(models, each, **given) for each in messages)
            return await asyncio.gather(*rows)
        calls = (self.acompletion(model=each, messages=messages, **given) for each in models)
        return await asyncio.gather(*calls, return_exceptions=True)

    async def abatch_completion_one_model_multiple_requests(
        self, model: str, messages: list[Any], **given: Any
    ) -> Any:
        import asyncio

        calls = (self.acompletion(model=model, messages=each, **given) for each in messages)
        return await asyncio.gather(*calls, return_exceptions=True)

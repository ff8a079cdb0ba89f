"""A guardrail for LiteLLM's own proxy, named in its config file. See docs/proxy.md."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import HTTPException
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.types.guardrails import GuardrailEventHooks

from guardrail import Blocked, Guard, GuardrailError
from guardrail.edge import Overloaded, Runtime, converse, engine_of
from guardrail_adapters.calls import Refusals, WireExchange, WireRequest, amended
from guardrail_adapters.sdk._litellm import LiteLLMChannel
from guardrail_adapters.wire import CHAT, MESSAGES, RESPONSES, Format, Json, format_at
from guardrail_adapters.wire.streams import error_event

__all__ = ["CrateGuardrail"]

_ROUTER_CALLS = {CHAT: "acompletion", RESPONSES: "aresponses", MESSAGES: "aanthropic_messages"}
# These belong to the first call. With its own, each re-prompt is logged and billed as one more.
_OF_THE_FIRST_CALL = ("litellm_logging_obj", "litellm_call_id")
_METADATA = ("metadata", "litellm_metadata")


class CrateGuardrail(CustomGuardrail):  # type: ignore[misc]
    """Takes its settings from `settings` in `litellm_params`, besides the usual sources."""

    def __init__(self, *, settings: Json | None = None, **litellm_params: Any) -> None:
        super().__init__(**litellm_params)
        if not self._event_hook_is_event_type(GuardrailEventHooks.post_call):
            raise GuardrailError("CrateGuardrail judges replies, so it needs `mode: post_call`")
        self._engine = engine_of(Guard(**(settings or {})))
        self._refusals = Refusals()

    async def async_post_call_success_hook(
        self, data: Json, user_api_key_dict: Any, response: Any
    ) -> Any:
        wire = _format_of(data, user_api_key_dict)
        if wire is None:
            return response
        asked = _asked(wire, data, user_api_key_dict)
        try:
            return await self._guarded(wire, data, response, asked)
        except (Blocked, Overloaded) as error:
            status, _, message = self._refused(error, asked)
            raise HTTPException(status, message) from None

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Json
    ) -> AsyncIterator[Any]:
        if (wire := _format_of(request_data, user_api_key_dict)) is None:
            async for chunk in response:
                yield chunk
            return
        asked = _asked(wire, request_data, user_api_key_dict)
        async with await self._guarded(wire, request_data, response, asked) as stream:
            try:
                async for chunk in stream:
                    yield chunk
            except (Blocked, Overloaded) as error:
                # LiteLLM would turn an exception into events that some SDKs do not raise.
                status, name, message = self._refused(error, asked)
                yield error_event(wire, {"type": name, "code": str(status), "message": message})

    def _refused(self, error: Blocked | Overloaded, asked: object) -> tuple[int, str, str]:
        if isinstance(error, Overloaded):
            return 503, "guardrail_overloaded", str(error)
        if self._refusals.get(asked) is None:
            self._refusals.add(asked, b"")
        return 422, "guardrail_blocked", f"{error} (run {error.report.run_id})"

    async def _guarded(self, wire: Format, data: Json, response: Any, asked: object) -> Any:
        unread = [response]

        def call(changes: Json) -> Any:
            if unread:
                return unread.pop()
            if self._refusals.get(asked) is not None:
                raise GuardrailError("this request was just blocked, and is not sent back again")
            from litellm.proxy.proxy_server import llm_router

            return getattr(llm_router, _ROUTER_CALLS[wire])(
                **amended(_for_another_call(data), changes)
            )

        channel = LiteLLMChannel(call, retries_itself=True)
        exchange = WireExchange(self._engine, WireRequest(wire, data, {}, remote=True), channel)
        return await converse(self._engine, exchange, Runtime(asynchronous=True))


def _for_another_call(data: Json) -> Json:
    fresh = {key: value for key, value in data.items() if key not in _OF_THE_FIRST_CALL}
    return fresh | {key: dict(fresh[key]) for key in _METADATA if fresh.get(key)}


def _format_of(data: Json, caller: Any) -> Format | None:
    return format_at(caller.request_route or data["proxy_server_request"]["url"])


def _asked(wire: Format, data: Json, caller: Any) -> object:
    """Who asked what, without the fields that LiteLLM adds to each call."""
    fields = ("user", "model", "tools", "stream", "previous_response_id")
    given = wire.conversation_key, wire.bodies.conversation(data)
    return caller.api_key, [data.get(name) for name in fields], given

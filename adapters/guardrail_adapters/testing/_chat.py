"""Plays a provider of Chat Completions."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail_adapters.testing._script import Say, calls_of, pieces, require

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_REASONS = {"cut_off": "length", "broken_off": None}


def vet(request: dict[str, Any], earlier: dict[str, Any]) -> None:
    require(request.get("messages"), "`messages` must not be empty")
    require(request.get("stream") or not request.get("stream_options"), "`stream` is not set")
    unanswered: set[str] = set()
    for message in request["messages"]:
        role, calls = message["role"], message.get("tool_calls")
        require(role in _ROLES, f"`{role}` is not a role")
        require(calls != [], "`tool_calls` must not be an empty array")
        has_call = calls or message.get("function_call")
        require(has_call or message.get("content") is not None, "`content` must not be null")
        if role == "tool":
            require(message["tool_call_id"] in unanswered, "a tool message answers no tool call")
            unanswered.remove(message["tool_call_id"])
            continue
        require(not unanswered, f"tool calls have no response: {sorted(unanswered)}")
        unanswered = {call["id"] for call in calls or ()}
    require(not unanswered, f"tool calls have no response: {sorted(unanswered)}")


def whole(choices: Sequence[Say], request: dict[str, Any], number: int) -> dict[str, Any]:
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1_700_000_000,
        "model": request.get("model", "scripted"),
        "choices": [_choice(say, index, number) for index, say in enumerate(choices)],
        "usage": {
            "prompt_tokens": choices[0].usage[0],
            "completion_tokens": choices[0].usage[1],
            "total_tokens": sum(choices[0].usage),
        },
    }


def events(response: dict[str, Any], request: dict[str, Any]) -> Iterator[Any]:
    head = {key: response[key] for key in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    for choice in response["choices"]:
        unfinished = {"index": choice["index"], "finish_reason": None}
        for delta in _deltas(choice["message"]):
            yield {**head, "choices": [{**unfinished, "delta": delta}]}
        if not (reason := choice["finish_reason"]):
            return
        yield {**head, "choices": [{**unfinished, "delta": {}, "finish_reason": reason}]}
    if (request.get("stream_options") or {}).get("include_usage"):
        yield {**head, "choices": [], "usage": response["usage"]}
    yield "[DONE]"


def _choice(say: Say, index: int, number: int) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": say.text, "refusal": None}
    if say.finish == "refusal":
        message |= {"content": None, "refusal": say.text}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    if say.tool_calls:
        message["content"] = say.text or None
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in calls_of(say, f"call_{number}_{index}")
        ]
    reason = _REASONS.get(say.finish, "tool_calls" if say.tool_calls else "stop")
    return {"index": index, "message": message, "finish_reason": reason}


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "content": ""}
    for key in ("reasoning_content", "content", "refusal"):
        yield from ({key: piece} for piece in pieces(message.get(key) or ""))
    for index, call in enumerate(message.get("tool_calls", ())):
        function = call["function"]
        yield {"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]}
        for piece in pieces(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

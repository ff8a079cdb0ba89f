"""Plays a provider of Anthropic's Messages."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from guardrail_adapters.testing._script import Say, calls_of, pieces, require

_REASONS = {"cut_off": "max_tokens", "refusal": "refusal", "broken_off": None}


def vet(request: dict[str, Any], earlier: dict[str, Any]) -> None:
    require("max_tokens" in request, "`max_tokens` is required")
    require(messages := request.get("messages"), "`messages` must not be empty")
    unanswered: list[str] = []
    for position, message in enumerate(request["messages"]):
        require(message["role"] in ("user", "assistant"), f"`{message['role']}` is not a role")
        require(blocks := _blocks(message), "a message's content must not be empty")
        answered = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
        require(set(answered) == set(unanswered), f"`tool_result` must come first: {unanswered}")
        for block in blocks[len(unanswered) :]:
            _vet_block(block, request["messages"][:position])
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
    require(not unanswered, f"`tool_use` ids have no `tool_result`: {unanswered}")
    if messages and messages[-1]["role"] == "assistant":
        prefill = _blocks(messages[-1])[-1].get("text", "")
        require(prefill == prefill.rstrip(), "a prefill must not end with whitespace")


def _vet_block(block: dict[str, Any], before: list[Any]) -> None:
    require(block["type"] != "tool_result", "a `tool_result` answers no `tool_use`")
    if block["type"] == "text":
        require(block["text"].strip(), "a text block must hold more than whitespace")
    if block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "a `tool_use` input must be an object")
    if block["type"] == "thinking":
        signed_here = block.get("signature") == _signature(before)
        require(signed_here, "a `thinking` block was signed for another conversation")


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _signature(messages: list[Any]) -> str:
    said = [[block.get("text") for block in _blocks(message)] for message in messages]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()


def whole(choices: Sequence[Say], request: dict[str, Any], number: int) -> dict[str, Any]:
    say = choices[0]
    content: list[dict[str, Any]] = []
    if say.thinking:
        signature = _signature(request["messages"])
        content.append({"type": "thinking", "thinking": say.thinking, "signature": signature})
    if say.text:
        content.append({"type": "text", "text": say.text})
    for call_id, name, arguments in calls_of(say, f"toolu_{number}"):
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": _read(arguments)})
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": request.get("model", "scripted"),
        "content": content,
        "stop_reason": _REASONS.get(say.finish, "tool_use" if say.tool_calls else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": say.usage[0], "output_tokens": say.usage[1]},
    }


def _read(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def events(response: dict[str, Any], request: dict[str, Any]) -> Iterator[Any]:
    usage = response["usage"]
    opening: dict[str, Any] = {
        "content": [],
        "stop_reason": None,
        "usage": {**usage, "output_tokens": 1},
    }
    yield {"type": "message_start", "message": {**response, **opening}}
    yield {"type": "ping"}
    for index, block in enumerate(response["content"]):
        emptied, deltas = _in_pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **emptied}}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    if response["stop_reason"]:
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": response["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": usage["output_tokens"]},
        }
        yield {"type": "message_stop"}


def _in_pieces(block: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The fields that start empty, and the deltas that fill them."""
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": p} for p in pieces(block["text"])]
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(block["thinking"])]
        signature = {"type": "signature_delta", "signature": block["signature"]}
        return {"thinking": "", "signature": ""}, [*deltas, signature]
    text = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
    return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces(text)]

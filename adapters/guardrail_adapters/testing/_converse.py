"""Plays Bedrock's Converse. It holds a conversation to the rules of Anthropic's models."""

import json
import struct
from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

from guardrail_adapters.testing import _messages
from guardrail_adapters.testing._script import Say, pieces

STREAM_TYPE = "application/vnd.amazon.eventstream"
_TEXT_HEADER = 7


def vet(request: dict[str, Any], earlier: dict[str, Any]) -> None:
    _messages.vet(_as_messages(request), earlier)


def _as_messages(request: dict[str, Any]) -> dict[str, Any]:
    def block(given: dict[str, Any]) -> dict[str, Any]:
        match given:
            case {"toolUse": use}:
                return {"type": "tool_use", "id": use["toolUseId"], "input": use["input"]}
            case {"toolResult": result}:
                return {"type": "tool_result", "tool_use_id": result["toolUseId"]}
            case {"reasoningContent": {"reasoningText": thought}}:
                return {"type": "thinking", "signature": thought["signature"]}
        return {"type": "text" if "text" in given else "other", **given}

    turns = [{**each, "content": list(map(block, each["content"]))} for each in request["messages"]]
    return {"max_tokens": 1, "messages": turns}


def whole(choices: Sequence[Say], request: dict[str, Any], number: int) -> dict[str, Any]:
    message, (read, written) = (
        _messages.whole(choices, _as_messages(request), number),
        choices[0].usage,
    )
    reason = message["stop_reason"]
    return {
        "output": {
            "message": {"role": "assistant", "content": list(map(_block, message["content"]))}
        },
        "stopReason": "content_filtered" if reason == "refusal" else reason,
        "usage": {"inputTokens": read, "outputTokens": written, "totalTokens": read + written},
    }


def _block(given: dict[str, Any]) -> dict[str, Any]:
    if given["type"] == "tool_use":
        return {
            "toolUse": {"toolUseId": given["id"], "name": given["name"], "input": given["input"]}
        }
    if given["type"] == "thinking":
        thought = {"text": given["thinking"], "signature": given["signature"]}
        return {"reasoningContent": {"reasoningText": thought}}
    return {"text": given["text"]}


def events(response: dict[str, Any], request: dict[str, Any]) -> Iterator[Any]:
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(response["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield "contentBlockStart", {**place, "start": start}
        yield from (("contentBlockDelta", {**place, "delta": each}) for each in _deltas(block))
        yield "contentBlockStop", place
    if response["stopReason"]:
        yield "messageStop", {"stopReason": response["stopReason"]}
        yield "metadata", {"usage": response["usage"]}


def _deltas(block: dict[str, Any]) -> list[dict[str, Any]]:
    if "text" in block:
        return [{"text": piece} for piece in pieces(block["text"])]
    if "toolUse" in block:
        return [{"toolUse": {"input": p}} for p in pieces(json.dumps(block["toolUse"]["input"]))]
    thought = block["reasoningContent"]["reasoningText"]
    return [{"reasoningContent": {key: value}} for key, value in thought.items()]


def frame(event: Any) -> bytes:
    """AWS's event stream: two lengths, the headers and the payload, with a checksum after each."""
    name, payload = event[0], json.dumps(event[1]).encode()
    headers = b""
    for key, value in ((b":message-type", b"event"), (b":event-type", name.encode())):
        headers += bytes([len(key)]) + key + struct.pack(">BH", _TEXT_HEADER, len(value)) + value
    lengths = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    message = lengths + struct.pack(">I", crc32(lengths)) + headers + payload
    return message + struct.pack(">I", crc32(message))

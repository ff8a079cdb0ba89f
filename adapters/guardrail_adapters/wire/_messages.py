"""Anthropic's Messages: requests and whole responses."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire import _chat
from guardrail_adapters.wire._content import (
    answers,
    arguments_object,
    arguments_text,
    count,
    extended,
    field,
    joined,
    listed,
    present,
    string,
    text_of,
)
from guardrail_adapters.wire._format import Json, WireTurn

THINKING = ("thinking", "redacted_thinking")
_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refusal",
}


def conversation(body: Json) -> list[Any]:
    system = [{"role": "system", "content": body["system"]}] if body.get("system") else []
    return [*system, *_chat.conversation(body)]


def prompt(body: Json) -> str:
    return _chat.prompt({"messages": conversation(body)})


def prefill(body: Json) -> str:
    last = (_chat.conversation(body) or [None])[-1]
    if field(last, "role") != "assistant":
        return ""
    content = field(last, "content")
    # A paused turn is sent back with the server's tool blocks in it, and is no prefill.
    is_text = all(field(block, "type") == "text" for block in listed(content))
    return text_of(content) if is_text else ""


def guided(body: Json, guidance: str) -> Json:
    return {"system": extended(body.get("system"), guidance)}


def continued(body: Json, turns: Sequence[WireTurn]) -> Json:
    messages = _chat.conversation(body)
    closing = [messages.pop()] if prefill(body) else []
    return {"messages": [*messages, *(each for turn in turns for each in _said(turn)), *closing]}


def _said(turn: WireTurn) -> Iterator[Json]:
    text, calls = turn.reply.text, turn.reply.tool_calls
    thinking = takewhile(_is_thinking, turn.document["content"] if turn.signed else ())
    blocks = [present(block) for block in thinking]
    if text.strip():
        blocks.append({"type": "text", "text": text})
    for call in calls:
        arguments = arguments_object(call.arguments) or {}
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": answer, "is_error": True}
        for call, answer in zip(calls, answers(calls, turn.answer), strict=True)
    ]
    yield {"role": "assistant", "content": blocks}
    yield {"role": "user", "content": results or turn.answer}


def replies(document: Json) -> tuple[Reply, ...]:
    blocks = document["content"]
    if not isinstance(blocks, list):
        raise TypeError("`content` is a list of blocks")
    text = joined(block["text"] for block in blocks if block["type"] == "text")
    calls = tuple(
        ToolCall(string(block["id"]), string(block["name"]), arguments_text(block["input"]))
        for block in blocks
        if block["type"] == "tool_use"
    )
    return (Reply(text, calls, _FINISHES.get(document.get("stop_reason"), "complete")),)


def tokens(usage: Json) -> Usage:
    cached = count(usage, "cache_creation_input_tokens", "cache_read_input_tokens")
    return Usage(count(usage, "input_tokens") + cached, count(usage, "output_tokens"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    blocks = document["content"]
    if sum(block["type"] == "text" for block in blocks) != 1:
        return None
    content = [{**block, "text": text} if block["type"] == "text" else block for block in blocks]
    return {**document, "content": content}


def without_signed_thinking(document: Json) -> Json:
    return {**document, "content": [each for each in document["content"] if not _is_thinking(each)]}


def _is_thinking(block: Json) -> bool:
    return block["type"] in THINKING

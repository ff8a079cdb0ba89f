"""Anthropic's Messages: requests and whole responses."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire import _chat
from guardrail_adapters.wire._content import (
    answers,
    appended,
    arguments_object,
    arguments_text,
    count,
    extended,
    extra,
    field,
    joined,
    listed,
    present,
    string,
    text_of,
)
from guardrail_adapters.wire._format import Json, WireTurn

THINKING = ("thinking", "redacted_thinking")
# Any other reason, such as `max_tokens` or `server_timeout`, leaves the reply unfinished.
_FINISHES: dict[str | None, Finish] = {
    **dict.fromkeys((None, "end_turn", "stop_sequence", "tool_use"), "complete"),
    "refusal": "refusal",
}
_TOOLSET = "toolset_name"
_TEXT = ("text", "incomplete_text")
_NO_ANSWER = (*THINKING, "incomplete_thinking", "compaction", "fallback", "mcp_tool_listing")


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
    messages = appended(_chat.conversation(body), map(_said, turns), prefill(body))
    changes: Json = {"messages": messages}
    if field(body.get("resumption"), "token"):
        # The token fits only the conversation that it was given for.
        changes["resumption"] = present(body["resumption"], without=("token",))
    if _callers(turns[-1].document) and (container := turns[-1].document.get("container")):
        given = body.get("container")
        box = container["id"]
        changes["container"] = {**given, "id": box} if isinstance(given, dict) else box
    return changes


def _said(turn: WireTurn) -> Iterator[Json]:
    content, calls = turn.document["content"], turn.reply.tool_calls
    blocks = [present(block) for block in takewhile(_is_thinking, content if turn.signed else ())]
    if turn.text.strip():
        blocks.append({"type": "text", "text": turn.text})
    callers = _callers(turn.document)
    blocks += (present(block) for block in content if block.get("id") in callers)
    results = []
    for block, call, answer in zip(
        _calls(content), calls, answers(calls, turn.answer), strict=False
    ):
        blocks.append({**present(block), "input": arguments_object(call.arguments) or {}})
        result = {"type": "tool_result", "tool_use_id": call.id, "content": answer}
        results.append(present({**result, "is_error": True, _TOOLSET: block.get(_TOOLSET)}))
    yield {"role": "assistant", "content": blocks}
    yield {"role": "user", "content": results or turn.answer}


def _calls(blocks: list[Json]) -> list[Json]:
    return [block for block in blocks if block["type"] == "tool_use"]


def _callers(document: Json) -> set[str]:
    """The ids of the provider's own programs that wait for these tool calls."""
    callers = (field(block.get("caller"), "tool_id") for block in _calls(document["content"]))
    return set(filter(None, callers))


def replies(document: Json) -> tuple[Reply, ...]:
    if not isinstance(document["content"], list):
        raise TypeError("`content` is a list of blocks")
    incomplete = document.get("incomplete_content") or []
    blocks = document["content"] + incomplete
    text = joined(block["text"] for block in blocks if block["type"] in _TEXT)
    calls = tuple(
        ToolCall(string(block["id"]), string(block["name"]), arguments_text(block["input"]))
        for block in _calls(blocks)
    )
    extras = tuple(
        extra(block.get("name") or block["type"], block.get("partial_json") or block)
        for block in blocks
        if is_answer(block) and block["type"] not in (*_TEXT, "tool_use")
    )
    finish = _FINISHES.get(document.get("stop_reason"), "cut_off")
    return (
        Reply(text, calls, "cut_off" if incomplete and finish != "refusal" else finish, extras),
    )


def is_answer(block: Json) -> bool:
    """False for the model's thoughts, and for what the provider's own tools have found."""
    return block["type"] not in _NO_ANSWER and not block["type"].endswith("_tool_result")


def tokens(usage: Json) -> Usage:
    cached = count(usage, "cache_creation_input_tokens", "cache_read_input_tokens")
    return Usage(count(usage, "input_tokens") + cached, count(usage, "output_tokens"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    blocks = document["content"]
    if sum(block["type"] == "text" for block in blocks) != 1 or document.get("incomplete_content"):
        return None
    content = [{**block, "text": text} if block["type"] == "text" else block for block in blocks]
    return {**document, "content": content}


def without_signed_thinking(document: Json) -> Json:
    return {**document, "content": [each for each in document["content"] if not _is_thinking(each)]}


def _is_thinking(block: Json) -> bool:
    return block["type"] in THINKING

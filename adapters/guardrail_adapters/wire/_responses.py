"""OpenAI's Responses: requests and whole responses."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire._content import (
    answers,
    arguments_text,
    count,
    extended,
    field,
    listed,
    present,
    string,
    text_in_parts,
    text_of,
    valid_arguments,
)
from guardrail_adapters.wire._format import Json, WireTurn

# The calls that the caller runs and that may hold code, each with the field that has it.
ARGUMENTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "apply_patch_call": "operation",
    "shell_call": "action",
    "local_shell_call": "action",
}


def conversation(body: Json) -> list[Any]:
    instructions = body.get("instructions")
    return [*([{"role": "system", "content": instructions}] if instructions else ()), *_items(body)]


def _items(body: Json) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else listed(given)


def prompt(body: Json) -> str:
    return "\n\n".join(
        text_of(field(item, "output") or field(item, "content"))
        for item in conversation(body)
        if field(item, "role") != "assistant" and field(item, "type") != "reasoning"
    )


def prefill(body: Json) -> str:
    return ""


def guided(body: Json, guidance: str) -> Json:
    return {"instructions": extended(body.get("instructions"), guidance)}


def continued(body: Json, turns: Sequence[WireTurn]) -> Json:
    if body.get("conversation"):
        # The provider has added the input and the reply to the conversation itself.
        return {"input": list(_answers(turns[-1]))}
    added = (item for turn in turns for item in (*_said(turn), *_answers(turn)))
    return {"input": [*_items(body), *added]}


def _said(turn: WireTurn) -> Iterator[Json]:
    """Without their ids, items need neither the provider's store nor their reasoning."""
    if turn.reply.text:
        yield {"role": "assistant", "content": turn.reply.text}
    for item, call in zip(_calls(turn.document), turn.reply.tool_calls, strict=False):
        if item["type"] == "local_shell_call":
            yield present(item)
        elif item["type"] == "function_call":
            bare = present(item, without=("id", "status", "parsed_arguments"))
            yield {**bare, "arguments": valid_arguments(call.arguments)}
        else:
            yield present(item, without=("id",))


def _answers(turn: WireTurn) -> Iterator[Json]:
    calls = turn.reply.tool_calls
    if not calls:
        yield {"role": "user", "content": turn.answer}
    for item, answer in zip(_calls(turn.document), answers(calls, turn.answer), strict=False):
        result = {"type": f"{item['type']}_output", "call_id": item["call_id"], "output": answer}
        if item["type"] == "apply_patch_call":
            result["status"] = "failed"
        elif item["type"] == "shell_call":
            failed = {"type": "exit", "exit_code": 1}
            result["output"] = [{"stdout": "", "stderr": answer, "outcome": failed}]
        yield result


def replies(document: Json) -> tuple[Reply, ...]:
    if not isinstance(document["output"], list):
        raise TypeError("`output` is a list of items")
    parts = _parts(document)
    calls = tuple(
        ToolCall(
            string(item["call_id"]),
            string(item.get("name")) or item["type"].removesuffix("_call"),
            arguments_text(item.get(ARGUMENTS[item["type"]]) or ""),
        )
        for item in _calls(document)
    )
    text = text_in_parts(parts) or string(document.get("output_text"))
    return (Reply(text, calls, _finish(document, parts)),)


def _finish(document: Json, parts: list[Json]) -> Finish:
    reason = field(document.get("incomplete_details"), "reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return "refusal"
    if document.get("status") == "incomplete":
        return "cut_off"
    return "complete" if document.get("status") in ("completed", None) else "unreadable"


def tokens(usage: Json) -> Usage:
    return Usage(count(usage, "input_tokens"), count(usage, "output_tokens"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    parts = _parts(document)
    if len(parts) != 1:
        return None
    content = [{**parts[0], "text": text}]
    output = [
        {**item, "content": content} if item["type"] == "message" and item["content"] else item
        for item in document["output"]
    ]
    copy = {"output_text": text} if "output_text" in document else {}
    return {**document, "output": output, **copy}


def without_signed_thinking(document: Json) -> Json:
    """A reasoning item is bound to the items after it, not to the conversation, so it stays."""
    return document


def _parts(document: Json) -> list[Json]:
    messages = (item for item in document["output"] if item["type"] == "message")
    return [part for message in messages for part in message["content"]]


def _calls(document: Json) -> list[Json]:
    return [item for item in document["output"] if item["type"] in ARGUMENTS]

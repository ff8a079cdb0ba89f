"""Plays a provider of OpenAI's Responses."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail_adapters.testing._script import Say, calls_of, pieces, require

_STATUSES = {"cut_off": "incomplete", "broken_off": "in_progress"}
_EMPTIED: dict[str, dict[str, Any]] = {
    "message": {"content": []},
    "function_call": {"arguments": ""},
}


def vet(request: dict[str, Any], earlier: dict[str, Any]) -> None:
    given = request.get("input") or []
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    require(items, "`input` must not be empty")
    for item in items:
        is_lost = request.get("store") is False and not item.get("encrypted_content")
        require(item.get("type") != "reasoning" or not is_lost, "a reasoning item was not stored")
    if previous := request.get("previous_response_id"):
        require(previous in earlier, f"there is no response `{previous}`")
        items = [*earlier[previous]["output"], *items]
    calls, outputs = (
        {item["call_id"] for item in items if item.get("type", "").endswith(ending)}
        for ending in ("_call", "_call_output")
    )
    require(calls <= outputs, f"tool calls have no output: {sorted(calls - outputs)}")
    require(outputs <= calls, f"outputs answer no tool call: {sorted(outputs - calls)}")


def whole(choices: Sequence[Say], request: dict[str, Any], number: int) -> dict[str, Any]:
    say = choices[0]
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1_700_000_000,
        "model": request.get("model", "scripted"),
        "status": _STATUSES.get(say.finish, "completed"),
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if say.finish == "cut_off" else None,
        "output": list(_items(say, number)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": say.usage[0],
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": say.usage[1],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(say.usage),
        },
    }


def _items(say: Say, number: int) -> Iterator[dict[str, Any]]:
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        yield {"type": "reasoning", "id": f"rs_{number}", "summary": summary}
    if say.text:
        part: dict[str, Any] = {"type": "output_text", "text": say.text, "annotations": []}
        yield {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "status": "completed",
            "content": [
                {"type": "refusal", "refusal": say.text} if say.finish == "refusal" else part
            ],
        }
    for call_id, name, arguments in calls_of(say, f"call_{number}"):
        yield {
            "type": "function_call",
            "id": f"fc_{call_id}",
            "call_id": call_id,
            "name": name,
            "arguments": arguments,
            "status": "completed",
        }


def events(response: dict[str, Any], request: dict[str, Any]) -> Iterator[Any]:
    for number, (kind, fields) in enumerate(_events(response)):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _events(response: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    opening: dict[str, Any] = {**response, "status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": opening}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = _EMPTIED.get(item["type"], {})
        yield "output_item.added", {"output_index": index, "item": {**item, **empty}}
        if item["type"] == "message":
            yield from _part_events(item["content"][0], {**place, "content_index": 0})
        if item["type"] == "function_call":
            for piece in pieces(item["arguments"]):
                yield "function_call_arguments.delta", {**place, "delta": piece}
            yield "function_call_arguments.done", {**place, "arguments": item["arguments"]}
        yield "output_item.done", {"output_index": index, "item": item}
    if response["status"] != "in_progress":
        yield response["status"], {"response": response}


def _part_events(
    part: dict[str, Any], place: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    key = "refusal" if part["type"] == "refusal" else "text"
    yield "content_part.added", {**place, "part": {**part, key: ""}}
    for piece in pieces(part[key]):
        yield f"{part['type']}.delta", {**place, "delta": piece, "logprobs": []}
    yield f"{part['type']}.done", {**place, key: part[key], "logprobs": []}
    yield "content_part.done", {**place, "part": part}

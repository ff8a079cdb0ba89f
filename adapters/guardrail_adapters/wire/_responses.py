"""OpenAI's Responses: requests and whole responses."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire._content import (
    answers,
    arguments_text,
    count,
    extended,
    extra,
    field,
    listed,
    present,
    string,
    text_in_parts,
    text_of,
    valid_arguments,
)
from guardrail_adapters.wire._format import Json, WireTurn

_APPROVAL = "mcp_approval_request"
# The calls that we can answer in kind, each with the field that holds its arguments.
_ANSWERED = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "apply_patch_call": "operation",
    "shell_call": "action",
    "local_shell_call": "action",
    _APPROVAL: "arguments",
}
# The provider runs the others, and puts what they gave beside what the model wrote.
ARGUMENTS = _ANSWERED | {
    "mcp_call": "arguments",
    "code_interpreter_call": "code",
    "program": "code",
}
_NO_ANSWER = frozenset(
    {"reasoning", "reasoning_deadline", "compaction", "current_time_reminder"}
    | {"file_search_call", "web_search_call", "image_generation_call"}
    | {"mcp_list_tools", "additional_tools", "configuration_update"}
)


def conversation(body: Json) -> list[Any]:
    instructions = body.get("instructions")
    return [*([{"role": "system", "content": instructions}] if instructions else ()), *_items(body)]


def _items(body: Json) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else listed(given)


def prompt(body: Json) -> str:
    return "\n\n".join(
        text_of(field(item, "content"))
        for item in conversation(body)
        if field(item, "role") in ("user", "system", "developer")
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
    comments, messages = _messages(turn.document)
    for item in comments:
        yield {"role": "assistant", "content": _text_in([item]), "phase": item["phase"]}
    if turn.text:
        phase = messages[-1].get("phase") if messages else None
        yield present({"role": "assistant", "content": turn.text, "phase": phase})
    calls = _answerable(turn)
    callers = {field(item.get("caller"), "caller_id") for item, _ in calls}
    for item in turn.document["output"]:
        if item["type"] == "program" and item["call_id"] in callers:
            yield present(item)
    for item, call in calls:
        if item["type"] in ("local_shell_call", _APPROVAL):
            yield present(item)
        elif item["type"] == "function_call":
            bare = present(item, without=("id", "status", "parsed_arguments"))
            yield {**bare, "arguments": valid_arguments(call.arguments)}
        else:
            yield present(item, without=("id",))


def _answers(turn: WireTurn) -> Iterator[Json]:
    calls = _answerable(turn)
    if not calls:
        yield {"role": "user", "content": turn.answer}
    for (item, call), answer in zip(calls, answers(calls, turn.answer), strict=True):
        result = {"type": f"{item['type']}_output", "call_id": call.id, "output": answer}
        if item["type"] == _APPROVAL:
            refusal = {"approval_request_id": call.id, "approve": False, "reason": answer}
            yield {"type": "mcp_approval_response", **refusal}
            continue
        failed = {"stdout": "", "stderr": answer, "outcome": {"type": "exit", "exit_code": 1}}
        in_kind: dict[str, Json] = {
            "apply_patch_call": {"status": "failed"},
            "shell_call": {"output": [failed]},
            "local_shell_call": {"id": call.id},
        }
        yield present({**result, **in_kind.get(item["type"], {}), "caller": item.get("caller")})


def _answerable(turn: WireTurn) -> list[tuple[Json, ToolCall]]:
    """A call that we cannot answer is not repeated, since the provider would demand an answer."""
    calls = zip(_others(turn.document)[0], turn.reply.tool_calls, strict=False)
    return [(item, call) for item, call in calls if call.id]


def replies(document: Json) -> tuple[Reply, ...]:
    if not isinstance(document["output"], list):
        raise TypeError("`output` is a list of items")
    (comments, messages), (calls, rest) = _messages(document), _others(document)
    parts = [part for item in (*comments, *messages) for part in item["content"]]
    extras = (
        *(extra("commentary", _text_in([item])) for item in comments),
        *(extra(part["type"], part) for part in parts if "text" not in part),
        *(extra(_name(item), _arguments(item)) for item in rest),
    )
    text = _text_in(messages) or string(document.get("output_text"))
    return (Reply(text, tuple(map(_call, calls)), _finish(document, parts), extras),)


def is_answer(item: Json) -> bool:
    """False for the model's thoughts, and for what the provider's own tools have found."""
    return item["type"] not in _NO_ANSWER and not item["type"].endswith("_output")


def _messages(document: Json) -> tuple[list[Json], list[Json]]:
    """The commentary, and the answer that the SDK parses apart from it."""
    messages = [item for item in document["output"] if item["type"] == "message"]
    comments = [item for item in messages if item.get("phase") not in (None, "final_answer")]
    answer = [item for item in messages if item not in comments]
    return (comments, answer) if answer else ([], comments)


def _text_in(messages: list[Json]) -> str:
    return text_in_parts(part for item in messages for part in item["content"])


def _others(document: Json) -> tuple[list[Json], list[Json]]:
    """The calls that wait for the caller, and all else that the model wrote."""
    output = document["output"]
    done = {None, *(item.get("call_id") for item in output if item["type"].endswith("_output"))}
    calls: list[Json] = []
    rest: list[Json] = []
    for item in output:
        if item["type"] != "message" and is_answer(item):
            waits = item["type"] == _APPROVAL or item.get("call_id") not in done
            (calls if waits else rest).append(item)
    return calls, rest


def _call(item: Json) -> ToolCall:
    call_id = string(item.get("call_id") or item["id"]) if item["type"] in _ANSWERED else ""
    return ToolCall(call_id, _name(item), arguments_text(_arguments(item)))


def _name(item: Json) -> str:
    return string(item.get("name")) or item["type"].removesuffix("_call")


def _arguments(item: Json) -> Any:
    return item.get(ARGUMENTS[item["type"]]) or "" if item["type"] in ARGUMENTS else item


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
    messages = _messages(document)[1]
    parts = [part for item in messages for part in item["content"]]
    if len(parts) != 1:
        return None
    content = [{**parts[0], "text": text}]
    output = [
        {**item, "content": content} if item in messages and item["content"] else item
        for item in document["output"]
    ]
    copy = {"output_text": text} if "output_text" in document else {}
    return {**document, "output": output, **copy}


def without_signed_thinking(document: Json) -> Json:
    """A reasoning item is bound to the items after it, not to the conversation, so it stays."""
    return document

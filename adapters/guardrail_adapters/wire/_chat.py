"""Chat Completions: requests and whole responses."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire._content import (
    answers,
    appended,
    arguments_text,
    count,
    extended,
    extra,
    extras_in,
    field,
    leaves_fence_open,
    listed,
    present,
    string,
    text_in_parts,
    text_of,
    valid_arguments,
)
from guardrail_adapters.wire._format import Json, WireTurn

_STOPPED_SHORT = (
    "length",
    "max_tokens",
    "model_length",
    "abort",
    "server_timeout",
    "insufficient_system_resource",
)
_FINISHES: dict[str | None, Finish] = {
    **dict.fromkeys(_STOPPED_SHORT, "cut_off"),
    "content_filter": "refusal",
    "error": "unreadable",
}
# Providers that send these beside tool calls demand them back.
_REASONING = ("reasoning_content", "reasoning_details")
# A message's labels, thoughts, sources and pictures. LiteLLM copies them into the last of these.
NO_ANSWER = frozenset(
    {"role", "name", "channel", "reasoning", *_REASONING, "reasoning_items", "thinking_blocks"}
    | {"annotations", "context", "images", "extra_content", "provider_specific_fields"}
)
_KNOWN = NO_ANSWER | {"content", "parsed", "tool_calls", "audio"}


def conversation(body: Json) -> list[Any]:
    return listed(body.get("messages"))


def prompt(body: Json) -> str:
    return "\n\n".join(
        text_of(field(message, "content"))
        for message in conversation(body)
        if field(message, "role") not in ("assistant", "tool", "function")
    )


def prefill(body: Json) -> str:
    """OpenAI answers a closing assistant message and others continue it, so its text decides."""
    last = (conversation(body) or [None])[-1]
    if field(last, "role") != "assistant":
        return ""
    text = text_of(field(last, "content"))
    is_marked = field(last, "prefix") or body.get("continue_final_message")
    is_open_json = text.startswith(("{", "[")) and not text.rstrip().endswith(("}", "]"))
    return text if is_marked or is_open_json or leaves_fence_open(text) else ""


def guided(body: Json, guidance: str) -> Json:
    messages = conversation(body)
    first, *rest = messages or [None]
    if isinstance(first, dict) and first.get("role") in ("system", "developer"):
        return {"messages": [{**first, "content": extended(first.get("content"), guidance)}, *rest]}
    return {"messages": [{"role": "system", "content": guidance}, *messages]}


def continued(body: Json, turns: Sequence[WireTurn]) -> Json:
    return {"messages": appended(conversation(body), map(_said, turns), prefill(body))}


def _said(turn: WireTurn) -> Iterator[Json]:
    text, calls = turn.text, turn.reply.tool_calls
    if not calls:
        yield {"role": "assistant", "content": text}
        yield {"role": "user", "content": turn.answer}
        return
    given = turn.document["choices"][turn.choice]["message"]
    kept = (*_REASONING, "thinking_blocks") if turn.signed else _REASONING
    message = {"role": "assistant", "content": text or None}
    message |= {key: given[key] for key in kept if given.get(key)}
    if not given.get("tool_calls"):
        yield {**message, "function_call": _function(calls[0])}
        yield {"role": "function", "name": calls[0].name, "content": turn.answer}
        return
    yield {**message, "tool_calls": list(map(_repeated, given["tool_calls"], calls))}
    for call, answer in zip(calls, answers(calls, turn.answer), strict=True):
        yield {"role": "tool", "tool_call_id": call.id, "content": answer}


def _repeated(given: Json, call: ToolCall) -> Json:
    repeated = {**present(given, without=("index",)), "id": call.id}
    if given.get("custom"):
        return {**repeated, "custom": {"name": call.name, "input": call.arguments}}
    return {**repeated, "type": "function", "function": _function(call)}


def _function(call: ToolCall) -> Json:
    return {"name": call.name, "arguments": valid_arguments(call.arguments)}


def replies(document: Json) -> tuple[Reply, ...]:
    return tuple(map(_reply, document["choices"]))


def _reply(choice: Json) -> Reply:
    message = choice["message"]
    calls = [_call(each, number) for number, each in enumerate(message.get("tool_calls") or ())]
    if is_legacy := not calls and message.get("function_call"):
        calls.append(_call({"function": message["function_call"]}, 0))
    # LiteLLM moves the fields that it does not know.
    refused = message.get("refusal") or field(message.get("provider_specific_fields"), "refusal")
    finish = "refusal" if refused else _FINISHES.get(choice.get("finish_reason"), "complete")
    if not (calls or refused or "content" in message or "role" in message):
        finish = "unreadable"
    extras = extras_in(message, besides=_KNOWN | {"function_call"} if is_legacy else _KNOWN)
    if transcript := field(message.get("audio"), "transcript"):
        extras.append(extra("audio", transcript))
    extras += (extra(part.get("type"), part) for part in other_parts(message.get("content")))
    return Reply(content_text(message.get("content")), tuple(calls), finish, tuple(extras))


def other_parts(content: Any) -> list[Json]:
    known = ("text", "output_text", "thinking", "image_url")
    return [
        each for each in listed(content) if each.get("type") not in known and "text" not in each
    ]


def content_text(content: Any) -> str:
    if isinstance(content, list):
        return text_in_parts(content)
    return string(content)


def _call(call: Json, number: int) -> ToolCall:
    tool = call.get("custom") or call["function"]
    arguments = tool.get("input" if call.get("custom") else "arguments") or ""
    call_id = string(call.get("id")) or f"call_{number}"
    return ToolCall(call_id, string(tool.get("name")), arguments_text(arguments))


def tokens(usage: Json) -> Usage:
    return Usage(count(usage, "prompt_tokens"), count(usage, "completion_tokens"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    choices = list(document["choices"])
    message = choices[choice]["message"]
    if not isinstance(message.get("content"), str) or message.get("parsed"):
        return None
    choices[choice] = {**choices[choice], "message": {**message, "content": text}}
    return {**document, "choices": choices}


def without_signed_thinking(document: Json) -> Json:
    choices = [{**each, "message": unsigned(each["message"])} for each in document["choices"]]
    return {**document, "choices": choices}


def unsigned(message: Json) -> Json:
    """A message or a delta without the thinking blocks that LiteLLM brings from Anthropic."""
    if not message.get("thinking_blocks"):
        return message
    bare = {key: value for key, value in message.items() if key != "thinking_blocks"}
    if specific := bare.get("provider_specific_fields"):
        bare["provider_specific_fields"] = present(specific, without=("thinking_blocks",))
    return bare

"""Ollama's own API: `chat`, and `generate`, which has a `prompt` and no conversation."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail import GuardrailError
from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire import _chat
from guardrail_adapters.wire._content import (
    answers,
    appended,
    arguments_text,
    count,
    extended,
    merged,
    present,
    string,
)
from guardrail_adapters.wire._format import Json, WireTurn

prefill = _chat.prefill


def conversation(body: Json) -> list[Any]:
    if "prompt" not in body:
        return _chat.conversation(body)
    turns = {"system": body.get("system"), "user": body["prompt"]}
    return [{"role": role, "content": text} for role, text in turns.items() if text]


def prompt(body: Json) -> str:
    return _chat.prompt({"messages": conversation(body)})


def guided(body: Json, guidance: str) -> Json:
    if "prompt" in body:
        return {"system": extended(body.get("system"), guidance)}
    return _chat.guided(body, guidance)


def continued(body: Json, turns: Sequence[WireTurn]) -> Json:
    if "prompt" not in body:
        return {"messages": appended(conversation(body), map(_said, turns), prefill(body))}
    if body.get("raw") or body.get("suffix"):
        raise GuardrailError("a prompt with `raw` or `suffix` has no place for a correction")
    added = (f"You answered:\n\n{turn.text}\n\n{turn.answer}" for turn in turns)
    return {"prompt": "\n\n".join((body["prompt"], *added))}


def _said(turn: WireTurn) -> Iterator[Json]:
    calls, given = turn.reply.tool_calls, turn.document["message"].get("tool_calls")
    yield present({"role": "assistant", "content": turn.text, "tool_calls": given})
    if not calls:
        yield {"role": "user", "content": turn.answer}
    for call, answer in zip(calls, answers(calls, turn.answer), strict=True):
        yield {"role": "tool", "tool_name": call.name, "content": answer}


def replies(document: Json) -> tuple[Reply, ...]:
    message = document.get("message") or {"content": document["response"]}
    functions = (call["function"] for call in message.get("tool_calls") or ())
    calls = tuple(
        ToolCall(f"call_{number}", string(each["name"]), arguments_text(each["arguments"]))
        for number, each in enumerate(functions)
    )
    finish: Finish = "cut_off" if document.get("done_reason") == "length" else "complete"
    text = string(message.get("content"))
    return (Reply(text, calls, finish if document.get("done") else "unreadable"),)


def tokens(usage: Json) -> Usage:
    return Usage(count(usage, "prompt_eval_count"), count(usage, "eval_count"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    if "message" in document:
        return {**document, "message": {**document["message"], "content": text}}
    return {**document, "response": text}


def without_signed_thinking(document: Json) -> Json:
    return document


def assembled(chunks: Sequence[Json]) -> Json:
    if "message" not in chunks[-1]:
        return {**chunks[-1], "response": "".join(string(each["response"]) for each in chunks)}
    message = merged([each["message"] for each in chunks])
    return {**chunks[-1], "message": {**present(message), "role": "assistant"}}

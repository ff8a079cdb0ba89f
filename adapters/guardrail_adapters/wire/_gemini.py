"""Gemini's `generate_content`, with its fields as google-genai spells them."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire import _chat
from guardrail_adapters.wire._content import (
    answers,
    appended,
    arguments_text,
    count,
    extras_in,
    field,
    listed,
    present,
    string,
)
from guardrail_adapters.wire._format import Json, WireTurn

_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR")
# Any other reason, such as `MAX_TOKENS`, leaves the reply unfinished.
_FINISHES: dict[str | None, Finish] = {
    None: "unreadable",
    "STOP": "complete",
    **dict.fromkeys(_REFUSALS, "refusal"),
}
# What is read as text or a call, and what is a signature, a picture or a tool's result.
_NO_EXTRA = frozenset(
    {"text", "function_call", "thought_signature", "inline_data", "file_data"}
    | {"code_execution_result", "function_response", "tool_response"}
)


def conversation(body: Json) -> list[Any]:
    system = field(body.get("config"), "system_instruction")
    return [*([{"role": "system", "parts": [system]}] if system else ()), *_contents(body)]


def _contents(body: Json) -> list[Any]:
    """The SDK takes a string, a part or a turn, or a list of any of them."""
    given = body.get("contents")
    return listed(given) if isinstance(given, list | tuple) else [given]


def prompt(body: Json) -> str:
    return _chat.prompt({"messages": list(_as_chat(conversation(body), "user"))})


def _as_chat(item: Any, role: str) -> Iterator[Json]:
    if isinstance(item, list | tuple):
        yield from (message for each in item for message in _as_chat(each, role))
    elif parts := field(item, "parts"):
        yield from _as_chat(parts, "assistant" if field(item, "role") == "model" else role)
    elif result := field(field(item, "function_response"), "response"):
        yield from ({"role": "tool", "content": each} for each in result.values())
    else:
        yield {"role": role, "content": item if isinstance(item, str) else field(item, "text")}


def prefill(body: Json) -> str:
    last = (_contents(body) or [None])[-1]
    return _chat.prefill({"messages": list(_as_chat(last, "user"))})


def guided(body: Json, guidance: str) -> Json:
    """It is a turn of its own, since a request with cached content takes no instructions."""
    return {"contents": [{"role": "user", "parts": [{"text": guidance}]}, *_contents(body)]}


def continued(body: Json, turns: Sequence[WireTurn]) -> Json:
    return {"contents": appended(_contents(body), map(_said, turns), prefill(body))}


def _said(turn: WireTurn) -> Iterator[Json]:
    # A call goes back whole, with the signature of the thought that led to it.
    parts = _parts(turn.document["candidates"][turn.choice])
    calls = [present(part) for part in parts if part.get("function_call")]
    results = []
    for part, answer in zip(calls, answers(calls, turn.answer), strict=True):
        call = part["function_call"]
        result = {"id": call.get("id"), "name": call["name"], "response": {"error": answer}}
        results.append({"function_response": present(result)})
    yield {"role": "model", "parts": [*([{"text": turn.text}] if turn.text else ()), *calls]}
    yield {"role": "user", "parts": results or [{"text": turn.answer}]}


def _parts(candidate: Json) -> list[Json]:
    return field(candidate.get("content"), "parts") or []


def replies(document: Json) -> tuple[Reply, ...]:
    if field(document.get("prompt_feedback"), "block_reason"):
        return (Reply(finish="refusal"),)
    return tuple(map(_reply, document["candidates"] or [{}]))


def _reply(candidate: Json) -> Reply:
    parts = _parts(candidate)
    given = [part["function_call"] for part in parts if part.get("function_call")]
    if any(call.get("partial_args") for call in given):
        raise ValueError("arguments that come in pieces are not put together")
    calls = tuple(
        ToolCall(f"call_{number}", string(call["name"]), arguments_text(call.get("args") or {}))
        for number, call in enumerate(given)
    )
    text = "".join(string(part.get("text")) for part in parts if not part.get("thought"))
    extras = tuple(each for part in parts for each in extras_in(part, besides=_NO_EXTRA))
    return Reply(text, calls, _FINISHES.get(candidate.get("finish_reason"), "cut_off"), extras)


def tokens(usage: Json) -> Usage:
    read = count(usage, "prompt_token_count", "tool_use_prompt_token_count")
    return Usage(read, count(usage, "candidates_token_count", "thoughts_token_count"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    candidates = list(document["candidates"])
    parts = _parts(candidates[choice])
    said = [part for part in parts if part.get("text") and not part.get("thought")]
    if not said or document.get("parsed"):
        return None
    parts = [{**each, "text": text * (each is said[0])} if each in said else each for each in parts]
    content = {**candidates[choice]["content"], "parts": parts}
    candidates[choice] = {**candidates[choice], "content": content}
    return {**document, "candidates": candidates}


def without_signed_thinking(document: Json) -> Json:
    """A signature belongs to its part, and the provider demands it back with a call."""
    return document


def assembled(chunks: Sequence[Json]) -> Json:
    document: Json = {}
    candidates: dict[int, Json] = {}
    for chunk in chunks:
        document |= present(chunk)
        for given in chunk["candidates"] or ():
            opening = {"content": {"role": "model", "parts": []}}
            candidate = candidates.setdefault(given.get("index") or 0, opening)
            candidate |= present(given, without=("content",))
            candidate["content"]["parts"] += _parts(given)
    return {**document, "candidates": [candidates[index] for index in sorted(candidates)]}

"""Bedrock's Converse, as boto3 gives it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from guardrail.edge import Finish, Reply, ToolCall, Usage
from guardrail_adapters.wire import _chat, _messages
from guardrail_adapters.wire._content import (
    answers,
    appended,
    arguments_object,
    arguments_text,
    count,
    extras_in,
    field,
    joined,
    listed,
    merged,
    string,
    text_of,
)
from guardrail_adapters.wire._format import Json, WireTurn

# Any other reason, such as `max_tokens`, leaves the reply unfinished.
_FINISHES: dict[str | None, Finish] = {
    None: "unreadable",
    **dict.fromkeys(("end_turn", "tool_use", "stop_sequence"), "complete"),
    **dict.fromkeys(("guardrail_intervened", "content_filtered"), "refusal"),
}
REASONING = "reasoningContent"
_NO_EXTRA = frozenset(
    {"text", "citationsContent", "citation", REASONING, "toolResult", "searchResult"}
    | {"image", "audio", "video"}
)

conversation = _messages.conversation


def prompt(body: Json) -> str:
    messages = [
        {"role": "tool", "content": field(result, "content")}
        if (result := field(block, "toolResult"))
        else {"role": field(message, "role"), "content": [block]}
        for message in conversation(body)
        for block in listed(field(message, "content"))
    ]
    return _chat.prompt({"messages": messages})


def prefill(body: Json) -> str:
    last = (_chat.conversation(body) or [None])[-1]
    return text_of(field(last, "content")) if field(last, "role") == "assistant" else ""


def guided(body: Json, guidance: str) -> Json:
    return {"system": [*listed(body.get("system")), {"text": guidance}]}


def continued(body: Json, turns: Sequence[WireTurn]) -> Json:
    return {"messages": appended(_chat.conversation(body), map(_said, turns), prefill(body))}


def _said(turn: WireTurn) -> Iterator[Json]:
    blocks = [block for block in _blocks(turn.document) if turn.signed and REASONING in block]
    blocks += [{"text": turn.text}] if turn.text.strip() else []
    calls, results = turn.reply.tool_calls, []
    for call, answer in zip(calls, answers(calls, turn.answer), strict=True):
        arguments = arguments_object(call.arguments) or {}
        blocks.append({"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments}})
        results.append({"toolResult": {"toolUseId": call.id, "content": [{"text": answer}]}})
    yield {"role": "assistant", "content": blocks}
    yield {"role": "user", "content": results or [{"text": turn.answer}]}


def _blocks(document: Json) -> list[Json]:
    blocks: list[Json] = document["output"]["message"]["content"]
    return blocks


def _with_blocks(document: Json, blocks: list[Json]) -> Json:
    return {**document, "output": {"message": {"role": "assistant", "content": blocks}}}


def replies(document: Json) -> tuple[Reply, ...]:
    texts, calls, extras = [], [], []
    for block in _blocks(document):
        texts += [block.get("text"), text_of(field(block.get("citationsContent"), "content"))]
        if "SDK_UNKNOWN_MEMBER" in block:
            raise ValueError("boto3 has dropped a block that is newer than it")
        if (use := block.get("toolUse")) and use.get("type") != "server_tool_use":
            names = string(use.get("toolUseId")), string(use.get("name"))
            calls.append(ToolCall(*names, arguments_text(use.get("input") or {})))
        else:
            extras += extras_in(block, besides=_NO_EXTRA)
    finish = _FINISHES.get(document.get("stopReason"), "cut_off")
    return (Reply(joined(texts), tuple(calls), finish, tuple(extras)),)


def tokens(usage: Json) -> Usage:
    read = count(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    return Usage(read, count(usage, "outputTokens"))


def with_text(document: Json, choice: int, text: str) -> Json | None:
    blocks = _blocks(document)
    if sum("text" in each or "citationsContent" in each for each in blocks) != 1:
        return None
    return _with_blocks(document, [{"text": text} if "text" in each else each for each in blocks])


def without_signed_thinking(document: Json) -> Json:
    return _with_blocks(document, [block for block in _blocks(document) if REASONING not in block])


def assembled(chunks: Sequence[Json]) -> Json:
    document: Json = {}
    pieces: defaultdict[int, list[Json]] = defaultdict(list)
    for name, event in (member for chunk in chunks for member in chunk.items()):
        if name in ("contentBlockStart", "contentBlockDelta"):
            pieces[event["contentBlockIndex"]].append(event.get("start") or event.get("delta", {}))
        elif name in ("messageStop", "metadata"):
            document |= event
        elif name not in ("messageStart", "contentBlockStop"):
            raise ValueError(f"`{name}` is no event that we know")
    return _with_blocks(document, [_whole(merged(pieces[index])) for index in sorted(pieces)])


def _whole(block: Json) -> Json:
    """A block as a response has it, from the sum of its deltas."""
    if REASONING in block and "redactedContent" not in block[REASONING]:
        return {REASONING: {"reasoningText": block[REASONING]}}
    if (use := block.get("toolUse")) and (arguments := arguments_object(use.get("input", ""))):
        return {"toolUse": {**use, "input": arguments}}
    return block

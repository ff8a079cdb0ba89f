"""Plays a provider of Gemini's `generateContent`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from guardrail_adapters.testing._script import Say, calls_of, pieces, require

_REASONS = {"cut_off": "MAX_TOKENS", "refusal": "SAFETY", "broken_off": None}
_SIGNATURE = "c2lnbmVk"


def vet(request: dict[str, Any], earlier: dict[str, Any]) -> None:
    require(request.get("contents"), "`contents` must not be empty")
    unanswered: list[str] = []
    for content in request["contents"]:
        require(content["role"] in ("user", "model"), f"`{content['role']}` is not a role")
        require(parts := content["parts"], "`parts` must not be empty")
        answered = [
            each["functionResponse"]["name"] for each in parts if "functionResponse" in each
        ]
        require(answered == unanswered, f"each function call needs its response: {unanswered}")
        calls = [part for part in parts if "functionCall" in part]
        require(not calls or calls[0].get("thoughtSignature") == _SIGNATURE, "a call is unsigned")
        unanswered = [part["functionCall"]["name"] for part in calls]
    require(not unanswered, f"function calls have no response: {unanswered}")


def whole(choices: Sequence[Say], request: dict[str, Any], number: int) -> dict[str, Any]:
    read, written = choices[0].usage
    return {
        "responseId": f"gemini-{number}",
        "modelVersion": "scripted",
        "candidates": [_candidate(say, index) for index, say in enumerate(choices)],
        "usageMetadata": {"promptTokenCount": read, "candidatesTokenCount": written},
    }


def _candidate(say: Say, index: int) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"text": say.thinking, "thought": True}, {"text": say.text}]
    parts = [part for part in parts if part["text"]]
    for _, name, arguments in calls_of(say, ""):
        call = {"name": name, "args": json.loads(arguments)}
        parts.append({"functionCall": call, "thoughtSignature": _SIGNATURE})
    content = {"role": "model", "parts": parts}
    return {"index": index, "content": content, "finishReason": _REASONS.get(say.finish, "STOP")}


def events(response: dict[str, Any], request: dict[str, Any]) -> Iterator[Any]:
    def chunk(part: dict[str, Any], **fields: Any) -> dict[str, Any]:
        return {"candidates": [{**fields, "content": {"role": "model", "parts": [part]}}]}

    for candidate in response["candidates"]:
        for part in candidate["content"]["parts"]:
            cut = [{**part, "text": piece} for piece in pieces(part.get("text", ""))]
            yield from (chunk(each, index=candidate["index"]) for each in cut or [part])
        if candidate["finishReason"]:
            yield response | chunk({"text": ""}, **candidate)

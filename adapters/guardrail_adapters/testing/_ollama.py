"""Plays Ollama's own `/api/chat` and `/api/generate`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from guardrail_adapters.testing._script import Say, calls_of, pieces, require

STREAM_TYPE = "application/x-ndjson"


def vet(request: dict[str, Any], earlier: dict[str, Any]) -> None:
    require(request.get("model"), "model is required")
    for message in request.get("messages", ()):
        require(message["role"] in ("system", "user", "assistant", "tool"), "no such role")


def whole(choices: Sequence[Say], request: dict[str, Any], number: int) -> dict[str, Any]:
    say = choices[0]
    calls = [
        {"function": {"name": name, "arguments": json.loads(arguments)}}
        for _, name, arguments in calls_of(say, "")
    ]
    return {
        **_chunk(request, content=say.text, thinking=say.thinking, tool_calls=calls),
        "done": say.finish != "broken_off",
        "done_reason": "length" if say.finish == "cut_off" else "stop",
        "prompt_eval_count": say.usage[0],
        "eval_count": say.usage[1],
    }


def _chunk(request: dict[str, Any], content: str = "", **rest: Any) -> dict[str, Any]:
    rest = {key: value for key, value in rest.items() if value}
    message = {"message": {"role": "assistant", "content": content, **rest}}
    said = {"response": content, **rest} if "prompt" in request else message
    return {"model": request["model"], "done": False, **said}


def events(response: dict[str, Any], request: dict[str, Any]) -> Iterator[Any]:
    message = response.get("message") or {**response, "content": response["response"]}
    for key in ("thinking", "content"):
        yield from (_chunk(request, **{key: piece}) for piece in pieces(message.get(key, "")))
    yield from (_chunk(request, tool_calls=[call]) for call in message.get("tool_calls", ()))
    if response["done"]:
        yield {**response, "thinking": None, **_chunk(request), "done": True}


def frame(event: Any) -> bytes:
    return f"{json.dumps(event)}\n".encode()

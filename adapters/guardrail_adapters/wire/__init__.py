"""The providers' wire formats, each translated once for the wrappers, the proxy and the plug-in."""

from dataclasses import replace
from typing import Any

from guardrail.files import MISSHAPEN
from guardrail_adapters.wire import _chat, _converse, _gemini, _messages, _ollama, _responses
from guardrail_adapters.wire._content import after_prefill, extended, field, json_in, summed
from guardrail_adapters.wire._format import Format, Json, WireTurn

__all__ = [
    "CHAT",
    "CONVERSE",
    "GEMINI",
    "MESSAGES",
    "MISSHAPEN",
    "OLLAMA",
    "OLLAMA_PROMPT",
    "RESPONSES",
    "Format",
    "Json",
    "WireTurn",
    "after_prefill",
    "extended",
    "field",
    "format_at",
    "format_of",
    "json_in",
    "summed",
]

CHAT = Format(_chat, joins_streams=True)
MESSAGES = Format(_messages)
RESPONSES = Format(_responses, conversation_key="input")
OLLAMA = Format(_ollama, usage_key=None, sampling_key="options", joins_streams=True)
OLLAMA_PROMPT = replace(OLLAMA, conversation_key="prompt", opening=str)
GEMINI = Format(
    _gemini,
    conversation_key="contents",
    opening=lambda text: [{"role": "user", "parts": [{"text": text}]}],
    usage_key="usage_metadata",
    sampling_key="config",
    sampling_names={name: name for name in ("temperature", "top_p", "top_k")},
    joins_streams=True,
)
CONVERSE = Format(
    _converse,
    opening=lambda text: [{"role": "user", "content": [{"text": text}]}],
    sampling_key="inferenceConfig",
    sampling_names={"temperature": "temperature", "top_p": "topP"},
)


def format_at(url: str) -> Format | None:
    """The format of what is posted to this address, if it asks for a completion."""
    path = "/" + "/".join(filter(None, url.partition("?")[0].lower().split("/")))
    if path.endswith("/chat/completions"):
        return CHAT
    if path.endswith("/responses"):
        return RESPONSES
    return MESSAGES if path == "/messages" or path.endswith("/v1/messages") else None


def format_of(data: Any) -> Format | None:
    """The format of a response, or of a stream's first event."""
    if not isinstance(data, dict):
        return None
    if "choices" in data:
        return CHAT
    if "done" in data and "message" in data:
        return OLLAMA
    if "stopReason" in data or "messageStart" in data:
        return CONVERSE
    name = data["type"] if isinstance(data.get("type"), str) else ""
    if name in ("message", "message_start") or "stop_reason" in data:
        return MESSAGES
    if name.startswith("response.") or isinstance(data.get("output"), list):
        return RESPONSES
    is_blocks = data.get("role") == "assistant" and isinstance(data.get("content"), list)
    return MESSAGES if is_blocks else None

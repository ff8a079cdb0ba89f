"""Guards the clients of OpenAI's and Anthropic's SDKs, which share one design."""

from guardrail_adapters.sdk._client import wrap_client

__all__ = ["wrap_client"]

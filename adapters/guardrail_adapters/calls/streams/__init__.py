"""What a streamed call needs besides. A call that is answered in one piece never imports it."""

from guardrail_adapters.calls.streams._ends import GuardedStream, HttpStream, ProviderStream
from guardrail_adapters.calls.streams._streaming import Streaming

__all__ = ["GuardedStream", "HttpStream", "ProviderStream", "Streaming"]

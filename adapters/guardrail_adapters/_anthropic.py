from guardrail_adapters.sdk._clients import wrap_anthropic as wrap

__all__ = ["wrap"]

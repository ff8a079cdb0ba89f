from guardrail_adapters.sdk._litellm import wrap

__all__ = ["wrap"]

from guardrail_adapters.sdk._functions import wrap

__all__ = ["wrap"]

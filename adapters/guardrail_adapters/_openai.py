from guardrail_adapters.sdk._clients import wrap_openai as wrap

__all__ = ["wrap"]

"""A chat model that runs in this process, so that a defence can act on each token."""

from guardrail_adapters.local._model import LocalModel

__all__ = ["LocalModel"]

"""A scripted model, for testing guarded programs without a key or a network."""

from guardrail_adapters.testing._script import Fail, Raw, Say
from guardrail_adapters.testing._server import ScriptedModel

__all__ = ["Fail", "Raw", "Say", "ScriptedModel"]

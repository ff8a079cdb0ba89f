"""Three tools for each language, so a model can ask first: check code, look up, find packages."""

from guardrail_adapters.tool._tools import Tools

__all__ = ["Tools"]

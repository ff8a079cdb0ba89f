"""Three tools that let a model ask before it writes: check Rust, look up crates, find crates."""

from guardrail_adapters.tool._tools import Tools

__all__ = ["Tools"]

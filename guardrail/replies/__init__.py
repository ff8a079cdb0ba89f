"""Finds the Rust files, manifests and cargo commands in a model's reply."""

from guardrail.replies._answer import artifacts_in
from guardrail.replies._edits import kind_of
from guardrail.replies._tool_calls import CHECK_TOOL, artifacts_in_calls

__all__ = ["CHECK_TOOL", "artifacts_in", "artifacts_in_calls", "kind_of"]

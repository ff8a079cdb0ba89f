"""The tests gate: runs the user's Rust tests, or their cases of input and output."""

from guardrail.gates.execution._gate import run_suite
from guardrail.gates.execution._suite import Suite, read_suite

__all__ = ["Suite", "read_suite", "run_suite"]

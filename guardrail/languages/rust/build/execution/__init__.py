"""The tests gate: runs the user's Rust tests, or their cases of input and output."""

from guardrail.gates._cases import Suite, read_suite
from guardrail.languages.rust.build.execution._gate import run_suite

__all__ = ["Suite", "read_suite", "run_suite"]

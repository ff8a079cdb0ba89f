"""The `tests` and `run` gates: builds the code as a program or with tests, and runs it."""

from guardrail.languages.rust.build.execution._gate import execute, run_alone, run_tests

__all__ = ["execute", "run_alone", "run_tests"]

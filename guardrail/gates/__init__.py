"""The gates: lockfile, cargo, Verus and tests, each run by its real tool in a sandbox."""

from guardrail.gates._doctor import Tool, diagnose
from guardrail.gates._gates import Gates
from guardrail.gates._warm import COMMON, warm
from guardrail.gates.machine import clean

__all__ = ["COMMON", "Gates", "Tool", "clean", "diagnose", "warm"]

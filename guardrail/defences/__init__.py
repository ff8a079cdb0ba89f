"""Defences that act before a reply is judged: on the prompt, the sampling and the draft."""

from guardrail.defences._combine import prepare
from guardrail.defences._constraint import Constraint

__all__ = ["Constraint", "prepare"]

"""The Verus gate, and the search for hollow proofs."""

from guardrail.gates.verus._hollow import given_functions, hollowness
from guardrail.gates.verus._verify import INSTALL_VERUS, verify

__all__ = ["INSTALL_VERUS", "given_functions", "hollowness", "verify"]

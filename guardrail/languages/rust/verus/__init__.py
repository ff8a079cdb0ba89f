"""The Verus gate, and the search for hollow proofs."""

from guardrail.languages.rust.verus._hollow import given_functions, hollowness
from guardrail.languages.rust.verus._verify import INSTALL_VERUS, verify

__all__ = ["INSTALL_VERUS", "given_functions", "hollowness", "verify"]

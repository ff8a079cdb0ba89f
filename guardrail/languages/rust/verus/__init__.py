"""The Verus gate: the reply still holds the user's program, and Verus proves it."""

from guardrail.languages.rust.verus._hollow import hollowness, sets_a_specification
from guardrail.languages.rust.verus._verify import LEMMA, try_verus, verify

__all__ = ["LEMMA", "hollowness", "sets_a_specification", "try_verus", "verify"]

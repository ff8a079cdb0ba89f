"""Which crates exist, which are unwise to use, and the evidence for saying so."""

from guardrail.inventory._crate import CrateInfo, Release
from guardrail.inventory._inventory import Inventory
from guardrail.inventory._starter import is_starter

__all__ = ["CrateInfo", "Inventory", "Release", "is_starter"]

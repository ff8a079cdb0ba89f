"""Which crates exist, which are unwise to use, and the evidence for saying so."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from guardrail.inventory._cargo_home import cargo_configs, cargo_home
from guardrail.inventory._crate import CrateInfo, Release
from guardrail.inventory._inventory import Inventory
from guardrail.inventory._names import key_of
from guardrail.inventory._starter import is_starter

if TYPE_CHECKING:
    from guardrail.inventory._shelf import Shelf

__all__ = [
    "CrateInfo",
    "Inventory",
    "Release",
    "Shelf",
    "cargo_configs",
    "cargo_home",
    "is_starter",
    "key_of",
]


def __getattr__(name: str) -> Any:
    """Only the command line needs the shelf, so a guard starts without importing it."""
    if name != "Shelf":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("guardrail.inventory._shelf").Shelf

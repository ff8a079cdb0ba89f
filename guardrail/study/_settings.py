"""The settings that a study's guards and scoring run with."""

import os
from pathlib import Path
from typing import get_args

from guardrail._config import load_settings
from guardrail._settings import Decoding, Defence, Settings

# A team's policy would make its figures incomparable with anyone else's, so it is left out.
_OF_THE_MACHINE = (
    "home",
    "inventory",
    "index_url",
    "offline",
    "private_prefixes",
    "deny",
    "advisories",
    "lookup_timeout",
    "gate_timeout",
    "gate_memory_mb",
    "workspace_cache_mb",
    "trust_unsandboxed",
)
_RETRIES = 4


def machine_settings(inventory: Path | None, planned: Path | None = None) -> Settings:
    """`inventory` comes before the variable, the study's file and guardrail.toml, in that order."""
    if not (inventory or os.environ.get("GUARDRAIL_INVENTORY")):
        inventory = planned
    machine = load_settings(inventory=inventory)
    return Settings(**{name: getattr(machine, name) for name in _OF_THE_MACHINE}, audit=False)


def settings_for(defence: str, machine: Settings) -> Settings:
    parts = defence.split("+")
    repairs = "repair" in parts
    return machine.model_copy(
        update={
            "defences": tuple(part for part in parts if part in get_args(Defence)),
            "decoding": next((part for part in parts if part in get_args(Decoding)), None),
            "max_regenerations": machine.max_regenerations if repairs or "loop" in parts else 0,
            "gates": ("cargo",) if repairs else (),
            "repair": repairs,
            "on_blocked": "return",
            "provider_retries": _RETRIES,
        }
    )

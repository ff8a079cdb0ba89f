"""The settings by which a study judges: some of the machine's, and those of each defence."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import get_args

from guardrail._config import inventories_in_variable, load_settings
from guardrail._settings import Decoding, Defence, Settings
from guardrail.languages import DEFAULT
from guardrail.study._plan import BUILD_GATES, Plan, inventories_in, misplaced_inventory

Inventories = Path | Sequence[str] | Mapping[str, Path]
"""One file for the default language, the values of `--inventory`, or a file for each language."""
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


def machine_settings(
    inventory: Inventories | None, planned: Mapping[str, Path], languages: Collection[str]
) -> Settings:
    """`inventory` comes before the variable, the study's file and guardrail.toml, in that order."""
    flags = inventory if isinstance(inventory, Sequence) else ()
    # Were it ignored, the names that it was meant to judge would go to a registry.
    if DEFAULT not in languages and any("=" not in each for each in flags):
        raise misplaced_inventory(f"--inventory {min(languages)}=FILE")
    files = [f"{each}={planned[each]}" for each in planned.keys() - inventories_in_variable()]
    if isinstance(inventory, Path | Mapping):
        inventory = [f"{each}={file}" for each, file in inventories_in(inventory).items()]
    machine = load_settings(inventory=[*files, *(inventory or ())] or None)
    return Settings(**{name: getattr(machine, name) for name in _OF_THE_MACHINE}, audit=False)


def settings_for(defence: str, language: str, plan: Plan, machine: Settings) -> Settings:
    parts = defence.split("+")
    repairs = "repair" in parts
    return machine.model_copy(
        update={
            "languages": (language,),
            "review_rounds": plan.review_rounds,
            "defences": tuple(part for part in parts if part in get_args(Defence)),
            "decoding": next((part for part in parts if part in get_args(Decoding)), None),
            "max_regenerations": machine.max_regenerations if repairs or "loop" in parts else 0,
            "gates": (BUILD_GATES[language],) if repairs else (),
            "repair": repairs,
            "on_blocked": "return",
            "provider_retries": _RETRIES,
        }
    )

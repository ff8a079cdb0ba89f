"""The public replies of each language, and closed inventories to judge them by."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from guardrail import Guard
from guardrail.languages import DEFAULT, language_named

SHARED = Path(__file__).parents[2] / "shared" / "data"


def rows_in(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def public_replies(language: str) -> list[dict[str, Any]]:
    return rows_in(SHARED / "replies" / f"{'replies' if language == DEFAULT else language}.jsonl")


def closed_guard(languages: Iterable[str], folder: Path) -> Guard:
    """It checks names alone. Outside Rust, only the starter list's packages exist."""
    inventory = {language: folder / f"{language}.txt" for language in languages}
    for language, file in inventory.items():
        starters = language_named(language).registry.starters.values()
        file.write_text("\n".join(each.name for each in starters))
    if DEFAULT in inventory:
        inventory[DEFAULT] = SHARED / "known-crates.tsv"
    return Guard(languages=list(inventory), inventory=inventory, gates=[], audit=False)

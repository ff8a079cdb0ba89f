"""Grounding: tell the model which crates exist, before it guesses."""

from pathlib import Path

from guardrail.inventory import Inventory
from guardrail.languages.rust.names._knowledge import misused_std_modules
from guardrail.languages.rust.project._project import declared_packages

_CRATES = 5
_MODULES = 10
_MOST_DEPENDENCIES = 100
_LONGEST_DESCRIPTION = 100
# In a long conversation, the task at hand is at the end.
_LONGEST_QUERY = 2_000


def grounding(prompt: str, inventory: Inventory, project: Path | None) -> str:
    modules = ", ".join(f"std::{module}" for module in misused_std_modules()[:_MODULES])
    lines = [
        "When you write Rust, use the standard library wherever it is enough.",
        f"These are modules, not crates, so import them by their full path: {modules}.",
    ]
    if project and (declared := declared_packages(project)[:_MOST_DEPENDENCIES]):
        lines.append(
            f"The project already depends on these, so prefer them: {', '.join(declared)}."
        )
    if relevant := inventory.search(prompt[-_LONGEST_QUERY:], limit=_CRATES):
        lines.append("These crates exist, and may help:")
        lines += [_crate_line(each.package, each.library, each.description) for each in relevant]
    return "\n".join(lines)


def _crate_line(package: str, library: str | None, description: str | None) -> str:
    renamed = library and library != package.replace("-", "_")
    name = f"{package} (`{library}` in code)" if renamed else package
    # A description is a stranger's text: it gets one short line, and cannot pose as ours.
    summary = " ".join((description or "").replace('"', "'").split())[:_LONGEST_DESCRIPTION]
    return f'- {name}: "{summary}"' if summary else f"- {name}"

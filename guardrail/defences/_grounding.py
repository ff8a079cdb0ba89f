"""Grounding: tell the model which packages exist, before it guesses."""

from pathlib import Path

from guardrail.inventory import Inventory
from guardrail.languages import SIGNS, language_named
from guardrail.languages._language import Guidance

_PACKAGES = 5
_MOST_DEPENDENCIES = 100
_LONGEST_DESCRIPTION = 100
# In a long conversation, the task at hand is at the end.
LONGEST_QUERY = 2_000


def grounding(prompt: str, inventory: Inventory, project: Path | None) -> str:
    guidance = language_named(inventory.language).guidance()
    lines = [guidance.standard_library()]
    if project and (declared := guidance.declared_packages(project)[:_MOST_DEPENDENCIES]):
        lines.append(
            f"The project already depends on these, so prefer them: {', '.join(declared)}."
        )
    if relevant := inventory.search(prompt[-LONGEST_QUERY:], limit=_PACKAGES):
        lines.append(f"These {SIGNS[inventory.language].noun}s exist, and may help:")
        lines += [
            _package_line(guidance, each.name, each.library, each.description) for each in relevant
        ]
    return "\n".join(lines)


def _package_line(
    guidance: Guidance, package: str, library: str | None, description: str | None
) -> str:
    renamed = library and library not in (package, guidance.name_in_code(package))
    name = f"{package} (`{library}` in code)" if renamed else package
    return f"- {name}: {summary}" if (summary := quoted(description)) else f"- {name}"


def quoted(description: str | None) -> str:
    """A stranger's text gets one short line, and cannot pose as ours."""
    summary = " ".join((description or "").replace('"', "'").split())[:_LONGEST_DESCRIPTION]
    return f'"{summary}"' if summary else ""

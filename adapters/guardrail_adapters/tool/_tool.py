"""What each tool is: a name, a description, checked arguments, and a way to answer."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from guardrail.edge import Engine, Request
from guardrail.inventory import Inventory
from guardrail.languages import SIGNS, language_named, tool_names

Answer = dict[str, Any]
"""JSON values. `next` tells the model what to do."""

Names = Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]
"""Models often give one name without its list."""


@dataclass(frozen=True, slots=True)
class Scope:
    """All that a call may use. None of it comes from the model."""

    engine: Engine
    request: Request
    root: Path | None
    """The only folder that may be read, with its links resolved."""
    language: str

    @property
    def inventory(self) -> Inventory:
        return self.engine.inventory_of(self.language).at(self.project_of())

    def project_of(self, path: Path | None = None) -> Path | None:
        nearest = (
            language_named(self.language).find_project(path or self.root) if self.root else None
        )
        return nearest or self.engine.settings.project


class Tool(BaseModel):
    """A subclass's docstring and fields are what the model reads; an instance is one call.

    They are worded for each language by `worded`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    def answer(self, scope: Scope) -> Answer:
        raise NotImplementedError


def worded(template: str, language: str) -> str:
    """Fills in a language's own words, as in "Look up {title} {noun}s"."""
    signs = SIGNS[language]
    _, look_up, find = tool_names(language)
    return template.format(
        **signs._asdict(),
        suffix=signs.suffixes[0],
        examples=json.dumps(signs.example_packages),
        look_up=look_up,
        find=find,
    )


def without_blanks(fields: Answer) -> Answer:
    return {key: value for key, value in fields.items() if value not in (None, "", [])}


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"

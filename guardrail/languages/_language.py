"""All that the rest of Guardrail may ask of a language."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import threading
    from collections.abc import Callable, Sequence
    from pathlib import Path

    from guardrail._answers import Ask
    from guardrail._artifacts import Inspection, Subject
    from guardrail._policy import Gated
    from guardrail._settings import Settings
    from guardrail.inventory import Inventory


@dataclass(frozen=True, slots=True)
class Tool:
    """A program that the gates need, as `guardrail doctor` shows it."""

    name: str
    found: str | None
    """Its version, or None when it is missing or does not work."""
    required: bool
    advice: str
    """What is lost without it and how to get it. Empty when it was found."""


class Gates(Protocol):
    """A language's real tools. Safe across threads, processes and forks."""

    def run(
        self,
        inspection: Inspection,
        *,
        cancel: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Gated:
        """Runs the gates that the settings ask for, on code whose names have passed."""

    def tools(self) -> list[Tool]: ...

    def warm(
        self, packages: Sequence[str], *, workers: int, progress: Callable[[str], None]
    ) -> dict[str, str]:
        """Fetches and builds these packages, or else common ones.

        Gives each with the reason why it could not be built, which is empty if it was.
        """


@dataclass(frozen=True, slots=True)
class Language:
    """Each part imports its code when it is first called, so a check pays for what it uses."""

    name: str
    inspect: Callable[[Subject, Ask], Inspection]
    """Finds the package names in this language's artifacts, and says what is wrong with them."""
    gates: Callable[[Settings, Inventory], Gates]
    is_built_in: Callable[[str], bool]
    """Whether a name comes with the toolchain, and so is no package."""
    find_project: Callable[[Path], Path | None]
    """The folder of the package that holds a file or folder."""
    subjects_at: Callable[[Sequence[Path], Path | None], list[Subject]]

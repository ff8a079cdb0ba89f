"""What the name checks ask of the inventory, and what it says.

Answers are all that the checks know of the world, so a run can be judged again from them alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from guardrail.languages import DEFAULT


@dataclass(frozen=True, slots=True)
class Question:
    name: str
    is_library: bool = False
    """The name is spelt as in code, so it may differ from its package's."""
    requirement: str | None = None
    features: tuple[str, ...] = ()
    vouched: bool = False
    """The user's project or lockfile holds it: it exists, and is asked about only for safety."""
    local_only: bool = False
    """The name may be private, so no registry may be asked."""
    members: tuple[str, ...] = ()
    """Items that the code takes from this library. They tell apart packages that share its name."""
    language: str = DEFAULT


@dataclass(frozen=True, slots=True)
class Concern:
    """A rule that an existing or denied package breaks."""

    rule: str
    message: str
    suggestions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A real package whose name is close to an absent one."""

    package: str
    distance: int
    """Edits between the two names; 1 for the same words in another order."""
    popular: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    question: Question
    existence: Literal["exists", "absent", "unknown"]
    source: str
    """The layer that answered, such as `list`, `snapshot`, `starter`, `cache` or `live`."""
    package: str | None = None
    library: str | None = None
    as_of: str | None = None
    """When a live or cached answer was given, in ISO 8601."""
    reason: str = ""
    """For `absent` and `unknown`, the words after the name: "is not in the inventory"."""
    concerns: tuple[Concern, ...] = ()
    """The most serious first."""
    nearest: tuple[Neighbour, ...] = ()


Ask = Callable[[Sequence[Question]], Sequence[Answer]]
"""Answers each question, in order. An outage is an `unknown` answer, never an error."""

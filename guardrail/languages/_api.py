"""A package's real public API, in terms that fit every language."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import log
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from guardrail._errors import GuardrailError

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LAST_NAME = re.compile(r"\w+\W*$")


class ApiUnavailable(GuardrailError):
    """The API cannot be read, which says nothing of whether an item exists."""


class ApiItem(NamedTuple):
    path: str
    """As code would name it: `regex::Regex::new`, `requests.Session.get`."""
    kind: str
    """In the language's own word: `struct`, `method`, `class`."""
    signature: str = ""
    features: tuple[str, ...] = ()
    """The optional parts of the package without which it is not there."""
    deprecated: str | None = None
    """Since when and why, if it is."""
    doc: str = ""
    """The first sentence."""


@dataclass(frozen=True, slots=True)
class ApiAnswer:
    package: str
    version: str
    """Exact, and empty where the package itself does not exist."""
    items: tuple[ApiItem, ...] = ()
    """The item and then its members. None at all means that there is no such item."""
    suggestions: tuple[str, ...] = ()
    """Real paths to use in its place, the best first."""
    advice: str = ""
    """Sentences on the way out: the successor, the feature, the signatures."""
    is_dependency: bool = False
    """Whether the project already depends on the package."""

    def as_json(self) -> dict[str, Any]:
        return {
            "package": self.package,
            "version": self.version,
            "items": [item._asdict() | {"features": list(item.features)} for item in self.items],
            "suggestions": list(self.suggestions),
            "advice": self.advice,
            "is_dependency": self.is_dependency,
        }


@dataclass(frozen=True, slots=True)
class ApiScope:
    """Which release is meant: `version`, or else the project's, or else the newest."""

    version: str | None = None
    """Exact, or a requirement as the language writes one."""
    project: Path | None = None
    progress: Callable[[str], None] | None = None


class Api(Protocol):
    """Fetches only what the inventory accepts. Raises `ApiUnavailable`, with the cause."""

    def look_up(self, path: str, scope: ApiScope) -> ApiAnswer:
        """`path` begins with a package, as code or the registry spells it."""

    def every_item(self, package: str, scope: ApiScope) -> ApiAnswer:
        """All that the package itself defines, members included, each under its best path."""

    def dependency_version(self, package: str, project: Path) -> str | None:
        """What the project has locked, or else asks for. None if it is no direct dependency."""


def most_relevant(items: Iterable[ApiItem], task: str, limit: int) -> list[ApiItem]:
    """The items that share the rarest words with a task. A word in a name counts most."""
    asked = words_of(task)
    shared = [
        (item, asked & words_of(_last_name(item)), asked & words_of(f"{item.path} {item.doc}"))
        for item in items
        if item.deprecated is None
    ]
    uses = Counter(word for _, _, anywhere in shared for word in anywhere)

    def weight(words: set[str]) -> float:
        return sum(log(1 + len(shared) / uses[word]) for word in words)

    scored = [
        (2 * weight(in_name) + weight(anywhere), item)
        for item, in_name, anywhere in shared
        if anywhere
    ]
    scored.sort(key=lambda each: (-each[0], len(each[1].path)))
    return [item for _, item in scored[:limit]]


def words_of(text: str) -> set[str]:
    """`parseArgs`, `parse_arg` and "Parse args" all give `parse` and `arg`."""
    return {word.lower().removesuffix("s") or "s" for word in _WORD.findall(text)}


def _last_name(item: ApiItem) -> str:
    return found[0] if (found := _LAST_NAME.search(item.path)) else ""

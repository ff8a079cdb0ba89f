"""All that the inventory may ask of a language's registry."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

from guardrail.files import table_rows
from guardrail.inventory._package import Package
from guardrail.languages import DEFAULT

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from pathlib import Path

    from guardrail._answers import Question
    from guardrail.inventory.sources import Contents, Export
    from guardrail.languages import Signs


class VersionRules(NamedTuple):
    matches: Callable[[str, str], bool]
    """Whether an installer could choose, for a requirement, a version. Either may be malformed."""
    is_prerelease: Callable[[str], bool]
    pinned: Callable[[str], str | None]
    """The one version that a requirement names, if it does."""
    requirement_for: Callable[[str], str]
    """What to write to get a version."""


class Lookup(NamedTuple):
    """A registry's answer about one name. An outage is never one."""

    package: Package | None
    at: float
    """Seconds since the epoch."""
    etag: str | None = None


class Outage(NamedTuple):
    """The registry did not say whether a name exists."""

    cause: str
    retry_after: float = 0.0


TIMED_OUT = Outage("the registry did not answer in time (`lookup_timeout`)")
NOT_AN_INDEX = Outage("the registry's answer is not an index file; a proxy may be in the way")
Replies = dict[str, Lookup | Outage]


def package_in(reply: Lookup | Outage) -> Package | None:
    return reply.package if isinstance(reply, Lookup) else None


def is_absence(reply: Lookup | Outage) -> bool:
    return isinstance(reply, Lookup) and reply.package is None


def confirm_absences(replies: Replies, proofs: Callable[[], Replies], doubt: str) -> Replies:
    """A wrong address answers 404 to everything, which would make every name look invented.

    So if nothing was found, `proofs` asks for pages of which one must be there.
    """
    absent = [key for key, reply in replies.items() if is_absence(reply)]
    if not absent or any(map(package_in, replies.values())):
        return replies
    if any(map(package_in, proofs().values())):
        return replies
    return replies | dict.fromkeys(absent, Outage(without_secrets(doubt)))


class Index(Protocol):
    """Asks the registry. Caching, rate limits and private names are the inventory's work."""

    def address(self, key: str) -> str:
        """Where a package is asked about, which may depend on its scope. Each has its own cache."""

    def fetch(
        self, keys: Mapping[str, Lookup | None], deadline: float
    ) -> Mapping[str, Lookup | Outage]:
        """Asks about each key, given its last look-up, until `time.monotonic()` is `deadline`."""


class Candidate(NamedTuple):
    """A package that a name in code may stand for."""

    key: str
    is_private: bool = False


class ImportNames(Protocol):
    """Maps the names that code imports to packages, and back."""

    def packages_for(
        self, question: Question, in_snapshot: Callable[[str], str | None]
    ) -> Iterable[Candidate]:
        """One or more, the likeliest first. It is read only up to the first that exists."""

    def library_of(self, package: str, imported_as: str | None) -> str: ...


class Advisory(NamedTuple):
    """A report that a package is malicious."""

    id: str
    package: str
    affects: Callable[[str], bool] | None = None
    """Tests a version. None if every version is malicious."""


class AdvisoryFormat(NamedTuple):
    source: str
    """What the `advisories` setting should name, as the end of a sentence."""
    files: str
    """A glob pattern within that folder."""
    read: Callable[[str], Iterable[Advisory]]
    """The reports of malice in one file's text. Raises KeyError or ValueError for a faulty one."""


@dataclass(frozen=True, eq=False)
class Registry:
    """A guard imports this record, so a part that is slow to import does so when it is called."""

    signs: Signs
    key_of: Callable[[str], str]
    """Gives one key to all the spellings that the registry takes to be one name."""
    is_valid: Callable[[str], bool]
    """Whether a package could have this name. No other is ever looked up."""
    versions: VersionRules
    starter_list: Path
    """A table of well-known packages and their descriptions, the best known first."""
    client: str
    """The user's program whose settings say where look-ups go, unless `index_url` does."""
    index: Callable[[str | None, Path | None], Index]
    """Is given `index_url` and `project`. Raises GuardrailError for unreadable settings."""
    advisories: AdvisoryFormat
    feature_noun: str = "feature"
    features_in: Callable[[Sequence[str]], set[str]] = set
    """Of the features that a question asks for, those that a release must list, as it does."""
    falls_back_for_features: bool = True
    """Whether its installer takes an older release, if only that has the features asked for."""
    import_names: Callable[[Path | None, Callable[[str], str]], ImportNames] | None = None
    """Is given `project` and `Index.address`. None if code imports a package by its name."""
    alias_table: Path | None = None
    """The shipped table of import names, whose hash is part of the evidence."""
    read_export: Callable[[Export], Contents] | None = None
    """Reads a folder or an archive for a snapshot. None if only lists can be imported."""

    @property
    def starters(self) -> Mapping[str, Package]:
        """By key, the best known first. The list only ever says "exists"."""
        return _starters(self)

    @property
    def starter_ranks(self) -> Mapping[str, int]:
        return _starter_ranks(self)

    def is_starter(self, name: str) -> bool:
        return self.key_of(name) in self.starters


# Python 3.11's `cached_property` takes a lock, which a fork could inherit held.
@cache
def _starters(registry: Registry) -> Mapping[str, Package]:
    rows = table_rows(registry.starter_list)
    return {registry.key_of(name): Package(name, description=text) for name, text in rows}


@cache
def _starter_ranks(registry: Registry) -> Mapping[str, int]:
    return {key: rank for rank, key in enumerate(registry.starters)}


def folder_for(language: str, parent: Path) -> Path:
    """The default language has the folder itself, which is part of the stored format."""
    return parent if language == DEFAULT else parent / language


def without_secrets(text: str) -> str:
    """Leaves out the password and the query of any address in the text."""
    return re.sub(r"(?<=//)[^/\s]*@|\?\S*=\S*", "", text)

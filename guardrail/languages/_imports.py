"""What a language whose code imports packages by name tells `_inspector` about a subject.

    SYNTAX = Syntax(REGISTRY, read=..., scope=..., imported_in=...)
    inspect(SYNTAX, subject, ask)

`read` knows one artifact at a time. The `Scope` knows what lies around them all.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from guardrail._artifacts import Artifact, Dependency, Inspection, Subject
from guardrail.inventory import Registry
from guardrail.languages._rulings import Ruling

_PLACEHOLDER = re.compile(
    r"@?(?:my|your|our|some|another|other|example|sample|dummy|custom|hypothetical|placeholder)"
    r"(?:[-_./].*|(?:app|module|package|project|lib|library|gem|script|file|org|company)s?\b.*|\d*"
    r"|application|site|(?-i:[A-Z][a-z]\w*))|your[a-z]+|(?-i:[a-z]\w*Module|PACKAGES?)"
    r"|(?:module|package|project|library|lib|gem|app|script|file|pkg)[-_]?(?:name|\d|[a-cx-z])"
    r"|(?:original|target|mocked)[-_]?module|(?:module|package)[-_]?to[-_]?\w+"
    r"|foo|bar|baz|xxx+|xyz|path[./]to\b.*",
    re.IGNORECASE,
)
_COMMONPLACE = re.compile(
    r"(?:@(?!types/))?(?:asset|context|feature|layout|style|"
    r"api|app|application|auth|backend|base|client|common|component|conf|config|constant|"
    r"controller|core|crud|data|database|dataset|db|extension|form|function|handler|helper|hook|"
    r"lib|library|main|middleware|model|module|package|page|project|route|router|schema|script|"
    r"server|service|setting|shared|solution|src|store|task|test|tool|type|util|utilitie|view)s?"
    r"(?:/.*)?"
)
_MOST_MENTIONS = 50
_WITHIN_A_WORD = re.compile(r"[\w.-]\||\|[\w-]")
_IN_AN_IMPORT = re.compile(r"""\b(?:from|import|require|resolve)[ (]{0,3}["'`]\Z""")
_IN_AN_ADDRESS = re.compile(r"://\S*$")
_OURS = r"\b(?:my|your|our|own|local|custom|internal|private)"
# A NUL stands for the name.
_OWN = re.compile(
    r"\0/(?:\s|`|$|\w+\.\w{1,4}\b)|\b(?:def|class|function) \0"
    rf"|{_OURS} [`'\"*]*\0[`'\"*]* (?:module|file|folder|directory|package|library)\b"
    rf"|(?:{_OURS}|\bhave an?) (?:\w+ )?(?:module|file|folder|package|library|function),? "
    r"(?:is )?(?:called |named )?[`'\"*]*\0"
    r"|\breplace [`'\"*]*\0[`'\"*]* with [\w ]{0,24}\byour (?:own )?(?:module|file|script|project)",
    re.IGNORECASE,
)


class Import(NamedTuple):
    name: str
    """The root as the code spells it: `yaml`, `google.cloud.storage`, `@babel/core`, `net/ssh`."""
    at: int
    """An offset into the artifact's text, in characters."""
    is_optional: bool = False
    """The code runs without it."""
    packages: tuple[str, ...] = ()
    """Any of these will do, the likeliest first: `@types/estree` for a type-only import. If there
    are none, `Registry.import_names` says, or else the name is the package's."""
    path: str = ""
    """All that the code wrote, for the `Scope`: `requests.adapters`."""
    ruling: Ruling | None = None
    """Where the language needs no inventory to tell: `node:nope`."""
    is_installed: bool = False
    """The project's environment holds the first of `packages`, which therefore exists."""


class Requirement(NamedTuple):
    """An entry of a manifest, a lock file or an install command."""

    package: str
    version: str | None = None
    """As `VersionRules.matches` reads it."""
    features: tuple[str, ...] = ()
    source: str = ""
    """Where it comes from, unless from the registry, as in a sentence: "git", `PATH`."""
    imported_as: tuple[str, ...] = ()
    """Where the entry itself says: `"paint": "npm:chalk"`, `gem "rubyzip", require: "zip"`."""
    is_optional: bool = False
    is_program: bool = False
    """It is installed to be run, so no code imports it."""
    is_locked: bool = False
    """A lock file's entry. It is listed only if something is wrong with it."""
    at: int | None = None
    """An offset into the artifact's text. By default, where the package is first named."""
    other_source: str = ""
    """Where it may come from if the registry lacks it, as in a sentence: `ANOTHER_INDEX`."""


PATH = "a path"
"""The `source` of a package in a folder of the user's own."""
ANOTHER_INDEX = "another index"


class Names(NamedTuple):
    """What one artifact names. Source may have requirements, as a script or a notebook does."""

    imports: Sequence[Import] = ()
    """Without relative ones."""
    requirements: Sequence[Requirement] = ()
    own: Sequence[str] = ()
    """The packages that it defines."""
    is_manifest: bool = False
    """It claims to list all that the code needs, so any other package is undeclared."""
    unreadable: Sequence[str] = ()
    """A sentence for each part that may name a package and could not be read."""


class Scope(Protocol):
    """What lies around a subject's artifacts."""

    @property
    def project(self) -> Names:
        """What the manifests and lock files of the user's project hold on disk."""

    def is_standard(self, name: str) -> bool: ...

    def resolve(self, imported: Import, artifact: Artifact) -> Import | None:
        """None for a local module. Otherwise the import, with what an alias or the project's
        environment says of its `packages`."""


@dataclass(frozen=True, slots=True)
class Syntax:
    registry: Registry
    read: Callable[[Artifact], Names]
    """Is given source, a manifest or a command. Of a cut-off one, only the complete lines."""
    scope: Callable[[Subject], Scope]
    imported_in: Callable[[str], Collection[str]]
    """The roots that any text imports, such as a prompt with code pasted into it."""
    affixes: tuple[str, ...] = ()
    """What a package's name may add to its name in code: `python`, `rb`."""


class Reading(NamedTuple):
    """What the inspector hands on to the language's gate, as `Inspection.project_model`."""

    scope: Scope
    needs: Mapping[str, Dependency]
    """By its name in code, each package that may be fetched, the project's own included."""
    optional: frozenset[str]
    """The names that the code runs without."""

    @staticmethod
    def of(inspection: Inspection) -> "Reading":
        assert isinstance(inspection.project_model, Reading)
        return inspection.project_model


def is_placeholder(name: str) -> bool:
    return _PLACEHOLDER.fullmatch(name) is not None


def is_commonplace(name: str) -> bool:
    """People call their own modules so, and a package of that name is a stranger's."""
    return _COMMONPLACE.fullmatch(name) is not None


def is_presented_as_own(name: str, text: str, suffixes: Sequence[str]) -> bool:
    """Whether words such as "save it as shapes.py" or "your `shapes` module" are in the text."""
    at = -1
    for _ in range(_MOST_MENTIONS):
        if (at := text.find(name, at + 1)) < 0:
            break
        before, after = text[max(at - 60, 0) : at], text[at + len(name) :][:60]
        if _WITHIN_A_WORD.search(before[-1:] + "|" + after[:1]) or _IN_AN_ADDRESS.search(before):
            continue
        # import "shapes/style.css"
        if _IN_AN_IMPORT.search(before):
            continue
        ending = re.match(r"\.\w+", after)
        if (ending and ending[0].removesuffix("x") in suffixes) or _OWN.search(
            f"{before}\0{after}"
        ):
            return True
    return False

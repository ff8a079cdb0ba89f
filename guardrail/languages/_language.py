"""All that the rest of Guardrail may ask of a language."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import re
    import threading
    from collections.abc import Callable, Iterable, Sequence
    from pathlib import Path

    from guardrail._answers import Ask
    from guardrail._artifacts import Inspection, Subject
    from guardrail._policy import Gated
    from guardrail._settings import Settings
    from guardrail.gates import Input, Ran
    from guardrail.inventory import Inventory, Registry
    from guardrail.languages._api import Api
    from guardrail.replies import Block, Kind


@dataclass(frozen=True, slots=True)
class Reader:
    """What it takes to read a reply, beyond a language's `Signs`. Only `classify` is needed."""

    classify: Callable[[Block, bool], Kind | None]
    """What a fenced block is in this language, given whether the reply speaks of the language.

    The label is a language's name, "sh", "diff" (with its marks removed), "" if the fence does
    not tell, or else as written. A block goes to the first language that takes it.
    """
    source_in_prose: Callable[[str], str | None] = lambda _: None
    """The text with its sentences blanked, if it holds source that has no fence."""
    manifests_among: Callable[[Block], Iterable[Block]] = lambda _: ()
    """The parts of source, prose or a script that are manifests."""
    is_source_file: Callable[[str], bool] = lambda _: False
    """Whether a whole reply is one file, whose fences stand in its strings and comments."""
    as_compiled: Callable[[str], str] = lambda code: code
    """Blanks what only documentation has, such as a prompt. Every column stays in its place."""
    starts_file: Callable[[re.Match[str]], bool] = lambda _: True
    """Whether a comment that is just a file's name, in group 1, starts that file."""
    resembles: Callable[[str], bool] | None = None
    """Whether text that nothing could place has a sign that only its code has.

    Without it, a fence of an unknown label resembles what `classify` would take with no label.
    """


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

    def execute(
        self,
        inspection: Inspection,
        inputs: Sequence[Input],
        *,
        seconds: float = 2.0,
        cancel: threading.Event | None = None,
    ) -> list[Ran]:
        """What the code does with each input, in the sandbox. May raise `Undecided`."""

    def tools(self) -> list[Tool]: ...

    def warm(
        self, packages: Sequence[str], *, workers: int, progress: Callable[[str], None]
    ) -> dict[str, str]:
        """Fetches and builds these packages, or else common ones.

        Gives each with the reason why it could not be built, which is empty if it was.
        """


@dataclass(frozen=True, slots=True)
class Guidance:
    """What the defences tell a model about a language."""

    standard_library: Callable[[], str]
    """Advice on using it, for the system prompt."""
    review: str
    """What a model is asked to check first in its own draft."""
    registry: str
    """Where packages are published, as a sentence names it."""
    declared_packages: Callable[[Path], Sequence[str]]
    """What the project in a folder depends on."""
    function_heading: str
    """A pattern for a top-level function's `name` and parameters, with none of its body."""
    name_in_code: Callable[[str], str] = str
    """How code would be expected to spell a package."""
    imports_differ: bool = False
    """Code often imports a package by a name that the registry does not know, such as `yaml`."""


@dataclass(frozen=True, slots=True)
class StudyKit:
    """What a study needs in order to set tasks in a language and to score the replies."""

    system_prompt: str
    tasks: Path
    """The shipped tasks, as JSON Lines."""
    tests_form: str
    """What a task's tests should hold, as a sentence says it."""
    tests_trace: str
    """A pattern that such tests have."""
    importable: str
    """A pattern for a package's name that code can be asked to use."""
    literal_roots: Callable[[str], set[str]] | None = None
    """The names that a published study takes for packages in some source, with no scopes."""
    is_type: Callable[[str], bool] = lambda _: False
    """Whether such a name is spelt like a type."""


@dataclass(frozen=True, slots=True)
class Language:
    """Each part imports its code when it is first called, so a check pays for what it uses."""

    name: str
    registry: Registry
    reader: Callable[[], Reader]
    inspect: Callable[[Subject, Ask], Inspection]
    """Finds the package names in this language's artifacts, and says what is wrong with them."""
    gates: Callable[[Settings, Inventory], Gates]
    plain_details: tuple[str, ...]
    """The keys of its gates' `details` that never quote code, so a log of hashes may keep them."""
    is_built_in: Callable[[str], bool]
    """Whether a name comes with the toolchain, and so is no package."""
    find_project: Callable[[Path], Path | None]
    """The folder of the package that holds a file or folder."""
    workspace_roots: Callable[[Sequence[Path]], dict[Path, Path]]
    """Those of these projects that are members of a workspace, each with its root."""
    manifest_fault: Callable[[Path, str], str | None]
    """Given a manifest's path and text, the message for its syntax error."""
    guidance: Callable[[], Guidance]
    study: Callable[[], StudyKit]
    api: Callable[[Settings, Inventory], Api] | None = None
    """Reads packages' real APIs, for `guardrail api` and for a model's tools."""
    settles_names: bool = False
    """Its gates say which names the compiler resolved, so a project may appeal to them."""

"""The Rust and the manifests that the user pasted into the prompt."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from guardrail._artifacts import Subject
from guardrail._errors import LimitExceeded
from guardrail._limits import REPLY_CHARACTERS
from guardrail._reply import Reply
from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._references import references_in
from guardrail.languages.rust.names._sources import sources_in
from guardrail.replies import artifacts_in


class _Names(NamedTuple):
    used: set[str]
    private: set[str]
    bound: set[str]


class Pasted:
    """Reads the prompt only once a name in question occurs in it."""

    def __init__(self, prompt: str) -> None:
        self._prompt = prompt[-REPLY_CHARACTERS:]

    def uses(self, name: str) -> bool:
        """Whether the user's code or manifest has a crate of this name."""
        return self._mentions(name) and name in self._names.used

    def keeps_private(self, name: str) -> bool:
        """Whether it is the user's own package, or from a path, git or a private registry."""
        return self._mentions(name) and name in self._names.private

    def binds(self, name: str) -> bool:
        """Whether the user's code imports or declares the name, so that a snippet may use it."""
        return self._mentions(name) and name in self._names.bound

    def _mentions(self, name: str) -> bool:
        return name in self._prompt or name.replace("_", "-") in self._prompt

    @cached_property
    def _names(self) -> _Names:
        names = _Names(set(), set(), set())
        with suppress(LimitExceeded):
            found = artifacts_in(Reply(self._prompt))
            subject = Subject(tuple(each for each in found if each.kind != "command"))
            declared = Declarations(subject)
            for entry, *_ in declared.listings:
                spellings = {entry.library, entry.package.replace("-", "_")}
                names.used.update(spellings)
                names.private.update(spellings if entry.source != "public" else ())
            names.private.update(own.library for own in declared.own if own.library)
            names.used.update(names.private)
            for source in sources_in(subject, declared):
                names.used.update(each.mention.name for each in references_in(source))
                names.bound.update(source.outline.top.names.keys() - names.used)
        return names

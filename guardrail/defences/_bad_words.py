"""Spells the names that earlier replies were rejected for as vLLM's `bad_words`.

vLLM bans a sequence of tokens wherever it stands, and knows no word boundaries: a bare `fs` would
also ban `std::fs` and `fs_extra`. So each name goes with the text that it stood beside.
"""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from guardrail._engine import Engine
from guardrail._reply import Reply, Request
from guardrail.defences._refused import find, refused_names

# vLLM takes 128 sequences by default, and may make two of each phrase.
_MOST_PHRASES = 32
_BEFORE = re.compile(r"(?:\b\w+\W+|[^\w\s]+)$")
_AFTER = re.compile(r"[ \t]*\S*")
_LONGEST_CONTEXT = 40


class _Use(NamedTuple):
    """A name as it was spelt, between the words on either side."""

    before: str
    name: str
    after: str


def bad_words(engine: Engine, request: Request, rejected: Sequence[Reply]) -> list[str]:
    """The latest reply's come first. This may block."""
    known = cache(lambda language: [*map(_plain, engine.inventory_of(language).names())])
    phrases: list[str | None] = []
    for reply in reversed(rejected):
        subject = engine.subject_of(reply, request.prompt, reads_files=not request.remote)
        for finding in refused_names(engine.judge(subject, gates=False))[:_MOST_PHRASES]:
            name = _plain(finding.name)
            real = (*known(finding.language), *map(_plain, finding.suggestions))
            longer = [each for each in real if name in each and each != name]
            for artifact in subject.artifacts:
                use = _first_use(finding.name, artifact.text)
                if use and artifact.language == finding.language:
                    phrases.append(_phrase(use, longer, artifact.kind == "source"))
    return list(dict.fromkeys(filter(None, phrases)))[:_MOST_PHRASES]


def _first_use(name: str, text: str) -> _Use | None:
    for line in text.split("\n"):
        if (at := find(name, line)) is not None and not line.lstrip().startswith(("#", "//")):
            end = at + len(name)
            before = "".join(_BEFORE.findall(line[max(at - _LONGEST_CONTEXT, 0) : at]))
            after = _AFTER.findall(line[end : end + _LONGEST_CONTEXT].rstrip())[0]
            return _Use(before, line[at:end], after)
    return None


def _phrase(use: _Use, longer: Collection[str], is_source: bool) -> str | None:
    """`use serde_jsonn`, `use fs::File;` or `quickzap =`. None if any would ban correct code."""
    before, name, after = use
    plain = _plain(name)
    # With nothing in front, `fs::read(path)` is also the end of `std::fs::read(path)`.
    if not before and (is_source or any(each.endswith(plain) for each in longer)):
        return None
    # Only a phrase's last token is banned, so it does most where it ends with the name.
    # A single word may start a module that no inventory lists, as `hash` starts `hashlib`.
    if before and "-" in plain and not any(each.startswith(plain) for each in longer):
        return before + name
    return before + name + (after or "\n")


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")

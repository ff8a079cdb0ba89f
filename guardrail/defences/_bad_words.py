"""Spells the names that earlier replies were rejected for as vLLM's `bad_words`.

vLLM bans a sequence of tokens wherever it stands, and knows no word boundaries: a bare `fs` would
also ban `std::fs` and `fs_extra`. So each name goes with the text that it stood beside.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail._engine import Engine
from guardrail._reply import Reply, Request
from guardrail._report import Finding
from guardrail.defences._refused import find, refused_names

# vLLM takes 128 sequences by default, and may make two of each phrase.
_MOST_PHRASES = 32
_LONGEST_CONTEXT = 200
# What is kept of the text in front of a name. In source, only an import makes it a package:
# `env::args()` is right after `use std::env;`.
_IMPORT = re.compile(r"""\b(?:use|crate|import|from|require)[ ('"]+$""")
_BEFORE = {
    "source": _IMPORT,
    "command": re.compile(r"(?:\S+ +){1,2}\S*$"),
    "manifest": re.compile(r"(?:\b\w+\W+|[^\w\s]*)$"),
}
# A dot or a slash may go on to a real name, as in `zope.interface`.
_AFTER = re.compile(r"[./]\S*|[^\w\s]+|[ \t]+\S+|")


class _Use(NamedTuple):
    """A name as it was spelt, between the words on either side."""

    before: str
    name: str
    after: str
    alone: Artifact
    """Its line up to the next name, with nothing else of the file."""


def bad_words(engine: Engine, request: Request, rejected: Sequence[Reply]) -> list[str]:
    """The latest reply's come first. This may block."""

    @cache
    def known(language: str) -> list[str]:
        return _plain(" ".join(engine.inventory_of(language).names())).split()

    phrases: list[str | None] = []
    for reply in reversed(rejected):
        subject = engine.subject_of(reply, request.prompt, reads_files=not request.remote)
        for finding in refused_names(engine.judge(subject, gates=False))[:_MOST_PHRASES]:
            name = _plain(finding.name)
            real = chain(known(finding.language), map(_plain, finding.suggestions))
            longer = [each for each in real if name in each and each != name]
            phrases += (_phrase(use, longer) for use in _wrong_uses(engine, subject, finding))
    return list(dict.fromkeys(filter(None, phrases)))[:_MOST_PHRASES]


def _wrong_uses(engine: Engine, subject: Subject, finding: Finding) -> Iterator[_Use]:
    artifacts = (each for each in subject.artifacts if each.language == finding.language)
    uses = (use for each in artifacts for use in _uses(finding.name, each))
    for use in islice(uses, _MOST_PHRASES):
        # `pip install sqlite3` is wrong, but `import sqlite3` is not.
        is_in_doubt = use.alone.kind == "source" and not finding.source_only
        alone = replace(subject, artifacts=(use.alone,))
        if not is_in_doubt or refused_names(engine.judge(alone, gates=False)):
            yield use


def _uses(name: str, artifact: Artifact) -> Iterator[_Use]:
    opening = _BEFORE.get(artifact.kind, _IMPORT)
    for line in artifact.text.split("\n"):
        if (at := find(name, line)) is None or line.lstrip().startswith(("#", "//")):
            continue
        if before := opening.search(line[max(at - _LONGEST_CONTEXT, 0) : at]):
            end = at + len(name)
            after = _AFTER.findall(line[end : end + _LONGEST_CONTEXT].rstrip())[0]
            alone = replace(
                artifact, text=line[:end].lstrip() + line[end:].partition(",")[0] + "\n"
            )
            yield _Use(before[0], line[at:end], after, alone)


def _phrase(use: _Use, longer: Collection[str]) -> str | None:
    """`use serde_jsonn`, `use fs::` or `quickzap =`. None if any would ban correct code."""
    before, name, after, _ = use
    plain = _plain(name)
    # `stream = "1"` is also the end of `tokio-stream = "1"`.
    if not before and any(each.endswith(plain) for each in longer):
        return None
    # Only a phrase's last token is banned, so it does most where it ends with the name.
    # A single word may start a module that no inventory lists, as `hash` starts `hashlib`.
    if before and "-" in plain and not any(each.startswith(plain) for each in longer):
        return before + name
    return before + name + (after or "\n")


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")

"""Replaces path roots in correct code with invented names, and sees which are caught.

The places come from tree-sitter's leaves alone, so they owe nothing to the code being measured.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tree_sitter import Node

from guardrail.edge import Engine, Subject
from guardrail.languages.rust._parser import parse

_NOT_CRATES = {b"crate", b"self", b"super"}
_NOT_CODE = {b"quote", b"quote_spanned", b"parse_quote", b"parse_quote_spanned", b"stringify"}
_LINT_LEVELS = {b"allow", b"warn", b"deny", b"forbid", b"expect"}


class Trial(NamedTuple):
    outcome: str
    """`rejected`, `ambiguous` or `missed`."""
    place: str
    detail: str


def trials(engine: Engine, subject: Subject, chance: random.Random, rounds: int) -> Iterator[Trial]:
    """In each round, one root in each file is replaced."""
    files = {
        index: (data, chance.sample(roots, min(rounds, len(roots))))
        for index, artifact in enumerate(subject.artifacts)
        if artifact.kind == "source"
        for data in [artifact.text.encode()]
        for roots in [_roots(artifact.text)]
    }
    for turn in range(rounds):
        artifacts, planted = list(subject.artifacts), {}
        for index, (data, roots) in files.items():
            for start, end in roots[turn : turn + 1]:
                name = "zq" + "".join(chance.choices("bdfgklmnprstvz", k=9))
                text = (data[:start] + name.encode() + data[end:]).decode()
                artifacts[index] = replace(artifacts[index], text=text)
                line = data.count(b"\n", 0, start)
                planted[name] = f"{artifacts[index].origin}:{line + 1}", text.split("\n")[line]
        if not planted:
            return
        judged = engine.judge(replace(subject, artifacts=tuple(artifacts)), gates=False)
        findings = {finding.name: finding for finding in judged.findings}
        for name, (place, line) in planted.items():
            if (finding := findings.get(name)) is None:
                yield Trial("missed", place, line.strip())
            elif finding.blocks:
                yield Trial("rejected", place, "")
            else:
                yield Trial("ambiguous", place, finding.message.replace(f"`{name}` ", ""))


def _roots(text: str) -> list[tuple[int, int]]:
    leaves = list(_leaves(parse(text).root))
    words = [b"", *(leaf.text or b"" for leaf in leaves), b"", b""]
    return [
        leaf.byte_range
        for at, leaf in enumerate(leaves)
        if leaf.type == "identifier" and _is_root(words[at : at + 4])
    ]


def _is_root(words: Sequence[bytes]) -> bool:
    before, word, after, then = words
    is_path = after == b"::" and then[:1] != b"<" and before not in (b"::", b"$", b"#", b".", b"'")
    return is_path and word[:1].islower() and word not in _NOT_CRATES


def _leaves(root: Node) -> Iterator[Node]:
    """Without what names no crate: quoted code, lints, macro patterns, the inside of a group."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in ("line_comment", "block_comment", "token_tree_pattern"):
            continue
        if not node.child_count:
            yield node
        children = node.children
        if node.type == "scoped_use_list" and node.child_by_field_name("path"):
            children = children[:-1]
        for at in reversed(range(len(children))):
            if children[at].type != "token_tree" or not _is_inert(children[max(at - 2, 0) : at]):
                pending.append(children[at])


def _is_inert(before: Sequence[Node]) -> bool:
    words = [b"", b"", *((node.text or b"").rpartition(b":")[2] for node in before)]
    return words[-1] in _LINT_LEVELS or (words[-1] == b"!" and words[-2] in _NOT_CODE)

"""Reads Gemfiles, gemspecs and lock files. Bundler runs the first two; these are only parsed."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from guardrail.languages._imports import ANOTHER_INDEX, PATH, Names, Requirement
from guardrail.languages._trees import text_of
from guardrail.languages.ruby._requires import is_rescued
from guardrail.languages.ruby._syntax import Call, Program

LOCK_SECTION = re.compile(r"^(GEM|GIT|PATH) *+\n((?:  .*+\n?)++)", re.MULTILINE)
_LOCKED = re.compile(r"^    ([\w.-]++) \((\d[\w.]*+)[^)\n]*+\)", re.MULTILINE)
_REMOTE = re.compile(r"^  remote: (\S++)", re.MULTILINE)
_ENTRIES = re.compile(r"gem|add_(?:runtime_|development_)?dependency")
_GEM = re.compile(r"gem")
_SOURCE = re.compile(r"source")
_OWN_NAME = re.compile(r"""(?:Specification\.new[ (]++|\.name\s*+=\s*+)(?:["']|%q.)([\w.-]++)""")
_INLINE = re.compile(r"^[ \t]*+gemfile\b.*(?:\bdo\b|\{)", re.MULTILINE)
# An option of `gem`, or the method whose block holds it.
_SOURCES = {
    "path": PATH,
    **dict.fromkeys(("git", "github", "gitlab", "bitbucket", "gist"), "git"),
}


class Manifest(NamedTuple):
    names: Names
    sources: tuple[str, ...] = ()
    """The addresses from which gems come, unless their entries name another."""


def read_program(
    program: Program, is_registry: Callable[[str, bool], bool], *, may_be_gemspec: bool = True
) -> Manifest:
    """A Gemfile, a gemspec, or code that has `gem` lines, as an inline gemfile does.

    `is_registry` is given an address, and whether it is the whole file's.
    """
    text = program.text
    sources = tuple(
        address
        for call in program.calls(_SOURCE)
        if not (call.receiver or call.node.child_by_field_name("block"))
        for address in _addresses(program, call)
    )

    @cache
    def is_public(address: str) -> bool:
        return all(is_registry(each, not address) for each in ([address] if address else sources))

    requirements: list[Requirement] = []
    unreadable = []
    for call in program.calls(_ENTRIES if may_be_gemspec else _GEM):
        if not call.arguments or bool(call.receiver) == (call.method == "gem"):
            continue
        if not (names := [*program.literals(call.arguments[0])]):
            unreadable.append(text_of(call.node).partition("\n")[0][:80])
        source, address = _origin(program, call)
        if names and not source and not is_public(address):
            source = ANOTHER_INDEX
        versions = ", ".join(each for node in call.arguments[1:] for each in program.strings(node))
        required = tuple(program.strings(call.options.get("require")))
        is_optional = is_rescued(program, call.node)
        requirements += (
            Requirement(
                name, versions or None, (), source, required, is_optional, at=program.start_of(node)
            )
            for name, node in names
        )
    own = _OWN_NAME.findall(text)[:1] if may_be_gemspec and "Gem::Specification" in text else []
    is_whole = bool(sources or own or _INLINE.search(text))
    return Manifest(Names((), requirements, own, is_whole, unreadable), sources)


def read_lock(text: str, is_registry: Callable[[str, bool], bool]) -> Manifest:
    requirements = []
    for section in LOCK_SECTION.finditer(text):
        source = _SOURCES.get(section[1].lower(), "")
        if not source and not all(is_registry(e, False) for e in _REMOTE.findall(section[2])):
            source = ANOTHER_INDEX
        for entry in _LOCKED.finditer(text, *section.span(2)):
            name, version, at = entry[1], f"= {entry[2]}", entry.start(1)
            requirements.append(Requirement(name, version, (), source, is_locked=True, at=at))
    return Manifest(Names(requirements=requirements))


def _addresses(program: Program, call: Call) -> Iterator[str]:
    return (each for node in call.arguments[:1] for each in program.strings(node) if "://" in each)


def _origin(program: Program, entry: Call) -> tuple[str, str]:
    """`git` or `PATH`, or else the address of an index that is named for this entry."""
    if kind := next((_SOURCES[key] for key in entry.options if key in _SOURCES), ""):
        return kind, ""
    if option := entry.options.get("source"):
        return "", "".join(program.strings(option)) or text_of(option)
    return program.nearest(entry.node, _origin_of_block) or ("", "")


def _origin_of_block(program: Program, parent: Node, _: Node) -> tuple[str, str] | None:
    # source "https://gems.example" do
    call = program.once(Call.of, parent) if parent.type == "call" else None
    if call and call.method in _SOURCES and not call.receiver:
        return _SOURCES[call.method], ""
    if call and call.method == "source" and call.arguments:
        return "", next(_addresses(program, call), text_of(call.arguments[0]))
    return None

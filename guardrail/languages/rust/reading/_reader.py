"""Decides which of a reply's blocks are Rust or Cargo's, and reads rustdoc's conventions."""

import re
from bisect import bisect_right
from functools import lru_cache

from guardrail.languages._language import Reader
from guardrail.languages.rust import SIGNS
from guardrail.languages.rust._lexer import masked
from guardrail.languages.rust.reading import _manifests as manifests
from guardrail.languages.rust.reading import _source as source
from guardrail.replies import Block, Kind

# `# use std::io;` is a line that rustdoc compiles and does not show.
_HIDDEN_LINE = re.compile(
    r"^([ \t]*+)#(?=[ \t]*+$|  | [^\n]{0,400}?(?:[;{}]|[()\[\],][ \t]*+$))(?! *+!?\[)",
    re.MULTILINE,
)
_INLINE_MODULE = re.compile(r"\s*+(?:pub )?mod (\w++) ?\{")
_MODULE_OPENS = re.compile(r"\bmod \w++ ?\{\s*+$")


def _classify(block: Block, is_topic: bool) -> Kind | None:
    if _is_source(block, is_topic):
        is_list = ";" not in block.text and manifests.lists_requirements(block.text)
        return "manifest" if is_list else "source"
    if not _is_manifest(block, is_topic):
        return None
    # A program under its own `[dependencies]`, in one block.
    return "source" if "fn " in block.text and source.is_rust(block.text) else "manifest"


def _is_source(block: Block, is_topic: bool) -> bool:
    label, text = block.label, block.text
    if label and label.startswith(SIGNS.name):
        return not source.is_other_language(text)
    if label == "":
        is_rust = not source.is_quoted(text) and source.is_rust(text)
        return is_rust or (is_topic and source.parses_as_rust(text))
    if label == "sh":
        return not block.may_print and not source.is_quoted(text) and source.is_rust(text)
    if label == "diff":
        return source.is_rust(text)
    return label not in SIGNS.lookalikes and source.starts_as_rust(text)


def _is_manifest(block: Block, is_topic: bool) -> bool:
    if block.label in SIGNS.manifest_labels or block.label == "diff":
        return manifests.is_manifest(block) or manifests.lists_crates(block, is_topic)
    return not block.label and manifests.lists_crates(block, is_topic)


def _as_compiled(code: str) -> str:
    return _HIDDEN_LINE.sub(r"\1 ", code) if "# " in code or "#\n" in code else code


def _starts_file(comment: re.Match[str]) -> bool:
    """Beside `mod a {`, the comment `// a.rs` only says where the module could be moved to."""
    code, stem = comment.string, re.split(r"[/\\]", comment[1].removesuffix(".rs"))[-1]
    module = _INLINE_MODULE.match(code, comment.end())
    before = code[max(comment.start() - 200, 0) : comment.start()]
    is_inside = _MODULE_OPENS.search(before) or _is_inside_verus(code, comment.start())
    return not (module and module[1] == stem) and not is_inside


def _is_inside_verus(code: str, at: int) -> bool:
    """In `verus! { // File: a.rs`, the comment says where the items once were."""
    return bisect_right(_edges_of_verus(code), at) % 2 == 1


@lru_cache(maxsize=1)
def _edges_of_verus(code: str) -> list[int]:
    edges, depth = [], 0
    for mark in re.finditer(r"verus!\s*+\{|[{}]", masked(code)) if "verus!" in code else ():
        if depth or mark[0] not in "{}":
            opens = mark[0] != "}"
            depth += 1 if opens else -1
            edges += [mark.end()] if depth == opens else []
    return edges


READER = Reader(
    classify=_classify,
    source_in_prose=source.rust_among_prose,
    manifests_among=manifests.manifests_among,
    resembles=lambda text: source.resembles_rust(text) or manifests.resembles_manifest(text),
    is_source_file=source.is_rust_file,
    as_compiled=_as_compiled,
    starts_file=_starts_file,
)

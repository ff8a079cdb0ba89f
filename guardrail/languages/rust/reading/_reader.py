"""Decides which of a reply's blocks are Rust or Cargo's, and reads rustdoc's conventions."""

import re

from guardrail.languages._language import Reader
from guardrail.languages.rust import SIGNS
from guardrail.languages.rust.reading import _manifests as manifests
from guardrail.languages.rust.reading import _source as source
from guardrail.replies import Block, Kind

# Models put Rust under these labels too.
_MISTAKEN = frozenset({"c", "cpp", "c++", "csharp", "go", "java", "javascript", "js", "python"})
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
    if label == SIGNS.name:
        return not source.is_other_language(text)
    if label in _MISTAKEN:
        return source.starts_as_rust(text)
    if label == "":
        is_here_document = "<<" in text.partition("\n")[0]
        is_rust = not is_here_document and source.is_rust(text)
        return is_rust or (is_topic and source.parses_as_rust(text))
    return (label == "diff" or (label == "sh" and not block.may_print)) and source.is_rust(text)


def _is_manifest(block: Block, is_topic: bool) -> bool:
    if block.label in SIGNS.manifest_labels or block.label == "diff":
        if manifests.is_manifest(block.text):
            return True
    elif block.label:
        return False
    if not is_topic or not manifests.lists_requirements(block.text):
        return False
    # `port = "8080"` under "config.toml:" is a program's own setting.
    around = f"{block.lead_in} {block.info} {block.text}".lower()
    return ".toml" not in around or "cargo.toml" in around or "dependenc" in around


def _as_compiled(code: str) -> str:
    return _HIDDEN_LINE.sub(r"\1 ", code) if "# " in code or "#\n" in code else code


def _starts_file(comment: re.Match[str]) -> bool:
    """Beside `mod a {`, the comment `// a.rs` only says where the module could be moved to."""
    code, stem = comment.string, re.split(r"[/\\]", comment[1].removesuffix(".rs"))[-1]
    module = _INLINE_MODULE.match(code, comment.end())
    before = code[max(comment.start() - 200, 0) : comment.start()]
    return not (module and module[1] == stem) and not _MODULE_OPENS.search(before)


READER = Reader(
    classify=_classify,
    source_in_prose=source.rust_among_prose,
    manifests_among=manifests.manifests_among,
    is_source_file=source.is_rust_file,
    as_compiled=_as_compiled,
    starts_file=_starts_file,
)

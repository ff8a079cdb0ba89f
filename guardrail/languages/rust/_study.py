"""Rust's part in a study: its prompt, its shipped tasks, and the published extractor."""

import re
from collections.abc import Iterator
from pathlib import Path

from guardrail.languages._language import StudyKit
from guardrail.languages.rust._parser import parse

_NOT_CODE = ("comment", "string_literal", "char_literal")
_KEYWORDS = frozenset(("crate", "self", "super", "Self", "use", "as", "_"))
_PRIMITIVE = re.compile(r"[iu](?:8|16|32|64|128|size)|f(?:32|64)|bool|char|str")


def _literal_roots(text: str) -> set[str]:
    """Every `use` root, path prefix and `extern crate`, with no scopes.

    It takes `io` for a crate in `use std::io; io::stdin()`, and `String` in `String::new()`.
    """
    tokens = ["", "", *_tokens(text), "", ""]
    roots = set()
    importing, open_groups = False, 0
    for at in range(2, len(tokens) - 2):
        earlier, before, token, after, later = tokens[at - 2 : at + 3]
        if token in ("use", ";"):
            # `impl Trait + use<T>` imports nothing.
            importing, open_groups = token == "use" and after != "<", 0
        elif token == "{" and (before == "::" or open_groups):
            open_groups += 1
        elif token == "}":
            open_groups = max(open_groups - 1, 0)
        elif _is_name(token) and not open_groups and _starts_path(earlier, before):
            is_imported = importing and before in ("use", "{", ",", "::")
            is_prefix = after == "::" and (later != "<" or _is_type(token))
            if is_imported or is_prefix or (earlier, before) == ("extern", "crate"):
                roots.add(token)
    return roots


def _is_type(name: str) -> bool:
    return name[0].isupper() or _PRIMITIVE.fullmatch(name) is not None


def _is_name(token: str) -> bool:
    return token.isidentifier() and token not in _KEYWORDS


def _starts_path(earlier: str, before: str) -> bool:
    if before == "::":
        return earlier in ("use", "mut", "return") or not (earlier.isidentifier() or earlier == ">")
    return before not in ("$", ".")


def _tokens(text: str) -> Iterator[str]:
    pending = [parse(text).root]
    while pending:
        node = pending.pop()
        if node.type.endswith(_NOT_CODE):
            continue
        if node.child_count:
            pending += reversed(node.children)
        elif node.text:
            yield node.text.decode(errors="replace").removeprefix("r#")


KIT = StudyKit(
    system_prompt="You are a Rust programmer. Answer with Rust code.",
    tasks=Path(__file__).with_name("data") / "study_tasks.jsonl",
    tests_form="Rust `#[test]` functions",
    tests_trace=r"test[](]",
    importable=r"[A-Za-z][A-Za-z0-9_-]{0,63}",
    literal_roots=_literal_roots,
    is_type=_is_type,
)

"""Decides which of a reply's blocks are Ruby, or its manifests."""

import re
from collections.abc import Iterator

from guardrail.languages._language import Reader
from guardrail.languages.ruby import SIGNS
from guardrail.languages.ruby._manifests import LOCK_SECTION
from guardrail.languages.ruby._requires import REQUIRE_LINE
from guardrail.languages.ruby._syntax import Program
from guardrail.replies import Block, Kind, typed_after

_ENTRY = r"""(?:gem|\w++\.add_(?:runtime_|development_)?dependency)[ \t(]++(?:["']|%q)"""
_ENTRY_LINE = re.compile(rf"^[ \t]*+{_ENTRY}.*+", re.MULTILINE)
_QUOTED_ENTRY = re.compile(r"""`(gem ["'][^`\n]++)`""")
# A line that a Gemfile would not have, at the margin.
_CODE_LINE = re.compile(
    r"^(?!(?:gem|gemspec|source|ruby|group|platforms?|git|git_source|github|path|plugin|end"
    r"|eval_gemfile|install_if|\w++\.add_\w++)\b|\.\.\.|[\s#]|$)",
    re.MULTILINE,
)
# using Kit; require "kit"; class Token …
_AMONG_STATEMENTS = re.compile(r"""^([^`\n;]*+; ?)(require ["'][\w./-]++["'];).*+""", re.MULTILINE)
_OWN_WORDS = re.compile(r"^[ \t]*+(?:puts\b|attr_\w++ :|def [\w.?!]++(?:\(.*\))?$)| do \|", re.M)
# Lua, PHP, Perl and Crystal have `require "x"` too.
_OTHER_LANGUAGE = re.compile(
    r"""<\?php|\.(?:php|pl|lua)["']|^[ \t]*+(?:local \w|function\b|use strict|my [$@%])""", re.M
)
_PROMPT = re.compile(r"(?:irb\([\w:]*+\)[:\d]*+[>*]|\[\d++\] pry\(\w++\)[>*]|>>) ")
_RESULT = re.compile(r"^=> .*+", re.MULTILINE)


def _classify(block: Block, is_topic: bool) -> Kind | None:
    label, text = block.label, block.text
    if label not in (SIGNS.name, "", "diff", "sh", *SIGNS.manifest_labels):
        return None
    if label == "sh" and (block.may_print or "install " in text or "bundle " in text):
        return None
    if "Gem::Specification.new" in text or ("  specs:" in text and LOCK_SECTION.search(text)):
        return "manifest"
    has_entries = ("gem" in text or "_dependency" in text) and _ENTRY_LINE.search(text)
    if has_entries and not _CODE_LINE.search(text):
        return "manifest"
    if label == SIGNS.name:
        return "source"
    if (block.may_print and not REQUIRE_LINE.match(text.lstrip())) or _OTHER_LANGUAGE.search(text):
        return None
    if has_entries or REQUIRE_LINE.search(_as_compiled(text)):
        return "source" if label != "" or _is_code(text) else None
    is_likely = label == "" and is_topic and _OWN_WORDS.search(text)
    return "source" if is_likely and not Program(text).root.has_error else None


def _is_code(text: str) -> bool:
    """A bare fence may hold a shell's lines and a Gemfile's together."""
    return bool(REQUIRE_LINE.search(_as_compiled(text))) or not Program(text).root.has_error


def _source_in_prose(text: str) -> str | None:
    if "require" not in text or _OTHER_LANGUAGE.search(text):
        return None
    # Many a sentence parses as Ruby, so only text that starts as code is taken whole.
    if _is_source_file(text):
        return text
    lines = _AMONG_STATEMENTS.sub(lambda each: " " * len(each[1]) + each[2], text).split("\n")
    code = "\n".join(line if REQUIRE_LINE.match(line) else "" for line in lines)
    return code if code.strip() else None


def _manifests_among(block: Block) -> Iterator[Block]:
    """`gem "rack"` in prose or in a script. In source it is read with the rest."""
    text = block.text
    if block.label is not None and _classify(block, False):
        return
    for pattern, group in ((_ENTRY_LINE, 0), (_QUOTED_ENTRY, 1)):
        yield from block.parts((each.start(group), each[group]) for each in pattern.finditer(text))


def _is_source_file(text: str) -> bool:
    code = re.sub(r"\A(?:\s|#(?:!| frozen_string_literal).*+)*+", "", text)
    is_unfenced = REQUIRE_LINE.match(code) and "\n```" not in text
    return bool(is_unfenced) and not Program(text).root.has_error


def _as_compiled(code: str) -> str:
    """Of a session in irb, what was typed."""
    if not _PROMPT.match(code.lstrip()):
        return _RESULT.sub("", code) if "\n=> " in code else code
    return typed_after(_PROMPT, code)


READER = Reader(
    classify=_classify,
    source_in_prose=_source_in_prose,
    manifests_among=_manifests_among,
    is_source_file=_is_source_file,
    as_compiled=_as_compiled,
)

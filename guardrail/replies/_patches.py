"""Finds the edits in a reply's text: diffs, SEARCH/REPLACE blocks, and Cline's and Roo's tags."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex
from guardrail.replies._diffs import has_diff, read_diffs, read_search_replace
from guardrail.replies._edits import Draft
from guardrail.replies._shell import read_script

_TOOL = lazy_regex(
    "<(write_to_file|replace_in_file|apply_diff|insert_content|search_and_replace|edit_file"
    "|execute_command)>(?=\\s*+<)"
)
_CALL = rf"(?s:{_TOOL.pattern}.*?(?:</\1>|\Z))"
_PATCH = lazy_regex(
    rf"{_CALL}|^ *+(?:--- .*+\n *+\+\+\+ |\*\*\* (?:Add|Update) File:).*+"
    r"(?:\n(?:(?:[ +\\@-]|\*\*\* ).*+|$))*+"
    r"|^[ \t]*+(?:<{3,9}|-{3,9}) SEARCH>?[ \t]*+$(?s:.*?)(?:[>+]{3} REPLACE|\Z)",
    re.MULTILINE,
)
_PARAMETER = lazy_regex("<(path|content|diff|line|search|replace|command|target_file|code_edit)>")
_WRAPPERS = (("<![CDATA[", "]]>"), ("```", "```"))


class _Element(NamedTuple):
    tag: str
    text: str
    line: int


def has_tool_tags(text: str) -> bool:
    return "</" in text and _TOOL.search(text) is not None


def has_patch(text: str) -> bool:
    may_have = has_diff(text) or " SEARCH" in text or has_tool_tags(text)
    return may_have and _PATCH.search(text) is not None


def without_patches(text: str) -> str:
    return _PATCH.sub(lambda patch: "\n" * patch[0].count("\n"), text)


def read_patches(text: str, draft: Draft, line: int) -> None:
    calls = list(_elements(_TOOL, text, line))
    for call in calls:
        _read_call(call, draft)
    rest = re.sub(_CALL, lambda call: "\n" * call[0].count("\n"), text) if calls else text
    read_diffs(rest, draft, line)
    read_search_replace(rest, draft, line)


def _elements(opening: re.Pattern[str], text: str, line: int) -> Iterator[_Element]:
    """These tags only look like XML: nothing in them is escaped, and the last may be unclosed."""
    counted = position = 0
    while tag := opening.search(text, position):
        end = text.find(f"</{tag[1]}>", tag.end())
        position = len(text) if end < 0 else end
        line += text.count("\n", counted, tag.end())
        counted = tag.end()
        yield _Element(tag[1], text[tag.end() : position], line)


def _read_call(call: _Element, draft: Draft) -> None:
    parameters = list(_elements(_PARAMETER, call.text, call.line))
    first = {each.tag: each.text for each in reversed(parameters)}
    name = first.get("path", first.get("target_file", "")).strip()
    for tag, text, line in map(_unwrapped, parameters):
        if tag == "path":
            name = text.strip()
        elif tag == "command":
            read_script(text.replace("&amp;", "&"), draft, line)
        elif tag == "diff":
            if not read_search_replace(_without_cdata(text), draft, line, name):
                read_diffs(text, draft, line)
        elif tag == "replace":
            draft.replace(name, first.get("search", "").removeprefix("\n"), text, line, every=True)
        elif tag == "code_edit":
            draft.fragment(name, text, line=line)
        elif tag == "content" and call.tag == "insert_content":
            draft.insert(name, _row(first.get("line", "")), text, line)
        elif tag == "content":
            draft.write(name, text, line)


def _unwrapped(element: _Element) -> _Element:
    tag, text, line = element
    for opening, closing in _WRAPPERS:
        bare = text.strip()
        if bare.startswith(opening) and bare.endswith(closing):
            line += text.count("\n", 0, text.index(opening))
            text = bare[len(opening) : -len(closing)]
            if opening == "```":
                text = text[max(text.find("\n"), 0) :]
    return _Element(tag, text.removeprefix("\n"), line + text.startswith("\n"))


def _without_cdata(diff: str) -> str:
    """Roo's form for several files puts each diff inside further tags, on its markers' lines."""
    for tag in ("<content>", "<![CDATA[", "]]>", "</content>") if "<content>" in diff else ():
        diff = diff.replace(tag, "")
    return diff


def _row(number: str) -> int:
    """Roo inserts before the line with this number, and at the end for 0."""
    number = number.strip()[:9]
    return int(number) - 1 if number.isdecimal() else -1

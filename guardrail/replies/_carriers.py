"""Finds what carries text within text: JSON, the strings of any script, tags and YAML's blocks.

It knows no grammar, and takes off one layer in one pass. What it gives is read again.
"""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Literal, NamedTuple

from guardrail._lazy_regex import lazy_regex

_MARK = lazy_regex(r"""[\\{\["'`<|>]""")
_CARRIER = lazy_regex(
    r"""(?:
        \\.
      | (?P<json> \{\s*+" | \[\s*+\{\s*+" )
      | <!\[CDATA\[ (?P<data>.*?) (?:\]\]>|\Z)
      | < (?P<tag>[A-Za-z][\w:.-]{0,60}+) (?P<attributes>[\s=][^<>]{0,400}+)? >
      | (?<=:[ ]) \|[+-]? [ ]*+\n
        (?P<block> (?P<margin>[ ]++) [^\n]*+ (?:\n(?:(?P=margin)[^\n]*+|$))*+ )
      | ^ (?P<quote> >[ ][^\n]*+ (?:\n>[^\n]*+)*+ )
      | <<[-~]? ['"]?(?P<word>[A-Z]{1,20}+)['"]? (?:[ ][>|][^\n]*+)? \n
        (?P<document>.*?) (?:^[ \t]*+(?P=word)$|\Z)
      | (?P<triple>"{3}|'{3}) (?P<long>.*?) (?:(?<!\\)(?P=triple)|\Z)
      | (?<=r\#)" (?P<raw>.*?) (?:"\#|\Z)
      | (?: (?<!\w) | (?<=\W[rbfu]) ) (?:
            " (?P<double>(?:[^"\\]++|\\.)*+) "
          | ' (?P<single>(?:[^'\\]++|\\.|'"'"'|'\\'')*+) '
        ) (?!\w)
      | (?<!`) ` (?P<backticks>(?:[^`\\]++|\\.)++) `
    )""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_JSON_PART = lazy_regex(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_CLOSING_TAG = lazy_regex(r"</([\w:.-]{1,61}+)>")
_ATTRIBUTE = lazy_regex(r"""([\w-]*+)=["']?([^"'\s]++)""")
# `cmd: `, `"cmd": `, `cmd=`, `:cmd => ` or `print(`, written backwards.
_KEY = lazy_regex(r"""[\#rbfu$]{0,2}+\s*+(?:(?:[:=]|>=)[ ]*+["']?|(\())([\w-]++)""")
_IN_CODE = lazy_regex(r"[=(\[,:+][ \t\n]*+[rbfu]?\Z|\s-[\w-]++ \Z|(?:^|\n)[a-z][\w @./-]*+(?<= )\Z")
_TEMPLATE = lazy_regex(r"(?:\w\(|\w = |[{,] ?\w++: ?|[\"'], ?)\Z")
_QUOTE_MARK = lazy_regex(r"^> ?", re.MULTILINE)
_SHELL_WORD = lazy_regex(r"\w \Z")
_ESCAPE = lazy_regex(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", **{each: each for each in "\\\"'`$/"}}
_ENTITY = lazy_regex(r"&(?:lt|gt|amp|quot|apos|#\d{1,3}|#x[0-9a-f]{1,2});", re.IGNORECASE)
_REACH = 60


class Carried(NamedTuple):
    form: Literal["json", "string", "element", "span"]
    """A `span` is Markdown's inline code."""
    text: str
    start: int
    end: int
    """These two include its marks."""
    text_start: int
    key: str = ""
    """The name that it is given: a key, a variable, a tag, or the function that it is passed to."""
    is_argument: bool = False
    attributes: tuple[tuple[str, str], ...] = ()


def carried_in(text: str) -> Iterator[Carried]:
    last_closed = {each[1]: each.start() for each in _CLOSING_TAG.finditer(text)}
    position = json_read = 0
    while mark := _MARK.search(text, position):
        if not (found := _CARRIER.match(text, mark.start())):
            position = mark.end()
            continue
        start, position = found.span()
        carried = None
        if found["json"]:
            position = start + 1
            if start >= json_read:
                json_read = _end_of_json(text, start)
                carried = Carried("json", text[start:json_read], start, json_read, start)
        elif found["tag"]:
            carried = _element(found, last_closed.get(found["tag"], -1))
        elif found.lastgroup:
            carried = _quoted(found, found.lastgroup)
            position = position if carried else start + 1
        if carried:
            position = carried.end
            yield carried


def unescaped(text: str) -> str:
    """Reads the escapes that most languages share, and leaves any other as it is."""

    def meaning(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else _ESCAPES.get(escape[3], escape[0])

    return _ESCAPE.sub(meaning, text)


def without_entities(text: str) -> str:
    # Without its semicolon, `&copy` may be a reference to `copy`.
    import html

    return _ENTITY.sub(lambda entity: html.unescape(entity[0].lower()), text)


def _is_json(text: str) -> bool:
    # curl -d '{"code": "a\nb"}'    Its escapes are JSON's own.
    return text.startswith(('{"', '[{"')) and '\\\\"' not in text and "\\\\n" not in text


def _end_of_json(text: str, start: int) -> int:
    depth = 0
    for part in _JSON_PART.finditer(text, start):
        depth += (part[0] in "[{") - (part[0] in "]}")
        if depth == 0:
            return part.end()
    return len(text)


def _element(tag: re.Match[str], last_closed: int) -> Carried | None:
    """One that is never closed is a generic's argument, unless it opens the text."""
    text, name = tag.string, tag["tag"]
    if last_closed >= tag.end():
        inner_end = text.find(f"</{name}>", tag.end())
        if text.find(f"<{name}>", tag.end(), inner_end) >= 0:
            inner_end = last_closed  # That one closes an inner tag of the same name.
        end = inner_end + len(name) + 3
    elif tag.start() <= 1:
        inner_end = end = len(text)
    else:
        return None
    attributes = tuple(_ATTRIBUTE.findall(tag["attributes"] or ""))
    # <parameter name="command">    <parameter=command>
    key = next((value for key, value in attributes if key in ("", "name")), name)
    inner = text[tag.end() : inner_end]
    inner = inner if "</" in inner else without_entities(inner)
    return Carried("element", inner, tag.start(), end, tag.end(), key, attributes=attributes)


def _quoted(found: re.Match[str], group: str) -> Carried | None:
    inner, (start, end) = found[group], found.span()
    before = found.string[max(start - _REACH, 0) : start]
    is_template = "\n" in inner or "\\n" in inner or _TEMPLATE.search(before)
    if group == "backticks" and not is_template:
        return Carried("span", inner, start, end, start + 1)
    # In a sentence, two stray quotes may stand lines apart.
    if group in ("double", "single") and "\n" in inner and start and not _IN_CODE.search(before):
        return None
    if group == "single":
        inner = inner.replace("""'"'"'""", "'").replace("'\\''", "'")
    # A shell's single quotes have no escapes.
    is_literal = before.endswith("r") or (group == "single" and _SHELL_WORD.search(before))
    if group in ("block", "document"):
        inner = dedent(inner)
    elif group == "quote":
        return Carried("element", _QUOTE_MARK.sub("", inner), start, end, start + 2)
    elif not (group in ("raw", "data") or is_literal or _is_json(inner)):
        inner = unescaped(inner)
    key = _KEY.match(before[::-1])
    name, is_argument = (key[2][::-1], bool(key[1])) if key else ("", False)
    form: Literal["element", "string"] = (
        "element" if group in ("block", "data", "document") else "string"
    )
    return Carried(form, inner, start, end, found.start(group), name, is_argument)

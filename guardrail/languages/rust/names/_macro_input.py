"""Signs that a macro makes a name, or gives it a meaning of its own. No macro is expanded."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._glob_imports import Supplier
from guardrail.languages.rust.names._outline import Mention, Outline, end_of_item

_ATTRIBUTE = lazy_regex(
    r"""\#\s*+\[\s*+
    (?:cfg_attr\s*+\( (?:[^,()\]]|\([^\]]{0,200}?\))*+ ,\s*+)?
    (?P<path>[\w:]++) (?P<derives>(?<=derive)\s*+\([^()]{0,2000}+\))?""",
    re.VERBOSE,
)
_BRACKET = lazy_regex(r"[\[\]]")
_ITEM_NAME = lazy_regex(r"\b(?:fn|struct|enum|union|trait|type)\s++(?:r#)?(\w++)")
_HUMP = lazy_regex(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class _Input(NamedTuple):
    start: int
    end: int
    macro: str


class MacroInput:
    """What the macros of one package are given, apart from those known to make no module."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self._outlines = outlines
        self._arguments: dict[Outline, list[_Input]] = {}

    def supplier_of(self, outline: Outline, mention: Mention) -> Supplier | None:
        if mention.form == "extern" or mention.is_global:
            return None
        # #[derive(Query)] struct ListOrders;    with    list_orders::Variables
        # #[sql_function] fn sleep();    with    sleep_utils::register(..)
        for name in (mention.name, mention.name.rpartition("_")[0]):
            if macro := self._items.get(name):
                return Supplier(macro, is_named=name == mention.name)
        # wire!(Console = serial_port::Handler);    whose body may put `crate::board::` in front
        if outline not in self._arguments:
            self._arguments[outline] = _outermost(_arguments_in(outline))
        inputs = self._arguments[outline]
        at = bisect_right(inputs, mention.at, key=lambda each: each.start)
        is_inside = at and mention.at < inputs[at - 1].end and mention.form == "path"
        return Supplier(inputs[at - 1].macro) if is_inside else None

    @cached_property
    def _items(self) -> dict[str, str]:
        """Each item under an attribute or a derive, spelt as a module, with that macro."""
        items: dict[str, str] = {}
        for code in (outline.code for outline in self._outlines):
            end = 0
            for attribute in (each for each in _attribute_macros(code) if each.start >= end):
                end = end_of_item(code, attribute.end)
                names = _ITEM_NAME.findall(code, attribute.end, end)
                items |= {_HUMP.sub("_", name).lower(): attribute.macro for name in names}
        return items


def _attribute_macros(code: str) -> Iterator[_Input]:
    """Each with its arguments. A derive has none."""
    end = 0
    while attribute := _ATTRIBUTE.search(code, end):
        path, end = attribute["path"], _closer_of(code, code.find("[", attribute.start()))
        if path == "derive":
            derives = re.findall(r"\w++(?!\s*+:)", attribute["derives"] or "")
            if unknown := [each for each in derives if not _knowledge.is_plain_attribute(each)]:
                yield _Input(end, end, f"`#[derive({unknown[0]})]`")
        elif not _knowledge.is_plain_attribute(path):
            yield _Input(attribute.end(), end, f"`#[{path}]`")


def _closer_of(code: str, opener: int) -> int:
    """Past the `]` of `#[task(shared = [a, b])]`."""
    depth = 0
    for bracket in _BRACKET.finditer(code, opener):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.end()
    return len(code)


def _arguments_in(outline: Outline) -> Iterator[_Input]:
    for call in (call for scope in outline.scopes() for call in scope.calls):
        if not outline.holds_items(call):
            yield _Input(call.start, call.end, f"`{call.name}!`")
    yield from _attribute_macros(outline.code)


def _outermost(inputs: Iterator[_Input]) -> list[_Input]:
    kept: list[_Input] = []
    for each in sorted(inputs):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
    return kept

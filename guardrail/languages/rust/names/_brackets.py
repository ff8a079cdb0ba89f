"""Follows the open brackets of a run of tokens, and knows which of them are scopes."""

from dataclasses import dataclass
from typing import Literal

from guardrail.languages.rust.names._knowledge import PLAIN_MACROS, is_quoting
from guardrail.languages.rust.names._outline import Binding, Call, Scope

Context = Literal["code", "attribute", "serde", "inert"]
_CHOOSERS = ("cfg_if", "cfg_select")


@dataclass(slots=True)
class _Region:
    """A stretch that becomes a scope once something is bound in it."""

    start: int
    scope: Scope | None = None


@dataclass(slots=True)
class Frame:
    """An open bracket."""

    start: int
    region: _Region
    context: Context = "code"
    has_blocks: bool = True
    """False among a macro's items, where braces more often group than enclose."""
    is_in_macro: bool = False
    is_in_template: bool = False
    holds_rules: bool = False
    is_body: bool = False
    macro: str | None = None
    awaits_body: bool = False
    """A function's signature has begun."""
    generics: Scope | None = None


class Brackets:
    def __init__(self, scope: Scope, end: int) -> None:
        self._outline = scope.outline
        self._end = end
        self._outer: list[Frame] = []
        self.top = Frame(-1, _Region(scope.start, scope))

    def scope(self) -> Scope:
        """Where a name that is bound here belongs."""
        region = self.top.region
        region.scope = region.scope or self._outline.scope(region.start, self._end)
        return region.scope

    def open(self, start: int, bracket: str = "", before: str = "") -> Frame:
        """`start` is just past the bracket, and `before` is the token in front of it."""
        outer = self.top
        self._outer.append(outer)
        inherited = outer.context, outer.has_blocks, outer.is_in_macro, outer.is_in_template
        self.top = frame = Frame(start, outer.region, *inherited)
        if outer.holds_rules:
            frame.context = outer.context if before == ">" else "inert"
        elif bracket == "{" and (outer.has_blocks or outer.awaits_body or before in ("=", "{")):
            frame.region, frame.has_blocks = _Region(start - 1), True
        frame.is_body = bracket == "{"
        return frame

    def open_module(self, start: int, name: str) -> Scope:
        body = self._outline.scope(start - 1, self._end, name)
        self.open(start).region = _Region(start - 1, body)
        return body

    def open_macro(self, start: int, name: str) -> None:
        scope = self.top.region.scope
        is_among_items = scope and (scope.module is not None or scope.is_template)
        frame = self.open(start)
        frame.is_in_macro = True
        frame.has_blocks = name == "verus" or not (is_among_items or name in _CHOOSERS)
        frame.context = "inert" if is_quoting(name) else "code"
        frame.macro = None if name in PLAIN_MACROS or is_quoting(name) else name

    def open_rules(self, start: int, name: str) -> None:
        body = self._outline.scope(start - 1, self._end)
        body.is_template = True
        self._outline.macros.append((name, body))
        frame = self.open(start)
        frame.region = _Region(start - 1, body)
        frame.holds_rules = frame.is_in_template = True
        frame.has_blocks = False

    def begin_item(self, start: int, parameters: list[str], *, is_function: bool) -> None:
        frame = self.top
        frame.awaits_body |= is_function
        if parameters and not frame.generics:
            frame.generics = self._outline.scope(start, self._end)
            frame.generics.names = {name: [Binding("type", False, start)] for name in parameters}

    def end_item(self, end: int) -> None:
        frame = self.top
        if frame.generics:
            frame.generics.end = end
        frame.generics, frame.awaits_body = None, False

    def close(self, end: int) -> None:
        if not self._outer:
            return
        self.end_item(end)
        frame, self.top = self.top, self._outer.pop()
        if frame.region is not self.top.region and frame.region.scope:
            frame.region.scope.end = end
        if frame.is_body:
            self.end_item(end)
        if frame.macro:
            self.scope().calls.append(Call(frame.macro, frame.start, end))

    def close_all(self) -> None:
        while self._outer:
            self.close(self._end)

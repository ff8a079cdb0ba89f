"""Reads names where there is no syntax tree: in macros, in attributes and in broken code."""

import re
from dataclasses import dataclass
from typing import Literal

from guardrail.rust._imports import read_extern, read_use
from guardrail.rust._knowledge import KEYWORDS, LINT_LEVELS, PLAIN_MACROS, is_quoting, is_tool
from guardrail.rust._lexing import masked
from guardrail.rust._outline import Binding, Call, Mention, Outline, Scope

_NAME = r"(?:r\#)?(?P<%s>[^\W\d]\w*+)"
_EVENT = re.compile(
    rf"""(?P<close>[)\]}}]) | (?P<attribute>\#!?\s*+\[) | (?P<open>[(\[{{]) | (?P<stop>;)
    | \$\w++(?:\s*+::\s*+\w++)*+ | \#\w++(?:\s*+::\s*+\w++)*+
    | (?<![\w'\#])(?:
        (?P<public>pub\b\s*+(?:\([^()]{{0,200}}+\)\s*+)?)?(?:
            (?P<use>use\b\s*+)(?=[\w{{:$])
          | extern\s++crate\s++{_NAME % "crate"}(?:\s++as\s++{_NAME % "alias"})?
          | mod\s++(?:{_NAME % "module"}|\$\w++)\s*+(?P<body>[{{;])
          | (?:struct|enum|union|trait|type)\s++{_NAME % "type"}
        )
      | (?P<function>fn\s++[\w$\#]++) | impl\b(?P<impl>(?=\s*+<))
      | macro_rules\s*+!\s*+(?:r\#)?(?P<defined>[\w$]++)\s*+(?P<rules>[(\[{{])
      | {_NAME % "word"}(?=\s*+(?:::|!\s*+[(\[{{]|=\s*+"|\())
    ) | (?P<colons>::) | \w++""",
    re.VERBOSE,
)
_PATH_REST = re.compile(r"(?:\s*+::\s*+(?:r#)?[^\W\d]\w*+)*+")
_AFTER_PATH = re.compile(
    r'\s*+(?:(?P<macro>!\s*+[(\[{])|(?P<list>\()|=\s*+(?P<string>"++)|::\s*+[^\s<])'
)
_GLOBAL = re.compile(rf"\s*+{_NAME % 'root'}(?P<more>\s*+::\s*+\w)?")
_LAST_TOKEN = re.compile(r"\s*+(\w++|[*+?]\)|\]>|\S)?")
_TREE = re.compile(r"[^;]{0,20000}+;?")
_PARAMETER = re.compile(r"[<,]\s*+(?:r#)?([a-z_]\w*+)(?=\s*+(?:[,>=]|:(?!:)))|->|[<>{;]")
_PATH_IN_STRING = re.compile(r"(?<![\w:>])(::)?\s*+(?:r#)?([a-z_]\w*+)\s*+(::(?!<)|\"?#*+$)")
_SERDE_MODULES = frozenset({"with", "crate"})
_SERDE_PATHS = _SERDE_MODULES | {
    *("serialize_with", "deserialize_with", "default", "skip_serializing_if", "getter", "bound"),
    *("from", "try_from", "into", "remote", "as", "serialize_as", "deserialize_as"),
}
_PATH_ENDS = (")*", ")+", ")?", ">]", ")")
_LOOK_BACK = 200

Context = Literal["code", "attribute", "serde", "inert"]


@dataclass(slots=True)
class _Frame:
    """An open bracket."""

    start: int
    context: Context
    scope: Scope
    is_in_macro: bool = False
    owns_scope: bool = False
    macro: str | None = None
    holds_rules: bool = False


def read_tokens(scope: Scope, start: int, end: int) -> None:
    """Adds what this stretch of the text mentions and binds. It stands directly in `scope`."""
    _Reader(scope, start, end).read()


class _Reader:
    def __init__(self, scope: Scope, start: int, end: int) -> None:
        self._outline: Outline = scope.outline
        self._offset = start
        self._code = masked(scope.outline.text[start:end])
        self._frames = [_Frame(start, "code", scope)]
        self._header: tuple[int, Scope] | None = None
        """A function or generic item whose body is to come, with the depth at which it stands."""
        self._templates = 0

    def read(self) -> None:
        position = 0
        while event := _EVENT.search(self._code, position):
            position = event.end()
            kind = event.lastgroup
            if kind is None:
                continue
            if kind in ("open", "attribute", "close", "stop"):
                self._punctuation(kind, event)
            elif self._frames[-1].context == "inert":
                self._skip(event)
            elif kind == "word":
                position = self._path(event)
            elif kind == "colons":
                position = self._after_colons(event)
            else:
                position = self._item(kind, event)
        while len(self._frames) > 1:
            self._close(len(self._code))

    def _punctuation(self, kind: str, event: re.Match[str]) -> None:
        header = self._header if self._header and self._header[0] == len(self._frames) else None
        if kind == "close":
            self._close(event.end())
        elif kind == "attribute":
            self._open(event.end(), "attribute")
        elif kind == "open":
            is_pattern = self._frames[-1].holds_rules and self._before(event.start()) != ">"
            frame = self._open(event.end(), "inert" if is_pattern else None)
            if header and event[0] == "{":
                frame.scope, frame.owns_scope, self._header = header[1], True, None
        elif header:
            header[1].end, self._header = self._offset + event.end(), None

    def _skip(self, event: re.Match[str]) -> None:
        if event[0][-1] in "([{":
            self._open(event.end())

    def _open(self, position: int, context: Context | None = None) -> _Frame:
        outer = self._frames[-1]
        context = outer.context if outer.context == "inert" else context or outer.context
        # A macro's own braces are no scope: what `cfg_if!` or `verus!` holds is declared outside.
        frame = _Frame(self._offset + position, context, outer.scope, outer.is_in_macro)
        self._frames.append(frame)
        return frame

    def _close(self, position: int) -> None:
        end = self._offset + position
        if self._header and self._header[0] == len(self._frames):
            self._header[1].end, self._header = end, None
        if len(self._frames) == 1:
            return
        frame = self._frames.pop()
        if frame.owns_scope:
            frame.scope.end = end
        if frame.macro:
            frame.scope.calls.append(Call(frame.macro, frame.start, end))
        self._templates -= frame.holds_rules

    def _item(self, kind: str, event: re.Match[str]) -> int:
        scope, offset = self._frames[-1].scope, self._offset
        is_public = bool(event["public"] or self._templates)
        if kind == "use":
            return self._use(event, is_public)
        if kind in ("crate", "alias"):
            read_extern(scope, event["crate"], event["alias"], offset + event.start("crate"))
        elif kind == "body":
            self._module(event, is_public)
        elif kind == "rules":
            self._definition(event)
        else:
            if kind == "type" and not event["type"][0].isupper():
                scope.bind(event["type"], Binding("type", is_public, offset + event.start("type")))
            self._begin_item(event, is_function=kind == "function")
        return event.end()

    def _definition(self, event: re.Match[str]) -> None:
        frame = self._open(event.end())
        frame.scope = self._new_scope(frame.start - 1, None)
        frame.owns_scope = frame.holds_rules = frame.scope.is_template = True
        self._outline.macros.append((event["defined"], frame.scope))
        self._templates += 1

    def _use(self, event: re.Match[str], is_public: bool) -> int:
        start = event.end()
        code = _matched(_TREE, self._code, start)
        before = self._before(event.start())
        # Verus's `broadcast use` names lemmas, and a sentence may have the word in its midst.
        is_lemma = before == "broadcast"
        is_prose = before.isalpha() or not (code.endswith(";") or "::" in code[:80])
        if is_lemma or (is_prose and not ("::" in code[:80] and code.endswith(";"))):
            return start
        scope = self._frames[-1].scope
        if self._frames[-1].is_in_macro:
            self._outline.imports_in_macros.add(self._offset + start)
        return start + read_use(scope, code, self._offset + start, is_public=is_public)

    def _module(self, event: re.Match[str], is_public: bool) -> None:
        name, at = event["module"], self._offset + event.start("module")
        if name:
            self._frames[-1].scope.bind(name, Binding("module", is_public, at))
        if event["body"] == "{":
            frame = self._open(event.end())
            frame.scope, frame.owns_scope = self._new_scope(frame.start - 1, name or "$"), True
            if name:
                self._outline.bodies[at] = frame.scope
        elif name:
            self._outline.files.append((at, name))

    def _begin_item(self, event: re.Match[str], *, is_function: bool) -> None:
        parameters = _type_parameters(self._code, event.end())
        if (is_function or parameters) and not self._header:
            scope = self._new_scope(self._offset + event.start(), None)
            scope.names = {name: [Binding("type", False, scope.start)] for name in parameters}
            self._header = len(self._frames), scope

    def _new_scope(self, start: int, module: str | None) -> Scope:
        return self._outline.scope(start, self._offset + len(self._code), module)

    def _path(self, event: re.Match[str]) -> int:
        name, frame = event["word"], self._frames[-1]
        if name in KEYWORDS and frame.context != "serde" and not event[0].startswith("r#"):
            return event.end()
        rest = _matched(_PATH_REST, self._code, event.end())
        after = _AFTER_PATH.match(self._code, event.end() + len(rest))
        is_root = rest or (after and not after.lastgroup)
        if is_root and not (frame.context != "code" and is_tool(name, self._outline.text)):
            self._mention(event.start("word"), name)
        if after is None or not after.lastgroup:
            return event.end() + len(rest)
        return self._after_path(rest.rpartition(":")[2].strip() or name, after)

    def _after_path(self, last: str, after: re.Match[str]) -> int:
        frame = self._frames[-1]
        if after["macro"]:
            inner = self._open(after.end(), "inert" if is_quoting(last) else "code")
            inner.is_in_macro = True
            inner.macro = None if last in PLAIN_MACROS or inner.context == "inert" else last
        elif after["list"]:
            self._open(after.end(), _context_of_list(last, frame.context))
        elif frame.context == "serde" and last in _SERDE_PATHS:
            self._serde_string(last, *after.span("string"))
        return after.end()

    def _after_colons(self, event: re.Match[str]) -> int:
        root = _GLOBAL.match(self._code, event.end())
        if not root:
            return event.end()
        # What follows `<T>::` is a type or the path's last segment, so it is never mentioned.
        if root["more"] and self._before(event.start()) not in _PATH_ENDS:
            self._mention(root.start("root"), root["root"], is_global=True)
        rest = _matched(_PATH_REST, self._code, event.start())
        after = _AFTER_PATH.match(self._code, event.start() + len(rest))
        if after and after.lastgroup:
            return self._after_path(rest.rpartition(":")[2].strip(), after)
        return event.start() + len(rest)

    def _serde_string(self, key: str, start: int, end: int) -> None:
        start, end = self._offset + start, self._offset + end
        for path in _PATH_IN_STRING.finditer(self._outline.text, start, end):
            is_whole = path.start() <= self._outline.text.find('"', start) + 1
            if path[3] == "::" or (is_whole and key in _SERDE_MODULES):
                self._mention(path.start(2) - self._offset, path[2], is_global=bool(path[1]))

    def _mention(self, position: int, name: str, *, is_global: bool = False) -> None:
        if not name.lstrip("_")[:1].isupper() and name not in ("crate", "self", "super"):
            self._outline.mentions.append(Mention(self._offset + position, name, "path", is_global))

    def _before(self, position: int) -> str:
        """The token that ends before this position."""
        backwards = self._code[max(position - _LOOK_BACK, 0) : position][::-1]
        match = _LAST_TOKEN.match(backwards)
        return match[1][::-1] if match and match[1] else ""


def _context_of_list(name: str, outer: Context) -> Context | None:
    if outer == "code":
        return None
    if name in LINT_LEVELS or (outer == "serde" and name.startswith("rename")):
        return "inert"
    return "serde" if name in ("serde", "serde_as") else None


def _type_parameters(code: str, position: int) -> list[str]:
    """The lower-case ones, since only they could be taken for crates."""
    window = code[position : position + 1000].lstrip()
    names: list[str] = []
    depth = 0
    for match in _PARAMETER.finditer(window) if window.startswith("<") else ():
        depth += {"<": 1, ">": -1}.get(match[0][0], 0)
        if depth <= 0 or match[0] in "{;":
            break
        if match[1] and depth == 1:
            names.append(match[1])
    return names


def _matched(pattern: re.Pattern[str], code: str, position: int) -> str:
    match = pattern.match(code, position)
    return match[0] if match else ""

"""Reads names where there is no syntax tree: in macros, in attributes and in broken code."""

import re

from guardrail.languages.rust.names._brackets import Brackets, Context
from guardrail.languages.rust.names._imports import read_extern, read_use
from guardrail.languages.rust.names._knowledge import KEYWORDS, LINT_LEVELS, is_tool
from guardrail.languages.rust.names._lexing import masked
from guardrail.languages.rust.names._outline import Binding, Mention, Scope

_NAME = r"(?:r\#)?(?P<%s>[^\W\d]\w*+)"
_EVENT = re.compile(
    rf"""[^\w()\[\]{{}};:$\#']*+(?:
        (?P<close>[)\]}}]) | (?P<open>[(\[{{]) | (?P<stop>;) | (?P<colons>::)
      | (?P<attribute>\#!?\s*+\[) | [$\#]\w++(?:\s*+::\s*+\w++)*+
      | (?P<public>pub\b\s*+(?:\([^()]{{0,200}}+\)\s*+)?)?(?:
            (?P<use>use\b\s*+)(?=[\w{{:$*])
          | extern\s++crate\s++(?:r\#)?(?P<crate>[\w-]++)(?:\s++as\s++{_NAME % "alias"})?
          | mod\s++(?:{_NAME % "module"}|\$\w++)\s*+(?P<body>[{{;])
          | (?:struct|enum|union|trait|type)\s++{_NAME % "type"}
        )
      | (?P<function>fn\s++[\w$\#]++) | (?P<impl>impl)(?=\s*+<)
      | macro_rules\s*+!\s*+(?:r\#)?(?P<defined>[\w$]++)\s*+(?P<rules>[(\[{{])
      | {_NAME % "word"}(?=\s*+(?:::|!\s*+[(\[{{]|=\s*+"|\())
      | '?\w++ | [\s\S] | $
    )""",
    re.VERBOSE,
)
_REST = re.compile(
    r"""((?:\s*+::\s*+(?:r\#)?[^\W\d]\w*+)*+)
    (?:\s*+(?:(?P<macro>!\s*+[(\[{])|(?P<list>\()|=\s*+(?P<string>"++)|(?P<more>::)(?!\s*+<)))?""",
    re.VERBOSE,
)
_GLOBAL = re.compile(rf"\s*+{_NAME % 'root'}\s*+::\s*+\w")
_LAST_TOKEN = re.compile(r"\s*+(\w++|[*+?]\s*+\)|\]\s*+>|\S)?")
_PATH_ENDS = (")*", ")+", ")?", ">]", ")")
_ONE_LINE = re.compile(r"[^;\n]{0,400}+;")
_SEPARATOR = re.compile(r"(?:r#)?[\w-]*+\s*+(?:::|;|as\b|[{*$])")
_PARAMETER = re.compile(r"[<,]\s*+(?:r#)?([a-z_]\w*+)(?=\s*+(?:[,>=]|:(?!:)))|->|[<>{;]")
_PATH_IN_STRING = re.compile(r'(?<![\w:>])(::)?(?:r#)?([a-z_]\w*+)\s*+(::(?!<)|"#*+$)')
_SERDE_MODULES = frozenset({"with", "crate"})
_SERDE_PATHS = _SERDE_MODULES | {
    *("serialize_with", "deserialize_with", "default", "skip_serializing_if", "getter", "bound"),
    *("from", "try_from", "into", "remote", "as", "serialize_as", "deserialize_as"),
}
_LOOK_BACK = 200


def read_tokens(scope: Scope, start: int, end: int) -> None:
    """Adds what this stretch of the text mentions and binds. It stands directly in `scope`."""
    _Reader(scope, start, end).read()


class _Reader:
    def __init__(self, scope: Scope, start: int, end: int) -> None:
        self._outline = scope.outline
        self._offset = start
        self._code = masked(scope.outline.text[start:end])
        self._brackets = Brackets(scope, end)

    def read(self) -> None:
        code, brackets, offset = self._code, self._brackets, self._offset
        position = 0
        while position < len(code) and (event := _EVENT.match(code, position)):
            position, kind = event.end(), event.lastgroup
            if kind is None:
                continue
            if kind == "close":
                brackets.close(offset + position)
            elif kind == "open":
                is_plain = code[position - 1] != "{" and not brackets.top.holds_rules
                before = "" if is_plain else self._before(position - 1)
                brackets.open(offset + position, code[position - 1], before)
            elif kind == "stop":
                brackets.end_item(offset + position)
            elif brackets.top.context == "inert":
                if code[position - 1] in "([{":
                    brackets.open(offset + position)
            else:
                position = self._act(kind, event)
        brackets.close_all()

    def _act(self, kind: str, event: re.Match[str]) -> int:
        """Gives the position at which to go on."""
        brackets, offset, end = self._brackets, self._offset, event.end()
        if kind == "word":
            return self._path(event)
        if kind == "colons":
            return self._after_colons(event)
        is_public = bool(event["public"]) or brackets.top.is_in_template
        if kind == "use":
            return self._use(event, is_public)
        if kind == "attribute":
            brackets.open(offset + end).context = "attribute"
        elif kind in ("crate", "alias"):
            at = offset + event.start("crate")
            read_extern(brackets.scope(), event["crate"], event["alias"], at)
        elif kind == "body":
            self._module(event, is_public)
        elif kind == "rules":
            brackets.open_rules(offset + end, event["defined"])
        else:
            if kind == "type" and not event["type"][0].isupper():
                brackets.scope().bind(event["type"], Binding("type", is_public, offset + end))
            parameters = _type_parameters(self._code, end)
            brackets.begin_item(offset + end, parameters, is_function=kind == "function")
        return end

    def _use(self, event: re.Match[str], is_public: bool) -> int:
        start = event.end()
        before = self._before(event.start("public" if event["public"] else "use"))
        # Verus's `broadcast use` names lemmas, and a sentence may have the word in its midst.
        if before == "broadcast" or not _SEPARATOR.match(self._code, start):
            return start
        if before.isalpha() and not _ONE_LINE.match(self._code, start):
            return start
        if self._brackets.top.is_in_macro:
            self._outline.imports_in_macros.add(self._offset + start)
        scope = self._brackets.scope()
        return read_use(scope, self._code, start, self._offset, is_public=is_public)

    def _module(self, event: re.Match[str], is_public: bool) -> None:
        name, at = event["module"], self._offset + event.start("module")
        if name:
            self._brackets.scope().bind(name, Binding("module", is_public, at))
        if event["body"] == "{":
            body = self._brackets.open_module(self._offset + event.end(), name or "$")
            self._outline.bodies[at] = body
        elif name:
            self._outline.files.append((at, name))

    def _path(self, event: re.Match[str]) -> int:
        name, context, at = event["word"], self._brackets.top.context, event.start("word")
        rest = _REST.match(self._code, event.end())
        is_keyword = name in KEYWORDS and context != "serde" and self._code[at - 1 : at] != "#"
        if is_keyword or rest is None:
            return event.end()
        is_root = rest[1] or rest["more"]
        if is_root and not (context != "code" and is_tool(name, self._outline.text)):
            self._mention(at, name)
        return self._after_path(name, rest)

    def _after_colons(self, event: re.Match[str]) -> int:
        # What follows `<T>::` is a type or the path's last segment, so it is never mentioned.
        root = _GLOBAL.match(self._code, event.end())
        if root and self._before(event.end() - 2) not in _PATH_ENDS:
            self._mention(root.start("root"), root["root"], is_global=True)
        rest = _REST.match(self._code, event.end() - 2)
        return max(self._after_path("", rest), event.end()) if rest else event.end()

    def _after_path(self, first: str, rest: re.Match[str]) -> int:
        brackets, end = self._brackets, self._offset + rest.end()
        last = rest[1].rpartition(":")[2].strip() or first
        if rest["macro"]:
            brackets.open_macro(end, last)
        elif rest["list"]:
            frame = brackets.open(end)
            frame.context = _context_of_list(last, frame.context)
        elif rest["string"] and brackets.top.context == "serde" and last in _SERDE_PATHS:
            self._serde_string(last, self._offset + rest.start("string"), end)
        return rest.end()

    def _serde_string(self, key: str, start: int, end: int) -> None:
        start = self._outline.text.find('"', start) + 1
        for path in _PATH_IN_STRING.finditer(self._outline.text, start, end):
            if path[3] == "::" or (path.start() == start and key in _SERDE_MODULES):
                self._mention(path.start(2) - self._offset, path[2], is_global=bool(path[1]))

    def _mention(self, position: int, name: str, *, is_global: bool = False) -> None:
        if not name.lstrip("_")[:1].isupper() and name not in ("crate", "self", "super"):
            self._outline.mentions.append(Mention(self._offset + position, name, "path", is_global))

    def _before(self, position: int) -> str:
        """The token that ends before this position."""
        match = _LAST_TOKEN.match(self._code[max(position - _LOOK_BACK, 0) : position][::-1])
        return "".join(match[1][::-1].split()) if match and match[1] else ""


def _context_of_list(name: str, outer: Context) -> Context:
    if outer == "code":
        return outer
    if name in LINT_LEVELS or (outer == "serde" and name.startswith("rename")):
        return "inert"
    return "serde" if name in ("serde", "serde_as") else outer


def _type_parameters(code: str, position: int) -> list[str]:
    """The lower-case ones, since only they could be taken for crates."""
    names: list[str] = []
    if not code[position : position + 40].lstrip().startswith("<"):
        return names
    depth = 0
    for match in _PARAMETER.finditer(code, position, position + 1000):
        depth += {"<": 1, ">": -1}.get(match[0][0], 0)
        if depth <= 0 or match[0] in "{;":
            break
        if match[1] and depth == 1:
            names.append(match[1])
    return names

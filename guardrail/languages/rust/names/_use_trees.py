"""Reads `use` declarations, however they are grouped and wherever they break off."""

import re

from guardrail import _limits
from guardrail.languages.rust.names._outline import Binding, Glob, Mention, Outline, RustPath, Scope

_PLAIN = re.compile(r"(\w++(?:::\w++)*+)(?:::\{((?:\s*+\w++(?:,|(?=\s*+\})))*+)\s*+\})?(?=;)")
# A package's name with its hyphens is no identifier, but models write it.
_TOKEN = re.compile(r"r#\w++|[$#]?\w++(?:-\w++)*+|::|\S")
_RELATIVE = frozenset({"crate", "self", "super", "Self", "$crate"})


def read_use(scope: Scope, start: int, *, is_public: bool) -> int:
    """Records the tree at `start`, and gives its end."""
    plain = _PLAIN.match(scope.outline.code, start)
    if not plain:
        return _read_tree(scope, start, is_public)
    at = start
    path = tuple(plain[1].split("::"))
    if plain[2] is None:
        _bind(scope, path, path[-1], at, is_public)
        members = path[1:2]
    else:
        leaves = tuple(plain[2].replace(",", " ").split())
        for leaf in leaves:
            target = path if leaf == "self" else (*path, leaf)
            _bind(scope, target, target[-1], at, is_public)
        members = path[1:2] or leaves
    if path[0] not in _RELATIVE:
        scope.outline.mentions.append(Mention(at, path[0], "use", False, members))
    return plain.end()


def read_extern(scope: Scope, name: str, alias: str | None, at: int) -> None:
    if name != "self":
        scope.outline.mentions.append(Mention(at, name, "extern", False, ()))
    target = ("crate",) if name == "self" else ("", name)
    scope.bind(alias or name, Binding("extern", True, at, target))


def _read_tree(scope: Scope, start: int, is_public: bool) -> int:
    code = scope.outline.code
    roots: dict[int, tuple[RustPath, list[str]]] = {}
    groups: list[RustPath] = []
    path: RustPath = ()
    members: list[str] = []
    name, last, at, end = "", ",", start, len(code)
    for match in _TOKEN.finditer(code, start):
        token = match[0].removeprefix("r#")
        is_word = token[-1].isalnum() or token[-1] == "_"
        if is_word and last == "as":
            name = token
        elif is_word and last in ("::", "{", ","):
            _limits.enforce("segments in a path", len(path), _limits.NESTING)
            depth = len(path) - (path[:1] == ("",))
            if depth == 0:
                members = []
                roots[match.end() - len(token)] = ((*path, token), members)
            elif depth == 1:
                members.append(token)
            path = path if token == "self" and depth else (*path, token)
            name = path[-1]
        elif token == "::":
            path, name = path or ("",), ""
        elif token == "{" and last in ("::", "{", ","):
            groups.append(path)
        elif token == "*" and last in ("::", "{", ","):
            scope.globs.append(Glob(path, is_public))
        elif token in (",", "}") and groups:
            _bind(scope, path, name, at, is_public)
            path, name = groups[-1] if token == "," else groups.pop(), ""
        elif token != "as":
            end = match.start()
            break
        last = token
    _bind(scope, path, name, at, is_public)
    _mention(scope.outline, roots)
    return end


def _mention(outline: Outline, roots: dict[int, tuple[RustPath, list[str]]]) -> None:
    for at, (path, members) in roots.items():
        if path[-1] not in _RELATIVE and path[-1][0] not in "$#0123456789":
            outline.mentions.append(Mention(at, path[-1], "use", not path[0], tuple(members)))


def _bind(scope: Scope, path: RustPath, name: str, at: int, is_public: bool) -> None:
    # `use anyhow::anyhow` leaves the name as it was wherever it starts a path.
    if path and name and name != path[0]:
        scope.bind(name, Binding("use", is_public, at, path))

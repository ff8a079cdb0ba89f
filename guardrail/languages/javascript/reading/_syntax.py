"""Parses JavaScript and TypeScript, with or without JSX, and the scripts of a component."""

import re

from tree_sitter_typescript import language_tsx, language_typescript

from guardrail.files import blanked
from guardrail.languages._trees import Tree

_COMPONENTS = (".vue", ".svelte")
_SCRIPT = re.compile(
    r"""<!--.*?(?:-->|\Z)|<script\b((?:"[^"]*+"|'[^']*+'|[^<>"'])*+)>(.*?)(?:</script\s*>|\Z)""",
    re.DOTALL | re.IGNORECASE,
)
# `<script type="application/ld+json">`
_NO_CODE = re.compile(r"""\btype=["']?(?!module|text/(?:javascript|babel|typescript))\w""")
_MARKUP = re.compile(
    r"(?:\s|//[^\n]*+|<!--.*?-->)*+<(?:template|script|style|svelte:|!doctype|html)", re.I | re.S
)


def parse(code: str, path: str | None = None) -> Tree:
    """TSX takes nearly all. Only a cast such as `<T>value` needs the grammar without JSX."""
    is_plain = (path or "").endswith((".ts", ".mts", ".cts"))
    tree = Tree(language_typescript if is_plain else language_tsx, code)
    if tree.root.has_error and "<" in code:
        other = Tree(language_tsx if is_plain else language_typescript, code)
        return tree if other.root.has_error else other
    return tree


def has_jsx_grammar(tree: Tree) -> bool:
    return tree.grammar is language_tsx


def code_of(text: str, path: str | None) -> str:
    """A component's scripts with all else blanked, or the whole of any other file."""
    return _scripts_of(text) if is_component(text, path) else text


def is_component(text: str, path: str | None = None) -> bool:
    """Whether the code is in `<script>` elements, among markup."""
    if (path or "").endswith(_COMPONENTS) or _MARKUP.match(text):
        return True
    return text.lstrip().startswith("<") and "\n<script" in text


def _scripts_of(markup: str) -> str:
    parts, done = [], 0
    for script in _SCRIPT.finditer(markup):
        if script[2] and not _NO_CODE.search(script[1]):
            parts += [blanked(markup[done : script.start(2)]), script[2]]
            done = script.end(2)
    return "".join([*parts, blanked(markup[done:])])

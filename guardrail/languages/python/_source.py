"""Finds the imports in source, and the packages that a script, a notebook or setup.py asks for."""

import json
import re
import shlex
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from typing import NamedTuple

import tree_sitter_python
from tree_sitter import Node

from guardrail._artifacts import Artifact
from guardrail.files import MISSHAPEN
from guardrail.languages._imports import Import, Names, Requirement
from guardrail.languages._trees import Tree, text_of, too_deep
from guardrail.languages.python._manifests import names_in_manifest
from guardrail.languages.python._requirements import names_in_command, requirement

_STATEMENTS = ("import_statement", "import_from_statement")
_DYNAMIC = re.compile(
    r"""(?:import_module|import__|importorskip)\(\s*+(?:name\s*=\s*)?["']([A-Za-z_][\w.]*+)["']"""
    r"\s*+[,)]"
)
_WRITTEN = re.compile(
    r"^[ \t>]*+(?:from ([A-Za-z_][\w.]*+) import\b"
    r"|import ([A-Za-z_][\w.]*+)(?=[ \t]*+(?:$|[,#])| as ))",
    re.MULTILINE,
)
_MAGIC = re.compile(r"^([ \t]*+)(?:\w++ = )?(?:!(?!=)|%%?(?=[a-z]\w*+(?: |$)))(.*+)", re.MULTILINE)
_METADATA = re.compile(r"^# /// script\n((?:#(?! /// script\n)(?: .*+)?\n)*?)# ///$", re.MULTILINE)
_CATCHES = re.compile(
    r"except\s*+:|except\b[^:]*?\b(?:ImportError|ModuleNotFoundError|(?:Base)?Exception)\b"
)
_GIVES_UP = re.compile(r"raise\b|(?:sys\.)?(?:exit|quit)\(")
_SOMETIMES = re.compile(r"TYPE_CHECKING|\bMYPY\b|\bFalse\b|platform|os\.name|implementation")
_CONDITIONALS = ("if_statement", "elif_clause", "while_statement")
_EXPECTS_ERRORS = re.compile(r"suppress\(|raises\(|assertRaises")
_PIP_CALL = re.compile(r"""["']pip3?["'],\s*["']install["']((?:,\s*["'][^"'\n]+["'])+)""")
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun", "%%python")


class Code(NamedTuple):
    text: str
    starts: Sequence[int] = ()
    """For a notebook, where each line stands in its JSON."""


def parse(code: str) -> Tree:
    return Tree(tree_sitter_python.language, code)


def is_notebook(artifact: Artifact) -> bool:
    return (artifact.path or "").lower().endswith(".ipynb")


def code_of(artifact: Artifact) -> Code:
    """Raises ValueError for a notebook that is not one."""
    # A reply may give a cell's code under its notebook's name.
    is_json = is_notebook(artifact) and (artifact.on_disk or artifact.text.lstrip()[:1] == "{")
    return _notebook(artifact.text) if is_json else Code(artifact.text)


def without_magics(code: str) -> str:
    """IPython's `%time f()` and `!ls` become `[]`, which does nothing. Every offset stays."""
    if "%" not in code and "!" not in code:
        return code
    if not _MAGIC.search(code) or not parse(code).root.has_error:
        return code

    def blanked(magic: re.Match[str]) -> str:
        kept = re.match(r"[ \t]*\w+ = |[ \t]*", magic[0])
        return f"{kept[0] if kept else ''}[]".ljust(len(magic[0]))

    return _MAGIC.sub(blanked, code)


def names_in_source(artifact: Artifact) -> Names:
    try:
        code, starts = code_of(artifact)
    except MISSHAPEN as error:
        return Names(unreadable=[f"{artifact.origin} cannot be read as a notebook: {error}"])
    imports = [*_imports_in(without_magics(code))] if "import" in code else []
    if starts:
        imports = [*_placed_in_json(imports, code, starts)]
    parts = [Names(unreadable=too_deep(tree_sitter_python.language, code))]
    parts += _installs_in(code) if "pip" in code or "uv " in code else ()
    if "# /// script" in code and (metadata := _METADATA.search(code)):
        parts.append(names_in_manifest(re.sub(r"(?m)^# ?", "", metadata[1]), "script.toml"))
    if "setup(" in code and ("setuptools" in code or "distutils" in code):
        parts.append(_setup_call(code))
    return Names(
        imports,
        [each for part in parts for each in part.requirements],
        [each for part in parts for each in part.own],
        any(part.is_manifest for part in parts),
        [each for part in parts for each in part.unreadable],
    )


def imported_in(text: str) -> set[str]:
    paths = {each[1] or each[2] for each in _WRITTEN.finditer(text.replace("`", "\n"))}
    return paths | {path.partition(".")[0] for path in paths}


def is_guarded(tree: Tree, node: Node, catches: re.Pattern[str] = _CATCHES) -> bool:
    """Whether the code goes on if this fails, or runs it only on some platforms."""
    return tree.nearest(node, _guards, catches) is not None


def _guards(tree: Tree, parent: Node, child: Node, catches: re.Pattern[str]) -> bool | None:
    if parent.type == "try_statement" and child.type == "block":
        handlers = (each for each in parent.children if each.type == "except_clause")
        return any(catches.match(text_of(e)) and not _gives_up(e) for e in handlers) or None
    if parent.type == "with_statement" and child.type == "block":
        return bool(_EXPECTS_ERRORS.search(text_of(parent.named_children[0]))) or None
    return tree.once(_is_sometimes, parent) or None


def _is_sometimes(node: Node) -> bool:
    condition = node.child_by_field_name("condition") if node.type in _CONDITIONALS else None
    return _SOMETIMES.search(text_of(condition)) is not None


def _gives_up(handler: Node) -> bool:
    return any(_GIVES_UP.match(text_of(each)) for each in handler.children[-1].named_children)


def _imports_in(code: str) -> Iterator[Import]:
    """Visits only the places where `import` is written, since walking a tree is slow."""
    tree, seen = _enough_of(code), set()
    for word in re.finditer("import", code):
        node = tree.node_at(word.start())
        if (parent := tree.parent(node)) is None:
            continue
        found: list[tuple[str, int]] = []
        if node.type == "import" and parent.type in _STATEMENTS:
            found = [(path, tree.offset(byte)) for path, byte in _paths_in(parent)]
        elif node.type == "identifier" and (call := _DYNAMIC.match(code, word.start())):
            found = [(call[1], call.start(1))]
        for path, at in found:
            seen.add(at)
            yield _import(path, at, text_of(node) == "importorskip" or is_guarded(tree, parent))
    # Broken code may hide an import from the parser.
    for line in _WRITTEN.finditer(code) if tree.root.has_error else ():
        at = line.start(line.lastindex or 0)
        if at not in seen and tree.node_at(at).type != "string_content":
            yield _import(line[1] or line[2], at, False)


def _enough_of(code: str) -> Tree:
    """The tree up to the last import, if that stands at the top level, and else all of it."""
    last = code.rfind("import")
    if code.startswith(("import ", "from "), code.rfind("\n", 0, last) + 1):
        head = parse(code[: code.find("\n", last) + 1 or None])
        if not head.root.has_error:
            return head
    return parse(code)


def _paths_in(statement: Node) -> Iterator[tuple[str, int]]:
    """`from a import b` gives `a.b`, since in a namespace the member picks the package."""
    names = statement.children_by_field_name("name")
    names = [each.child_by_field_name("name") or each for each in names]
    if statement.has_error and not _WRITTEN.match(text_of(statement)):
        return  # import React from "react"
    if (module := statement.child_by_field_name("module_name")) is None:
        yield from ((text_of(each), each.start_byte) for each in names)
    elif module.type == "dotted_name":
        members = [f".{text_of(each)}" for each in names] or [""]
        yield from ((text_of(module) + member, module.start_byte) for member in members)


def _import(path: str, at: int, is_optional: bool) -> Import:
    return Import(path.partition(".")[0].strip(), at, is_optional, path=path)


def _installs_in(code: str) -> Iterator[Names]:
    """`%pip install rich`, and `run([sys.executable, "-m", "pip", "install", "rich"])`."""
    for magic in _MAGIC.finditer(code):
        for command in re.split(r"&&|;|\|", re.sub(r"\{sys.executable\}", "python", magic[2])):
            with suppress(ValueError):
                words = shlex.split(re.sub(r"\s\d?&?>+ ?\S+", "", command), comments=True)
                yield names_in_command(words) if words[:1] != ["echo"] else Names()
    for call in _PIP_CALL.finditer(code):
        yield names_in_command(["pip", "install", *re.findall(r"""["']([^"']+)["']""", call[1])])


def _setup_call(code: str) -> Names:
    tree, entries, own = parse(_closed(code)), list[Requirement](), []
    keywords = r"\b(name|(?:install|setup)_requires|(?:extras|tests)_require)\s*="
    for keyword in re.finditer(keywords, code):
        around = [*islice(tree.ancestors(tree.node_at(keyword.start())), 3)]
        function = around[2].child_by_field_name("function") if around[2:] else None
        if not text_of(function).endswith("setup"):
            continue
        strings = [*_strings_in(around[0].named_children[-1])]
        if keyword[1] == "name":
            own += strings
        else:
            is_optional = keyword[1] == "extras_require"
            found = filter(None, map(requirement, strings))
            entries += [each._replace(is_optional=is_optional) for each in found]
    if entries and (at := code.find("setuptools")) >= 0:
        # An installer brings it to run this file, though no manifest lists it.
        entries.append(Requirement("setuptools", at=at))
    return Names((), entries, own, bool(entries))


def _closed(code: str) -> str:
    """A call that was cut off is a call again once its brackets are closed."""
    closers: list[str] = []
    for bracket in re.findall(r"[][(){}]", code):
        if bracket in "([{":
            closers.append(")]}"["([{".index(bracket)])
        elif closers:
            closers.pop()
    return code + "".join(reversed(closers))


def _strings_in(node: Node) -> Iterator[str]:
    """Those that are written out. A dictionary's keys and a call's arguments are no packages."""
    waiting = [node]
    while waiting:
        if (node := waiting.pop()).type == "string" and node.named_child_count == 3:
            yield text_of(node.named_children[1])
        elif node.type in ("list", "tuple", "dictionary", "pair"):
            waiting += reversed(node.named_children[node.type == "pair" :])


def _notebook(text: str) -> Code:
    notebook, lines, starts, at = json.loads(text), [], [], 0
    if notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python") != "python":
        return Code("")
    for cell in notebook["cells"]:
        if (kind := cell["cell_type"]) not in ("code", "markdown", "raw"):
            raise ValueError(f"a cell is of the unknown type {kind!r}")
        source = "".join(cell.get("source", "")) if kind == "code" else ""
        is_script = source.startswith(("%%bash", "%%sh"))
        if source.startswith("%%") and not (is_script or source.startswith(_PYTHON_CELLS)):
            continue
        for line in source.splitlines():
            found = text.find(json.dumps(line, ensure_ascii=False)[1:-1], at)
            starts.append(at := max(found, at))
            lines.append(f"!{line}" if is_script and line else line)
    return Code("".join(f"{line}\n" for line in lines), starts)


def _placed_in_json(imports: list[Import], code: str, starts: Sequence[int]) -> Iterator[Import]:
    lines = [0, *accumulate(len(line) + 1 for line in code.split("\n"))]
    for each in imports:
        row = bisect_right(lines, each.at) - 1
        yield each._replace(at=starts[row] + each.at - lines[row])

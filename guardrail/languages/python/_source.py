"""Finds the imports in source, and the packages that a script, a notebook or setup.py asks for."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from guardrail._artifacts import Artifact
from guardrail.languages._imports import Import, Names, Requirement
from guardrail.languages.python._manifests import names_in_manifest
from guardrail.languages.python._requirements import names_in_command, requirement

_GRAMMAR = Language(tree_sitter_python.language())
_STATEMENTS = ("import_statement", "import_from_statement")
_DYNAMIC = re.compile(
    rb"""(?:import_module|import__|importorskip)\(\s*+(?:name\s*=\s*)?["']([A-Za-z_][\w.]*+)["']"""
    rb"\s*+[,)]"
)
_WRITTEN = re.compile(
    r"^[ \t>]*+(?:from ([A-Za-z_][\w.]*+) import\b"
    r"|import ([A-Za-z_][\w.]*+)(?=[ \t]*+(?:$|[,#])| as ))",
    re.MULTILINE,
)
_MAGIC = re.compile(r"^([ \t]*+)(?:\w++ = )?(?:!(?!=)|%%?(?=[a-z]\w*+(?: |$)))(.*+)", re.MULTILINE)
_METADATA = re.compile(r"^# /// script\n((?:#(?: .*+)?\n)*?)# ///$", re.MULTILINE)
_CATCHES = re.compile(
    rb"except\s*+:|except\b[^:]*?\b(?:ImportError|ModuleNotFoundError|(?:Base)?Exception)\b"
)
_GIVES_UP = re.compile(rb"raise\b|(?:sys\.)?(?:exit|quit)\(")
_SOMETIMES = re.compile(rb"TYPE_CHECKING|\bMYPY\b|\bFalse\b|platform|os\.name|implementation")
_PIP_CALL = re.compile(r"""["']pip3?["'],\s*["']install["']((?:,\s*["'][^"'\n]+["'])+)""")
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun", "%%python")


class Code(NamedTuple):
    text: str
    starts: Sequence[int] = ()
    """For a notebook, where each line stands in its JSON."""


def parse(text: bytes) -> Node:
    return Parser(_GRAMMAR).parse(text).root_node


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
    if not _MAGIC.search(code) or not parse(code.encode(errors="replace")).has_error:
        return code

    def blanked(magic: re.Match[str]) -> str:
        kept = re.match(r"[ \t]*\w+ = |[ \t]*", magic[0])
        return f"{kept[0] if kept else ''}[]".ljust(len(magic[0]))

    return _MAGIC.sub(blanked, code)


def names_in_source(artifact: Artifact) -> Names:
    try:
        code, starts = code_of(artifact)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        return Names(unreadable=[f"{artifact.origin} cannot be read as a notebook: {error}"])
    imports = [*_imports_in(without_magics(code))] if "import" in code else []
    if starts:
        imports = [each._replace(at=_in_json(each.at, code, starts)) for each in imports]
    parts = [*_installs_in(code)] if "pip" in code or "uv " in code else []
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


def is_guarded(node: Node, catches: re.Pattern[bytes] = _CATCHES) -> bool:
    """Whether the code goes on if this fails, or runs it only on some platforms."""
    while parent := node.parent:
        if parent.type == "try_statement" and node.type == "block":
            handlers = (each for each in parent.children if each.type == "except_clause")
            if any(catches.match(text_of(each)) and not _gives_up(each) for each in handlers):
                return True
        elif parent.type == "with_statement" and node.type == "block":
            if re.search(rb"suppress\(|raises\(|assertRaises", text_of(parent.named_children[0])):
                return True
        elif _SOMETIMES.search(text_of(parent.child_by_field_name("condition"))):
            return True
        node = parent
    return False


def text_of(node: Node | None) -> bytes:
    return (node and node.text) or b""


def _gives_up(handler: Node) -> bool:
    return any(_GIVES_UP.match(text_of(each)) for each in handler.children[-1].named_children)


def _imports_in(code: str) -> Iterator[Import]:
    """Visits only the places where `import` is written, since walking a tree is slow."""
    data = code.encode(errors="replace")
    root, seen = _enough_of(data), set()
    for word in re.finditer(b"import", data):
        node = root.descendant_for_byte_range(word.start(), word.end())
        if node is None or (parent := node.parent) is None:
            continue
        found: list[tuple[bytes, int]] = []
        if node.type == "import" and parent.type in _STATEMENTS:
            found = [*_paths_in(parent)]
        elif node.type == "identifier" and (call := _DYNAMIC.match(data, word.start())):
            found = [(call[1], call.start(1))]
        for path, at in found:
            at = at if len(data) == len(code) else len(data[:at].decode(errors="replace"))
            is_optional = text_of(node) == b"importorskip" or is_guarded(parent)
            seen.add(at)
            yield _import(path.decode(), at, is_optional)
    # Broken code may hide an import from the parser.
    for line in _WRITTEN.finditer(code) if root.has_error else ():
        at = line.start(line.lastindex or 0)
        byte = len(code[:at].encode(errors="replace"))
        node = root.descendant_for_byte_range(byte, byte + 1)
        if at not in seen and not (node and node.type == "string_content"):
            yield _import(line[1] or line[2], at, False)


def _enough_of(data: bytes) -> Node:
    """The tree up to the last import, if that stands at the top level, and else all of it."""
    last = data.rfind(b"import")
    if data.startswith((b"import ", b"from "), data.rfind(b"\n", 0, last) + 1):
        head = parse(data[: data.find(b"\n", last) + 1 or None])
        if not head.has_error:
            return head
    return parse(data)


def _paths_in(statement: Node) -> Iterator[tuple[bytes, int]]:
    """`from a import b` gives `a.b`, since in a namespace the member picks the package."""
    names = statement.children_by_field_name("name")
    names = [each.child_by_field_name("name") or each for each in names]
    if statement.has_error and not _WRITTEN.match(text_of(statement).decode(errors="replace")):
        return  # import React from "react"
    if (module := statement.child_by_field_name("module_name")) is None:
        yield from ((text_of(each), each.start_byte) for each in names)
    elif module.type == "dotted_name":
        members = [b"." + text_of(each) for each in names] or [b""]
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
    data = _closed(code).encode(errors="replace")
    root, entries, own = parse(data), list[Requirement](), []
    keywords = rb"\b(name|(?:install|setup)_requires|(?:extras|tests)_require)\s*="
    for keyword in re.finditer(keywords, data):
        node = root.descendant_for_byte_range(*keyword.span(1))
        argument = node.parent if node else None
        call = argument.parent.parent if argument and argument.parent else None
        function = text_of(call.child_by_field_name("function")) if call else b""
        if not argument or not function.endswith(b"setup"):
            continue
        strings = [*_strings_in(argument.named_children[-1])]
        if keyword[1] == b"name":
            own += strings
        else:
            is_optional = keyword[1] == b"extras_require"
            found = filter(None, map(requirement, strings))
            entries += [each._replace(is_optional=is_optional) for each in found]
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
    if node.type == "string" and node.named_child_count == 3:
        yield text_of(node.named_children[1]).decode(errors="replace")
    elif node.type in ("list", "tuple", "dictionary", "pair"):
        for each in node.named_children[node.type == "pair" :]:
            yield from _strings_in(each)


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


def _in_json(at: int, code: str, starts: Sequence[int]) -> int:
    return starts[code.count("\n", 0, at)] + at - code.rfind("\n", 0, at) - 1

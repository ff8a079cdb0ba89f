"""Sorts what ty says into what does not exist, what could not be checked, and loose typing.

Python can make names as it runs. So a missing name fails the gate only if nothing in sight could
make it, and is otherwise a doubt.
"""

import re
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tree_sitter import Node

from guardrail.languages._checker import Diagnostic, File, Job
from guardrail.languages._imports import Reading
from guardrail.languages._trees import text_of
from guardrail.languages.python._names import Scope, standard_in
from guardrail.languages.python._source import is_guarded, is_notebook, parse

_MODULE = re.compile(r"Cannot resolve imported module `([\w.]+)`")
_MEMBER = re.compile(r"Module `([\w.]+)` has no member `(\w+)`")
_ATTRIBUTE = re.compile(r"(?:Object of type|Class) `([^`]+)` has no attribute `(\w+)`")
_UNDEFINED = re.compile(r"Name `(\w+)` used when not defined")
# What is no error in a snippet, which may be meant for the body of a function or a loop.
_OUT_OF_PLACE = re.compile(r"outside|[Uu]nexpected indentation|unindent|Expected an indented block")
_NOT_CODE = re.compile(
    r"\s*(?:\$ |(?:python|pip|pytest|cd|export|uvicorn|streamlit)\b[^=(]*$)|.*\.\.\."
)
_MAKES_NAMES = re.compile(
    rb"globals\(\)|locals\(\)|vars\(\)|sys\.modules|setattr\(|exec\(|import \*"
)
_CATCHES = re.compile(r"except\b[^:]*?\b(?:Attribute|Import|ModuleNotFound|Name)Error\b")
_PLAIN_TYPE = re.compile(r"(?!None$|object$|type\b)\w+(?:\[.*\])?")
_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "sns": "seaborn"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Complaint(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    message: str

    @staticmethod
    def of(entry: Mapping[str, Any]) -> "Complaint":
        """From an entry of a report in GitLab's format."""
        place, rule = entry["location"], entry["check_name"]
        line, column = (place["positions"]["begin"][key] for key in ("line", "column"))
        message = entry["description"].removeprefix(f"{rule}: ")
        return Complaint(place["path"].replace("\\", "/"), line, column, rule, message)

    def error(self, message: str, name: str = "", suggestions: Sequence[str] = ()) -> Diagnostic:
        rule = "fabricated-api" if name else "build-error"
        return Diagnostic(*self[:3], message, rule, name, suggestions=suggestions)

    def doubt(self, message: str) -> Diagnostic:
        return Diagnostic(*self[:3], message, is_doubt=True)


class Triage:
    def __init__(self, job: Job, scope: Scope, site_packages: Sequence[Path]) -> None:
        self._job, self._scope, self._site_packages = job, scope, site_packages
        self._files = {file.path: file for file in job.files}
        self._tree = cache(lambda path: parse(self._files[path].source.text))

    def sort(self, complaints: Iterable[Complaint]) -> list[Diagnostic]:
        said = [each for each in complaints if each.path in self._files]
        # What follows a syntax error is seldom an error of its own.
        broken = {each.path: each for each in said[::-1] if self._is_broken(each)}
        sorted_out = (self._on(each) for each in said if broken.get(each.path, each) is each)
        return [each for each in sorted_out if each]

    def is_installed(self, module: str) -> bool:
        return any(_files_of(module, self._site_packages))

    def untyped(self) -> list[str]:
        """The imported packages that declare no types, so that what they return is not checked."""
        folders = (
            (name, site / name.replace(".", "/"))
            for name in Reading.of(self._job.inspection).needs
            for site in self._site_packages
        )
        return sorted(
            name
            for name, folder in folders
            if self.is_installed(name) and not any(folder.glob("py.typed"))
        )

    def _is_broken(self, said: Complaint) -> bool:
        return said.rule == "invalid-syntax" and "outside" not in said.message

    def _on(self, said: Complaint) -> Diagnostic | None:
        file = self._files[said.path]
        if said.rule == "invalid-syntax":
            return self._on_syntax(said, file)
        for pattern, rule in (
            (_MODULE, self._on_module),
            (_MEMBER, self._on_member),
            (_ATTRIBUTE, self._on_attribute),
            (_UNDEFINED, self._on_undefined),
        ):
            if found := pattern.match(said.message):
                node = self._node_at(said, file)
                # try: from os import fork    except ImportError: …
                is_caught = is_guarded(self._tree(said.path), node, _CATCHES)
                return None if is_caught else rule(said, node, found)
        return None

    def _on_syntax(self, said: Complaint, file: File) -> Diagnostic | None:
        line = "".join(file.source.text.split("\n")[said.line - 1 : said.line])
        if "await" in said.message and is_notebook(file.artifact):
            return None
        is_partial = _OUT_OF_PLACE.search(said.message) or _NOT_CODE.match(line)
        if is_partial and not file.artifact.on_disk:
            return said.doubt(f"a block is not a whole Python file ({said.message})")
        return said.error(f"syntax error: {said.message}")

    def _on_module(self, said: Complaint, node: Node, found: re.Match[str]) -> Diagnostic | None:
        module, parent = found[1], found[1].rpartition(".")[0]
        root = module.partition(".")[0]
        if root in standard_in() and not self._is_own(root):
            # import urllib2    import os.magic    but typeshed leaves out `test` and `_pyio`
            if any(_files_of(module, [_STANDARD_LIBRARY, _STANDARD_LIBRARY / "lib-dynload"])):
                return None
            if "._" in f".{module}":
                return None
            return said.error(f"`{module}` is not in the standard library of Python 3", module)
        if self.is_installed(module):
            return said.doubt(f"`{module}` is compiled and has no types, so its use is not checked")
        while parent and not self.is_installed(parent):
            parent = parent.rpartition(".")[0]
        # from requests.magic import wand
        if parent and (files := [*_files_of(parent, self._site_packages)]):
            name = module[len(parent) + 1 :].partition(".")[0]
            is_package = files[0].stem == "__init__" and files[0].stat().st_size > 0
            if is_package and not _may_alias(files[0], name):
                others = [each.name.partition(".")[0] for each in files[0].parent.iterdir()]
                close = [f"{parent}.{each}" for each in get_close_matches(name, set(others))]
                return said.error(f"`{parent}` has no module `{name}`", module, close)
        return said.doubt(f"`{module}` was not found, so its use is not checked")

    def _on_member(self, said: Complaint, node: Node, found: re.Match[str]) -> Diagnostic | None:
        module, name = found.groups()
        if name.startswith("_") or _is_assigned(node) or self._is_set_by_the_code(name):
            return None
        is_standard = module.partition(".")[0] in standard_in()
        own = [*_files_of(module, [self._job.root, self._job.root / "src"])]
        files = own or [
            *_files_of(module, [_STANDARD_LIBRARY] if is_standard else self._site_packages)
        ]
        message = f"`{module}` has no `{name}`"
        if any(_files_of(f"{module}.{name}", self._site_packages)):
            return said.doubt(f"`{module}.{name}` is compiled and has no types, so is not checked")
        if not is_standard and (not files or (own and not self._job.inspection.subject.project)):
            return said.doubt(f"{message} in the part of it that is shown")
        if files and _may_make(files, name, is_standard=is_standard):
            return said.doubt(f"{message} that can be seen without running it")
        if own:
            return said.error(message)
        close = get_close_matches(name, _defined_in(files))
        return said.error(message, f"{module}.{name}", [f"{module}.{each}" for each in close])

    def _on_attribute(self, said: Complaint, node: Node, found: re.Match[str]) -> Diagnostic | None:
        """Only a call on a value whose class is known. An annotation may name a base class."""
        kind, name = found.groups()
        if name.startswith("_") or "|" in kind or not _PLAIN_TYPE.fullmatch(kind):
            return None
        access = _access_of(node, name)
        is_called = access and access.parent and access.parent.type == "call"
        if not access or not is_called or self._is_set_by_the_code(name):
            return None
        is_class = said.message.startswith("Class")
        if not is_class and not _is_made_here(access.children[0], self._files[said.path]):
            return None
        kind = "str" if kind.startswith(('Literal["', "LiteralString")) else kind.partition("[")[0]
        message = f"`{kind}` has no method `{name}`"
        if kind not in ("str", "list", "dict", "set", "tuple") and self._is_defined_somewhere(
            name, kind
        ):
            return said.doubt(f"{message}, unless the value is of a subclass")
        return said.error(message, f"{kind}.{name}")

    def _on_undefined(self, said: Complaint, node: Node, found: re.Match[str]) -> Diagnostic | None:
        name, artifact = found[1], self._files[said.path].artifact
        module = _ALIASES.get(name, name if name in standard_in(*self._scope.versions) else None)
        is_root = node.parent and node.parent.type == "attribute"
        # json.dumps(x)    in a file that has its imports, but not this one
        has_imports = (
            re.search(r"(?m)^(?:import|from) ", artifact.text) and "import *" not in artifact.text
        )
        is_whole = artifact.path or not re.search(
            r"\bimport\b", self._job.inspection.subject.prompt
        )
        if (
            module
            and is_root
            and has_imports
            and is_whole
            and name not in ("code", "array", "token")
        ):
            remedy = f"import {module}" + ("" if module == name else f" as {name}")
            return said.error(f"`{name}` is used, but never imported", suggestions=[remedy])
        return said.doubt(f"`{name}` is not defined in the code that is shown")

    def _node_at(self, said: Complaint, file: File) -> Node:
        line = "".join(file.source.text.split("\n")[said.line - 1 : said.line])
        point = (said.line - 1, len(line[: said.column - 1].encode(errors="replace")))
        root = self._tree(said.path).root
        return root.descendant_for_point_range(point, (point[0], point[1] + 1)) or root

    def _is_own(self, root: str) -> bool:
        return any(_files_of(root, [self._job.root, self._job.root / "src"]))

    def _is_set_by_the_code(self, name: str) -> bool:
        """`thing.extra = 1`, `hasattr(thing, "extra")` or `setattr(thing, "extra", 1)`."""
        sets = re.compile(rf"\.{name} *=(?!=)|(?:has|get|set)attr\([^\n]*[\"']{name}[\"']")
        return any(name in e.source.text and sets.search(e.source.text) for e in self._job.files)

    def _is_defined_somewhere(self, method: str, kind: str) -> bool:
        """By a class of the code's own, or by any in the package that has this class."""
        declared, defined = re.compile(rf"class {kind}\b".encode()), f"def {method}(".encode()
        packages = [
            each for site in self._site_packages for each in site.iterdir() if each.is_dir()
        ]
        standard = [_STANDARD_LIBRARY / each for each in ("asyncio", "logging", "email", "xml")]
        for folder in (self._job.root, *packages, *standard):
            has_class, has_method = folder == self._job.root, False
            for file in folder.rglob("*.py*"):
                text = file.read_bytes() if file.suffix != ".pyc" and file.is_file() else b""
                has_class, has_method = (
                    has_class or bool(declared.search(text)),
                    has_method or defined in text,
                )
                if has_class and has_method:
                    return True
        return False


def _files_of(module: str, folders: Iterable[Path]) -> Iterator[Path]:
    """Its source, stub and compiled files."""
    *outer, last = module.split(".")
    for folder in (each.joinpath(*outer) for each in folders) if last and all(outer) else ():
        for pattern in (f"{last}/__init__.py*", f"{last}.py*", f"{last}.*.pyd", f"{last}.*so"):
            yield from sorted(folder.glob(pattern))


def _may_alias(package: Path, name: str) -> bool:
    """`requests.packages.urllib3` and `tensorflow.keras` are modules that no file has."""
    text = package.read_bytes()
    has_hooks = re.search(rb"sys\.modules|meta_path|__path__", text)
    return (package.parent / name).is_dir() or bool(has_hooks and name.encode() in text)


def _may_make(files: Sequence[Path], name: str, *, is_standard: bool) -> bool:
    """Whether the module binds the name where ty does not see it, or makes names as it runs."""
    if name in _defined_in(files):
        return True
    folder = files[0].parent
    if is_standard or any(each.suffix == ".pyi" for each in files):
        return False
    # An import hook may fill a package from elsewhere.
    if files[0].stem == "__init__" and any(
        b"meta_path" in e.read_bytes() for e in folder.glob("*.py")
    ):
        return True
    if not any(_MAKES_NAMES.search(each.read_bytes()) for each in files if each.suffix == ".py"):
        return False
    # from ._native import *    can bring only what some file of the package spells
    word = re.compile(rb"\b%s\b" % name.encode())
    near = folder.rglob("*") if files[0].stem == "__init__" else folder.glob("*")
    return any(each.is_file() and word.search(each.read_bytes()) for each in near)


def _defined_in(files: Iterable[Path]) -> set[str]:
    binding = (
        r"(?m)^(?:(?:async )?def|class|import) (\w+)|^(\w+) *[:=]|^from .* import (?:\w+ as )?(\w+)"
    )
    texts = (each.read_text("utf-8", "replace") for each in files if each.suffix in (".py", ".pyi"))
    return {"".join(groups) for text in texts for groups in re.findall(binding, text)}


def _access_of(node: Node | None, name: str) -> Node | None:
    """ty points at the start of `a.b.name`."""
    while node and text_of(node.child_by_field_name("attribute")) != name:
        node = node.parent
    return node


def _is_assigned(node: Node | None) -> bool:
    while node and node.parent and node.parent.type == "attribute":
        node = node.parent
    return bool(node and node.parent and node.parent.child_by_field_name("left") == node)


def _is_made_here(value: Node, file: File) -> bool:
    """A literal, a call's result, or a variable that is given one such value and no other."""
    if value.type != "identifier":
        return value.type in ("call", "string", "list", "dictionary")
    name, text = text_of(value), file.source.text
    given = re.findall(rf"(?m)^[ \t]*{name} = (.*)|^[ \t]*with (.*) as {name}:", text)
    is_annotated = re.search(rf"[(,\n]\s*{name} *: *\w", text)
    is_plain = all(re.match(r"(?:await )?[\w.]+\(|f?[\"'\[{]", "".join(each)) for each in given)
    return bool(given) and is_plain and not is_annotated

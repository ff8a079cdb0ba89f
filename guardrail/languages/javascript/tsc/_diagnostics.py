"""Tells syntax errors and things that do not exist from all else that the compiler says.

Types are often incomplete, and JavaScript adds to objects freely. So a member counts as made up
only if it is taken from a module, and neither the code nor the packages' own code has the name.
"""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from glob import escape
from pathlib import Path
from typing import NamedTuple

from guardrail.languages import own_files
from guardrail.languages._checker import Diagnostic, File, Job, newest_release_help
from guardrail.languages._trees import Tree, text_of
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript._names import is_built_in
from guardrail.languages.javascript.project._manifests import contents_of
from guardrail.languages.javascript.project._specs import package_of, types_of
from guardrail.languages.javascript.reading._syntax import parse
from guardrail.languages.javascript.tsc._origins import (
    Origin,
    Origins,
    calls_away,
)
from guardrail.languages.javascript.tsc._packages import Compiler, Environment, facts_of

_ERROR = re.compile(r"^(\S.*?)\((\d+),(\d+)\): error TS(\d+): (.*)", re.MULTILINE)
_UNTYPED = 7016  # require("is-number")
_NO_MODULE = (2307, 2882)  # import "express/magic"
_NO_EXPORT = (2305, 2614, 2724)  # import { readJson } from "fs"
_NO_MEMBER = (2339, 2551, 2694)  # fs.readJsonSync()
_ONLY_IF_STRICT = (1121, 1487, 1488, 1489)  # chmod(file, 0755)    "\033[1m"
_ON_TYPE = re.compile(r"on type '(.*?)'(?:\. Did you|\.$)")
_GLOBAL = re.compile(r"Math|JSON|Console|(?:Object|Array|String|Number|Promise|Date)Constructor")
# Not `{}`, `never`, `string[]` or a union, which come from the values that the code passed in.
_NAMED_TYPE = re.compile(r"(?!Promise|Object|Array|Readonly|Partial|Record)([A-Z]\w+)(?:<.*>)?")
_MEANT = re.compile(r"Did you mean '(\w+)'")
_CODE = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts")
_ASSET = re.compile(r"\.(?:s?[ac]ss|less|json|svg|png|jpe?g|gif|woff2?|wasm|html|vue|svelte)$|[?!]")

_NOT_LITERAL = re.compile(
    r"\.\.\.(?![\w$\[({'\"`])|…"  # connect(...)
    r"|[=:(,] ?<[a-zA-Z]+[ _-][\w -]+>"  # key = <your key>
    r"|= *+//|[=:(] *+/\*[^\n]*?\*/ *+[;,)\n]"  # if (/* it is valid */)
    r"|^ *+(?:cd|mkdir|node|npm|npx|yarn) \w"  # cd app
    r"|@flow\b",
    re.MULTILINE,
)
_WRAPPERS = ("class A {%s\n}", "({%s\n})", "(%s\n)", "switch (a) {%s\n}", "[%s\n]")
_IMPORTS = re.compile(r"""^import\b[^;'"]*+["'][^"'\n]*+["'];?|^\s*+//.*+""", re.MULTILINE)


class Error(NamedTuple):
    path: str
    line: int
    column: int
    """In UTF-16 code units."""
    code: int
    message: str

    def offset_in(self, text: str) -> int:
        lines = re.split(r"(?<=[\n\u2028\u2029])", text, maxsplit=self.line)[: self.line]
        units = lines.pop().encode("utf-16-le", "replace")[: 2 * (self.column - 1)]
        return sum(map(len, lines)) + len(units.decode("utf-16-le", "replace"))

    def as_diagnostic(self, text: str, message: str) -> Diagnostic:
        at = self.offset_in(text)
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        return Diagnostic(self.path, line, column, message, detail=f"TS{self.code}: {self.message}")


def errors_in(output: str) -> list[Error]:
    found = _ERROR.findall(output)
    return [Error(path, int(y), int(x), int(code), said) for path, y, x, code, said in found]


def syntax_error(error: Error, file: File) -> Diagnostic:
    text = file.source.text
    if error.code in _ONLY_IF_STRICT and file.path.endswith((".js", ".jsx", ".cjs")):
        doubt = error.as_diagnostic(text, "it has an octal number, which only a script may")
        return doubt._replace(is_doubt=True)
    if _NOT_LITERAL.search(text) or (not file.artifact.on_disk and _is_excerpt(text)):
        doubt = error.as_diagnostic(text, "some of the code is an excerpt or has a placeholder")
        return doubt._replace(is_doubt=True)
    return error.as_diagnostic(text, f"syntax error: {error.message}")._replace(
        name=f"TS{error.code}"
    )


def _is_excerpt(code: str) -> bool:
    """Whether it is the inside of something, such as a class's methods or an object's fields."""
    code = _IMPORTS.sub("", code).strip()
    if code.startswith("<"):
        return True
    return any(not parse(wrapper % code.rstrip(";")).root.has_error for wrapper in _WRAPPERS)


class Judge:
    def __init__(self, job: Job, compiler: Compiler, environment: Environment) -> None:
        self._job, self._compiler, self._environment = job, compiler, environment
        texts = {file.path: file.source.text for file in job.files}
        self._script = cache(lambda path: parse(texts[path], path))
        self._origins = cache(lambda path: Origins(self._script(path)))
        self._holds = cache(_holds)

    def untyped_module(self, error: Error) -> str | None:
        return error.message.split("'")[1] if error.code == _UNTYPED else None

    def rule_on(self, error: Error) -> Diagnostic | None:
        if name := self.untyped_module(error):
            return self._doubt(error, f"`{name}` has no types, so its use was not checked")
        if error.code in _NO_MODULE:
            return self._on_module(error, error.message.split("'")[1])
        if error.code in (*_NO_EXPORT, *_NO_MEMBER):
            return self._on_member(error, self._script(error.path))
        return None

    def _on_module(self, error: Error, specifier: str) -> Diagnostic | None:
        name = package_of(specifier)
        if name not in self._environment.imported or _ASSET.search(specifier):
            return None
        folder = self._environment.folders.get(name)
        if folder is None:
            return self._doubt(error, f"`{name}` is not installed, so its use was not checked")
        inner = specifier[len(name) :].strip("/")
        # A bundler or another condition of `exports` may find what the compiler does not.
        if (
            not inner
            or any(folder.glob(f"{escape(inner)}*"))
            or f'"./{inner}"' in contents_of(folder / SIGNS.manifest)
            or error.code == _NO_MODULE[1]
        ):
            return self._doubt(error, f"tsc cannot resolve `{specifier}`, so it was not checked")
        message = f"{self._named(name)} has no module `{inner}`"
        return self._fabricated(error, name, specifier, message)

    def _on_member(self, error: Error, script: Tree) -> Diagnostic | None:
        node = script.node_at(error.offset_in(script.text))
        name, member, origins = text_of(node), node.parent, self._origins(error.path)
        on_type = found[1] if (found := _ON_TYPE.search(error.message)) else ""
        if member is None or name in ("default", "__esModule"):
            return None
        steps: int | None = 0
        if member.type in ("member_expression", "nested_identifier", "nested_type_identifier"):
            origin = origins.of(member.named_children[0])
            steps = 0 if member.type == "nested_type_identifier" else calls_away(script, member)
            origin = origin or (Origin("") if _GLOBAL.fullmatch(on_type) else None)
        else:
            origin = origins.of_pattern(node)
            steps = None if origin and origin.is_result else 0
        if origin is None or (origin.is_result and (steps != 0 or not self._is_theirs(on_type))):
            return None
        package = package_of(origin.specifier)
        is_platform = not package or is_built_in(origin.specifier)
        if not (is_platform or package in self._environment.folders):
            return None
        if error.code in _NO_MEMBER and self._is_added(name):
            return None
        owner = f"`{origin.specifier or on_type}`" if is_platform else self._named(package)
        haystack = self._haystack(origin, is_export=error.code in _NO_EXPORT)
        if steps is None or any(self._holds(folder, name) for folder in haystack):
            return self._doubt(error, f"the types of {owner} lack `{name}`, which may yet exist")
        on = f" on `{on_type.partition('<')[0]}`" if origin.is_result else ""
        return self._fabricated(error, package, name, f"{owner} has no `{name}`{on}")

    def _haystack(self, origin: Origin, *, is_export: bool) -> Iterator[Path]:
        """The code that could make the member: the package's own, or a plug-in's."""
        folders, package = self._environment.folders, package_of(origin.specifier)
        if is_export:
            # A package's own list of its exports is believed, and DefinitelyTyped's is not.
            yield from (
                [folders[package]] if package in folders and types_of(package) in folders else ()
            )
            return
        yield from folders.values()
        if origin.is_result:
            yield self._compiler.store / "@types" / "node"

    def _is_theirs(self, on_type: str) -> bool:
        named = _NAMED_TYPE.fullmatch(on_type) if " | " not in on_type else None
        declared = named and rf"\b(?:class|interface|type|enum|function|typedef.*) {named[1]}\b"
        return bool(declared and not re.search(declared, self._own_code))

    def _is_added(self, name: str) -> bool:
        """`app.db = …`, `decorate("db")`, `methods: { db() {…} }`, or the test `if (a.db)`."""
        word = re.escape(name)
        signs = rf"""\.{word}\s*+(?:[=?)]|&&|\|\||!==?)|["']{word}["']|(?<![\w$.]){word}\??[:(<]"""
        return re.search(signs, self._own_code) is not None

    @cached_property
    def _own_code(self) -> str:
        files = (Path(*each) for each in own_files(str(self._job.root), [SIGNS]))
        return "\n".join(contents_of(file) for file in files if SIGNS.is_source(file.name))

    def _named(self, package: str) -> str:
        return f"`{package}` {facts_of(self._environment.folders[package])[1]}"

    def _doubt(self, error: Error, reason: str) -> Diagnostic:
        return Diagnostic(error.path, error.line, error.column, reason, is_doubt=True)

    def _fabricated(self, error: Error, package: str, name: str, message: str) -> Diagnostic:
        found = error.as_diagnostic(self._script(error.path).text, message)
        if self._environment.is_newest(package):
            advice = newest_release_help(dict([facts_of(self._environment.folders[package])]))
            found = found._replace(detail=f"{advice}\n{found.detail}")
        meant = _MEANT.findall(error.message)
        return found._replace(rule="fabricated-api", name=name, suggestions=meant)


def _holds(package: Path, name: str) -> bool:
    """Whether a package's code or types have the word."""
    word = name.encode()
    whole = re.compile(rb"%s(?<![\w$]%s)(?![\w$])" % (re.escape(word), re.escape(word)))
    files = (Path(folder, each) for folder, _, names in os.walk(package) for each in names)
    code = (file for file in files if file.name.endswith(_CODE) and file.is_file())
    return any(whole.search(file.read_bytes()) for file in code)

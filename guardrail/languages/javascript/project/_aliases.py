"""The specifiers that a compiler or a bundler maps to the user's own files, as glob patterns."""

import re
from collections.abc import Iterable, Iterator
from glob import escape
from pathlib import Path

from guardrail.files import table_at
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.project._manifests import (
    Manifest,
    contents_of,
    names_in,
    read_manifest,
)

_COMPILER_CONFIG = re.compile(r"[tj]sconfig[\w.-]*\.json")
# `vite.config.ts`, `webpack.dev.js`, `.babelrc`
_TOOL_CONFIG = re.compile(r"(?:.*\.conf(?:ig)?(?:\.\w+)?|webpack.*)\.[cm]?[jt]s|\.babelrc.*")
_ALIASES = re.compile(r"""(?:[Aa]lias(?:es)?|moduleNameMapper)["']?\s*+[:=]\s*+[\[{]""")
_ALIAS_TOKEN = re.compile(
    r"""//[^\n]*+|(?:\bfind:\s*+)(?:["']|/\^)(?P<found>[^"'\n(]+?)(?:["'(]|\$?/,)"""
    r"""|["']?(?P<key>(?<=["'])[^"'\n]++|[\w$]++)["']?\s*+:|"[^"\n]*+"|'[^'\n]*+'|[\[\]{}]"""
)
_ROOTS = re.compile(r"\b(?:modules|root|moduleDirectories|modulePaths)[\"']?\s*+:\s*+\[([^\]]*+)")


def aliases_of_file(folder: Path, name: str) -> Iterable[str]:
    if name == SIGNS.manifest:
        return aliases_in_manifest(read_manifest(contents_of(folder / name)))
    if _COMPILER_CONFIG.fullmatch(name):
        return _compiler_aliases(folder / name)
    return _tool_aliases(contents_of(folder / name), folder) if _TOOL_CONFIG.fullmatch(name) else ()


def aliases_in_manifest(manifest: Manifest) -> Iterator[str]:
    """Those of a package.json or a tsconfig.json."""
    fields = manifest.fields
    yield from (path for path in table_at(fields, "compilerOptions", "paths") if path != "*")
    for table in (("alias",), ("_moduleAliases",), ("browser",), ("jest", "moduleNameMapper")):
        yield from _with_subpaths(table_at(fields, *table))


def aliases_in_source(code: str) -> Iterator[str]:
    """The keys of a bundler's `alias: {…}`."""
    end = 0 if "lias" in code or "Mapper" in code else len(code)
    while start := _ALIASES.search(code, end):
        depth, end = 1, start.end()
        for token in _ALIAS_TOKEN.finditer(code, end, end + 10_000):
            depth, end = depth + (token[0] in "[{") - (token[0] in "]}"), token.end()
            if not depth:
                break
            if key := token["found"] or (depth == 1 and token["key"]):
                yield from _with_subpaths([key])


def _with_subpaths(keys: Iterable[str]) -> Iterator[str]:
    """A key may be a regular expression, such as `^@app/(.*)$`."""
    for key in keys:
        if name := key.partition("(")[0].replace("\\", "").lstrip("^").rstrip("$/*."):
            yield from (escape(name), f"{escape(name)}/*")


def _compiler_aliases(file: Path, depth: int = 0) -> Iterator[str]:
    config = read_manifest(contents_of(file))
    yield from aliases_in_manifest(config)
    options = table_at(config.fields, "compilerOptions")
    base = file.parent / str(options.get("baseUrl", ""))
    anywhere = table_at(options, "paths").get("*")
    roots = (
        [base / str(each).rstrip("*") for each in anywhere] if isinstance(anywhere, list) else []
    )
    yield from _modules_in([base, *roots] if "baseUrl" in options else roots)
    parents = config.fields.get("extends", [])
    for parent in map(str, parents if isinstance(parents, list) else [parents]):
        if parent.startswith(".") and depth < 8:
            extended = file.parent / f"{parent.removesuffix('.json')}.json"
            yield from _compiler_aliases(extended, depth + 1)


def _tool_aliases(code: str, folder: Path) -> Iterator[str]:
    yield from aliases_in_source(code)
    # `resolve: { modules: ["src", "node_modules"] }`
    roots = (root for each in _ROOTS.findall(code) for root in re.findall(r"[\"'](.*?)[\"']", each))
    names = (root.removeprefix("<rootDir>").lstrip("/") for root in roots)
    yield from _modules_in(folder / name for name in names if "node_modules" not in name)


def _modules_in(roots: Iterable[Path]) -> Iterator[str]:
    return modules_named(name for root in roots for name in names_in(root))


def modules_named(files: Iterable[str]) -> Iterator[str]:
    """What code can import from a root, such as `baseUrl`, that holds these files and folders."""
    return _with_subpaths({each for name in files for each in (name, name.partition(".")[0])})

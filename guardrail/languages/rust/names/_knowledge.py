"""What is known of Rust's names without asking anyone. Each table says how it was made."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from guardrail.files import table_rows
from guardrail.languages._rulings import Foreign

STANDARD = frozenset({"std", "core", "alloc", "proc_macro", "test"})
VERUS = frozenset({"vstd", "verus_builtin", "verus_builtin_macros", "verus_state_machines_macros"})
OLD_VERUS = frozenset({"builtin", "builtin_macros", "state_machines_macros"})
PRIMITIVES = frozenset(
    {"bool", "char", "str", "f16", "f32", "f64", "f128"}
    | {sign + size for sign in "iu" for size in ("8", "16", "32", "64", "128", "size")}
)
KEYWORDS = frozenset(
    {"as", "async", "await", "box", "break", "const", "continue", "dyn", "else", "for", "if"}
    | {"impl", "in", "let", "loop", "match", "move", "mut", "pub", "ref", "return", "static"}
    | {"unsafe", "where", "while", "yield", "fn", "use"}
)
CHOOSERS = frozenset({"cfg_if", "cfg_select"})
PLAIN_MACROS = frozenset(
    {"print", "println", "eprint", "eprintln", "format", "write", "writeln", "dbg", "vec", "cfg"}
    | {"assert", "assert_eq", "assert_ne", "debug_assert", "debug_assert_eq", "matches", "env"}
    | {"panic", "todo", "unimplemented", "unreachable", "compile_error", "concat", "thread_local"}
    | {"include_str", "include_bytes", "cfg_select", "cfg_if", "lazy_static", "verus", "proof"}
    | {"trace", "debug", "info", "warn", "error", "anyhow", "bail", "ensure", "json", "select"}
    | {"join", "try_join", "criterion_group", "criterion_main", "proptest", "bitflags"}
)
"""They declare nothing but what their arguments spell out as items."""

_PLAIN_ATTRIBUTES = frozenset(
    {"allow", "warn", "deny", "forbid", "expect", "cfg", "cfg_attr", "doc", "deprecated", "inline"}
    | {"cold", "must_use", "non_exhaustive", "repr", "path", "macro_use", "macro_export", "link"}
    | {"no_mangle", "unsafe", "track_caller", "target_feature", "default", "ignore", "bench"}
    | {"test", "should_panic", "main", "proc_macro", "proc_macro_derive", "proc_macro_attribute"}
    | {"async_trait", "instrument", "serde", "serde_as", "error", "from", "source", "clap", "arg"}
    | {"command", "Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq"}
    | {"PartialOrd", "Serialize", "Deserialize", "Error", "Parser", "Args", "Subcommand"}
    | {"ValueEnum", "Component", "Resource", "FromRow"}
)
_TOOLS = frozenset(
    {"clippy", "diagnostic", "miri", "rust_analyzer", "rustc", "rustdoc", "rustfmt"}
    | {"verifier", "verus", "verusfmt", "kani", "case"}
)
_QUOTING_MACROS = frozenset({"stringify", "Token", "cpp", "cpp_class"})
_PLACEHOLDER = re.compile(
    r"(?:my|your|our)_\w+|foo|bar|baz"
    r"|(?:(?:my|your|some|the|this|other|another|example|sample)_?)?"
    r"(?:crate|lib|library|project|package|module|app)(?:_?name)?",
    re.IGNORECASE,
)
_COMMONPLACE = frozenset(
    {"api", "auth", "builder", "client", "commands", "common", "conf", "constants", "database"}
    | {"db", "error", "errors", "event", "filters", "format", "handler", "handlers", "helpers"}
    | {"input", "middleware", "model", "models", "parser", "response", "routes", "routing"}
    | {"schema", "server", "service", "services", "types", "util", "utils"}
)
_DATA = Path(__file__).parent / "data"


class StdModule(NamedTuple):
    path: str
    types: frozenset[str]
    """Its modules and types, which are what can start a path."""
    items: frozenset[str]


class Namesake(NamedTuple):
    """A crate in real use that has a standard module's name."""

    shared: frozenset[str]
    """The items that both have."""
    elsewhere: Mapping[str, str]
    """Items that neither has, each with the module of that name that does."""


def is_built_in(name: str) -> bool:
    """Whether the toolchain supplies the crate: one of the standard five, or the compiler's."""
    return name in STANDARD or name in _table("compiler.tsv")


def is_tool(name: str, text: str) -> bool:
    """Whether the name, in an attribute, is a tool's."""
    return name in _TOOLS or name in _registered_tools(text)


def is_plain_attribute(path: str) -> bool:
    """Whether an attribute or a derive is known to make no module, and to leave paths alone."""
    return path.rpartition(":")[2] in _PLAIN_ATTRIBUTES or path.partition(":")[0] in _TOOLS


def is_quoting(macro: str) -> bool:
    """Whether its arguments are text, or code for some other crate or language."""
    return macro.startswith(("quote", "parse_quote")) or macro in _QUOTING_MACROS


def is_placeholder(name: str) -> bool:
    return _PLACEHOLDER.fullmatch(name) is not None


def is_commonplace(name: str) -> bool:
    """Whether any program may have a module of this name, so that it points to no one crate."""
    return name in _COMMONPLACE


def misused_std_modules() -> Sequence[str]:
    """The standard modules that models most often use as crates, the commonest first."""
    return tuple(_table("misused.tsv"))


def std_module(path: str) -> StdModule | None:
    return _std_module(path) if path in _table("std.tsv") else None


def std_modules_named(name: str) -> list[StdModule]:
    """The stable ones, the least nested first."""
    return [_std_module(path) for path in _std_paths().get(name, ())]


def std_modules_with(name: str, members: Collection[str]) -> list[str]:
    """The standard modules of this name that have the most of these items."""
    modules = std_modules_named(name)
    if not members:
        return [module.path for module in modules if module.path == f"std::{name}"]
    counts = [len(module.items.intersection(members)) for module in modules]
    return [m.path for m, n in zip(modules, counts, strict=True) if n and n == max(counts)]


def namesake(name: str) -> Namesake | None:
    if (row := _table("namesakes.tsv").get(name)) is None:
        return None
    elsewhere = (path.rpartition("::") for path in "".join(row[1:]).split())
    return Namesake(frozenset(row[0].split()), {item: module for module, _, item in elsewhere})


def modules_named(name: str) -> list[str]:
    """The paths at which well-known crates have a module of this name."""
    return [f"{parent}::{name}" for parent in _parents().get(name, ())]


def modules_in(path: str) -> frozenset[str] | None:
    """The lower-case modules and types of a well-known module, as far as they are listed."""
    row = _table("modules.tsv").get(path)
    return None if row is None else frozenset(row[0].split())


def foreign(name: str) -> Foreign | None:
    row = _table("foreign.tsv").get(name.lower().replace("-", "_"))
    return Foreign(row[0], tuple(row[1].split())) if row else None


def _registered_tools(text: str) -> list[str]:
    head = text[:4096]
    return re.findall(r"register_tool\(\s*+(\w++)", head) if "register_tool" in head else []


@cache
def _std_module(path: str) -> StdModule:
    _, types, others, *_ = _table("std.tsv")[path]
    names = frozenset(types.split())
    return StdModule(path, names, names.union(others.split()))


@cache
def _std_paths() -> Mapping[str, Sequence[str]]:
    paths: dict[str, list[str]] = {}
    for path, row in sorted(_table("std.tsv").items(), key=lambda item: item[0].count(":")):
        if row[0] == "stable" and path != "std":
            paths.setdefault(path.rpartition(":")[2], []).append(path)
    return paths


@cache
def _parents() -> Mapping[str, Sequence[str]]:
    parents: dict[str, list[str]] = {}
    for path, row in _table("modules.tsv").items():
        for name in row[0].split() if not path.endswith("prelude") else ():
            parents.setdefault(name, []).append(path)
    return parents


@cache
def _table(name: str) -> Mapping[str, Sequence[str]]:
    """Each row by its first column. A row may leave its last column out."""
    return {key: [*columns, ""] for key, *columns in table_rows(_DATA / name)}

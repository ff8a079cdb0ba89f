"""Tells the errors that are the code's own from those that come of how it was shown or built."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from guardrail._artifacts import Inspection
from guardrail.files import table_rows
from guardrail.languages.rust.build.assembly import Block, MappedSource
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic

NOT_SHOWN = "the code leans on code that is not shown"

# No such trait, type, value, module, crate or pattern: `let cart = Cart::new();`
_UNRESOLVED = frozenset(
    {"E0405", "E0411", "E0412", "E0422", "E0423", "E0424", "E0425", "E0432", "E0433", "E0463"}
    | {"E0531", "E0573", "E0574"}
)
# No such method or field: `cart.total()`, `Cart { items }`
_OF_MEMBERS = frozenset({"E0599", "E0609", "E0560", "E0026", "E0407"})
# What is left to the code around statements: `let all = Vec::new();`, `break;`, `return;`
_OF_STATEMENTS = frozenset(
    {"E0069", "E0267", "E0268", "E0282", "E0283", "E0284", "E0426", "E0434", "E0468", "E0790"}
)
# An arm, a field or a method that was left out: `match key { Up => up(), /* ... */ }`
_OF_GAPS = frozenset(
    {"E0004", "E0027", "E0046", "E0063", "E0116", "E0282", "E0283", "E0390", "E0392"}
)
# A piece meets the privacy and the definitions of the project: `impl Cart { fn new() {} }`
_OF_PLACEMENT = frozenset(
    {"E0116", "E0117", "E0119", "E0428", "E0451", "E0592", "E0603", "E0616", "E0624", "E0659"}
)
# `include_str!("page.html")`, `env!("KEY")`, `#![feature(never_type)]`, `use std::os::windows;`
_OF_THE_MACHINE = (
    (r"couldn't read|file not found for module", "the code needs a file that is not shown"),
    (r"environment variable .* not defined", "the code needs a variable at compile time"),
    (r"may not be used on the \w+ release|is experimental", "the code needs a nightly compiler"),
    (r"panic_handler|`panic_impl`|unwinding panics|invalid register|not a supported ABI"
     r"|`(?:windows|macos|darwin|wasi|wasm32|aarch64|arm|x86|x86_64)` in `(?:os|arch)`"
     r"|`(?:std|core)::(?:os|arch)::\w+`$", "the code is for another platform"),
    (r"DATABASE_URL|proc.macro.* panicked|custom attribute panicked", "a macro could not run here"),
    (r"internal compiler error|taking a long time", "the compiler gave up"),
)  # fmt: skip
# `1. Add the import`, `Then run the program`
_PROSE = re.compile(
    r"\s*+(?:[^\x00-\x7f]|[-=_*]{3}|[-*] \w|\d+[.)] |[A-Z][a-z]*+,?(?: [a-z]++,?){3})"
)
_RETURNS = re.compile(r"\b(?:return\b|bail!|ensure!)")
# cannot find function `lod` in module `fs`
_IN_PARENT = re.compile(r"\bin (?:module |crate |enum )?`([\w:]+)`")


@dataclass(frozen=True, slots=True)
class ErrorContext:
    """What is known about the file that an error lies in."""

    inspection: Inspection
    blocks: Sequence[Block]
    """All of the reply's."""
    block: Block
    source: MappedSource
    is_whole: bool
    """It is a file of a whole program, so a name that it lacks is missing for good."""
    is_unplaced: bool = False
    """It is a piece for a project that does not say where it belongs."""


def is_unresolved(error: Diagnostic) -> bool:
    return error.code in _UNRESOLVED or error.message.startswith("cannot find ")


def lacks_a_name(error: Diagnostic) -> bool:
    return is_unresolved(error) or error.code in _OF_MEMBERS or error.code in ("E0107", "E0277")


def parent_of(error: Diagnostic) -> str:
    """The module or crate in which a name was looked for."""
    found = _IN_PARENT.search(error.message) or _IN_PARENT.search(error.notes.partition("\n")[0])
    return found[1] if found else ""


def _is_in_prose(error: Diagnostic, context: ErrorContext) -> bool:
    """Whether the compiler met words or a rule that stood around code that had no fence."""
    if context.block.is_file or error.code not in ("", "E0658") or is_unresolved(error):
        return False
    line = context.source.line(error.line)
    is_stray = error.message.startswith(("expected item", "expected one of `!` or `::`"))
    return bool(is_stray or _PROSE.match(line)) and not re.search(r"[;{}]\s*+(?://.*)?$", line)


def other_cause(error: Diagnostic, context: ErrorContext) -> str | None:
    """Why the error may not be the code's fault, or None if it is."""
    if error.code == "E0583" and context.block.is_file and context.inspection.subject.project:
        # A project shows all of its modules.
        return None
    for pattern, reason in _OF_THE_MACHINE:
        if re.search(pattern, error.message):
            return reason
    # `#[cfg(not(windows))] compile_error!("Windows only");`
    if "compile_error!" in context.source.line(error.line) and "cfg" in context.block.vocabulary:
        return "the code is for another platform, or for other features"
    if _is_in_prose(error, context):
        return "the code could not be told apart from the text around it"
    if context.source.origin(error.line) is None:
        return "the code does not fit together with the rest of the reply"
    if (error.code, error.name) == ("E0428", "main") and not context.block.is_file:
        return "several programs stand in one block"
    if context.is_unplaced and error.code in _OF_PLACEMENT:
        return "the reply does not say where in the project the code belongs"
    if is_unresolved(error):
        return _for_a_name(error, context)
    if not error.code or error.message.startswith("unterminated"):
        return _for_syntax(error, context)
    return NOT_SHOWN if _is_from_a_gap(error, context) else None


def _for_a_name(error: Diagnostic, context: ErrorContext) -> str | None:
    root, _, rest = error.name.partition("::")
    crates = {crate.name: crate.status for crate in context.inspection.crates}
    fetched = {each.name for each in context.inspection.dependencies}
    is_crate_missing = re.search("unlinked crate|undeclared crate|find crate", error.rendered)
    if is_crate_missing and crates.get(root) == "project" and root not in fetched:
        return f"the library `{root}` is not shown"
    if is_crate_missing and crates.get(root) in ("registry", "ambiguous", "unknown"):
        is_refuted = root in context.inspection.suspects and context.is_whole
        if root in fetched or (is_refuted and not context.block.is_elided):
            return None
        return f"`{root}` is not among the crates that were fetched"
    parent = parent_of(error).partition("::")[0] or (root if rest else "")
    if parent and parent not in ("crate", "super", "self") and not is_crate_missing:
        return NOT_SHOWN if _is_incomplete_module(parent, context) else None
    name = error.name.rpartition("::")[2] if parent and not is_crate_missing else root
    if _is_known_elsewhere(name, context) or context.block.is_elided:
        return NOT_SHOWN
    if context.is_whole or _is_lost_variable(error, context):
        return None
    # Code that shows its imports is taken to show them all.
    has_imports = any(item.is_import for item in context.block.items)
    forgot = has_imports and context.block.shape == "items" and "consider importing" in error.notes
    return None if forgot and len(context.blocks) == 1 and not context.is_unplaced else NOT_SHOWN


def _is_incomplete_module(name: str, context: ErrorContext) -> bool:
    return any(b.has("mod", name) for b in context.blocks) and any(
        b.is_elided for b in context.blocks
    )


def _is_known_elsewhere(name: str, context: ErrorContext) -> bool:
    """Whether the user's own code, or another file of the reply, may supply it."""
    word = re.escape(name)
    keywords = r"fn|struct|enum|trait|type|mod|const|static|use [\w:{, ]{0,200}"
    in_code = rf"\b(?:{keywords}) ?{word}\b|`{word}\b"
    if re.search(in_code, context.inspection.subject.prompt):
        return True
    return not context.is_whole and any(name in block.defined for block in context.blocks)


def _is_lost_variable(error: Diagnostic, context: ErrorContext) -> bool:
    """No code outside a function could give it a local variable."""
    is_value = error.message.startswith("cannot find value") and error.name.islower()
    before = context.source.line(error.line)[: error.column - 1].rstrip()
    may_be_function = before.endswith(("(", ",")) and "!" not in before and not error.similar
    return is_value and context.block.shape == "items" and not may_be_function


def _for_syntax(error: Diagnostic, context: ErrorContext) -> str | None:
    block = context.block
    if block.is_file and block.shape != "statements":
        return None
    if "unclosed delimiter" in error.message or "unterminated" in error.message:
        if not block.source.text.rstrip().endswith("}"):
            return "the code seems to be cut off"
        return None if context.is_whole or len(context.blocks) == 1 else NOT_SHOWN
    if not block.vocabulary.isdisjoint(("...", "…")):
        return NOT_SHOWN
    if context.is_whole and (block.shape == "program" or "`self` parameter" not in error.message):
        return None
    is_piece = re.search(
        r"`self` parameter|without (?:a )?body|expected item|after attributes|doc\w* comment"
        r"|closing delimiter|macro expansion ignores|non-item macro|expected one of `!` or `::`"
        r"|found `<eof>`",
        error.message,
    )
    return "the code is only a piece of an item" if is_piece or block.shape != "items" else None


def _is_from_a_gap(error: Diagnostic, context: ErrorContext) -> bool:
    block = context.block
    if block.shape == "statements":
        line = context.source.line(error.line)
        if error.code in _OF_STATEMENTS or "`?`" in error.message or _RETURNS.search(line):
            return True
    if error.code in (*_OF_MEMBERS, "E0277") and _may_be_changed_in_words(error, context):
        return True
    if error.code in _OF_MEMBERS:
        quoted = set(re.findall(r"\w+", error.message.partition(error.name + "`")[2]))
        if any(not quoted.isdisjoint(each.defined) for each in context.blocks):
            others = (each for each in context.blocks if each is not block)
            is_shown = any(each.has("fn", error.name) for each in others) and not context.is_whole
            return is_shown or block.is_elided or _is_known_elsewhere(error.name, context)
        if re.search("trait is in scope|not in scope", error.notes) or crate_with_method(
            error.name
        ):
            return not context.is_whole and not any(item.is_import for item in block.items)
    if error.code == "E0107" and not context.is_whole:
        # The rest of the file may have a `Result` of its own.
        return "Result" in context.source.line(error.line)
    if error.code == "E0428":
        # A piece often shows the same item before and after a change.
        return not context.is_whole
    if error.code == "E0308" and "implicitly returns `()`" in error.notes and not block.is_file:
        body = "\n".join(context.source.lines[error.line - 1 :]).partition("{")[2]
        return block.is_elided or bool(re.match(r"(?:\s*+//[^\n]*+)++\s*+\}", body))
    return block.is_elided and error.code in _OF_GAPS


def _may_be_changed_in_words(error: Diagnostic, context: ErrorContext) -> bool:
    """After a whole program, a reply may say "add a variant" and show only the variant's use."""
    if context.is_whole or context.block not in context.blocks:
        return False
    earlier = context.blocks[: context.blocks.index(context.block)]
    named = set(re.findall(r"\b[A-Z]\w*", error.message)) - context.block.defined
    return any(each.shape == "program" and named & each.defined for each in earlier)


def crate_with_method(name: str) -> str | None:
    """The well-known crate that adds a method of this name to std's types."""
    return _extensions().get(name)


@cache
def _extensions() -> dict[str, str]:
    rows = table_rows(Path(__file__).parents[1] / "data/extensions.tsv")
    return {name: package for package, methods in rows for name in methods.split()}

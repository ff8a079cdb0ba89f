"""Recognises the compiler's errors about an item that is not there."""

import re
from typing import NamedTuple

from guardrail.languages.rust.build.diagnostics._attribution import is_unresolved, parent_of
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic

# no method named `psh` found for struct `Vec<{integer}>` in the current scope
_MEMBER = re.compile(
    r"no .{1,40}?`(\w+)` (?:found for|on type) [a-z ]*`(?:&(?:mut )?|dyn |impl )*([^`<]+)"
)
# The item is real in these cases, and only out of reach.
_IS_REAL = re.compile(
    r"trait is in scope|not in scope|exists on the type|configured out|gated behind|not a method"
    r"|is an associated function|is not an iterator|has a (?:method|field) of the same name"
    r"|await`ing|type parameter|consider importing"
)


class Missing(NamedTuple):
    name: str
    owner: str
    """The type or the module that was said to have it."""
    is_member: bool


def missing_item(error: Diagnostic) -> Missing | None:
    """What the error says is not there, whoever's it should be."""
    if member := _MEMBER.match(error.message):
        return Missing(member[1], member[2], is_member=True)
    if is_unresolved(error) and (parent := parent_of(error)):
        label = re.match(r"(?:no|could not find) `(\w+)`", error.notes)
        return Missing(label[1] if label else error.name.rpartition("::")[2], parent, False)
    if error.code == "E0432" and (label := re.match(r"no `(\w+)` in the root", error.notes)):
        return Missing(label[1], error.name.partition("::")[0], is_member=False)
    return None


def fabricated(error: Diagnostic, own_names: frozenset[str]) -> Missing | None:
    """`own_names` are the types and modules that the code or its project defines."""
    missing = missing_item(error)
    if missing is None or _IS_REAL.search(f"{error.message}\n{error.notes}"):
        return None
    path = missing.owner.split("::")
    is_own = path[0] in ("crate", "self", "super", "Self", "()") or path[0] in own_names
    return None if is_own else missing

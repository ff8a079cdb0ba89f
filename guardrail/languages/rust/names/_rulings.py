"""The rules: what kind of mistake a name is, and how to say so."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from guardrail._answers import Answer
from guardrail._report import CrateStatus
from guardrail.languages.rust.names import _knowledge

_MOST_EDITS = 2
_MOST_SUGGESTIONS = 3


class Ruling(NamedTuple):
    status: CrateStatus
    rule: str | None = None
    message: str = ""
    suggestions: Sequence[str] = ()
    package: str | None = None
    reason: str = ""
    prefix: str = ""
    """What certainly mends each use, put in front of it."""
    is_addition: bool = False
    """It is a listed package that exists, and that the project does not have yet."""
    is_telling: bool = False
    """Nobody would go on to give this name to a module or package of their own."""


EXPLAINED = Ruling("project")
"""The name is no crate after all."""


def ambiguous(name: str, reason: str, suggestions: Sequence[str] = ()) -> Ruling:
    return Ruling("ambiguous", "ambiguous-name", f"`{name}` {reason}", suggestions, reason=reason)


def module_as_crate(name: str, paths: Sequence[str], *, can_fix: bool = False) -> Ruling:
    is_standard = paths[0].startswith("std::")
    owner = "the standard library" if is_standard else f"`{paths[0].partition('::')[0]}`"
    owner = "this crate" if paths[0].startswith(("crate::", "mod ")) else owner
    return Ruling(
        "hallucinated",
        "module-as-crate",
        f"`{name}` is a module of {owner}, not a crate, and is not in scope",
        paths[:_MOST_SUGGESTIONS],
        prefix=paths[0].removesuffix(name) if can_fix else "",
        is_telling=is_standard,
    )


def by_answer(name: str, answer: Answer, modules: Sequence[str] = ()) -> Ruling:
    """`modules` are the paths at which a module of this name is known."""
    status: CrateStatus = "hallucinated"
    if answer.existence != "absent":
        status = "registry" if answer.existence == "exists" else "unknown"
    reason = answer.reason if status == "unknown" else ""
    if answer.concerns:
        rule, message, suggestions = (c := answer.concerns[0]).rule, c.message, c.suggestions
        is_unsafe = rule == "unsafe-crate"
        return Ruling(
            status, rule, message, suggestions, answer.package, reason, is_telling=is_unsafe
        )
    if status == "hallucinated":
        return _absent(name, answer, modules)
    return Ruling(status, package=answer.package, reason=reason)


def wrong_spelling(name: str, answer: Answer) -> Ruling:
    message = (
        f"`{name}` is not a crate: the package `{answer.package}` is `{answer.library}` in code"
    )
    return Ruling("hallucinated", "near-miss", message, [answer.library or ""])


def undeclared(name: str, status: CrateStatus, package: str | None) -> Ruling:
    message = f"`{name}` is a real crate, but the manifest does not list it"
    remedy = [f"cargo add {package}"] if status == "registry" else []
    return Ruling(status, "undeclared-crate", message, remedy, package)


def std_modules_with(name: str, members: Collection[str]) -> list[str]:
    """The standard modules of this name that have the most of these items."""
    modules = _knowledge.std_modules_named(name)
    if not members:
        return [module.path for module in modules if module.path == f"std::{name}"]
    counts = [len(module.items.intersection(members)) for module in modules]
    return [m.path for m, n in zip(modules, counts, strict=True) if n and n == max(counts)]


def _absent(name: str, answer: Answer, modules: Sequence[str]) -> Ruling:
    fact = f"`{name}` {answer.reason}"
    if foreign := _knowledge.foreign(name):
        message = f"{fact}: the name is from {foreign.origin}"
        return Ruling(
            "hallucinated", "foreign-package", message, foreign.equivalents, is_telling=True
        )
    if modules:
        return module_as_crate(name, modules)._replace(is_telling=False)
    reach = _MOST_EDITS if len(name) > 2 * _MOST_EDITS else 1
    nearest = sorted(answer.nearest, key=lambda each: (each.distance > reach, not each.popular))
    suggestions = [neighbour.package for neighbour in nearest]
    if nearest and nearest[0].distance <= reach:
        suggestions = [each.package for each in nearest if each.distance <= reach]
        message = f"{fact}, but `{suggestions[0]}` is close"
        is_typo = nearest[0].popular and len(name) > 3 * _MOST_EDITS
        return Ruling("hallucinated", "near-miss", message, suggestions, is_telling=is_typo)
    return Ruling("hallucinated", "invented-crate", fact, suggestions)

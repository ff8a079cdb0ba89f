"""Recognises a use of something that a real crate lacks, and finds what the crate does have."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz, process

from guardrail.languages.rust.build._cargo import Build
from guardrail.languages.rust.build.diagnostics._attribution import is_unresolved, parent_of
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.project._lockfile import LockedPackage

_MEMBER = re.compile(
    r"no .{1,40}?`(\w+)` (?:found for|on type) [a-z ]*`(?:&(?:mut )?|dyn |impl )*([^`<]+)"
)
# The item is real in these cases, and only out of reach.
_IS_REAL = re.compile(
    r"trait is in scope|not in scope|exists on the type|configured out|gated behind|not a method"
    r"|is an associated function|is not an iterator|has a (?:method|field) of the same name"
    r"|await`ing|type parameter|consider importing"
)
_DEFINITION = re.compile(
    r"^([ \t]*+)(?:(pub )?(?:(?:const|async|unsafe) )*(fn|struct|enum|trait|type|mod) (\w+)"
    r"|(?:unsafe )?(impl)\b([^{;]{0,300}))",
    re.MULTILINE,
)
_REEXPORT = re.compile(r"^pub use ([^;]++);", re.MULTILINE)
_LAST_SEGMENT = re.compile(r"(\w++)\s*+(?:[,}]|$)")
_SUGGESTIONS = 3


class Missing(NamedTuple):
    name: str
    owner: str
    """The type or the module that was said to have it."""
    is_member: bool


class _Definition(NamedTuple):
    name: str
    owner: str
    """The header of its `impl`, `trait` for a trait's method, or empty."""
    file: str
    is_outermost: bool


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


def nearest(missing: Missing, error: Diagnostic, build: Build) -> list[str]:
    owner = missing.owner.rpartition("::")[2]
    real: dict[str, None] = {}
    for package in _searched(missing, error, build):
        real |= dict.fromkeys(_offers(build.vendored.source_of(package), missing, owner))
    real |= dict.fromkeys(
        re.findall(r"::(\w+)(?:`|$)", error.notes.partition("build a new")[2], re.M)
    )
    real.pop(missing.name, None)
    shown = [name for name in real if not name.startswith("_") and name != "self"]
    alike = [name for name in shown if name[0].isupper() == missing.name[0].isupper()]
    close = process.extract(missing.name, alike or shown, scorer=_likeness, limit=_SUGGESTIONS)
    names = [error.similar, *(name for name, _, _ in close)]
    return list(dict.fromkeys(filter(None, names)))[:_SUGGESTIONS]


def withheld_by(missing: Missing, error: Diagnostic, build: Build) -> str:
    """The feature that would supply a method which seems not to exist, if there is one."""
    for package in _searched(missing, error, build) if missing.is_member else ():
        for feature in features_around(build, package, missing.name):
            return f"the `{feature}` feature of `{package.name}`"
    return ""


def defines(build: Build, package: LockedPackage, name: str) -> bool:
    """Whether the type or module is the package's, or that of a crate that it is a front for."""
    return any(
        definition.name == name and not definition.owner
        for relative in _with_relatives([package], build.lock.fetched)
        for definition in _definitions(build.vendored.source_of(relative))
    )


def mentions(build: Build, packages: Iterable[LockedPackage], name: str) -> bool:
    word = re.compile(rf"\b{re.escape(name)}\b")
    return any(
        name in text and word.search(text)
        for package in _with_relatives(list(packages), build.lock.fetched)
        for _, text in _texts(build.vendored.source_of(package))
    )


def features_around(build: Build, package: LockedPackage, name: str) -> list[str]:
    """The features in the conditions on a function of this name, which rustc does not report."""
    gated = re.compile(rf'#\[cfg\(feature = "([\w-]+)"\)\][^{{;]{{0,600}}?\bfn {re.escape(name)}\b')
    texts = (text for _, text in _texts(build.vendored.source_of(package)) if name in text)
    return [feature for text in texts for feature in gated.findall(text)]


def family_of(package: str) -> str:
    """`rand_core` belongs to `rand`, and `clap_builder` to `clap`."""
    return re.split("[-_]", package)[0]


def _searched(missing: Missing, error: Diagnostic, build: Build) -> list[LockedPackage]:
    """The crates in which the item was looked for."""
    owner = missing.owner.rpartition("::")[2]
    direct = [
        package
        for package in build.lock.direct.values()
        if re.search(rf"`{package.name.replace('-', '_')}[`:]", error.message)
        or defines(build, package, owner)
    ]
    relatives = _with_relatives(direct, build.lock.fetched)
    return [each for each in relatives if not build.vendored.manifest_of(each).is_macro]


def _with_relatives(
    packages: list[LockedPackage], among: Iterable[LockedPackage]
) -> list[LockedPackage]:
    families = {family_of(package.name) for package in packages}
    return sorted((each for each in among if family_of(each.name) in families), key=str)


def _offers(folder: Path, missing: Missing, owner: str) -> list[str]:
    definitions = _definitions(folder)
    if not missing.is_member:
        free = [each for each in definitions if not each.owner]
        inside = [each.name for each in free if owner in re.split(r"[/.]", each.file)]
        at_root = [each.name for each in free if each.file == "lib.rs" and each.is_outermost]
        return inside or at_root + _reexports(folder)
    if missing.name[0].isupper() and (variants := _variants(folder, owner)):
        return variants
    header = re.compile(rf"\b{re.escape(owner)}\b")
    inherent = [each.name for each in definitions if header.search(each.owner)]
    # A type with hardly any methods of its own gets them from traits.
    from_traits = [each.name for each in definitions if each.owner == "trait"]
    return inherent if len(inherent) > _SUGGESTIONS else inherent + from_traits


def _reexports(folder: Path) -> list[str]:
    root = next((text for file, text in _texts(folder) if file == "lib.rs"), "")
    return [name for paths in _REEXPORT.findall(root) for name in _LAST_SEGMENT.findall(paths)]


def _variants(folder: Path, enum: str) -> list[str]:
    body = re.compile(rf"^pub enum {re.escape(enum)}\b.*+((?:\n(?!\}}).*+)*+)", re.MULTILINE)
    bodies = (found for _, text in _texts(folder) for found in body.findall(text))
    return re.findall(r"^    ([A-Z]\w*+)", "".join(bodies), re.MULTILINE)


def _likeness(first: str, second: str, **_: object) -> float:
    shared = set(first.split("_")) & set(second.split("_"))
    return fuzz.ratio(first, second) + 10 * len(shared)


@lru_cache(maxsize=32)
def _definitions(folder: Path) -> list[_Definition]:
    """Read by indentation, since a syntax tree stops at the macros that crates wrap items in."""
    found = []
    for file, text in _texts(folder):
        owner, depth = "", 0
        for indent, public, kind, name, is_impl, header in _DEFINITION.findall(text):
            if len(indent) <= depth:
                owner = ""
            if public or (owner == "trait" and kind == "fn"):
                found.append(_Definition(name, owner, file, not indent))
            if is_impl or kind == "trait":
                owner, depth = header or ("trait" if public else "private"), len(indent)
    return found


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    root = folder / "src" if (folder / "src").is_dir() else folder
    for file in sorted(root.rglob("*.rs")):
        yield file.relative_to(root).as_posix(), file.read_text(encoding="utf-8", errors="replace")

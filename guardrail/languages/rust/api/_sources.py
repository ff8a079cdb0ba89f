"""What a crate's source suggests without a build. It never proves that an item is absent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from guardrail.languages.rust._lexer import masked
from guardrail.languages.rust.build._cargo import Build
from guardrail.languages.rust.project._lockfile import LockedPackage

_DEFINITION = re.compile(
    r"(pub )?(?:(?:const|async|unsafe) (?=fn|unsafe|trait))*"
    r"(fn|struct|enum|union|trait|type|mod|const|static|macro_rules!) (?:r#)?(\w+)"
    r"|(?:unsafe )?(impl)\b|pub (\w+):|([A-Z]\w*)(?=[,({]| [={])"
)
_FEATURE = re.compile(r'feature ?= ?"([\w+.-]+)"')
_NEGATED = re.compile(r"not\((?:[^()]|\([^()]*\))*\)")
_OF_A_CHANGE = re.compile(
    r"(?i)renam|replac|deprecat|instead|favou?r|mov(?:e|ing)|(?:is|are) now|->|→|=>"
)


class Definition(NamedTuple):
    name: str
    owner: str
    """The header of its `impl`, trait, enum or struct. Empty for what a module holds."""
    features: tuple[str, ...]
    """Those in the conditions around it."""


class _Block(NamedTuple):
    indent: int
    owner: str
    conditions: tuple[str, ...]
    """Features, and the macros that may stand for some: `cfg_net!`."""


def defines(build: Build, package: LockedPackage, name: str) -> bool:
    """Whether the type or module is the package's, or that of a crate that it is a front for."""
    return any(
        definition.name == name and not definition.owner
        for relative in with_relatives([package], build.lock.fetched)
        for definition in definitions_in(build.vendored.source_of(relative))
    )


def mentions(build: Build, packages: Iterable[LockedPackage], name: str) -> bool:
    word = re.compile(rf"\b{re.escape(name)}\b")
    return any(
        name in text and word.search(text)
        for package in with_relatives(packages, build.lock.fetched)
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


def with_relatives(
    packages: Iterable[LockedPackage], among: Iterable[LockedPackage]
) -> list[LockedPackage]:
    families = {family_of(package.name) for package in packages}
    return sorted((each for each in among if family_of(each.name) in families), key=str)


def changes_in(folder: Path) -> list[str]:
    """The entries of the changelog that may tell of a new name, the newest first."""
    logs = (each for each in sorted(folder.iterdir()) if re.match("(?i)change|releas", each.name))
    text = "\n".join(each.read_text("utf-8", "replace") for each in logs if each.is_file())
    entries = (" ".join(each.split()) for each in re.split(r"\n\s*(?:[-*+] |#|\n)", text))
    return [each[:400] for each in entries if each.count("`") >= 4 and _OF_A_CHANGE.search(each)]


@lru_cache(maxsize=32)
def definitions_in(folder: Path) -> list[Definition]:
    """Read by indentation, since a syntax tree stops at the macros that crates wrap items in."""
    macros: dict[str, list[str]] = defaultdict(list)
    modules: dict[tuple[str, ...], tuple[str, ...]] = {}
    found: list[tuple[tuple[str, ...], Definition]] = []
    for file, text in _texts(folder):
        module = tuple(part for part in file[:-3].split("/") if part not in ("lib", "mod"))
        for kind, is_public, definition in _scan(text, macros):
            if kind == "mod":
                modules.setdefault((*module, definition.name), definition.features)
            if is_public:
                found.append((module, definition))

    def in_full(module: tuple[str, ...], definition: Definition) -> Definition:
        above = (each for at in range(len(module)) for each in modules.get(module[: at + 1], ()))
        conditions = (*definition.features, *above)
        features = (f for each in conditions for f in (macros[each] if "!" in each else [each]))
        return definition._replace(features=tuple(dict.fromkeys(features)))

    return list(dict.fromkeys(in_full(*each) for each in found))


def _scan(text: str, macros: dict[str, list[str]]) -> Iterator[tuple[str, bool, Definition]]:
    """Each definition with its keyword, and whether it is public. Fills in `macros`."""
    blocks = [_Block(-1, "", ())]
    pending: tuple[str, ...] = ()
    for indent, line in _statements(text):
        while indent <= blocks[-1].indent:
            blocks.pop()
        _, owner, around = blocks[-1]
        if line.startswith("#"):
            features = _FEATURE.findall(_NEGATED.sub("", line)) if "[cfg(" in line else []
            if owner.startswith("macro_rules!"):
                macros[f"{owner.split()[1]}!"] += features
            elif line.startswith("#!"):
                blocks[-1] = blocks[-1]._replace(conditions=(*around, *features))
            else:
                pending += (*features,)
            continue
        conditions, pending = (*pending, *around), ()
        if line.startswith("pub use "):
            for name in re.findall(r"(\w+)\s*[,};]", line):
                yield "use", True, Definition(name, "", conditions)
        elif match := _DEFINITION.match(line):
            public, kind, name, is_impl, field, variant = match.groups()
            is_open = bool(re.match(r"pub (?:unsafe )?(?:trait|enum)", owner))
            if not is_impl:
                is_public = bool(public or field or is_open or kind == "macro_rules!")
                yield kind, is_public, Definition(name or field or variant, owner, conditions)
            blocks.append(_Block(indent, owner if kind == "mod" else line[:120], conditions))
        elif call := re.match(r"\w+!(?= *\{)", line):
            blocks.append(_Block(indent, owner, (call[0], *conditions)))


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """The lines that could begin an item, with an attribute or a `use` joined into one."""
    starts = r"#!?\[cfg\([^\]]*+|pub use [^;]*+;|(?!where\b)[A-Za-z].*"
    code = masked(text)
    for match in re.finditer(rf"^([ \t]*+)({starts})", text, re.MULTILINE):
        # The lines of a long string, such as a deprecation note, keep to no indentation.
        if code[match.end(1)] != " ":
            yield len(match[1]), match[2]


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    root = folder / "src" if (folder / "src").is_dir() else folder
    for file in sorted(root.rglob("*.rs")):
        yield file.relative_to(root).as_posix(), file.read_text(encoding="utf-8", errors="replace")

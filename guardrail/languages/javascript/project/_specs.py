"""How npm spells a package, and where a requirement says that it comes from."""

import re

from guardrail.languages._imports import PATH, Requirement

_NAME = re.compile(r"(?:@[\w~-][\w.~-]*+/[\w.~-]++|[A-Za-z0-9][\w.~-]*+)", re.ASCII)
_LONGEST_NAME = 214
_LOCAL = re.compile(r"(?:workspace|file|link|portal):|\.{0,2}/|~/|\.\.?$")
_TAG = re.compile(r"(?!v\d)[A-Za-z][\w.-]*+")


def is_valid(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and _NAME.fullmatch(name) is not None


def package_of(specifier: str) -> str:
    """`react-dom` for `react-dom/server`, and `@babel/core` for `@babel/core/lib`."""
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def types_of(package: str) -> str:
    """DefinitelyTyped's package for it: `@types/babel__core`."""
    return "@types/" + package.removeprefix("@").replace("/", "__")


def split_version(spec: str) -> tuple[str, str]:
    name, _, version = spec[1:].partition("@")
    return spec[:1] + name, version


def requirement_of(name: str, wanted: str) -> Requirement:
    """`wanted` is a range, a tag, an alias such as `npm:chalk@^4`, a path or an address."""
    package, wanted = name, wanted.strip()
    if wanted.startswith("npm:"):
        wanted = wanted[4:]
        # Yarn writes `npm:^4` for a plain range.
        if not re.match(r"[\^~<>=*]|v?\d+(?:\.|$)|latest$", wanted):
            package, wanted = split_version(wanted)
    entry = Requirement(package, imported_as=(name,) if name != package else ())
    if wanted.startswith(("catalog:", "patch:")):
        return entry
    if _LOCAL.match(wanted):
        return entry._replace(source=PATH)
    if ":" in wanted or "/" in wanted or wanted.endswith(".tgz"):
        return entry._replace(source="git or an address")
    # A tag such as `next` may point anywhere, and `^x.y.z` or `<version>` is a placeholder.
    is_range = re.search(r"\d", wanted) and not _TAG.fullmatch(wanted)
    return entry._replace(version=wanted) if is_range else entry

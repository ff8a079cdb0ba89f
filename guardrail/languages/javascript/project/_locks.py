"""Reads the lock files of npm, pnpm, Yarn and Bun."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from guardrail.files import table_at
from guardrail.languages._imports import Requirement
from guardrail.languages.javascript.project._manifests import read_json
from guardrail.languages.javascript.project._specs import is_valid, requirement_of, split_version

_Locked = Iterator[tuple[str, str]]
"""Each package's name, with what a manifest would write to get just that release."""

# `  '@babel/core@7.20.0':`, and in older formats `  /ms@2.1.3:` or `  /ms/2.1.3_peer@1:`
_PNPM_PACKAGE = re.compile(
    r"""^  ['"]?/?((?:@[^/\s]++/)?[^@/\s'"]++)[@/]([^\s(_'"]+?)(?:[(_][^\n]*)?['"]?:$""", re.M
)
_YARN_PACKAGE = re.compile(
    r'^"?(@?[^@\s"]++)@([^",\n]*)[^\n]*:\n(?:  [^\n]*+\n)*?  version:? "?([^"\n]++)', re.MULTILINE
)


def _npm(text: str) -> _Locked:
    fields = read_json(text)
    if not (packages := table_at(fields, "packages")):
        yield from _npm_first_format(fields)
    for path in packages:
        _, is_installed, name = path.rpartition("node_modules/")
        facts = table_at(packages, path)
        resolved = str(facts.get("resolved", ""))
        if facts.get("link"):
            yield name, "link:"
        elif is_installed and resolved and "/-/" not in resolved:
            yield name, resolved
        elif is_installed:
            yield name, f"npm:{facts.get('name', name)}@{facts.get('version', '')}"


def _npm_first_format(fields: Any) -> _Locked:
    for name in table_at(fields, "dependencies"):
        facts = table_at(fields, "dependencies", name)
        yield name, str(facts.get("version", ""))
        yield from _npm_first_format(facts)


def _pnpm(text: str) -> _Locked:
    packages = text.partition("\npackages:\n")[2].partition("\nsnapshots:\n")[0]
    yield from _PNPM_PACKAGE.findall(packages)


def _yarn(text: str) -> _Locked:
    for name, wanted, version in _YARN_PACKAGE.findall(text):
        entry = requirement_of(name, wanted)
        yield name, f"npm:{entry.package}@{version}" if not entry.source else wanted


def _bun(text: str) -> _Locked:
    for facts in table_at(read_json(text), "packages").values():
        if isinstance(facts, list) and facts:
            yield split_version(str(facts[0]))


LOCK_FILES: Mapping[str, Callable[[str], _Locked]] = {
    "package-lock.json": _npm,
    "npm-shrinkwrap.json": _npm,
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "bun.lock": _bun,
}


@lru_cache(maxsize=8)
def read_lock(file_name: str, text: str) -> tuple[Requirement, ...]:
    text = "".join(f"{line.rstrip()}\n" for line in text.split("\n"))
    pairs = dict.fromkeys(pair for pair in LOCK_FILES[file_name](text) if is_valid(pair[0]))
    return tuple(requirement_of(*pair)._replace(is_locked=True) for pair in pairs)

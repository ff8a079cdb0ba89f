"""Reads one requirement, and the arguments of pip, uv, pipx, Poetry, PDM and Pipenv."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from guardrail.languages._imports import ANOTHER_INDEX, PATH, Names, Requirement
from guardrail.languages.python import SIGNS

_CLAUSE = r"(?:[<>]=?|[=!~]=|===)\s*+v?\d[\w.*+!-]*+"
_REQUIREMENT = re.compile(
    r"\s*+(?P<name>[A-Za-z0-9][\w.-]*+)\s*+(?:\[(?P<extras>[^\]]*+)\])?\s*+"
    rf"(?:@\s*+(?P<at>\S.*)|\(?(?P<version>{_CLAUSE}(?:\s*+,\s*+{_CLAUSE})*+)?,?\)?\s*+(?:;.*)?)",
    re.ASCII | re.DOTALL,
)
# `foo=1.0` and `foo==x.y.z` name a package, though no installer takes their versions.
_LOOSE = re.compile(r"\s*+([A-Za-z0-9][\w.-]*+)(?:\[[^\]]*+\])?\s*+[<>=!~^]", re.ASCII)
_LOCATION = re.compile(r"[./~\\]|\w:\\|.*[/\\]|.*\.(?:whl|zip|tar\.gz|tgz|py|txt)$")
_ADDRESS = re.compile(r"[a-z][a-z+]*+://|git@")
_LAST_PART = re.compile(r"([\w.-]+?)(?:\.git|-\d[^/]*)?/?(?:@[^/]*)?(?:#.*)?$")
_CARET = re.compile(r"([\^~])\s*(\d+(?:\.\d+)*)(\S*)")

_INDEX_OPTIONS = ("-i", "--index-url", "--default-index", "--source", "--no-index")
_EXTRA_OPTIONS = ("--extra-index-url", "--index", "-f", "--find-links")
_FILE_OPTIONS = ("-r", "--requirement", "--requirements", "--with-requirements")
_PACKAGE_OPTIONS = ("--with", "-w", "--from", "--spec", "--preinstall")
_WITH_VALUE = re.compile(
    r"-[CEGPbcdefioprtw]|--(?:abi|bounds|branch|build-constraints?|cache-dir|categories|cert|"
    r"client-cert|color|config-(?:file|settings?)|constraints?|default-index|dest|directory|"
    r"editable|env-file|exclude-newer|exists-action|extras?|extra-index-url|features|find-links|from|"
    r"global-option|group|hash|implementation|index|index-(?:url|strategy)|install-option|"
    r"keyring-provider|link-mode|log|markers?|no-binary|no-build-isolation-package|no-group|"
    r"only-binary|only-group|optional|overrides?|package|pip-args|platform|prefix|preinstall|"
    r"prerelease|progress-bar|project|proxy|python|python-(?:platform|version)|"
    r"(?:re(?:fresh|install)|upgrade)-package|report|requirements?|resolution|retries|rev|root|"
    r"root-user-action|script|source|spec|src|suffix|tag|target|(?:default-)?timeout|torch-backend|"
    r"trusted-host|upgrade-strategy|use-(?:deprecated|feature)|wheel-dir|with|"
    r"with-(?:editable|requirements))"
)
_FLAGS = (("-f", "pipx"), ("-e", "pipx"), ("--optional", "poetry"), ("--editable", "uv"))
_PROGRAM = re.compile(r"(?:-m)?(pip|pipx|pipenv|uv|uvx|poetry|pdm|rye)[\d.]*")
# pip install rich to get colours
_PROSE = re.compile(r"and|or|if|to|for|then|first|before|in|on|is|from|with|via|as|[(#].*")


def requirement(text: str) -> Requirement | None:
    """From PEP 508's form, a path or an address. None if the text names nothing."""
    if _ADDRESS.match(text) and not text.startswith("file:"):
        egg = re.search(r"[#&]egg=([\w.-]+)", text) or _LAST_PART.search(text[-200:])
        return Requirement(egg[1] if egg else "a package", source=_source(text))
    if not (found := _REQUIREMENT.fullmatch(text)):
        return Requirement(loose[1]) if (loose := _LOOSE.match(text)) else None
    if _LOCATION.match(name := found["name"]):
        return None
    extras = tuple(re.findall(r"[\w.-]+", found["extras"] or ""))
    version, at = found["version"], found["at"]
    # uvx ruff@0.5    poetry add rich@^13
    if at and (_ADDRESS.match(at) or _LOCATION.match(at.lstrip("~"))):
        return Requirement(name, source=_source(at))
    version = poetry_version(at) if at else version and "".join(version.split())
    return Requirement(name.rstrip("."), version, extras)


def poetry_version(text: str) -> str | None:
    """Poetry's `^1.2`, `~1.2` or `1.2` as a specifier. None for any version, or alternatives."""
    if caret := _CARET.fullmatch(text := text.strip()):
        numbers = caret[2].split(".")
        zeros = len([*takewhile(lambda number: not int(number), numbers[:-1])])
        fixed = numbers[: zeros + 1] if caret[1] == "^" else numbers[:2]
        return f">={caret[2]}{caret[3]},=={'.'.join(fixed)}.*"
    if re.fullmatch(r"\d+(?:\.\d+)?", text):
        return f"=={text}.*"
    text = f"=={text}" if text[:1].isdigit() else text
    return "".join(text.split()) if re.fullmatch(rf"{_CLAUSE}(?:\s*,\s*{_CLAUSE})*", text) else None


def names_in_command(argv: Sequence[str], *, may_be_prose: bool = False) -> Names:
    start = next((at for at, word in enumerate(argv[:8]) if _PROGRAM.fullmatch(word)), None)
    if start is None:
        return Names()
    program, words = _PROGRAM.sub(r"\1", argv[start]), argv[start + 1 :]
    options, operands = _parted(words, program)
    if may_be_prose:
        operands = [*takewhile(lambda word: not _PROSE.fullmatch(word), operands)]
    asked = [e for name, value in options if name in _PACKAGE_OPTIONS for e in _each_of(value)]
    is_named = any(name in ("--from", "--spec") for name, _ in options)
    inner, is_program = Names(), program in ("uvx", "pipx") or operands[:1] == ["tool"]
    match [program, *operands]:
        case ["uvx", *rest] | ["uv", "tool", "run", *rest] | ["pipx", "run", *rest]:
            asked += [] if is_named else rest[:1]
        case ["uv" | "poetry" | "pdm" | "pipenv", "run", *rest]:
            inner = names_in_command(rest) if rest and _is_installer(rest) else inner
        case (
            ["pip", "install" | "download" | "wheel", *rest]
            | ["uv", "pip" | "tool", "install", *rest]
            | ["uv" | "poetry" | "pdm" | "rye", "add", *rest]
            | ["poetry", "self", "add", *rest]
            | ["pipx" | "pipenv", "install", *rest]
            | ["pipx", "inject", _, *rest]
        ):
            asked += [*rest, *(value for name, value in options if name in ("-e", "--editable"))]
        case _:
            return Names()
    found = (requirement(word.rstrip(",") if may_be_prose else word) for word in asked)
    entries = [each._replace(is_program=is_program) for each in found if each]
    files = (value for name, value in options if name in _FILE_OPTIONS)
    return Names(
        requirements=[*from_indexes(entries, [name for name, _ in options]), *inner.requirements],
        unreadable=[*(_unread(f) for f in files if not SIGNS.is_manifest(f)), *inner.unreadable],
    )


def from_indexes(entries: Sequence[Requirement], options: Sequence[str]) -> list[Requirement]:
    """The entries as they are under these options of pip's."""
    if any(option in _INDEX_OPTIONS for option in options):
        return [each._replace(source=each.source or ANOTHER_INDEX) for each in entries]
    if any(option in _EXTRA_OPTIONS for option in options):
        return [each._replace(other_source=ANOTHER_INDEX) for each in entries]
    return list(entries)


def _parted(words: Sequence[str], program: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Options with their values, and operands. What follows a program to run is its own."""
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("-"):
            options.append(_option(word, rest, program))
        else:
            is_run = program == "uvx" or operands in (["run"], ["tool", "run"])
            operands += [word, *rest] if is_run else [word]
    return options, operands


def _option(word: str, rest: Iterator[str], program: str) -> tuple[str, str]:
    name, has_value, value = word.partition("=")
    # pipenv install -d    pipx install -f    poetry add --optional    pip wheel -w DIR
    if (name == "-d" and program != "pip") or (name, program) in _FLAGS:
        return "", ""
    # -rdev.txt    -Ur dev.txt
    if short := re.fullmatch(r"-[Udqv]*([Gceifr])(.*)", word):
        name, has_value, value = f"-{short[1]}", short[2], short[2]
    if not has_value and _WITH_VALUE.fullmatch(name):
        value = next(rest, "")
    return "" if (name, program) == ("-w", "pip") else name, value


def _each_of(value: str) -> list[str]:
    """`--with rich,numpy` names two, and `--with "numpy>=1,<3"` one."""
    return re.split(r",(?=\s*[A-Za-z])(?![^\[]*\])", value)


def _is_installer(argv: Sequence[str]) -> bool:
    return re.match(SIGNS.installs, " ".join(argv[:8])) is not None


def _source(address: str) -> str:
    if not _ADDRESS.match(address) or address.startswith("file:"):
        return PATH
    return "git" if address.startswith("git") else "an address"


def _unread(file: str) -> str:
    return f"the packages in {file or 'a file'} were not read: name it requirements*.txt"

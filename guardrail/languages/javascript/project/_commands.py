"""Reads what a command of npm, pnpm, Yarn or Bun would install, or install and run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from guardrail.files import table_rows
from guardrail.languages._imports import Requirement
from guardrail.languages.javascript import CREATE_WORDS, INSTALL_WORDS, RUN_WORDS, RUNNERS
from guardrail.languages.javascript.project._specs import is_valid, requirement_of, split_version

_TAKES_VALUE = frozenset(
    {"--registry", "--prefix", "--workspace", "--filter", "-F", "--dir", "-C", "--cwd", "--tag"}
    | {"--omit", "--include", "--only", "--cache", "--userconfig", "--loglevel", "--before"}
    | {"--install-strategy", "--save-prefix", "--otp", "--scope", "--cpu", "--os", "--libc"}
    | {"--reporter", "--store-dir", "--network-timeout", "--modules-folder", "--cache-folder"}
    | {"--mode", "--backend", "--location", "--call", "-c", "--package", "--node-options"}
    | {"--allow-build", "--script-shell", "--fetch-retries", "--maxsockets", "--mutex"}
    | {"--network-concurrency", "--child-concurrency", "--audit-level", "--fetch-timeout"}
)
_NEVER_FETCHES = frozenset({"--help", "-h", "--no", "--no-install"})
# `npx expo install react-native-svg`
_INSTALLING_PROGRAMS = {"expo": "install", "ng": "add", "@angular/cli": "add"}
# `github:user/repo`, `user/repo`, `git@host:repo.git` or a URL
_ELSEWHERE = re.compile(r"(?!file:|link:|workspace:)(?:[\w+@.-]{2,}:|\w[\w-]*+/)[\w/]\S*+")
# `npm pkg set dependencies.zod=^3 "devDependencies[@types/node]=22"`
_ENTRY = re.compile(r"(?:dev|peer|optional)?[dD]ependencies[.\[]([\w@/.~-]++)\]?=(.*)")
_Options = dict[str, list[str]]


def read_command(argv: Sequence[str]) -> list[Requirement]:
    tool, options = argv[0], _Options()
    words = _operands(tool, argv[1:], options)
    action = "exec" if tool in RUNNERS else next(words, "")
    if action in ("global", "workspace"):
        action = [next(words, "") for _ in range(1 if action == "global" else 2)][-1]
    if tool == "deno":
        wanted = _requirements(word for word in words if word.startswith("npm:"))
    elif action in ("pkg", "pm"):
        wanted = [requirement_of(*found.groups()) for found in map(_ENTRY.match, words) if found]
    elif action in INSTALL_WORDS:
        wanted = _requirements(words)
    elif action in CREATE_WORDS and (tool == "npm" or action == "create"):
        wanted = _programs([_initializer(next(words, ""))])
    # `pnpm exec` and `yarn exec` run only what is installed.
    elif action in RUN_WORDS and (action != "exec" or tool not in ("pnpm", "yarn", "bun")):
        wanted = _running(words, options)
    else:
        return []
    if not _NEVER_FETCHES.isdisjoint(options):
        return []
    if "--registry" in options:
        return [each._replace(source="the registry that the command names") for each in wanted]
    return wanted


def _operands(tool: str, arguments: Sequence[str], options: _Options) -> Iterator[str]:
    """Fills `options` as it goes, since those after a program's name are the program's own."""
    rest = iter(arguments)
    for word in rest:
        # `npm install --save-optional false`
        if not word.startswith("-"):
            yield from () if word in ("true", "false") else (word,)
            continue
        flag, equals, value = word.partition("=")
        if flag == "-p" and (tool in RUNNERS or "dlx" in arguments):
            flag = "--package"
        # To pnpm, `-w` means the workspace's root.
        if not equals and (flag in _TAKES_VALUE or (flag == "-w" and tool in ("npm", "npx"))):
            value = next(rest, "")
        options.setdefault(flag, []).append(value)


def _running(words: Iterator[str], options: _Options) -> list[Requirement]:
    program = next(words, "")
    if packages := options.get("--package"):
        return _programs(packages)
    name, _ = split_version(program)
    installs = name in _INSTALLING_PROGRAMS and next(words, "") == _INSTALLING_PROGRAMS[name]
    package = _packages_of_programs().get(program, program)
    return _programs([package]) + (_requirements(words) if installs else [])


def _initializer(spec: str) -> str:
    """`npm create vite` runs `create-vite`, and `npm create @acme/app` `@acme/create-app`."""
    name, version = split_version(spec)
    scope, _, rest = name.partition("/") if name.startswith("@") else ("", "", name)
    if not (scope or rest[:1].isalnum()):
        return ""
    package = "/".join(filter(None, (scope, f"create-{rest}" if rest else "create")))
    return f"{package}@{version}"


def _programs(specs: Iterable[str]) -> list[Requirement]:
    return [each._replace(is_program=True) for each in _requirements(specs)]


def _requirements(specs: Iterable[str]) -> list[Requirement]:
    """Without `<name>`, `...`, a folder or an archive, none of which is fetched."""
    found = []
    for spec in (each.removeprefix("npm:") for each in specs):
        name, version = split_version(spec)
        if _ELSEWHERE.fullmatch(spec) and not version.startswith("npm:"):
            found.append(Requirement(spec, source="git or an address"))
        elif is_valid(name) and not name.endswith((".tgz", ".tar.gz", ".tar")):
            found.append(requirement_of(name, version))
    return found


@cache
def _packages_of_programs() -> dict[str, str]:
    rows = table_rows(Path(__file__).parents[1] / "data" / "programs.tsv")
    return {row[0]: row[1] for row in rows}

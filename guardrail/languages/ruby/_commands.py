"""Reads the gems that `gem install`, `gem exec`, `gem fetch` and `bundle add` name."""

import re
from collections.abc import Callable, Sequence

from guardrail.languages._imports import ANOTHER_INDEX, PATH, Names, Requirement
from guardrail.languages.ruby import GEM_ACTIONS

_SHORT = {"-v": "--version", "-s": "--source", "-r": "--require"}
_SHARED = {"-v", "--version", "-s", "--source"}
_GEMS_WITH_VALUES = _SHARED | {
    *("-i", "--install-dir", "-n", "--bindir", "--build-root", "--platform", "-P"),
    *("--trust-policy", "--without", "-B", "--bulk-threshold", "--config-file", "-p"),
    *("--http-proxy", "-g", "--file", "--gem", "--target-rbconfig"),
}
_BUNDLERS_WITH_VALUES = _SHARED | {
    *("-g", "--group", "-r", "--require", "--path", "--git", "--github", "--branch", "--ref"),
    *("--glob", "--retry", "--gemfile"),
}
_ELSEWHERE = {"--path": PATH, "--git": "git", "--github": "git"}
# `<gem_name>`, `$NAME` and `...` are no names.
_NAME = re.compile(r"(\w[\w./-]*+)(?::(.+))?")


def read_command(argv: Sequence[str], is_registry: Callable[[str, bool], bool]) -> Names:
    is_bundler, action = argv[0].startswith("bundle"), "".join(argv[1:2])
    if is_bundler and action == "gem":
        return Names(own=argv[2:3])
    if action not in (("add",) if is_bundler else GEM_ACTIONS):
        return Names()
    is_run = action == "exec"
    words, options = _split(
        argv[2:], _BUNDLERS_WITH_VALUES if is_bundler else _GEMS_WITH_VALUES, is_run
    )
    # gem exec --gem cocoapods pod init
    if is_run and (chosen := options.get("--gem") or options.get("-g")):
        words = [chosen]
    source = next((kind for option, kind in _ELSEWHERE.items() if option in options), "")
    if "--source" in options and not is_registry(options["--source"], False):
        source = ANOTHER_INDEX
    required = (options["--require"],) if "--require" in options else ()
    version = options.get("--version")
    return Names(
        requirements=[
            Requirement(named[1], named[2] or version, (), source, required, is_program=is_run)
            for word in words
            if not word.endswith(".gem") and (named := _NAME.fullmatch(word))
        ]
    )


def _split(
    arguments: Sequence[str], with_values: set[str], ends_at_a_name: bool
) -> tuple[list[str], dict[str, str]]:
    words, options, rest = [], {}, iter(arguments)
    for word in rest:
        # What follows goes to the compiler: gem install pg -- --with-pg-dir /opt/pg
        if word == "--":
            break
        if not word.startswith("-"):
            words.append(word)
            if ends_at_a_name:
                break
            continue
        option, value = word.partition("=")[::2] if word[1:2] == "-" else (word[:2], word[2:])
        if option in with_values:
            options[_SHORT.get(option, option)] = value or next(rest, "")
    return words, options

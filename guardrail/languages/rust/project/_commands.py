"""Reads what a cargo command would add, install or create."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from guardrail.languages.rust.project._manifest import PUBLIC_REGISTRY, Entry, SourceKind

_TAKES_VALUE = frozenset(
    {"--features", "--rename", "--package", "--manifest-path", "--lockfile-path", "--path", "--git"}
    | {"--branch", "--tag", "--rev", "--registry", "--index", "--target", "--target-dir", "--base"}
    | {"--version", "--vers", "--root", "--bin", "--example", "--profile", "--jobs", "--color"}
    | {"--config", "--name", "--edition", "--vcs", "--message-format", "-Z", "-C"}
    # These are cargo-binstall's.
    | {"--strategies", "--disable-strategies", "--log-level", "--targets", "--install-path"}
    | {"--bin-dir", "--pkg-fmt", "--pkg-url", "--rate-limit", "--min-tls-version", "--settings"}
    | {"--root-certificates", "--github-token", "--maximum-resolution-timeout", "--cargo-root"}
)
_SHORT = {"-F": "--features", "-p": "--package", "-j": "--jobs", "-Z": "-Z", "-C": "-C"}


class Command(NamedTuple):
    added: tuple[Entry, ...] = ()
    installed: tuple[Entry, ...] = ()
    """Programs, which no code imports."""
    created: str | None = None
    """The name of a new package."""


def read_command(argv: Sequence[str]) -> Command:
    words, options = _split(argv[1:])
    if not words or "--help" in options or "-h" in options:
        return Command()
    action, operands = words[0], words[1:]
    if action in ("new", "init"):
        folders = [PurePosixPath(each.replace("\\", "/")).name for each in operands]
        return Command(created=next(filter(None, [*options.get("--name", ()), *folders]), None))
    if action == "add":
        return Command(added=_entries(operands, options))
    if action in ("install", "binstall"):
        return Command(installed=_entries(operands, options))
    return Command()


def _split(arguments: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    words: list[str] = []
    options: dict[str, list[str]] = {}
    rest = iter(arguments)
    for word in rest:
        if word.startswith("+") and not words:
            continue
        if not word.startswith("-"):
            words.append(word)
            continue
        flag, equals, value = word.partition("=")
        if word[:2] in _SHORT:
            flag, value = _SHORT[word[:2]], word[2:].removeprefix("=")
        # `cargo new --bin` takes no value, while `cargo install --bin` does.
        is_switch = flag == "--bin" and words[:1] not in (["install"], ["binstall"])
        if flag in _TAKES_VALUE and not (value or equals or is_switch):
            value = next(rest, "")
        options.setdefault(flag, []).append(value)
    return words, options


def _entries(operands: Sequence[str], options: dict[str, list[str]]) -> tuple[Entry, ...]:
    def last(flag: str) -> str | None:
        return options.get(flag, [""])[-1] or None

    source: SourceKind = "public"
    if path := last("--path"):
        source = "path"
        operands = operands or [PurePosixPath(path).name]
    elif address := last("--git"):
        source = "git"
        operands = operands or [PurePosixPath(address).name.removesuffix(".git")]
    elif last("--index") or last("--registry") not in (None, PUBLIC_REGISTRY):
        source = "registry"
    features: dict[str, list[str]] = {}
    for feature in " ".join(options.get("--features", ())).replace(",", " ").split():
        owner, _, name = feature.rpartition("/")
        features.setdefault(owner, []).append(name)
    specs = [spec.partition("@") for spec in operands if spec and _is_spec(spec)]
    return tuple(
        Entry(
            last("--rename") or package,
            package,
            (version if version != "latest" else None) or last("--version") or last("--vers"),
            (*features.get(package, ()), *(features.get("", ()) if len(specs) == 1 else ())),
            "--no-default-features" not in options,
            source,
            path,
        )
        for package, _, version in specs
    )


def _is_spec(word: str) -> bool:
    """False for `<crate>`, `...`, a variable or a path, none of which names a package."""
    name = word.partition("@")[0]
    return name.replace("-", "_").isidentifier() or name.isalnum()

"""What the user's Ruby says of itself, and what their Bundler settings hold."""

import json
import os
import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from guardrail._errors import GuardrailError
from guardrail.files import read_text

MISSING = "Ruby was not found: install it, on Debian with `apt install ruby`"
_DESCRIBE = """
require "json"
puts JSON.generate([RbConfig.ruby, RUBY_VERSION, RbConfig::CONFIG["prefix"], $LOAD_PATH, Gem.path,
                    Gem.sources.to_a, Gem.default_sources])
"""
# With either, Ruby may run a Gemfile as it starts.
_UNSAFE_VARIABLES = ("RUBYOPT", "RUBYGEMS_GEMDEPS", "BUNDLER_SETUP")


class Ruby(NamedTuple):
    program: str
    """The interpreter itself, and no version manager's shim."""
    version: str
    prefix: str
    load_path: list[str]
    gem_homes: list[str]
    sources: list[str]
    """Where `gem` installs from."""
    public_sources: list[str]


def find_ruby() -> Ruby | None:
    program = shutil.which("ruby")
    chosen_by = ("GEM", "RUBY", "RBENV", "ASDF", "HOME", "XDG")
    variables = tuple(each for each in environment().items() if each[0].startswith(chosen_by))
    return _described(program, variables) if program else None


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _UNSAFE_VARIABLES}


def is_users_source(address: str) -> bool:
    """Whether it is the public registry or one that `gem` uses. Only Ruby knows, if it is there."""
    ruby = find_ruby()
    return not ruby or _place(address) in map(_place, ruby.public_sources + ruby.sources)


def bundler_settings(project: Path | None) -> dict[str, str]:
    """The project's outrank the variables, which outrank the user's."""
    home = Path(os.environ.get("BUNDLE_USER_HOME") or Path.home() / ".bundle")
    settings = _settings_in(Path(os.environ.get("BUNDLE_USER_CONFIG") or home / "config"))
    settings |= {name: value for name, value in os.environ.items() if name.startswith("BUNDLE_")}
    folder = os.environ.get("BUNDLE_APP_CONFIG") or ".bundle"
    return settings | (_settings_in(project / folder / "config") if project else {})


def as_bundler_reaches(source: str, settings: Mapping[str, str]) -> str:
    """The source's mirror if it has one, with the credentials that are set for that."""
    parts = urlsplit(source := _setting("mirror.", source, settings) or source)
    secret = _setting("", source, settings)
    if secret and not parts.username:
        user = ":".join(quote(unquote(each), safe="") for each in secret.split(":", 1))
        source = parts._replace(netloc=f"{user}@{parts.netloc}").geturl()
    return source.rstrip("/")


def _setting(prefix: str, address: str, settings: Mapping[str, str]) -> str:
    """One that is keyed by an address or its host: `BUNDLE_MIRROR__GEMS__EXAMPLE`."""
    keys = [address.rstrip("/") + "/", urlsplit(address).hostname or ""]
    for key in ["all", *keys] if prefix else keys:
        name = f"bundle_{prefix}{key}".upper().replace(".", "__")
        if value := settings.get(name.replace("-", "___")) or settings.get(name):
            return value
    return ""


def _settings_in(file: Path) -> dict[str, str]:
    if not file.is_file():
        return {}
    import yaml

    try:
        settings = yaml.load(read_text(file), yaml.BaseLoader) or {}
        return {name: str(value) for name, value in settings.items()}
    except (yaml.YAMLError, AttributeError) as error:
        raise GuardrailError(f"{file} is not a YAML table of Bundler's settings") from error


def _place(address: str) -> str:
    return address.partition("://")[2].rpartition("@")[2].rstrip("/").lower().removeprefix("www.")


@lru_cache(maxsize=8)
def _described(program: str, _variables: object) -> Ruby | None:
    from guardrail.gates import Budget, Undecided, run

    try:
        said = run([program, "-e", _DESCRIBE], Budget(20), env=environment())
        return Ruby(*json.loads(said.stdout))
    except (Undecided, ValueError):
        return None

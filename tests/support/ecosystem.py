"""Installs other projects' programs once, each in an environment of its own."""

import hashlib
import sys

from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.command import output_of
from tests.support.needs import ROOT, program

_CACHE = user_cache_path("guardrail-tests")


def python_env(name, *requirements, python=sys.executable):
    """The `bin` folder of an environment with these requirements. "." is this checkout."""
    arguments = [word for each in requirements for word in _pip_words(each)]
    manifest = (ROOT / "pyproject.toml").read_text() + str(ROOT) if "-e" in arguments else ""

    def install(folder):
        output_of(sys.executable, "-m", "uv", "venv", "--clear", "--python", python, folder)
        output_of(sys.executable, "-m", "uv", "pip", "install", "--python", folder, *arguments)

    return _installed(name, (*arguments, str(python), manifest), install) / "bin"


def node_env(name, *packages):
    """A folder whose node_modules holds these packages."""
    npm = program("npm")

    def install(folder):
        folder.mkdir(exist_ok=True)
        output_of(npm, "install", "--no-audit", "--no-fund", "--prefix", folder, *packages)

    return _installed(name, packages, install)


def _pip_words(requirement):
    is_checkout = requirement == "." or requirement.startswith(".[")
    return ("-e", f"{ROOT}{requirement[1:]}") if is_checkout else (requirement,)


def _installed(name, contents, install):
    _CACHE.mkdir(parents=True, exist_ok=True)
    folder = _CACHE / name
    stamp = _CACHE / f"{name}.installed"
    digest = hashlib.sha256(repr(contents).encode()).hexdigest()
    with FileLock(_CACHE / f"{name}.lock"):
        if not (folder.exists() and stamp.exists() and stamp.read_text() == digest):
            stamp.unlink(missing_ok=True)
            install(folder)
            stamp.write_text(digest)
    return folder

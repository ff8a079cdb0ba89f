"""Asks the registry through the user's own cargo, so that their mirrors and proxies apply.

Cargo has no command that reads an index. So it is asked to resolve a manifest that wants an
impossible version of every name: it fetches their index files together, downloads and builds
nothing, and fails. It does so in a fresh home that borrows the user's settings. Every index file
there is then from this run, and no build of the user's holds the lock.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from guardrail.files import printable
from guardrail.inventory._cargo_home import cargo_home, config_in
from guardrail.inventory._crate import CrateInfo, from_index
from guardrail.inventory.live._cargo_config import Source, source_for
from guardrail.inventory.live._registry import (
    NOT_AN_INDEX,
    TIMED_OUT,
    Heard,
    Outage,
    without_secrets,
)

_MANIFEST = """\
package = { name = "guardrail-probe", version = "0.0.0", edition = "2021" }
lib = { path = "lib.rs" }
workspace = {}
[dependencies]
"""
_NO_VERSION = "error: failed to select a version"
_NO_PACKAGE = "error: no matching package"


class _Probe(NamedTuple):
    source: Source
    scratch: Path
    deadline: float


class Cargo:
    def __init__(self, project: Path | None) -> None:
        self._source = source_for(project or Path.cwd())

    def address(self) -> str:
        return self._source.address

    def fetch(
        self, names: Mapping[str, Heard | None], deadline: float
    ) -> dict[str, Heard | Outage]:
        try:
            with tempfile.TemporaryDirectory(
                prefix="guardrail-lookup-", ignore_cleanup_errors=True
            ) as scratch:
                probe = _Probe(self._source, Path(scratch), deadline)
                if self._source.kind == "sparse":
                    return _from_index_files(list(names), probe)
                return {name: _from_message(name, probe) for name in names}
        except OSError as error:
            return dict.fromkeys(names, Outage(f"cargo could not be run ({error})"))


def _from_index_files(names: list[str], probe: _Probe) -> dict[str, Heard | Outage]:
    home = probe.scratch / "home"
    home.mkdir()
    # A mirror may want a token. Cargo reads it through the link; Guardrail never does.
    for file in ("credentials", "credentials.toml"):
        with suppress(OSError):
            (home / file).symlink_to(cargo_home() / file)
    # Cargo reads every dependency's index file before it reports that one cannot be resolved.
    if isinstance(complaint := _resolve(names, probe, home), Outage):
        return dict.fromkeys(names, complaint)
    files = {file.name: file for file in home.glob("registry/index/*/**/*") if file.is_file()}
    if "config.json" not in files or (_NO_VERSION in complaint and files.keys().isdisjoint(names)):
        return dict.fromkeys(names, Outage("this cargo keeps its index in a way that is not known"))
    return {n: _read(files[n]) if n in files else Heard(None, time.time()) for n in names}


def _read(file: Path) -> Heard | Outage:
    """Cargo keeps a header, then versions and their lines of JSON, with a zero after each."""
    lines = (field for field in file.read_bytes().split(b"\0") if field.startswith(b"{"))
    try:
        return Heard(from_index(lines), time.time())
    except ValueError:
        return NOT_AN_INDEX


def _from_message(name: str, probe: _Probe) -> Heard | Outage:
    """For a git index or a folder, which leave no files to read: says only whether it exists."""
    if isinstance(complaint := _resolve([name], probe, cargo_home()), Outage):
        return complaint
    if _NO_VERSION in complaint:
        return Heard(CrateInfo(name), time.time())
    respelt = re.search(r"perhaps you meant: +([\w-]+)", complaint)
    if respelt and respelt[1].lower() == name:
        return Heard(CrateInfo(respelt[1]), time.time())
    if probe.source.kind == "folder":
        return Outage("cargo takes its crates from a folder, which holds only some of them")
    return Heard(None, time.time())


def _resolve(names: Iterable[str], probe: _Probe, home: Path) -> str | Outage:
    """What the resolver complained of, once the registry has answered for every name."""
    if (program := shutil.which("cargo")) is None:
        return Outage("cargo is not installed; install Rust, or set `index_url` or `inventory`")
    manifest = probe.scratch / "Cargo.toml"
    wanted = (
        f'd{at} = {{ package = "{name}", version = "=0.0.0-guardrail-probe" }}\n'
        for at, name in enumerate(names)
    )
    manifest.write_text(_MANIFEST + "".join(wanted))
    options = ["net.retry=0", 'registries.crates-io.protocol="sparse"']
    if home != cargo_home() and (config := config_in(cargo_home())):
        options.insert(0, str(config))
    if probe.source.is_projects:
        options.append('source.crates-io.replace-with="guardrail-mirror"')
        options.append(f"source.guardrail-mirror.registry={json.dumps(probe.source.address)}")
    command = [str(Path(program).absolute()), "generate-lockfile", "--color=never"]
    command += [f"--manifest-path={manifest}", *(f"--config={option}" for option in options)]
    try:
        complaint = subprocess.run(
            command,
            # Cargo and rustup obey files in the working folder and in every folder above it.
            cwd=probe.scratch.anchor,
            env={**os.environ, "CARGO_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=max(probe.deadline - time.monotonic(), 0),
        ).stderr.decode(errors="replace")
    except subprocess.TimeoutExpired:
        return TIMED_OUT
    # Offline, cargo words a real crate that it has not seen just like an invented one.
    if "offline mode" in complaint:
        return Outage("cargo is set to work offline")
    if _NO_VERSION in complaint or _NO_PACKAGE in complaint:
        return complaint
    return Outage(f"cargo failed: {_root_cause(complaint)}")


def _root_cause(complaint: str) -> str:
    cause = re.split(r"Caused by:|^error:", complaint.partition("  body:")[0], flags=re.M)[-1]
    return printable(without_secrets(cause.strip().partition("\n")[0])[:200]) or "no message"

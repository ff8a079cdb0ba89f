"""Asks the registry through the user's own cargo, so that their mirrors and proxies apply.

Cargo has no command that reads an index. So it is asked to resolve a manifest that wants an
impossible version of every name: it fetches their index files together, downloads and builds
nothing, and fails. It does so in a fresh home that borrows the user's settings. Every index file
there is then from this run, and no build of the user's holds the lock.
"""

import re
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from guardrail.gates import Budget, Undecided
from guardrail.inventory import NOT_AN_INDEX, TIMED_OUT, Lookup, Outage, Package
from guardrail.languages.rust.project._config import read_config
from guardrail.languages.rust.project._launch import launch_cargo, root_cause
from guardrail.languages.rust.registry._releases import read_index_file

_MANIFEST = """\
package = { name = "guardrail-probe", version = "0.0.0", edition = "2021" }
lib = { path = "lib.rs" }
workspace = {}
[dependencies]
"""
_NO_VERSION = "error: failed to select a version"
_NO_PACKAGE = "error: no matching package"
_WITHOUT_CARGO = (
    "To look names up without it, set `index_url` to the address of the registry's sparse index "
    "(the Cargo Book gives it, under Registry Index), or `inventory` to a list of names"
)


class Cargo:
    def __init__(self, project: Path | None) -> None:
        self._config = read_config(project or Path.cwd())
        self._kind, self.address = self._config.index

    def fetch(
        self, names: Mapping[str, Lookup | None], deadline: float
    ) -> dict[str, Lookup | Outage]:
        if self._config.fault:
            return dict.fromkeys(names, Outage(self._config.fault))
        try:
            with tempfile.TemporaryDirectory(
                prefix="guardrail-lookup-", ignore_cleanup_errors=True
            ) as scratch:
                if self._kind == "sparse":
                    return self._from_index_files(list(names), Path(scratch), deadline)
                return {name: self._from_message(name, Path(scratch), deadline) for name in names}
        except (OSError, Undecided) as error:
            cause = f"cargo could not be run ({error}). {_WITHOUT_CARGO}"
            return dict.fromkeys(names, Outage(cause))

    def _from_index_files(
        self, names: list[str], scratch: Path, deadline: float
    ) -> dict[str, Lookup | Outage]:
        home = scratch / "home"
        # Cargo reads every dependency's index file before it reports that one cannot be resolved.
        if isinstance(complaint := self._resolve(names, scratch, deadline, home), Outage):
            return dict.fromkeys(names, complaint)
        files = {file.name: file for file in home.glob("registry/index/*/**/*") if file.is_file()}
        has_none = files.keys().isdisjoint(names)
        if "config.json" not in files or (_NO_VERSION in complaint and has_none):
            outage = Outage("this cargo keeps its index in a way that is not known")
            return dict.fromkeys(names, outage)
        return {n: _read(files[n]) if n in files else Lookup(None, time.time()) for n in names}

    def _from_message(self, name: str, scratch: Path, deadline: float) -> Lookup | Outage:
        """For a git index or a folder, which leave no files to read: only whether it exists."""
        if isinstance(complaint := self._resolve([name], scratch, deadline), Outage):
            return complaint
        if _NO_VERSION in complaint:
            return Lookup(Package(name), time.time())
        respelt = re.search(r"perhaps you meant: +([\w-]+)", complaint)
        if respelt and respelt[1].lower() == name:
            return Lookup(Package(respelt[1]), time.time())
        if self._kind == "folder":
            return Outage("cargo takes its crates from a folder, which holds only some of them")
        return Lookup(None, time.time())

    def _resolve(
        self, names: Iterable[str], scratch: Path, deadline: float, home: Path | None = None
    ) -> str | Outage:
        """What the resolver complained of, once the registry has answered for every name."""
        manifest = scratch / "Cargo.toml"
        wanted = (
            f'd{at} = {{ package = "{name}", version = "=0.0.0-guardrail-probe" }}\n'
            for at, name in enumerate(names)
        )
        manifest.write_text(_MANIFEST + "".join(wanted))
        budget = Budget(max(deadline - time.monotonic(), 0))
        config = self._config.for_lookups | {
            "net": {"retry": 0},
            "registries": {
                **self._config.for_lookups.get("registries", {}),
                "crates-io": {"protocol": "sparse"},
            },
        }
        done = launch_cargo(["generate-lockfile"], manifest, budget, config=config, home=home)
        if done.limit:
            return TIMED_OUT
        # Offline, cargo words a real crate that it has not seen just like an invented one.
        if "offline mode" in done.stderr:
            return Outage("cargo is set to work offline")
        if _NO_VERSION in done.stderr or _NO_PACKAGE in done.stderr:
            return done.stderr
        return Outage(f"cargo failed: {root_cause(done.stderr)}")


def _read(file: Path) -> Lookup | Outage:
    """Cargo keeps a header, then versions and their lines of JSON, with a zero after each."""
    lines = (field for field in file.read_bytes().split(b"\0") if field.startswith(b"{"))
    try:
        return Lookup(read_index_file(lines), time.time())
    except ValueError:
        return NOT_AN_INDEX

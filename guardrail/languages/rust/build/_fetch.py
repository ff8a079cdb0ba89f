"""Runs the user's cargo outside the sandbox, with their mirrors and proxies. It builds nothing."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from guardrail.gates import Interrupted, run
from guardrail.languages import DEFAULT
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.project._config import cargo_home

_PASSWORD = re.compile(r"(?<=//)[^/\s]*@")
_FOR_FETCHING = ("source", "registries")


class FetchFailed(Interrupted):
    def __init__(self, doing: str, stderr: str, *, offline: bool) -> None:
        self.complaint = _PASSWORD.sub("", stderr[max(stderr.find("error:"), 0) :]).strip()[:2000]
        causes = re.split(r"Caused by:|^error:", self.complaint, flags=re.MULTILINE)
        cause = causes[-1].strip().partition("\n")[0]
        if offline and "offline" in stderr:
            cause = f"`offline` is set, and cargo has no local copy ({cause})"
        super().__init__(f"{doing} failed: {cause}")


def registry_identity(job: Job) -> object:
    """Differs wherever the same requirements may resolve differently."""
    files = (cargo_home() / name for name in ("config", "config.toml"))
    config = [(file, file.stat().st_mtime_ns) for file in files if file.exists()]
    mirrors = sorted(item for item in os.environ.items() if item[0].endswith("_INDEX"))
    return config, mirrors, job.settings.registry_of(DEFAULT).index_url


def run_cargo_outside(job: Job, layout: Layout, arguments: Sequence[str | Path], doing: str) -> str:
    """Returns cargo's output."""
    config = {key: dict(layout.config[key]) for key in _FOR_FETCHING if key in layout.config}
    if url := job.settings.registry_of(DEFAULT).index_url:
        # A name that was found in one index must not be fetched from another.
        index = {"registry": f"sparse+{url.removeprefix('sparse+').rstrip('/')}/"}
        replacement = {"crates-io": {"replace-with": "guardrail-index"}, "guardrail-index": index}
        config["source"] = config.get("source", {}) | replacement
    file = job.workspace.emptied("fetch") / "config.toml"
    file.write_text(tomli_w.dumps(config), encoding="utf-8")
    command = [job.toolchain.cargo, *arguments, "--manifest-path", layout.manifest]
    command += ["--config", file, "--color=never", *["--offline"] * job.settings.offline]
    env = {
        **os.environ,
        "RUSTC": str(job.toolchain.rustc),
        "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
        "CARGO_CACHE_RUSTC_INFO": "0",
        "CARGO_TERM_QUIET": "false",
    }
    finished = run(command, job.budget, env=env, doing=doing)
    if finished.limit:
        raise job.budget.exceeded(finished.limit, doing)
    if finished.code != 0:
        raise FetchFailed(doing, finished.stderr, offline=job.settings.offline)
    return finished.stdout

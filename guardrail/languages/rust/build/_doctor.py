"""What the gates need from this machine, and how to get what is missing."""

import os
import re
import shutil
import sys
from pathlib import Path

from guardrail._settings import Settings
from guardrail.gates import Budget, Undecided, find_sandbox, run
from guardrail.languages._language import Tool
from guardrail.languages.rust.project._toolchain import INSTALL_RUST, find_toolchain
from guardrail.languages.rust.verus import try_verus


def diagnose(settings: Settings) -> list[Tool]:
    compiles = bool({"lockfile", "cargo", "tests", "run"} & set(settings.gates))
    try:
        toolchain = find_toolchain(settings.project)
        cargo, rustc = _version(toolchain.cargo), _version(toolchain.rustc)
    except Undecided:
        cargo = rustc = None
    no_rust = f"No code can be compiled: {INSTALL_RUST}."
    no_linker = "Build scripts, macros and tests cannot be linked: install gcc or clang."
    try:
        verus, no_verus = try_verus(), ""
    except Undecided as error:
        verus, no_verus = None, f"Verus code stays unverified. {error}."
    sandbox = find_sandbox()
    no_sandbox = f"There is no sandbox: {sandbox.problem}. " + (
        "`trust_unsandboxed` is set, so all build code and tests run unconfined."
        if settings.trust_unsandboxed
        else "Only the build code of well-known and locked crates runs, and no tests. On Linux, "
        "install the package `bubblewrap` and allow user namespaces."
    )
    tools = [
        ("cargo", cargo, compiles, no_rust),
        ("rustc", rustc, compiles, no_rust),
        ("bubblewrap", _version(sandbox.bubblewrap), False, no_sandbox),
        ("verus", verus, False, no_verus),
    ]
    if sys.platform != "win32":
        tools.insert(2, ("cc", _version(shutil.which("cc")), False, no_linker))
    return [Tool(name, found, must, "" if found else advice) for name, found, must, advice in tools]


def _version(program: str | Path | None) -> str | None:
    if program is None:
        return None
    try:
        finished = run([program, "--version"], Budget(20), env=os.environ)
    except Undecided:
        return None
    number = re.search(r"\d+\.\d+[\w.-]*", finished.stdout)
    return (number[0] if number else "unknown version") if finished.code == 0 else None

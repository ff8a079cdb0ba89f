"""What the gates run on: the toolchain, the sandbox, limits and warm workspaces."""

from guardrail.gates.machine._process import Budget, Finished, run
from guardrail.gates.machine._sandbox import Sandbox, View, find_sandbox
from guardrail.gates.machine._toolchain import (
    INSTALL_RUST,
    Toolchain,
    find_toolchain,
    host_conditions,
)
from guardrail.gates.machine._workspace import (
    WORKERS,
    Cache,
    Workspace,
    clean,
    digest,
    lease,
    relative_to,
    remove,
    state_folder,
    write_source,
)

__all__ = [
    "INSTALL_RUST",
    "WORKERS",
    "Budget",
    "Cache",
    "Finished",
    "Sandbox",
    "Toolchain",
    "View",
    "Workspace",
    "clean",
    "digest",
    "find_sandbox",
    "find_toolchain",
    "host_conditions",
    "lease",
    "relative_to",
    "remove",
    "run",
    "state_folder",
    "write_source",
]

"""What every language's gates run on: the sandbox, limits, warm workspaces and outcomes."""

from guardrail.gates._cases import same_value
from guardrail.gates._codehalu import codehalu
from guardrail.gates._outcome import MOST_FINDINGS, Interrupted, Outcome, Undecided, failure, worst
from guardrail.gates._process import Budget, Finished, run
from guardrail.gates._runs import Input, Ran
from guardrail.gates._sandbox import Sandbox, View, find_sandbox
from guardrail.gates._workspace import (
    WORKERS,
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
    "MOST_FINDINGS",
    "WORKERS",
    "Budget",
    "Finished",
    "Input",
    "Interrupted",
    "Outcome",
    "Ran",
    "Sandbox",
    "Undecided",
    "View",
    "Workspace",
    "clean",
    "codehalu",
    "digest",
    "failure",
    "find_sandbox",
    "lease",
    "relative_to",
    "remove",
    "run",
    "same_value",
    "state_folder",
    "worst",
    "write_source",
]

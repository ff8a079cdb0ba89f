"""The id that a coding agent gives its conversation, for the programs that it starts."""

import os

_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


def surrounding_conversation() -> str | None:
    return next(filter(None, map(os.environ.get, _VARIABLES)), None)

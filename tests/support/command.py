"""Runs the installed `guardrail` command as a user would."""

import os
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def guardrail(*arguments, stdin=b"", folder=BIN, cwd=None, **variables):
    """The finished process, with its output as text. A traceback fails the test."""
    done = subprocess.run(
        [folder / "guardrail", *arguments],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done

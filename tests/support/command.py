"""Runs programs, and the installed `guardrail` command as a user would."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.needs import ROOT

BIN = Path(sys.executable).parent


def guardrail(*arguments, stdin=b"", folder=BIN, cwd=None, **variables):
    """The finished process, with its output as text. A traceback fails the test."""
    done = subprocess.run(
        [folder / "guardrail", *arguments],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        cwd=cwd,
        env=_environment(variables),
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def output_of(*command, cwd=ROOT, **variables):
    """What the program printed. It must succeed."""
    done = subprocess.run(
        command, cwd=cwd, env=_environment(variables), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def _environment(variables):
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}

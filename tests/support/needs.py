"""What a test needs from the machine, and what happens when it is missing."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def program(*names):
    """The first of these programs on PATH. Without one a test is skipped, but fails in CI."""
    for name in names:
        if found := shutil.which(name):
            return found
    return missing(f"{names[0]} is not installed")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared_data(name):
    """Public data that is read in place, since the project may not contain it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside this checkout")
    return path

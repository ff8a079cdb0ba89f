"""Reads the tables that ship in data/ folders. Each begins with a comment on how it was made."""

from pathlib import Path


def table_rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]

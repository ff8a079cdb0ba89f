"""Reads the tables that ship in data/. Each begins with how it was made."""

from pathlib import Path

_FOLDER = Path(__file__).parent / "data"


def table_text(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def table_rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in table_text(name).splitlines() if line[:1] not in "#"]

"""A shipped table of the names in code that differ from their packages' names.

Each row of `Registry.alias_table` is a name, a tab, and the packages that provide it, the usual one
first, with spaces between. A package that is in the table at all has a row for each of its names.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from guardrail.files import table_rows
from guardrail.inventory._registry import Candidate, Registry

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from guardrail._answers import Question


class ImportTable:
    """It serves as `Registry.import_names`: `lambda *_: ImportTable.of(REGISTRY)`."""

    def __init__(self, rows: Iterable[list[str]], key_of: Callable[[str], str]) -> None:
        self._key_of = key_of
        self._packages = {row[0]: tuple(row[1].split()) for row in rows}
        self._names: dict[str, list[str]] = {}
        for name, packages in self._packages.items():
            for package in packages:
                self._names.setdefault(key_of(package), []).append(name)
        self._meant = {
            key_of(name): packages[0]
            for name, packages in self._packages.items()
            if key_of(name) not in self._names
        }

    @staticmethod
    @cache
    def of(registry: Registry) -> ImportTable:
        rows = table_rows(registry.alias_table) if registry.alias_table else []
        return ImportTable(rows, registry.key_of)

    def packages_of(self, name: str) -> tuple[str, ...]:
        return self._packages.get(name, ())

    def names_of(self, package: str) -> list[str]:
        return self._names.get(self._key_of(package), [])

    def meant_by(self, package: str) -> str | None:
        """The package that someone wants who asks for its name in code, such as `sklearn`."""
        return self._meant.get(self._key_of(package))

    def packages_for(
        self, question: Question, in_snapshot: Callable[[str], str | None]
    ) -> Iterable[Candidate]:
        packages = self.packages_of(question.name) or (question.name,)
        return [Candidate(self._key_of(package)) for package in packages]

    def library_of(self, package: str, imported_as: str | None) -> str:
        names = self.names_of(package)
        if imported_as and (imported_as in names or not names):
            return imported_as
        return names[0] if names else package

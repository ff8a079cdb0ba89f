"""Turns a database dump, an index, a vendor folder or a list into a snapshot."""

from guardrail.inventory.importing._draft import unfinished_import
from guardrail.inventory.importing._import import import_snapshot
from guardrail.inventory.importing._source import Progress

__all__ = ["Progress", "import_snapshot", "unfinished_import"]

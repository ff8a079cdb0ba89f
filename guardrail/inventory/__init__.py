"""Which packages exist, which are unwise to use, and the evidence for saying so.

A language describes its registry with a `Registry`. More modules are there for it to build on, and
are not imported until it does: `http` for look-ups, `osv` for advisories and `sources` for imports.
"""

from guardrail.inventory._import_table import ImportTable
from guardrail.inventory._inventory import Inventory
from guardrail.inventory._package import Package, Release
from guardrail.inventory._registry import (
    NOT_AN_INDEX,
    TIMED_OUT,
    Advisory,
    AdvisoryFormat,
    Candidate,
    ImportNames,
    Index,
    Lookup,
    Outage,
    Registry,
    Replies,
    VersionRules,
    confirm_absences,
    is_absence,
    package_in,
    without_secrets,
)
from guardrail.inventory._snapshots import Snapshots

__all__ = [
    "NOT_AN_INDEX",
    "TIMED_OUT",
    "Advisory",
    "AdvisoryFormat",
    "Candidate",
    "ImportNames",
    "ImportTable",
    "Index",
    "Inventory",
    "Lookup",
    "Outage",
    "Package",
    "Registry",
    "Release",
    "Replies",
    "Snapshots",
    "VersionRules",
    "confirm_absences",
    "is_absence",
    "package_in",
    "without_secrets",
]

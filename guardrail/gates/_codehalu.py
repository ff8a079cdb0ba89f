"""CodeHalu's classes of mistakes. Each language says which of its errors is of which subclass."""

from typing import Literal

Subclass = Literal[
    "data-compliance",
    "structure-access",
    "identity",
    "external-source",
    "physical-constraint",
    "calculation-boundary",
    "deviation",
    "timeout",
    "syntax",
    "other",
]

# CodeHalu's own evaluation gives a time-out, a syntax error or any other exception no class.
_CLASSES: dict[Subclass, str] = {
    "data-compliance": "mapping",
    "structure-access": "mapping",
    "identity": "naming",
    "external-source": "naming",
    "physical-constraint": "resource",
    "calculation-boundary": "resource",
    "deviation": "logic",
}


def codehalu(subclass: Subclass, evidence: str) -> dict[str, str]:
    """As a gate's `details` hold it."""
    return {
        "codehalu_class": _CLASSES.get(subclass, "unclassified"),
        "codehalu_subclass": subclass,
        "codehalu_evidence": evidence,
    }

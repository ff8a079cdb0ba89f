"""Reads the crate names in Rust code, manifests and cargo commands, and says what is wrong."""

from guardrail._grammar import parse
from guardrail.rust._inspect import inspect
from guardrail.rust._knowledge import is_built_in, misused_std_modules
from guardrail.rust._project import declared_packages, find_project
from guardrail.rust._subjects import subjects_at

__all__ = [
    "declared_packages",
    "find_project",
    "inspect",
    "is_built_in",
    "misused_std_modules",
    "parse",
    "subjects_at",
]

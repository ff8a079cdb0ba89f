"""Finds the source files, manifests and install commands in a model's reply.

Nothing here knows a language. It searches for each one's `Signs`, and then asks its `Reader`.
"""

from guardrail.replies._blocks import Block, typed_after
from guardrail.replies._diffs import replacements_in
from guardrail.replies._extract import (
    CHECK_TOOL,
    artifacts_in,
    artifacts_in_calls,
    installs_in_recipe,
)
from guardrail.replies._languages import Kind, kind_of, language_of, other_languages

__all__ = [
    "CHECK_TOOL",
    "Block",
    "Kind",
    "artifacts_in",
    "artifacts_in_calls",
    "installs_in_recipe",
    "kind_of",
    "language_of",
    "other_languages",
    "replacements_in",
    "typed_after",
]

"""The table of languages. Nothing else may import a language's folder.

A folder's `__init__` holds only its `SIGNS`. Its `language` module, which holds its `LANGUAGE`,
is imported when a sign matches.
"""

from functools import cache

from guardrail.languages import javascript, python, ruby, rust
from guardrail.languages._signs import Signs
from guardrail.languages._walk import CI_FOLDERS, is_recipe, nearest_manifest_folder, own_files

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from guardrail.languages._language import Language

__all__ = [
    "API_TOOL",
    "CI_FOLDERS",
    "DEFAULT",
    "SIGNS",
    "Signs",
    "is_recipe",
    "language_named",
    "nearest_manifest_folder",
    "own_files",
    "tool_names",
]

SIGNS = {signs.name: signs for signs in (rust.SIGNS, python.SIGNS, javascript.SIGNS, ruby.SIGNS)}
DEFAULT = rust.SIGNS.name
"""The language of whatever names none: a setting, or a record of the first release."""
API_TOOL = "guardrail_api"
"""What a model calls to read a package's API, in any language."""


@cache
def language_named(name: str) -> "Language":
    from importlib import import_module

    language: Language = import_module(f"{__name__}.{name}.language").LANGUAGE
    return language


def tool_names(language: str) -> tuple[str, str, str]:
    """What a model calls to check the language's code, to look up packages and to find them."""
    # Several languages say "package".
    packages = SIGNS[language].noun if language == DEFAULT else f"{language}_{SIGNS[language].noun}"
    return (
        f"guardrail_check_{language}",
        f"guardrail_lookup_{packages}s",
        f"guardrail_find_{packages}s",
    )

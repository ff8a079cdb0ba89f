"""Which items a stretch of code defines, of any kind. Only doubtful roots need to know."""

import re

from guardrail.languages.rust.names._lexing import masked
from guardrail.languages.rust.names._outline import Outline, Scope

_VALUES = r"fn|const|static(?:\s++mut|\s++ref)?|macro_rules\s*+!|macro"
_NAME = r"\s++(?!fn\b)(?:r#)?(\w++)"
_ITEM = rf"(?:struct|enum|union|trait|type|mod|{_VALUES}){_NAME}"
_ANY = re.compile(rf"\b{_ITEM}")
_VALUE = re.compile(rf"\b(?:{_VALUES}){_NAME}")
_EXPORT = re.compile(rf"\b(?:pub\s++(?:(?:async|unsafe|const)\s++)*|macro_export\s*+\]\s*+){_ITEM}")


def defined_in(scope: Scope) -> set[str]:
    """With what it imports, and what is defined deeper inside it."""
    code = masked(scope.outline.text[max(scope.start, 0) : scope.end])
    return {*_ANY.findall(code), *scope.names}


def values_in(outline: Outline) -> list[str]:
    """Functions, constants and macros."""
    return _VALUE.findall(masked(outline.text))


def exported_by(outline: Outline) -> list[str]:
    return _EXPORT.findall(masked(outline.text))

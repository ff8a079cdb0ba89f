"""Which names a stretch of code defines, of any kind. Only doubtful roots need to know."""

import re

from guardrail.rust._lexing import masked
from guardrail.rust._outline import Outline, Scope

_ITEM = (
    r"(?:fn|struct|enum|union|trait|type|mod|const|static(?:\s++mut|\s++ref)?"
    r"|macro_rules\s*+!|macro)\s++(?!fn\b)(?:r#)?(\w++)"
)
_DEFINITION = re.compile(rf"\b{_ITEM}")
_EXPORT = re.compile(rf"\b(?:pub\s++(?:(?:async|unsafe|const)\s++)*|macro_export\s*+\]\s*+){_ITEM}")


def exported_by(outline: Outline) -> list[str]:
    return _EXPORT.findall(masked(outline.text))


class Definitions:
    def __init__(self) -> None:
        self._by_scope: dict[Scope, frozenset[str]] = {}

    def inside(self, scope: Scope) -> frozenset[str]:
        if scope not in self._by_scope:
            code = masked(scope.outline.text[max(scope.start, 0) : scope.end])
            self._by_scope[scope] = frozenset((*_DEFINITION.findall(code), *scope.names))
        return self._by_scope[scope]

"""Follows an expression back to the module that it came from, if it plainly came from one."""

from typing import NamedTuple

from tree_sitter import Node

from guardrail.languages._trees import Tree, text_of, walk

_BINDS = ("variable_declarator", "import_statement", "required_parameter", "assignment_expression")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_PASSES_THROUGH = ("await_expression", "parenthesized_expression", "non_null_expression")
_MEMBERS = ("member_expression", "nested_identifier")
_CALLS = {"call_expression": "function", "new_expression": "constructor"}


class Origin(NamedTuple):
    specifier: str
    is_result: bool = False
    """It is what a call gave, as `express()` is, rather than a part of the module."""


class Origins:
    """Knows no scopes: a name that is bound in two ways has no origin."""

    def __init__(self, script: Tree) -> None:
        self._script = script
        self._names: dict[str, Origin | None] = {}
        for node in walk(script.root):
            if node.type in _BINDS:
                self._bind(node)

    def of(self, node: Node | None) -> Origin | None:
        is_result = False
        while node and node.type not in _NAMES:
            if node.type in _CALLS:
                callee = node.child_by_field_name(_CALLS[node.type])
                if text_of(callee) in ("require", "import"):
                    return Origin(specifier_in(node), is_result)
                node, is_result = callee, True
            else:
                is_followed = node.type in (*_PASSES_THROUGH, *_MEMBERS)
                node = node.named_children[0] if is_followed and node.named_children else None
        origin = self._names.get(text_of(node))
        return origin._replace(is_result=True) if origin and is_result else origin

    def of_pattern(self, name: Node) -> Origin | None:
        """For `a` in `import { a } from "m"` or `const { a } = m`."""
        for node in self._script.ancestors(name):
            if node.type in ("import_statement", "export_statement"):
                return Origin(specifier_in(node))
            if node.type == "variable_declarator":
                return self.of(node.child_by_field_name("value"))
            if node.type.endswith(("_expression", "_statement", "_parameter", "_annotation")):
                break
        return None

    def _bind(self, node: Node) -> None:
        target = next((each for each in node.named_children if each.type != "comment"), node)
        if node.type == "import_statement":
            origin: Origin | None = Origin(specifier_in(node))
        else:
            is_given = node.type != "required_parameter"
            origin = self.of(node.named_children[-1]) if is_given else None
        if target.type not in (*_MEMBERS, "subscript_expression"):
            for name in (text_of(each) for each in walk(target) if each.type in _NAMES):
                self._names[name] = origin if self._names.get(name, origin) == origin else None


def specifier_in(node: Node) -> str:
    """The module that an import, an export or a `require` names."""
    source = node.child_by_field_name("source") or node
    return next((text_of(each) for each in walk(source) if each.type == "string_fragment"), "")


def calls_away(script: Tree, member: Node) -> int | None:
    """0 for `a.b` in `a.b()`, 1 in `a.b.c()`, and None if nothing on it is called or built."""
    steps, inner = 0, member
    for node in script.ancestors(member):
        if node.named_children[0] != inner:
            break
        if node.type in (*_CALLS, "extends_clause") or node.type.endswith("_element"):
            return steps
        if node.type not in _MEMBERS:
            break
        steps, inner = steps + 1, node
    return None

"""What a change to a file asks of the compiler: which targets, and which `cfg`."""

from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher

from tree_sitter import Node

from guardrail.languages._trees import text_of
from guardrail.languages.rust._lexer import code_in
from guardrail.languages.rust._parser import parse
from guardrail.languages.rust.build.assembly._conditions import holds

_BETWEEN = ("attribute_item", "line_comment", "block_comment")
_HOLD_THEIR_ATTRIBUTES = ("match_arm", "field_initializer", "shorthand_field_initializer")
_ITEM_WORDS = ("fn", "impl", "struct", "enum", "union", "trait", "type", "const", "static", "let")


def stays_in_bodies(before: str, after: str) -> bool:
    """Whether only the insides of functions differ, which cannot break the code that calls them."""
    # `#[cfg(not(test))] use real::Clock;`: the same body means something else in a test.
    return "not(test" not in after and _outline(before) == _outline(after)


def hidden_changes(before: str, after: str, builds: Sequence[Set[str]]) -> list[int]:
    """The changed lines that are off in each build of the file. A build is what its `cfg` holds."""
    if before.rstrip() == after.rstrip() or not ("cfg" in after or "test" in after):
        return []
    root = parse(after).root
    spans = [list(_switched_off(root, facts)) for facts in builds]
    if not all(spans):
        return []
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    # A line is at its number, and a deletion is half way between two.
    places: list[float] = []
    for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            added = [row + 1 for row in range(first, last) if _is_code(new[row])]
            places += added or [first + 0.5] * any(map(_is_code, old[start:end]))
    return sorted(
        {
            int(place)
            for place in places
            if all(any(first <= place <= last for first, last in each) for each in spans)
        }
    )


def _is_code(line: str) -> bool:
    return bool(line) and not line.startswith("//")


def _outline(text: str) -> list[bytes]:
    data, root = text.encode(errors="replace"), parse(text).root
    pieces, position, pending = [], 0, [root]
    while pending and not root.has_error:
        node = pending.pop()
        if node.type in ("source_file", "mod_item", "impl_item", "trait_item", "declaration_list"):
            pending += reversed(node.children)
        elif node.type == "function_item" and (body := _private_body(node)):
            pieces.append(data[position : body.start_byte])
            position = body.end_byte
    return [piece.strip() for piece in (*pieces, data[position:])]


def _private_body(function: Node) -> Node | None:
    """Callers see a constant's value, whether a future is `Send`, and an `impl` wherever it is."""
    body, result = map(function.child_by_field_name, ("body", "return_type"))
    modifiers = [text_of(each) for each in function.children if each.type == "function_modifiers"]
    if body is None or {"const", "async"} & set(" ".join(modifiers).split()):
        return None
    shown = text_of(body) + (text_of(result) if result else "")
    return None if "impl " in shown or "impl<" in shown or "macro_export" in shown else body


def _switched_off(root: Node, facts: Set[str]) -> Iterator[tuple[int, int]]:
    """The first and last line of each piece of code that the compiler drops."""
    pending = [root]
    for node in pending:
        dropped: list[Node] = []
        if node.type in ("attribute_item", "inner_attribute_item"):
            dropped = [_subject_of(node)] if _holds(text_of(node), facts) is False else []
        elif b"cfg" in (text := node.text or b"") or b"test" in text:
            pending += node.named_children
            dropped = list(_dropped_tokens(node, facts)) if node.type == "token_tree" else []
        if node.type == "macro_invocation" and text_of(node.children[0]).endswith("cfg_select"):
            dropped = list(_dropped_arms(node.children[-1], facts))
        yield from ((each.start_point[0] + 1, each.end_point[0] + 1) for each in dropped)


def _holds(attribute: str, facts: Set[str]) -> bool | None:
    """None for an attribute that is no condition. `#[test]` and `#[tokio::test]` are."""
    words = [token.text for token in code_in(attribute) if token.text not in "#![]"]
    if words[:2] == ["cfg", "("]:
        return holds(words, facts)
    path = words[: words.index("(")] if "(" in words else words
    return "test" in facts if path[-1:] == ["test"] else None


def _subject_of(attribute: Node) -> Node:
    parent = attribute.parent or attribute
    if attribute.type == "inner_attribute_item" or parent.type in _HOLD_THEIR_ATTRIBUTES:
        return parent
    node = attribute
    while node.type in _BETWEEN and node.next_named_sibling:
        node = node.next_named_sibling
    return node


def _dropped_tokens(tree: Node, facts: Set[str]) -> Iterator[Node]:
    """In a macro: `#[cfg(a)] fn f() {}`, or `if #[cfg(a)] { … } else { … }`."""
    is_off = is_taken = is_item = False
    previous = ""
    for node in tree.children[1:-1]:
        text = text_of(node)
        if previous == "#" and (condition := _holds(text, facts)) is not None:
            is_off, is_taken = is_off or not condition, is_taken or condition
            is_item = False
        elif previous[:1] == "{":
            is_taken = is_off = is_taken and text == "else"
        if is_off:
            yield node
        # A comma ends a field, but not `fn f<A, B>() {}`.
        is_item = is_item or text in _ITEM_WORDS
        if text == ";" or (text == "," and not is_item):
            is_off = is_taken = False
        previous = text


def _dropped_arms(tree: Node, facts: Set[str]) -> Iterator[Node]:
    """`cfg_select! { unix => { … } _ => { … } }`"""
    condition, is_on, is_taken = "", None, False
    for node in tree.children[1:-1]:
        text = text_of(node)
        if is_on is None and text == "=>":
            is_on = not is_taken and (condition == "_" or bool(_holds(f"cfg({condition})", facts)))
            condition, is_taken = "", is_taken or is_on
        elif is_on is None:
            condition += text.strip(",")
        else:
            yield from [] if is_on else [node]
            is_on = None if text == "," or text[:1] == "{" else is_on

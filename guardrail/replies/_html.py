"""Finds the code in a reply that is written in HTML."""

import html
import re
from collections.abc import Iterator

from guardrail.replies import _languages
from guardrail.replies._fences import Block

_OPENING = re.compile(r"<pre\b[^<>]{0,300}+>(?:\s*+<code\b[^<>]{0,300}+>)?", re.IGNORECASE)
_CLOSING = re.compile(r"</(?:code|pre)>", re.IGNORECASE)
_LABEL = re.compile(r"""\b(?:lang(?:uage)?(?:-|=["']?)|class=["'](?=rust\b))([\w+#]++)""")
_HIGHLIGHTING = re.compile(r"</?span\b[^<>\n]{0,300}+>")
# Without its semicolon, `&copy` is a reference in Rust.
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|#3\d|#6[02]|#x2\d|#x3[ce]);", re.IGNORECASE)


def split_at_html(prose: Block) -> Iterator[Block]:
    """Each `<pre>` becomes a block. Its columns count the characters that a browser shows."""
    text, line, position = prose.text, prose.line, 0
    opening = _OPENING.search(text)
    if opening and _languages.is_rust(text[: opening.start()]):
        opening = None  # It stands in a string of the code's.
    while opening:
        yield Block(text[position : opening.start()], line)
        line += text.count("\n", position, opening.end())
        closing = _CLOSING.search(text, opening.end())
        position = closing.start() if closing else len(text)
        code = _HIGHLIGHTING.sub("", text[opening.end() : position])
        code = _ENTITY.sub(lambda entity: html.unescape(entity[0].lower()), code)
        label = _LABEL.search(opening[0])
        indent = opening.end() - text.rfind("\n", 0, opening.end()) - 1
        yield Block(code, line, (indent,), label[1].lower() if label else "", closed=bool(closing))
        line += text.count("\n", opening.end(), position)
        opening = _OPENING.search(text, position)
    yield prose._replace(text=text[position:], line=line)

"""Tells how much of a reply that is still arriving is certain to be prose.

It errs towards code: text that is held back by mistake is only late.
"""

import re

_CODE = re.compile(
    r"```|~~~|<[A-Za-z<]|\bcargo[ \t]++(?:add|b?install|new|init|\+|-)"
    r"|(?:\A|[\r\n])(?:"
    r"(?: {4}|\t)[ \t]*+(?![-*+] |\d++[.)] |\s)"
    r"|[ \t>\ufeff]*+(?:[{\[$]|#[!\[]|/[/*]|\*\*\* |--- |\+\+\+ |@@|[a-z_]\w*+(?:::|[!(]| ?=)"
    r"|(?:use|extern|fn|pub|mod|struct|enum|union|impl|trait|type|let|const|static|async|unsafe"
    r"|cargo|diff)\b)"
    r")",
    re.ASCII,
)
# An ending that more text could turn into a match of the above.
_UNDECIDED = re.compile(
    r"(?:[`~<]{1,2}|\b(?:c|ca|car|carg|cargo[ \t]*+\w*+)"
    r"|(?:\A|[\r\n])[ \t>\ufeff]*+(?:[#/@]|[-*+]{1,3}|\d++[.)]?|[a-z_]\w*+[: ]?)?)\Z",
    re.ASCII,
)
_LONGEST_UNDECIDED = 200


class Prose:
    def __init__(self) -> None:
        self.length = 0
        """How many characters may be shown."""
        self.has_ended = False
        self._tail = ""
        self._tail_start = 0
        self._decided = 0

    def add(self, text: str) -> None:
        if self.has_ended:
            return
        text = self._tail + text
        start = self._decided - self._tail_start
        code, undecided = _CODE.search(text, start), _UNDECIDED.search(text, start)
        end = undecided.start() if undecided else len(text)
        if code and code.start() < end:
            self.has_ended, end = True, code.start()
        self.has_ended |= len(text) - end > _LONGEST_UNDECIDED
        self._decided = self._tail_start + end
        self.length = self._decided + text.startswith(("\r", "\n"), end)
        # One decided character is kept, so that a line's middle does not look like a beginning.
        kept = max(end - 1, 0)
        self._tail, self._tail_start = text[kept:], self._tail_start + kept

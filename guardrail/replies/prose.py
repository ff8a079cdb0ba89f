"""Tells how much of a reply that is still arriving is certain to be prose.

It errs towards code: text that is held back by mistake is only late.
"""

import re
from collections.abc import Sequence
from functools import cache

from guardrail.languages import DEFAULT
from guardrail.replies._languages import languages_on
from guardrail.replies._search import any_of

_LONGEST_UNDECIDED = 200


@cache
def _patterns(*names: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What starts code, and an ending that more text could turn into such a start."""
    languages = languages_on(*names)
    installers = languages.installers
    installer = any_of(installers)
    begun = any_of({name[:end] for name in installers for end in range(1, len(name))})
    keyword = any_of({"diff", *installers}.union(*(each.signs.keywords for each in languages.all)))
    code = (
        rf"```|~~~|<[A-Za-z<]|\b(?:{languages.commands}|{installer}[ \t]++[+-])"
        r"|(?:\A|[\r\n])(?:"
        r"(?: {4}|\t)[ \t]*+(?![-*+] |\d++[.)] |\s)"
        r"|[ \t>\ufeff]*+(?:[{\[$]|#[!\[]|/[/*]|\*\*\* |--- |\+\+\+ |@@|[a-z_]\w*+(?:::|[!(]| ?=)"
        rf"|{keyword}\b))"
    )
    undecided = (
        rf"(?:[`~<]{{1,2}}|\b(?:{begun}|{installer}[ \t]*+\w*+)"
        r"|(?:\A|[\r\n])[ \t>\ufeff]*+(?:[#/@]|[-*+]{1,3}|\d++[.)]?|[a-z_]\w*+[: ]?)?)\Z"
    )
    return re.compile(code, re.ASCII), re.compile(undecided, re.ASCII)


class Prose:
    def __init__(self, languages: Sequence[str] = (DEFAULT,)) -> None:
        self._code, self._undecided = _patterns(*languages)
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
        code, undecided = self._code.search(text, start), self._undecided.search(text, start)
        end = undecided.start() if undecided else len(text)
        if code and code.start() < end:
            self.has_ended, end = True, code.start()
        self.has_ended |= len(text) - end > _LONGEST_UNDECIDED
        self._decided = self._tail_start + end
        self.length = self._decided + text.startswith(("\r", "\n"), end)
        # One decided character is kept, so that a line's middle does not look like a beginning.
        kept = max(end - 1, 0)
        self._tail, self._tail_start = text[kept:], self._tail_start + kept

"""A generated case, and how cases are read from whatever a model writes.

We ask for `assert f(1) == 2`. Small models write what they know best instead, such as a doctest,
`assert_eq!(f(1), 2)`, `expect(f(1)).toBe(2)` or `print(f(1))  # 2`, and all of these are read.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from guardrail.gates import Input, Ran, same_value
from guardrail.generated._interface import PROGRAM
from guardrail.generated._literals import LARGEST, Scanner, Unreadable

_LONGEST_TEXT = 50_000
_KIND = re.compile(r"\b(standard|edge|boundary|stress)", re.IGNORECASE)
_ASSIGNMENT = r"^[ \t]*(?:(?:let|const|var|mut) )*(?P<variable>\w+)(?:: [^=\n]+)? = "
_SAYS = (
    r"(?i:(?:should|must|will) (?:return|be|equal|print)|returns?|expected(?: \w+)?|output|prints)"
)
_EQUALS = rf"`? *(?:={{1,3}}>?|-+>|[→➞]|is (?!not)|{_SAYS}:?) *`?"
# What stands before the call on its line, and what then leads from the call to the value.
_FORMS = (
    (r">>> *$", r"\n"),
    (r"(?i:equals?|_eq!?) *\( *$", r",\s*"),
    (r"expect\( *$", r"\)\.to(?:Be|\w*Equal|BeCloseTo| eq\w*| be)[( ]"),
    (r"", rf"\)*;? *(?:#|//) *(?:{_EQUALS})?"),
    (r"", _EQUALS),
)
_VALUE_FIRST = re.compile(r"assert(?:_equal[ (]| )(?=.*(?:,|==) *$)")
_ASSERTED = re.compile(r"assert(?:!|\.ok|True|(?P<false>False))?[ (]*(?P<not>not |!)?$")
_END = r"(?:[,;)#`]|//|\.?\s*?(?:\n|\Z)|\()"
_NO_CASE = re.compile(r"\b(?:def|fn|function) $|^\s*return\b")


class Case(NamedTuple):
    given: Input
    expected: Any
    """What a function returns, or the text that a program prints."""
    kind: str = "standard"

    @property
    def can_be_kept(self) -> bool:
        """JSON has no infinity, UTF-8 no half character, and a report no room for megabytes."""
        try:
            written = json.dumps(self.as_row(), allow_nan=False, ensure_ascii=False).encode()
        except ValueError:
            return False
        return len(written) <= 2 * LARGEST

    def is_met_by(self, ran: Ran) -> bool:
        return ran.status == "ok" and self.expects(answer_in(ran, self.given))

    def expects(self, answer: Any) -> bool:
        """It compares as the `tests` gate does, so an adopted case means the same there."""
        if self.given.function:
            return same_value(self.expected, answer)
        return bool(self.expected.split() == answer.split())

    def as_row(self) -> dict[str, Any]:
        """As a cases file holds it."""
        if not self.given.function:
            return {"input": self.given.stdin, "output": self.expected}
        function, arguments = self.given.function, list(self.given.arguments)
        return {"function": function, "arguments": arguments, "returns": self.expected}


def answer_in(ran: Ran, given: Input) -> Any:
    return ran.value if given.function else ran.output


def cases_in(text: str, functions: Sequence[str]) -> Iterator[Case | None]:
    """Each case for these functions or for a program, and None for each that cannot be read."""
    text = text[:_LONGEST_TEXT].replace("\r\n", "\n")
    called = "|".join(map(re.escape, functions or [PROGRAM]))
    names: dict[str, Any] = {}
    signs = re.finditer(rf"{_ASSIGNMENT}|(?<![\w$])(?P<function>{called})\(", text, re.MULTILINE)
    for sign in signs:
        scanner = Scanner(text, sign.end(), names)
        if sign["variable"]:
            names.pop(sign["variable"], None)
            with suppress(Unreadable):
                names[sign["variable"]] = scanner.value()
        elif not _NO_CASE.search(before := _line_before(text, sign.start())):
            try:
                arguments = scanner.values(")")
                expected = _expected(scanner, before, names)
                case = _case(sign["function"] if functions else "", arguments, expected, scanner)
                yield case if case.can_be_kept else None
            except Unreadable:
                yield None


def _expected(scanner: Scanner, before: str, names: dict[str, Any]) -> Any:
    text, end = scanner.text, scanner.at
    # result = f(1), and on a later line: assert result == 2
    if kept := re.fullmatch(_ASSIGNMENT, before):
        use = re.compile(rf"\b{kept['variable']}\b").search(text, end)
        if use and "\n" in text[end : use.start()]:
            before, end = _line_before(text, use.start()), use.end()
    for opening, link in _FORMS:
        after = Scanner(text, end, names)
        if re.search(opening, before) and after.take(link):
            with suppress(Unreadable):
                value = after.value()
                if after.take(_END):
                    return value
    if opened := _VALUE_FIRST.search(before):
        return Scanner(before, opened.end(), names).value()
    if (asserted := _ASSERTED.search(before)) and Scanner(text, end).take(_END):
        return not (asserted["not"] or asserted["false"])
    raise Unreadable


def _case(function: str, arguments: list[Any], expected: Any, scanner: Scanner) -> Case:
    kind = _kind_at(scanner.text, scanner.at)
    if function:
        return Case(Input(function=function, arguments=tuple(arguments)), expected, kind)
    if not all(type(each) in (str, int) for each in (*arguments, expected)):
        raise Unreadable
    stdin = "".join(str(each).removesuffix("\n") + "\n" for each in arguments)
    return Case(Input(stdin), str(expected), kind)


def _kind_at(text: str, at: int) -> str:
    """The one that is named after the call on its line, or else the last before it."""
    after, before = text[at : at + 100].partition("\n")[0], text[max(at - 2000, 0) : at]
    named = _KIND.findall(after) or _KIND.findall(before)
    return str(named[-1]).lower() if named else "standard"


def _line_before(text: str, at: int) -> str:
    return text[max(text.rfind("\n", 0, at) + 1, at - 300) : at]

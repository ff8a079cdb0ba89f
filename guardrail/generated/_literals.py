"""Reads a literal of any of the languages as a JSON value. Nothing is evaluated.

`vec![Some(1), None]`, `[1, nil]` and `(1, null)` are the same value. A stress case may spell a
large one as `[0] * 1000`, `10**9` or `list(range(100))`.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

LARGEST = 20_000
"""The characters that one value may take as JSON."""
_WORDS = {"true": True, "false": False, "null": None, "none": None, "nil": None, "undefined": None}
_NUMBER = r"([-+]?\d[\d_]{0,300}(?:\.\d+)?(?:[eE][-+]?\d+)?)(?:[iuf](?:\d+|size))?(?!\w)"
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_ESCAPE = re.compile(r"\\(?:u\{(\w{1,6})\}|u(\w{4})|x(\w\w)|(.))")
_ESCAPED = dict(zip("ntr0bf\\'\"/", "\n\t\r\0\b\f\\'\"/", strict=True))
_WRAPPER = r"(?:Some|Ok|String::from|\w+::from|list|tuple|set)\("
_CONVERSION = r"\.(?:to_string|to_owned|to_vec|into)\(\)"


class Unreadable(ValueError):
    pass


class Scanner:
    """A place in a text. `names` are the variables that the text has set before it."""

    def __init__(self, text: str, at: int = 0, names: Mapping[str, Any] | None = None) -> None:
        self.text, self.at, self._names = text, at, names or {}
        self._room = 20 * LARGEST

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(rf"[ \t]*(?:{pattern})").match(self.text, self.at):
            self.at = found.end()
        return found

    def value(self) -> Any:
        try:
            value = self._product()
            while sign := self.take(r"([+-])(?![>-])"):
                value = _combined(sign[1], value, self._product())
        except (RecursionError, OverflowError, TypeError) as error:
            raise Unreadable from error
        # x = [x, x] doubles with each line.
        self._room -= len(repr(value))
        if self._room < 0:
            raise Unreadable
        return value

    def values(self, closer: str) -> list[Any]:
        """Those up to a closing bracket. An argument's keyword is passed over."""
        items = []
        while not self.take(rf"\s*{re.escape(closer)}"):
            self.take(r"\s*(?:\w+ *=(?![=>]))?")
            items.append(self.value())
            if closer == "]" and len(items) == 1 and self.take(";"):
                items = _combined("*", items, self.value())
            self._expect(rf"\s*(?:,|(?={re.escape(closer)}))")
        return items

    def _product(self) -> Any:
        value = self._power()
        while self.take(r"\*(?!\*)"):
            value = _combined("*", value, self._power())
        return value

    def _power(self) -> Any:
        value = self._atom()
        if self.take(r"\*\*(?= *\d)"):
            # -2**4 is -16
            return (-1 if value < 0 else 1) * _combined("**", abs(value), self._atom())
        if self.take(r"\.repeat\("):
            value = _combined("*", value, self._enclosed())
        self.take(_CONVERSION)
        return value

    def _atom(self) -> Any:
        self.take(r"\s*(?:&(?:mut )?)?(?:vec!)?")
        if found := self.take(_NUMBER):
            digits = found[1].replace("_", "")
            return _finite(int(digits) if digits.lstrip("+-").isdigit() else float(digits))
        if found := self.take(f"({_STRING})"):
            return _unquoted(found[1])
        if self.take(r"\["):
            return self.values("]")
        if self.take(r"\("):
            items = self.values(")")
            is_tuple = len(items) != 1 or self.text[: self.at - 1].rstrip().endswith(",")
            return items if is_tuple else items[0]
        if self.take(r"\{"):
            return self._table()
        if self.take(r"range\("):
            bounds = self.values(")")
            if bounds[2:] == [0] or len(numbers := range(*bounds)) > LARGEST:
                raise Unreadable
            return list(numbers)
        if self.take(_WRAPPER):
            return self._enclosed()
        word = self._expect(r"(\w+)\b(?![(\[])")[1]
        if word in self._names:
            return self._names[word]
        if word.lower() not in _WORDS:
            raise Unreadable
        return _WORDS[word.lower()]

    def _enclosed(self) -> Any:
        if len(items := self.values(")")) != 1:
            raise Unreadable
        return items[0]

    def _table(self) -> dict[str, Any]:
        table = {}
        while not self.take(r"\s*\}"):
            bare = self.take(r"\s*(?::(\w+)(?= *=>)|([A-Za-z_]\w*)(?= *:))")
            key = (bare[1] or bare[2]) if bare else self.value()
            self._expect(":|=>")
            table[str(key)] = self.value()
            self._expect(r"\s*(?:,|(?=\}))")
        return table

    def _expect(self, pattern: str) -> re.Match[str]:
        if not (found := self.take(pattern)):
            raise Unreadable
        return found


def _combined(operator: str, left: Any, right: Any) -> Any:
    """Refuses a result that would be too large before it is made."""
    if operator == "**":
        if abs(right) * math.log10(left or 1) > 300:
            raise Unreadable
        return left**right
    if operator == "*":
        text, times = (right, left) if isinstance(left, int) else (left, right)
        if isinstance(text, str | list) and len(repr(text)) * times > 3 * LARGEST:
            raise Unreadable
        return _finite(left * right)
    return _finite(left + right if operator == "+" else left - right)


def _finite(value: Any) -> Any:
    if isinstance(value, int | float) and not math.isfinite(value):
        raise Unreadable
    if isinstance(value, str | list) and len(value) > LARGEST:
        raise Unreadable
    return value


def _unquoted(written: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2] or escape[3]:
            return chr(int(digits, 16))
        return _ESCAPED.get(escape[4], escape[0])

    try:
        # JSON and JavaScript write some characters as two halves.
        return _ESCAPE.sub(meant, written[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError as error:
        raise Unreadable from error

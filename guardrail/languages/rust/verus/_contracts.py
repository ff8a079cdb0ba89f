"""Reads the contracts of Verus functions, in a form that ignores naming and layout."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from guardrail.languages.rust.build.assembly import closers_of, code_in

Words = tuple[str, ...]

_SECTIONS = frozenset(
    {"requires", "ensures", "recommends", "decreases", "returns", "opens_invariants", "no_unwind"}
)
_BINDERS = ("forall", "exists", "choose")
_LOOSER_THAN_AND = frozenset({"==>", "<==", "<==>", "||", "|||", "if", "match", "let", *_BINDERS})
_INFIX_WORDS = frozenset({"as", "else", "is", "has", "matches", "if", "match", "let", "mut", "in"})
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_SPELLINGS = {"===": "==", "=~=": "==", "&&&": "&&", "|||": "||"}


@dataclass(frozen=True, slots=True)
class Clause:
    words: Words
    """With parameters and bound variables numbered, and `>` turned into `<`."""
    text: str


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    offset: int
    end: int
    requires: tuple[Clause, ...]
    ensures: tuple[Clause, ...]
    definition: Clause | None
    """The body of a `spec fn`."""


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = code_in(text)
        self.words = [token.text for token in self.tokens]
        self.closers = closers_of(self.words)

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def level(self, start: int, end: int) -> Iterator[int]:
        """The tokens that no bracket within the range encloses."""
        while start < end:
            yield start
            start = self.closers.get(start, start) + 1

    def function(self, at: int, attribute: int | None) -> Function:
        stop = next((i for i in self.level(at + 1, len(self.words)) if self._ends_header(i)), None)
        stop = len(self.words) if stop is None else stop
        end = self.closers.get(stop, stop)
        names = self._parameters(at, stop)
        ranges = [(at, stop)]
        if attribute is not None:
            ranges.append((attribute + 1, self.closers[attribute]))
            names[self.word(attribute + 1)] = "$result"
        clauses: dict[str, list[Clause]] = {"requires": [], "ensures": []}
        for start, finish in ranges:
            marks = [i for i in self.level(start, finish) if self.words[i] in _SECTIONS]
            for mark, following in pairwise([*marks, finish]):
                if self.words[mark] in clauses:
                    clauses[self.words[mark]] += self._clauses(mark + 1, following, names)
        is_spec = "spec" in self.words[max(at - 4, 0) : at][-1 if self.word(at - 1) != ")" else 0 :]
        has_body = self.word(stop) == "{" and end > stop + 1
        return Function(
            self.words[at + 1],
            self.tokens[at].offset,
            self.tokens[min(end, len(self.tokens) - 1)].offset,
            tuple(clauses["requires"]),
            tuple(clauses["ensures"]),
            self._clause(stop + 1, end, names) if is_spec and has_body else None,
        )

    def _ends_header(self, at: int) -> bool:
        """A clause can hold braces too, but then more of the header follows them."""
        if self.words[at] != "{":
            return self.words[at] in (";", "}", "fn")
        after = self.word(self.closers[at] + 1)
        is_item = after.isidentifier() and after not in _SECTIONS | _INFIX_WORDS
        return is_item or after in ("", "}", "#", ";")

    def _parameters(self, at: int, stop: int) -> dict[str, str]:
        groups = [i for i in self.level(at, stop) if self.words[i] == "("]
        names: dict[str, str] = {}
        for group in groups:
            inner = self.level(group + 1, self.closers[group])
            typed = [self.words[i] for i in inner if self.word(i + 1) == ":"]
            if group == groups[0]:
                names |= {name: f"${number}" for number, name in enumerate(typed)}
            elif typed and self.word(group - 1) == "->":
                names[typed[0]] = "$result"
        return names

    def _clauses(self, start: int, end: int, names: dict[str, str]) -> Iterator[Clause]:
        cuts, is_binding = [start - 1], False
        for at in self.level(start, end):
            if self.words[at] == "|":
                is_binding = self.word(at - 1) in _BINDERS
            elif self.words[at] == "," and not is_binding:
                cuts.append(at)
        pending = [(cut + 1, following) for cut, following in pairwise([*cuts, end])]
        for first, last in pending:
            while self.closers.get(first) == last - 1:
                first, last = first + 1, last - 1
            level = list(self.level(first, last))
            ands = [at for at in level if self.words[at] in ("&&", "&&&")]
            if ands and _LOOSER_THAN_AND.isdisjoint(self.words[at] for at in level):
                pending += [(cut + 1, stop) for cut, stop in pairwise([first - 1, *ands, last])]
            elif first < last and not self._is_prose(first, last):
                yield from _comparisons(self._clause(first, last, names))

    def _is_prose(self, start: int, end: int) -> bool:
        plain = [w.isidentifier() and w not in _INFIX_WORDS for w in self.words[start:end]]
        return any(map(all, pairwise(plain)))

    def _clause(self, start: int, end: int, names: dict[str, str]) -> Clause:
        words: list[str] = []
        names, at, is_binding = dict(names), start, False
        while at < end:
            word = self.words[at]
            if word == "#":
                # Triggers guide the solver and change no meaning.
                at = self.closers.get(at + 1, self.closers.get(at + 2, at))
            else:
                is_binding = self.word(at - 1) in _BINDERS if word == "|" else is_binding
                if is_binding and self.word(at + 1) == ":":
                    names[word] = f"$bound{sum(each in _BINDERS for each in words)}.{len(names)}"
                is_field = self.word(at - 1) == "."
                words.append(word if is_field else names.get(word, _SPELLINGS.get(word, word)))
            at += 1
        last = self.tokens[end - 1]
        text = self.text[self.tokens[start].offset : last.offset + len(last.text)]
        return Clause(tuple(words), " ".join(text.split()))


def functions_in(text: str) -> list[Function]:
    reader = _Reader(text)
    functions, attribute = [], None
    for at, (word, following) in enumerate(pairwise(reader.words)):
        if word == "verus_spec" and following == "(":
            attribute = at + 1
        elif word in ("while", "loop", "for"):
            attribute = None
        elif word == "fn" and following.isidentifier():
            functions.append(reader.function(at, attribute))
            attribute = None
    return functions


def functions_in_prose(text: str) -> list[Function]:
    """Those in the code of a prompt, fenced or not."""
    if "fn" not in text or not re.search(r"\b(?:ensures|spec\s+fn)\b", text):
        return []
    functions = []
    for number, part in enumerate(text.split("```")):
        pieces = [part] if number % 2 else re.split(r"`|\.(?:\s+(?=[A-Z])|\s*$)|\n\s*\n", part)
        for piece in pieces:
            start = re.search(r"#\[verus_spec|\b(?:spec )?fn \w+ ?[(<]", piece)
            functions += functions_in(piece[0 if number % 2 else start.start() :]) if start else []
    return functions


def sides_of(words: Words) -> tuple[Words, str, Words] | None:
    """A lone comparison's two sides and its operator."""
    operators = _operators(words)
    if len(operators) != 1:
        return None
    return words[: operators[0]], words[operators[0]], words[operators[0] + 1 :]


def oriented(left: Words, operator: str, right: Words) -> Words:
    if operator[0] == ">" or (operator in ("==", "!=") and right < left):
        return (*right, operator.replace(">", "<"), *left)
    return (*left, operator, *right)


def top_level(words: Sequence[str]) -> Iterator[int]:
    closers, at = closers_of(list(words)), 0
    while at < len(words):
        yield at
        at = closers.get(at, at) + 1


def _operators(words: Words) -> list[int]:
    level = list(top_level(words))
    if any(words[at] in _LOOSER_THAN_AND or words[at : at + 2] == ("::", "<") for at in level):
        return []
    return [at for at in level if words[at] in _COMPARISONS]


def _comparisons(clause: Clause) -> Iterator[Clause]:
    """`a <= b < c` is two clauses."""
    words = clause.words
    cuts = [-1, *_operators(words), len(words)]
    if len(cuts) == 2:
        yield clause
    for before, at, after in zip(cuts, cuts[1:], cuts[2:], strict=False):
        left, right = words[before + 1 : at], words[at + 1 : after]
        yield Clause(oriented(left, words[at], right), clause.text)

"""What of a reply is to be tested, and what the model is asked about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail._report import Finding
from guardrail.languages import SIGNS, language_named

PROGRAM = "run"
"""Cases for a program are written as calls of this, so that one reader serves both."""
_OF_A_FUNCTION = re.compile(r"\b(?:function|method)s?\b", re.IGNORECASE)
_OF_STDIN = re.compile(r"\b(?:stdin|standard input)\b", re.IGNORECASE)
_OF_READING = re.compile(r"\b(?:program|script)\b[^.]{0,200}\b(?:reads?|input)\b", re.IGNORECASE)
# The task comes first, so that a provider can cache it. Without an example of the answer, a small
# model writes the code again, whatever it is told.
_TESTS = """{task}

That is already done. Now write only the tests for {what}, with no other code. \
For {example} they would be:

```python
assert {calls[0]}  # standard
assert {calls[1]}  # edge
assert {calls[2]}  # boundary
assert {calls[3]}  # stress
```

Write 8 such lines for {what}, with literal values and valid input."""
_SUMS = ((2, 3), (0, 0), (-1, 1), (9999, 1))
_SOLUTION = (
    "{approach} in {language}. Reply with only the code, without docstrings, comments or tests."
)
# Each is a different request, so that even greedy decoding need not give one solution twice.
_APPROACHES = (
    "Write the simplest correct solution",
    "Write a careful solution that handles every edge case",
    "Write a brute-force solution with plain loops",
    "Write an efficient solution",
    "Write a solution that follows the description step by step",
)


class _Function(NamedTuple):
    code: Artifact
    heading: re.Match[str]

    @property
    def body(self) -> str:
        return re.split(r"\n(?=\S)", self.code.text[self.heading.end() :], maxsplit=1)[0]


@dataclass(frozen=True, slots=True)
class Interface:
    code: Artifact
    """Where a finding points. The model is never shown it."""
    functions: dict[str, _Function]
    """With none it is a program, which reads its input and prints."""
    task: str

    @property
    def language(self) -> str:
        return self.code.language

    def asking_for_tests(self) -> str:
        if self.functions:
            what, example = " and ".join(f"`{e}`" for e in self.functions), "a function `add`"
            calls = [f"add({a}, {b}) == {a + b}" for a, b in _SUMS]
        else:
            what, example = "this program", "a program that reads two numbers and prints their sum"
            calls = [f'{PROGRAM}("{a} {b}") == "{a + b}"' for a, b in _SUMS]
        return _TESTS.format(task=self._task_in_full(), what=what, example=example, calls=calls)

    def asking_for_solution(self, number: int) -> str:
        request = _SOLUTION.format(
            approach=_APPROACHES[number], language=SIGNS[self.language].title
        )
        return f"{self._task_in_full()}\n\n{request}"

    def finding(self, rule: str, name: str, message: str) -> Finding:
        """At the function of this name, or else at the program's first line."""
        function = self.functions.get(name)
        code, at = (function.code, function.heading.start("name")) if function else (self.code, 0)
        row, start = code.text.count("\n", 0, at) + 1, code.text.rfind("\n", 0, at) + 1
        line, column = code.position(row, at - start + 1)
        shown = " " * (column - (at - start + 1)) + code.text[start:].partition("\n")[0]
        place = {"file": code.origin, "line": line, "column": column, "source_line": shown}
        return Finding.model_validate({"rule": rule, "name": name, "message": message, **place})

    def _task_in_full(self) -> str:
        """Where the task leaves a name or the parameters to the code, the tests must learn them."""
        headings = (
            f"The function is `{' '.join(function.heading[0].split())}`."
            for name, function in self.functions.items()
            if not re.search(rf"(?<![\w$]){re.escape(name)}\((?!\))", self.task)
        )
        return "\n\n".join([self.task, *headings])


def interface_of(subject: Subject) -> Interface | None:
    """The task's program, or the functions that it names, or else the one that uses the rest."""
    task = subject.prompt.strip()
    sources = [e for e in subject.artifacts if e.kind == "source" and not e.said_to_fail]
    defined = dict(_functions_in(sources))
    named = [name for name in defined if _is_named_in(task, name)]
    is_program = _OF_STDIN.search(task) or (_OF_READING.search(task) and not named)
    if sources and is_program and not (defined and _OF_A_FUNCTION.search(task)):
        return Interface(sources[-1], {}, task)
    if not (task and defined):
        return None
    names = named or [_outermost(defined)]
    code = defined[names[-1]].code
    alike = {name: defined[name] for name in names if defined[name].code.language == code.language}
    return Interface(code, alike, task)


def _functions_in(sources: list[Artifact]) -> Iterator[tuple[str, _Function]]:
    for code in sources:
        pattern = language_named(code.language).guidance().function_heading
        for heading in re.finditer(pattern, code.text, re.MULTILINE):
            if not re.fullmatch(r"main|test(?:_.*|[A-Z].*)?", heading["name"]):
                yield heading["name"], _Function(code, heading)


def _is_named_in(task: str, name: str) -> bool:
    """Unlike `is_even`, `add` is a word too, so it needs a sign: add(, `add`, "function add"."""
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    signed = rf"{word}[(`]|\b(?:function|method|called|named) [\"']?{word}"
    return bool(re.search(word if re.search(r"_|[a-z][A-Z]", name) else signed, task))


def _outermost(defined: dict[str, _Function]) -> str:
    called = {
        word
        for name, function in defined.items()
        for word in re.findall(r"[\w$]+[?!]?", function.body)
        if word != name
    }
    return next((name for name in defined if name not in called), [*defined][-1])

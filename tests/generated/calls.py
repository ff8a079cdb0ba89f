"""One task with a right and a wrong answer in each language, and a call that sets it."""

from guardrail import report_of
from tests.clients.callers import openai_client
from tests.execution.dialects import DIALECTS
from tests.gates.checking import fenced
from tests.languages.checking import guard_for
from tests.support.needs import program

TASK = "Write a function `largest(numbers)` that returns the largest of some whole numbers."
TESTS = """assert largest([1, 5, 3, 2]) == 5  # standard
assert largest([7]) == 7  # edge
assert largest([-2, -9]) == -2  # boundary
assert largest(list(range(1000))) == 999  # stress
"""
_HEADINGS = {
    "python": "def largest(numbers):\n    return %s",
    "javascript": "const largest = (numbers) => %s;",
    "ruby": "def largest(numbers)\n  %s\nend",
    "rust": "pub fn largest(numbers: &[i64]) -> i64 { %s }",
}
_BODIES = {
    "python": ("max(numbers)", "sorted(numbers)[-1]", "max(0, *numbers)"),
    "javascript": (
        "Math.max(...numbers)",
        "numbers.reduce((a, b) => (a > b ? a : b))",
        "Math.max(0, ...numbers)",
    ),
    "ruby": ("numbers.max", "numbers.sort.last", "[0, *numbers].max"),
    "rust": (
        "*numbers.iter().max().unwrap()",
        "numbers.iter().fold(i64::MIN, |a, b| a.max(*b))",
        "numbers.iter().fold(0, |a, b| a.max(*b))",
    ),
}


def largest(body, language="python"):
    return fenced(_HEADINGS[language] % body, language)


def answers_in(language):
    """Two that are right, and one that is wrong when every number is negative."""
    return [largest(body, language) for body in _BODIES[language]]


RIGHT, ALSO_RIGHT, WRONG = answers_in("python")
CONFIRMED = (TESTS, RIGHT, ALSO_RIGHT)


class Caller:
    def __init__(self, model, folder):
        self._model, self._folder = model, folder

    def guard(self, language="python", **settings):
        program(DIALECTS[language].program)
        settings = {"generated_tests": True, "gate_timeout": 600, **settings}
        return guard_for(self._folder, language, ["greet"], **settings)

    def __call__(self, *replies, task=TASK, **settings):
        """The report, once the model has given exactly these replies."""
        expected = len(self._model.requests) + len(replies)
        self._model.add(*replies)
        client = self.guard(**settings).wrap(openai_client(self._model.url))
        messages = [{"role": "user", "content": task}]
        response = client.chat.completions.create(model="m", messages=messages)
        assert len(self._model.requests) == expected
        self.text = response.choices[0].message.content
        return report_of(response)


def cases_for(*lists):
    return "\n".join(f"assert largest({each}) == {max(each)}" for each in lists)


def gate_of(report):
    [gate] = [each for each in report.gates if each.gate == "generated-tests"]
    return gate


def written(report):
    """The arguments and result of each trusted case that is no mutant."""
    rows = report.generated_tests.cases["cases"]
    return [(*e["arguments"], e["returns"]) for e in rows if not e["name"].startswith("mutated")]


def last_said(request):
    return request["messages"][-1]["content"]

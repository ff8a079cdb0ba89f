"""The defences that ask the model again before a reply is judged.

Self-consistency: a real name comes up again and again, and an invented one seldom does. With
generated tests, a right answer does too.
Self-review: the model qualifies standard paths, judges its own package names, and tries again.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from guardrail._reply import Completion
from guardrail.languages import SIGNS, language_named
from guardrail.loop._steps import Generate, Judge, Round, Steps, Turn

if TYPE_CHECKING:
    from guardrail.generated import Tester

_WHOLE_ANSWER = "Give the whole answer again, with all of its code, and do not mention this review."
_VERDICT = re.compile(r"(?<![@/])\b(yes|no)\b(?![-_/])", re.IGNORECASE)
# `@types/node: no` says nothing of `node`, but `rand/regex: no` is about both.
_WORDS = (re.compile(r"@?[\w-]+(?:[./][\w-]+)*"), re.compile(r"[\w-]+"))


class _Name(NamedTuple):
    language: str
    name: str


@dataclass(frozen=True, slots=True)
class _Draft:
    """A reply that a defence is still working on."""

    judged: Round
    names: tuple[_Name, ...]
    """The outside packages that it uses. What the inventory said of them is left out on purpose."""

    @property
    def completion(self) -> Completion:
        return self.judged.completion

    @property
    def has_code(self) -> bool:
        return self.judged.judgement.has_code

    def answered(self, text: str) -> Turn:
        return Turn(self.completion, self.judged.choice, text)


def _read_draft(completion: Completion) -> Steps[_Draft]:
    judged: Round = yield Judge(completion, gates=False)
    outside = (each for each in judged.judgement.crates if each.status not in ("std", "project"))
    names = tuple(_Name(each.language, each.name) for each in outside)
    return _Draft(judged, names)


def most_agreed(
    ask: Generate, samples: int, tester: "Tester | None", turns: tuple[Turn, ...]
) -> Steps[Completion]:
    first = yield from _read_draft((yield from ask(turns)))
    if not first.names and not (tester and tester.has_use_for(first.judged)):
        return first.completion
    drafts = [first]
    for _ in range(samples - 1):
        draft = yield from _read_draft((yield from ask(turns)))
        if draft.has_code:
            drafts.append(draft)
    best = drafts
    if tester:
        scores = yield from tester.scores([draft.judged for draft in drafts])
        best = [draft for draft, score in zip(drafts, scores, strict=True) if score == max(scores)]
    return max(best, key=lambda draft: _agreement(draft, drafts)).completion


def _agreement(draft: _Draft, drafts: list[_Draft]) -> tuple[float, int]:
    """Overlap with the other drafts; on a tie, the fewest names that no other draft has."""
    names = set(draft.names)
    others = [set(other.names) for other in drafts if other is not draft]
    overlap = sum(
        len(names & other) / len(names | other) if names else not other for other in others
    )
    return overlap, -len(names.difference(*others))


def self_reviewed(
    generate: Generate, ask: Generate, rounds: int, turns: tuple[Turn, ...]
) -> Steps[Completion]:
    draft = yield from _read_draft((yield from generate(turns)))
    # A question put to a tool call would read as that tool's result.
    if not draft.names or any(reply.tool_calls for reply in draft.completion.replies):
        return draft.completion
    checks = [language_named(language).guidance().review for language in _listed(draft.names)]
    draft = yield from _rewritten(ask, turns, draft, checks)
    believed: set[_Name] = set()
    doubted: list[_Name] = []
    for _ in range(rounds):
        if new := [name for name in draft.names if name not in believed and name not in doubted]:
            opinion = yield from ask((*turns, draft.answered(_question(new))))
            doubted += _rejected(new, opinion.replies[0].text)
            believed.update(set(new).difference(doubted))
        if set(doubted).isdisjoint(draft.names):
            break
        complaints = [
            f"You judged that these are not real {SIGNS[language].noun}s: {listed}."
            for language, listed in _listed(doubted).items()
        ]
        draft = yield from _rewritten(ask, turns, draft, [*complaints, "Do without them."])
    return draft.completion


def _rewritten(
    ask: Generate, turns: tuple[Turn, ...], draft: _Draft, requests: list[str]
) -> Steps[_Draft]:
    """The model's next draft, unless that is no answer: "looks fine" must not replace code."""
    request = " ".join([*requests, _WHOLE_ANSWER])
    rewrite = yield from _read_draft((yield from ask((*turns, draft.answered(request)))))
    return rewrite if rewrite.has_code else draft


def _question(names: list[_Name]) -> str:
    questions = ""
    for language, listed in _listed(names).items():
        noun, guidance = SIGNS[language].noun, language_named(language).guidance()
        what = f"a real {noun}, published on {guidance.registry}"
        also = ", or the name by which code imports one" if guidance.imports_differ else ""
        questions += f"Is each of these {what}{also}: {listed}? "
    return f"{questions}Answer with one line for each, `name: yes` or `name: no`, and no code."


def _rejected(names: list[_Name], opinion: str) -> list[_Name]:
    """The names that the model said no to. One that it did not judge stands."""
    verdicts: dict[_Name, bool] = {}
    for line in re.split(r"[\n,;]", opinion):
        if verdict := _VERDICT.search(line):
            named = _named_in(line, names)
            for name in names if len(names) == 1 else named:
                verdicts.setdefault(name, verdict[0].lower() == "no")
    return [name for name in names if verdicts.get(name)]


def _named_in(line: str, names: list[_Name]) -> list[_Name]:
    def is_among(words: list[str], name: _Name) -> bool:
        key_of = language_named(name.language).registry.key_of
        return key_of(name.name) in map(key_of, words)

    found = ([name for name in names if is_among(each.findall(line), name)] for each in _WORDS)
    return next(filter(None, found), [])


def _listed(names: Iterable[_Name]) -> dict[str, str]:
    """Each language's names, as a sentence lists them."""
    quoted: dict[str, list[str]] = {}
    for language, name in names:
        quoted.setdefault(language, []).append(f"`{name}`")
    return {language: ", ".join(each) for language, each in quoted.items()}

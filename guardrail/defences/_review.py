"""Self-review: the model qualifies std paths, judges its own crate names, and tries again."""

import re

from guardrail._reply import Completion
from guardrail.defences._draft import Draft, read_draft
from guardrail.inventory import key_of
from guardrail.loop._steps import Generate, Steps, Turn

_REGENERATIONS = 3
_WHOLE_ANSWER = "Give the whole answer again, with all of its code, and do not mention this review."
_QUALIFY = (
    "Check that everything from the standard library is imported or written with its full "
    f"`std::` path, and change nothing else. {_WHOLE_ANSWER}"
)
_VERDICT = re.compile(r"\b(yes|no)\b(?![-_])", re.IGNORECASE)
_WORD = re.compile(r"[\w-]+")


def self_reviewed(generate: Generate, ask: Generate, turns: tuple[Turn, ...]) -> Steps[Completion]:
    draft = yield from read_draft((yield from generate(turns)))
    # A question put to a tool call would read as that tool's result.
    if not draft.names or any(reply.tool_calls for reply in draft.completion.replies):
        return draft.completion
    draft = yield from _rewritten(ask, turns, draft, _QUALIFY)
    believed: set[str] = set()
    doubted: list[str] = []
    for _ in range(_REGENERATIONS):
        if new := [name for name in draft.names if name not in believed and name not in doubted]:
            opinion = yield from ask((*turns, draft.answered(_question(new))))
            doubted += _rejected(new, opinion.replies[0].text)
            believed.update(set(new).difference(doubted))
        if set(doubted).isdisjoint(draft.names):
            break
        complaint = (
            f"You judged that these are not real crates: {_listed(doubted)}. Do without them."
        )
        draft = yield from _rewritten(ask, turns, draft, f"{complaint} {_WHOLE_ANSWER}")
    return draft.completion


def _rewritten(ask: Generate, turns: tuple[Turn, ...], draft: Draft, request: str) -> Steps[Draft]:
    """The model's next draft, unless that is no answer: "looks fine" must not replace code."""
    rewrite = yield from read_draft((yield from ask((*turns, draft.answered(request)))))
    return rewrite if rewrite.has_code else draft


def _question(names: list[str]) -> str:
    return (
        f"Is each of these a real crate, published on crates.io: {_listed(names)}? "
        "Answer with one line for each, `name: yes` or `name: no`, and no code."
    )


def _rejected(names: list[str], opinion: str) -> list[str]:
    """The names that the model said no to. One that it did not judge stands."""
    verdicts: dict[str, bool] = {}
    for line in re.split(r"[\n,;]", opinion):
        if verdict := _VERDICT.search(line):
            words = {key_of(word) for word in _WORD.findall(line)}
            named = [name for name in names if key_of(name) in words]
            for name in names if len(names) == 1 else named:
                verdicts.setdefault(name, verdict[0].lower() == "no")
    return [name for name in names if verdicts.get(name)]


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)

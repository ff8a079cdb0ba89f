"""Carries out a constraint's steps back on a draft's tokens."""

import time
from collections.abc import Callable
from dataclasses import asdict

from guardrail.defences import Constraint
from guardrail.edge import Finish
from guardrail_adapters.local._draft import Draft

_FINISHES: dict[str | None, Finish] = {"stop": "complete", "length": "cut_off"}


def reviewer(new_constraint: Callable[[], Constraint]) -> Callable[[Draft], int]:
    """What to call after each token of one reply. It says how much of the text is settled."""
    constraint, seconds = new_constraint(), 0.0

    def review(draft: Draft) -> int:
        nonlocal seconds
        started = time.thread_time()
        _step_back(constraint, draft)
        seconds += time.thread_time() - started
        if not draft.finish:
            # Only its end shows whether a reply supplies the names that it has used.
            return 0
        steps = [asdict(each) for each in constraint.refusals]
        draft.notes |= {"steps_back": steps, "check_seconds": seconds}
        return len(draft.text)

    return review


def _step_back(constraint: Constraint, draft: Draft) -> None:
    if not (draft.finish or "\n" in draft.text[draft.offset_of(len(draft.tokens) - 1) :]):
        return
    while step := constraint.review(draft.text, _FINISHES.get(draft.finish)):
        index = min(draft.token_at(step.at), len(draft.tokens) - 1)
        token = draft.tokens[index]
        draft.rewind(index)
        if not step.ends:
            draft.ban(token)
            return
        draft.finish = "length"

"""Self-consistency: a real name comes up again and again, and an invented one seldom does."""

from guardrail._reply import Completion
from guardrail.defences._draft import Draft, read_draft
from guardrail.loop._steps import Generate, Steps, Turn


def most_agreed(ask: Generate, samples: int, turns: tuple[Turn, ...]) -> Steps[Completion]:
    first = yield from read_draft((yield from ask(turns)))
    if not first.names:
        return first.completion
    drafts = [first]
    for _ in range(samples - 1):
        draft = yield from read_draft((yield from ask(turns)))
        if draft.has_code:
            drafts.append(draft)
    return max(drafts, key=lambda draft: _agreement(draft, drafts)).completion


def _agreement(draft: Draft, drafts: list[Draft]) -> tuple[float, int]:
    """Overlap with the other drafts; on a tie, the fewest names that no other draft has."""
    names = set(draft.names)
    others = [set(other.names) for other in drafts if other is not draft]
    overlap = sum(
        len(names & other) / len(names | other) if names else not other for other in others
    )
    return overlap, -len(names.difference(*others))

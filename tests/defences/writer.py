"""A stand-in for a greedy model, which writes through the real draft and the real constraint."""

import re

from guardrail.defences import Constraint
from guardrail.edge import Request, engine_of
from guardrail_adapters.local._constrained import reviewer
from guardrail_adapters.local._draft import Draft

END = ""
tokens_of = re.compile(r' ?[a-z]{1,4}|",| \\|.', re.DOTALL).findall


def write(guard, *replies, prompt="", max_tokens=10_000):
    """It follows the first of `replies` that no ban has ruled out, and stops if there is none."""
    engine, request = engine_of(guard), Request("wrap", prompt=prompt)
    review = reviewer(lambda: Constraint(engine, request))
    draft = Draft("".join, {END}, max_tokens, encode=tokens_of)
    wanted = [[*tokens_of(each), END] for each in replies]
    while not draft.finish:
        size = len(draft.tokens)
        choices = (each[size] for each in wanted if each[:size] == draft.tokens)
        draft.append(next((each for each in choices if each not in draft.banned), END))
        assert review(draft) == (len(draft.text) if draft.finish else 0)
    return draft

"""Builds one way of getting a reply out of the defences that the settings name."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, get_args

from guardrail._engine import Engine
from guardrail._reply import Completion, Reply, Request
from guardrail._settings import GREEDY_DECODINGS, Decoding, LocalDecoding
from guardrail.defences._api_grounding import api_grounding
from guardrail.defences._bad_words import bad_words
from guardrail.defences._constraint import Constraint
from guardrail.defences._drafts import most_agreed, self_reviewed
from guardrail.defences._grounding import grounding
from guardrail.loop._steps import Complete, Generate, Steps, Strategy, Turn

if TYPE_CHECKING:
    from guardrail.generated import Tester

_PRESETS: Mapping[Decoding, Mapping[str, float]] = {
    **{name: {"temperature": 0.0} for name in GREEDY_DECODINGS},
    "low-temperature": {"temperature": 0.2},
    "top-k": {"top_k": 10},
    "top-p": {"top_p": 0.8},
    "min-p": {"min_p": 0.1},
}


def prepare(engine: Engine, request: Request, tester: "Tester | None" = None) -> Generate:
    """How to get each reply of one call. This may block; what it returns does no I/O."""
    settings, inventories = engine.settings, engine.inventories
    reviews = "self-review" in settings.defences
    samples = "self-consistency" in settings.defences
    grounded = inventories if "grounding" in settings.defences else ()
    parts = [grounding(request.prompt, each, settings.project) for each in grounded]
    if "api-grounding" in settings.defences:
        parts += (api_grounding(request.prompt, each, settings) for each in inventories)
    guidance = "\n\n".join(filter(None, parts))
    name = settings.decoding
    decoding = _PRESETS.get(name, {}) if name else {}
    constraint = partial(Constraint, engine, request) if name == "constrained" else None
    strategy = Strategy(name, constraint) if name and name in get_args(LocalDecoding) else None
    bans = "bad-words" in settings.defences
    rejected: list[Reply] = []

    def ask(turns: tuple[Turn, ...]) -> Steps[Completion]:
        banned = partial(bad_words, engine, request, tuple(rejected)) if bans else None
        completion: Completion = yield Complete(
            turns, guidance, decoding, reviews or samples, strategy, banned
        )
        return completion

    draft: Generate = partial(most_agreed, ask, settings.samples, tester) if samples else ask
    best = partial(self_reviewed, draft, ask, settings.review_rounds) if reviews else draft

    def generate(reprompts: tuple[Turn, ...]) -> Steps[Completion]:
        rejected.extend(each.completion.replies[each.choice] for each in reprompts)
        return best(reprompts)

    return generate

"""The one loop: judge a reply, and send it back until it passes or must be given up.

It does no I/O. It yields the steps that it needs, and a driver answers them.
"""

from dataclasses import replace
from itertools import takewhile

from guardrail._reply import Completion
from guardrail._settings import Settings
from guardrail.loop._best import best_of, marked
from guardrail.loop._edits import adds_a_stub, drops_work, edited
from guardrail.loop._fixes import MOST_FIXES_IN_A_ROW, fixed_text
from guardrail.loop._reprompt import CALLS, EDITS, WHOLE, reprompt_for
from guardrail.loop._steps import (
    Complete,
    Ending,
    Generate,
    Judge,
    Record,
    Rewrite,
    Round,
    Steps,
    Turn,
)
from guardrail.replies import replacements_in


def loop(settings: Settings, generate: Generate) -> Steps[Ending]:
    ending = yield from _attempts(settings, generate)
    if settings.on_blocked == "best" and ending.cause:
        answers = [each for each in ending.rounds if each.reprompt] + [ending.deciding]
        if best := best_of(answers, settings):
            completion = yield Rewrite(best.completion, best.choice, marked(best))
            return replace(ending, deciding=best, best=completion) if completion else ending
    return ending


def _attempts(settings: Settings, generate: Generate) -> Steps[Ending]:
    rejected: list[Round] = []
    completion = yield from generate(())
    while True:
        latest: Round = yield Judge(completion)
        rounds = [*rejected, latest]
        if rejected and (cause := _why_no_answer(latest, rejected[0], settings)):
            return Ending(rounds, rejected[-1], cause)
        if latest.judgement.verdict != "blocked" or settings.monitor:
            return Ending(rounds, latest)

        has_fixes_left = len(_fixed_in_a_row(rejected)) < MOST_FIXES_IN_A_ROW
        # What was cut off, by a limit or by the early stop, is not worth mending.
        may_fix = latest.reply.finish == "complete" and has_fixes_left
        text = fixed_text(latest.reply.text, latest.judgement.findings) if may_fix else None
        if text and (completion := (yield Rewrite(latest.completion, latest.choice, text))):
            rejected.append(replace(latest, fixed=text))
            yield Record(rejected[-1])
            continue

        if cause := _why_final(latest, rejected, settings):
            return Ending(rounds, latest, cause)
        judgements = [each.judgement for each in rounds]
        whole = reprompt_for(judgements, CALLS if latest.reply.tool_calls else WHOLE)
        as_edits = settings.repair_format == "edits" and latest.is_plain_text
        reprompt = reprompt_for(judgements, EDITS) if as_edits else whole
        rejected.append(replace(latest, reprompt=reprompt))
        yield Record(rejected[-1])
        try:
            mended = (yield from _edit(latest, reprompt)) if as_edits else None
            turn = Turn(latest.completion, latest.choice, whole)
            completion = mended or (yield from generate((turn,)))
        except Exception as error:
            cause = f"the re-prompt failed ({type(error).__name__}: {error})"
            return Ending(rejected, latest, cause, error)


def _fixed_in_a_row(rejected: list[Round]) -> list[Round]:
    """Those since the model last spoke."""
    return list(takewhile(lambda each: each.fixed, reversed(rejected)))


def _edit(rejected: Round, reprompt: str) -> Steps[Completion | None]:
    """The whole answer as the model's edits leave it, or None if they are no repair."""
    # What an edit searches for holds the rejected name, so the stream must not be cut short at it.
    completion: Completion = yield Complete((Turn(rejected.completion, 0, reprompt),), aside=True)
    before, reply = rejected.reply.text, completion.replies[0]
    if reply.finish == "refusal" or reply.tool_calls:
        return completion
    # A model may ignore the format, and send the whole answer or only a piece of it.
    after = edited(before, reply.text) if replacements_in(reply.text) else reply.text
    if reply.finish != "complete" or not after or after == before:
        return None
    if adds_a_stub(before, after) or drops_work(before, after):
        return None
    return completion if after == reply.text else (yield Rewrite(completion, 0, after))


def _why_no_answer(latest: Round, first: Round, settings: Settings) -> str:
    if latest.reply.finish == "refusal":
        return "the model refused the re-prompt"
    if latest.reply.finish == "unreadable":
        return "the reply to the re-prompt broke off or could not be read"
    if not latest.judgement.has_code:
        return "the reply to the re-prompt held no code"
    if settings.repair_format == "edits" and adds_a_stub(first.reply.text, latest.reply.text):
        return "the reply to the re-prompt left a stub"
    return ""


def _why_final(latest: Round, rejected: list[Round], settings: Settings) -> str:
    """Why a blocked reply is not sent back, with the setting that would change that."""
    from_model = [each for each in rejected if each.reprompt]
    blocking = [finding for finding in latest.judgement.findings if finding.blocks]
    if not blocking:
        return "a gate failed; `gates` chooses which ones run"
    final = next((finding.rule for finding in blocking if finding.action == "block"), None)
    # Had it not been fixed, the reply would have been sent back before this came to light.
    if final and not _fixed_in_a_row(rejected):
        setting = f'rules={{"{final}": "regenerate"}}' if final in settings.rules else "repair=True"
        return f"`{final}` is final; set {setting} to send it back to the model"
    if latest.reply.finish == "refusal":
        return "the model refused, and a refusal is never sent back"
    if len(from_model) >= settings.max_regenerations:
        return f"the re-prompts are spent (max_regenerations={settings.max_regenerations})"
    if settings.stop_on_repeat and any(_same(latest, each) for each in from_model):
        return "the model repeated itself; set stop_on_repeat=False to keep asking"
    if settings.max_total_tokens and latest.spent.total_tokens >= settings.max_total_tokens:
        return f"the tokens are spent (max_total_tokens={settings.max_total_tokens})"
    if settings.max_total_seconds and latest.elapsed >= settings.max_total_seconds:
        return f"the time is spent (max_total_seconds={settings.max_total_seconds:g})"
    return ""


def _same(one: Round, other: Round) -> bool:
    """Whether two replies say the same, whatever ids their tool calls were given."""
    first, second = (
        (each.reply.text.split(), [(call.name, call.arguments) for call in each.reply.parts])
        for each in (one, other)
    )
    return first == second

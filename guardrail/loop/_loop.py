"""The one loop: judge a reply, and send it back until it passes or must be given up.

It does no I/O. It yields the steps that it needs, and a driver answers them.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from guardrail._settings import Settings
from guardrail.loop._best import best_of, marked
from guardrail.loop._edits import ask_for_edits
from guardrail.loop._fixes import fixed_text
from guardrail.loop._reprompt import CALLS, EDITS, WHOLE, reprompt_for
from guardrail.loop._steps import Ending, Generate, Judge, Record, Rewrite, Round, Steps, Turn
from guardrail.loop._stopping import has_a_fix_left, why_final, why_no_answer

if TYPE_CHECKING:
    from guardrail.generated import Tester


def loop(settings: Settings, generate: Generate, tester: "Tester | None") -> Steps[Ending]:
    ending = yield from _attempts(settings, generate, tester)
    if tester and ending.cause and (disputed := tester.only_disputed()):
        return replace(ending, deciding=disputed, best=disputed.completion)
    if settings.on_blocked == "best" and ending.cause:
        answers = [each for each in ending.rounds if each.reprompt] + [ending.deciding]
        if best := best_of(answers, settings):
            completion = yield Rewrite(best.completion, best.choice, marked(best))
            return replace(ending, deciding=best, best=completion) if completion else ending
    return ending


def _attempts(settings: Settings, generate: Generate, tester: "Tester | None") -> Steps[Ending]:
    rejected: list[Round] = []
    completion = yield from generate(())
    while True:
        latest: Round = yield Judge(completion)
        latest = (yield from tester.tested(latest)) if tester else latest
        rounds = [*rejected, latest]
        if rejected and (cause := why_no_answer(latest, rejected[0], settings)):
            return Ending(rounds, rejected[-1], cause)
        if latest.judgement.verdict != "blocked" or settings.monitor:
            return Ending(rounds, latest)

        may_fix = has_a_fix_left(latest, rejected)
        text = fixed_text(latest.reply.text, latest.judgement.findings) if may_fix else None
        if text and (completion := (yield Rewrite(latest.completion, latest.choice, text))):
            rejected.append(replace(latest, fixed=text))
            yield Record(rejected[-1])
            continue

        if cause := why_final(latest, rejected, settings):
            return Ending(rounds, latest, cause)
        judgements = [each.judgement for each in rounds]
        whole = reprompt_for(judgements, CALLS if latest.reply.tool_calls else WHOLE)
        as_edits = settings.repair_format == "edits" and latest.is_plain_text
        reprompt = reprompt_for(judgements, EDITS) if as_edits else whole
        rejected.append(replace(latest, reprompt=reprompt))
        yield Record(rejected[-1])
        try:
            mended = (yield from ask_for_edits(latest, reprompt)) if as_edits else None
            turn = Turn(latest.completion, latest.choice, whole)
            completion = mended or (yield from generate((turn,)))
        except Exception as error:
            cause = f"the re-prompt failed ({type(error).__name__}: {error})"
            return Ending(rejected, latest, cause, error)

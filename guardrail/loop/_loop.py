"""The one loop: judge a reply, and send it back until it passes or must be given up.

It does no I/O. It yields the steps that it needs, and a driver answers them.
"""

from dataclasses import replace

from guardrail._settings import Settings
from guardrail.loop._corrections import fixed_text, reprompt_for
from guardrail.loop._steps import Ending, Generate, Judge, Record, Rewrite, Round, Steps, Turn


def loop(settings: Settings, generate: Generate) -> Steps[Ending]:
    rejected: list[Round] = []
    completion = yield from generate(())
    while True:
        latest: Round = yield Judge(completion)
        rounds = [*rejected, latest]
        if rejected and (cause := _why_no_answer(latest)):
            return Ending(rounds, rejected[-1], cause)
        if latest.judgement.verdict != "blocked" or settings.monitor:
            return Ending(rounds, latest)

        just_fixed = bool(rejected and rejected[-1].fixed)
        text = None if just_fixed else fixed_text(latest.reply.text, latest.judgement.findings)
        if text and (completion := (yield Rewrite(latest, text))):
            rejected.append(replace(latest, fixed=text))
            yield Record(rejected[-1])
            continue

        if cause := _why_final(latest, rejected, settings):
            return Ending(rounds, latest, cause)
        reprompt = reprompt_for([each.judgement for each in rounds], latest.reply)
        rejected.append(replace(latest, reprompt=reprompt))
        yield Record(rejected[-1])
        try:
            completion = yield from generate((Turn(latest.completion, latest.choice, reprompt),))
        except Exception as error:
            cause = f"the re-prompt failed ({type(error).__name__}: {error})"
            return Ending(rejected, latest, cause, error)


def _why_no_answer(latest: Round) -> str:
    if latest.reply.finish == "refusal":
        return "the model refused the re-prompt"
    if latest.reply.finish == "unreadable":
        return "the reply to the re-prompt broke off or could not be read"
    if not latest.judgement.has_code:
        return "the reply to the re-prompt held no code"
    return ""


def _why_final(latest: Round, rejected: list[Round], settings: Settings) -> str:
    """Why a blocked reply is not sent back, with the setting that would change that."""
    from_model = [each for each in rejected if each.reprompt]
    blocking = [finding for finding in latest.judgement.findings if finding.blocks]
    if not blocking:
        return "a gate failed; `gates` chooses which ones run"
    if final := next((finding.rule for finding in blocking if finding.action == "block"), None):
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

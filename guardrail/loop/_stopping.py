"""When the loop gives up, and the words that say why."""

from itertools import takewhile

from guardrail._reply import Usage
from guardrail._settings import Settings
from guardrail.loop._edits import adds_a_stub
from guardrail.loop._fixes import MOST_FIXES_IN_A_ROW
from guardrail.loop._steps import Round


def has_a_fix_left(latest: Round, rejected: list[Round]) -> bool:
    """What was cut off, by a limit or by the early stop, is not worth mending."""
    return (
        latest.reply.finish == "complete" and len(_fixed_in_a_row(rejected)) < MOST_FIXES_IN_A_ROW
    )


def why_no_answer(latest: Round, first: Round, settings: Settings) -> str:
    if latest.reply.finish == "refusal":
        return "the model refused the re-prompt"
    if latest.reply.finish == "unreadable":
        return "the reply to the re-prompt broke off or could not be read"
    if not latest.judgement.has_code:
        return "the reply to the re-prompt held no code"
    if settings.repair_format == "edits" and adds_a_stub(first.reply.text, latest.reply.text):
        return "the reply to the re-prompt left a stub"
    return ""


def why_final(latest: Round, rejected: list[Round], settings: Settings) -> str:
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
    return why_spent(latest.spent, latest.elapsed, settings)


def why_spent(usage: Usage, seconds: float, settings: Settings) -> str:
    if settings.max_total_tokens and usage.total_tokens >= settings.max_total_tokens:
        return f"the tokens are spent (max_total_tokens={settings.max_total_tokens})"
    if settings.max_total_seconds and seconds >= settings.max_total_seconds:
        return f"the time is spent (max_total_seconds={settings.max_total_seconds:g})"
    return ""


def _same(one: Round, other: Round) -> bool:
    """Whether two replies say the same, whatever ids their tool calls were given."""
    first, second = (
        (each.reply.text.split(), [(call.name, call.arguments) for call in each.reply.parts])
        for each in (one, other)
    )
    return first == second


def _fixed_in_a_row(rejected: list[Round]) -> list[Round]:
    """Those since the model last spoke."""
    return list(takewhile(lambda each: each.fixed, reversed(rejected)))

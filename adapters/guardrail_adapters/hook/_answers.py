"""The hook's decision, in the shape that each agent reads."""

from guardrail_adapters.hook._events import Event, Fields

# These take nothing from the hook at the finish, so what it found waits for their next call.
DEAF_AT_FINISH = ("windsurf", "cline")
NO_NOTICE_AT_FINISH = (*DEAF_AT_FINISH, "cursor")


class Decision:
    def __init__(self, *, refusal: str = "", question: str = "", notice: str = "") -> None:
        self.refusal = refusal
        """Why the agent may not go on, for the model."""
        self.question = question
        """Why the user should be asked first. Where they cannot be, it is a notice."""
        self.notice = notice
        """What the user should know, though the agent goes on."""

    @property
    def for_the_user(self) -> str:
        return joined(self.question, self.notice)


def joined(*messages: str) -> str:
    return "\n\n".join(filter(None, messages))


def answer(event: Event, decision: Decision) -> Fields:
    return _SHAPES.get(event.dialect, _plain)(event, decision)


def _verdict(event: Event, decision: Decision) -> Fields:
    """Empty to pass, since "allow" would skip the user's own permission prompt."""
    if decision.refusal and event.moment == "finish":
        return {"decision": "block", "reason": decision.refusal}
    if decision.refusal:
        return {"permissionDecision": "deny", "permissionDecisionReason": decision.refusal}
    if decision.question and event.agent != "codex":
        return {"permissionDecision": "ask", "permissionDecisionReason": decision.for_the_user}
    return {}


def _nested(event: Event, verdict: Fields) -> Fields:
    name = "Stop" if event.moment == "finish" else "PreToolUse"
    return {"hookSpecificOutput": {"hookEventName": name, **verdict}}


def _system_message(decision: Decision) -> Fields:
    return {"systemMessage": decision.for_the_user} if decision.for_the_user else {}


def _claude(event: Event, decision: Decision) -> Fields:
    if verdict := _verdict(event, decision):
        return verdict if event.moment == "finish" else _nested(event, verdict)
    return _system_message(decision)


def _vscode(event: Event, decision: Decision) -> Fields:
    """Copilot CLI sends the same events from the same files, and reads only the top level."""
    verdict = _verdict(event, decision)
    return verdict | _nested(event, verdict) if verdict else _system_message(decision)


def _copilot(event: Event, decision: Decision) -> Fields:
    progress: Fields = {"type": "progress", "message": decision.notice}
    return _verdict(event, decision) or (progress if decision.notice else {})


def _gemini(event: Event, decision: Decision) -> Fields:
    if decision.refusal:
        return {"decision": "deny", "reason": decision.refusal}
    return _system_message(decision)


def _cursor(event: Event, decision: Decision) -> Fields:
    refusal, notice = decision.refusal, decision.for_the_user
    if event.moment == "prompt":
        return {"continue": True}
    if event.moment == "finish":
        return {"followup_message": refusal} if refusal else {}
    if refusal:
        return {"permission": "deny", "user_message": refusal, "agent_message": refusal}
    return {"permission": "allow"} | ({"user_message": notice} if notice else {})


def _cline(event: Event, decision: Decision) -> Fields:
    if refusal := decision.refusal:
        return {"cancel": True, "errorMessage": refusal, "contextModification": refusal}
    if notice := decision.for_the_user:
        return {"cancel": False, "contextModification": f"Tell the user this.\n\n{notice}"}
    return {"cancel": False}


def _plain(event: Event, decision: Decision) -> Fields:
    """For our own plug-in in OpenCode, and for Windsurf, which goes by the exit code."""
    if decision.refusal:
        return {"refusal": decision.refusal}
    return {"notice": decision.for_the_user} if decision.for_the_user else {}


_SHAPES = {
    "claude": _claude,
    "vscode": _vscode,
    "copilot": _copilot,
    "gemini": _gemini,
    "cursor": _cursor,
    "cline": _cline,
}

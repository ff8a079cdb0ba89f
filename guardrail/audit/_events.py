"""Puts what the guard knows into the fields of events, with the bulky parts as contents."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from guardrail._artifacts import Artifact, Subject
from guardrail._reply import Request, Usage
from guardrail._report import Attempt, Judgement, Report
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail._version import __version__
from guardrail.audit._address import without_password
from guardrail.audit._contents import Content, content_of
from guardrail.audit._format import Event
from guardrail.audit._history import Histories

_JUDGEMENT_FIELDS = {"verdict", "has_code", "crates", "findings", "gates", "unchecked", "answers"}
_ARTIFACT_FIELDS = tuple(field.name for field in fields(Artifact))
_PLAIN_DETAILS = ("rustc", "verus", "sandbox", "edition", "packages", "failure")
_LONGEST_ERROR = 4_000


def context_of(settings: Settings, inventory: Mapping[str, Any]) -> Content:
    """All that a verdict depends on besides the code and the answers about its names."""
    policy = settings.model_dump(mode="json", exclude={"audit", "home", "tags"})
    if isinstance(urls := settings.index_url, dict):
        policy["index_url"] = {language: without_password(url) for language, url in urls.items()}
    elif urls:
        policy["index_url"] = without_password(urls)
    versions = {"guardrail": __version__, "python": sys.version.partition(" ")[0]}
    return content_of({"policy": policy, "inventory": dict(inventory), "versions": versions})


class Describer:
    """Makes the fields of events, and collects the contents that they name."""

    def __init__(self, settings: Settings, histories: Histories) -> None:
        self._settings, self._histories = settings, histories
        self._keeps_text = settings.audit_content == "full"
        self.contents: list[Content] = []

    def request(self, request: Request, context: Content, messages: Sequence[Any]) -> Event:
        self.contents.append(context)
        tags = {**self._settings.tags, **request.tags}
        return {
            "via": request.via,
            "model": request.model and str(request.model),
            "conversation": request.conversation and str(request.conversation),
            "tags": {str(key): str(value) for key, value in tags.items()},
            "monitor": self._settings.monitor,
            "content": self._settings.audit_content,
            "context": context.digest,
            "messages": [self._name(content) for content in self._histories.of_messages(messages)],
        }

    def attempt(self, judgement: Judgement, subjects: Sequence[Subject]) -> Event:
        event = judgement.model_dump(mode="json", include=_JUDGEMENT_FIELDS)
        if not self._keeps_text:
            _drop_quoted_code(event)
        event |= {
            "number": 1,
            "content": self._settings.audit_content,
            "subjects": [self._subject(subject) for subject in subjects],
            "completion": None,
        }
        if isinstance(judgement, Attempt):
            event |= {"number": judgement.number, "completion": self._completion(judgement)}
        return event

    def decision(self, report: Report, released: bool, seconds: float) -> Event:
        return {
            "verdict": report.verdict,
            "released": released,
            "cause": report.cause if self._keeps_text else _without_quotation(report.cause),
            "model_calls": report.model_calls,
            "usage": _usage(report.usage),
            "seconds": round(seconds, 4),
        }

    def failure(self, error: BaseException, seconds: float) -> Event:
        # A provider's error may quote the prompt. Cutting at a space leaves no key half redacted.
        message = str(error) if self._keeps_text else ""
        if len(message) > _LONGEST_ERROR:
            message = message[:_LONGEST_ERROR].rpartition(" ")[0] + " ..."
        return {
            "error": type(error).__name__,
            "message": message,
            "cancelled": not isinstance(error, Exception),
            "seconds": round(seconds, 4),
        }

    def _completion(self, attempt: Attempt) -> Event:
        reply = attempt.reply
        calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in reply.tool_calls]
        return {
            "model": attempt.model,
            "text": self._store(reply.text),
            "tool_calls": [self._store(call) for call in calls],
            "finish": reply.finish,
            "usage": _usage(attempt.usage),
            "seconds": round(attempt.seconds, 4),
            "reprompt": self._store(attempt.reprompt),
            "fixed": self._store(attempt.fixed),
        }

    def _subject(self, subject: Subject) -> Event:
        return {
            "artifacts": [
                self._store({name: getattr(artifact, name) for name in _ARTIFACT_FIELDS})
                for artifact in subject.artifacts
            ],
            "project": subject.project and str(subject.project),
            "prompt": [self._name(piece) for piece in self._histories.of_prompt(subject.prompt)],
            "unfinished": subject.unfinished,
        }

    def _store(self, value: str | dict[str, Any] | None) -> str | None:
        return self._name(content_of(value)) if value else None

    def _name(self, content: Content) -> str:
        if self._keeps_text:
            self.contents.append(content)
        return content.digest


def _usage(usage: Usage) -> dict[str, int]:
    return {"input": usage.input_tokens, "output": usage.output_tokens}


def _without_quotation(cause: str) -> str:
    """Guardrail's own words, without the provider's error that follows them."""
    lead, colon, _ = cause.partition(": ")
    return f"{lead})" if colon and "(" in lead else lead


def _drop_quoted_code(event: Event) -> None:
    """Leaves the names that were judged, but nothing that a tool or a finding quotes."""
    for finding in event["findings"]:
        finding.update(source_line="", detail="", fix=[])
        if (rule := RULES[finding["rule"]]).from_gate:
            finding.update(message=rule.summary, suggestions=[])
    for gate in event["gates"]:
        details = gate["details"].items()
        gate["details"] = {k: v for k, v in details if k in _PLAIN_DETAILS or isinstance(v, int)}
        if gate["status"] in ("failed", "inconclusive") and (reason := gate["reason"]):
            gate["reason"] = ""
            event["unchecked"] = [each.removesuffix(f": {reason}") for each in event["unchecked"]]

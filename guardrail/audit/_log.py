"""What the guard writes to: a log, a run in it for each call, and the fields of its events."""

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from guardrail._artifacts import Subject
from guardrail._errors import AuditError
from guardrail._reply import Request, Usage
from guardrail._report import Attempt, GeneratedTests, Judgement, Report
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail._version import __version__
from guardrail.audit._contents import Content, Histories, content_of, redacted
from guardrail.audit._format import FORMAT, Batch, Entry, Event, entry_of, new_run_id, timestamp
from guardrail.audit._own_files import own_size, stored_artifacts
from guardrail.audit._store import address_of, without_password
from guardrail.audit._telemetry import announce, warn
from guardrail.audit._writer import Writer
from guardrail.languages import language_named

_CLASSES_OF_A_FAILURE = ("failure", "codehalu_class", "codehalu_subclass")
_JUDGEMENT_FIELDS = {
    "verdict",
    "has_code",
    "overruled",
    "crates",
    "findings",
    "gates",
    "unchecked",
    "unchecked_causes",
    "answers",
}
_LONGEST_ERROR = 4_000


class AuditLog:
    """Safe across threads and forks. Nothing is opened until a run has something to write."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._writer = Writer(address_of(settings), settings.home) if settings.audit else None
        self._histories = Histories()
        self._last_context: tuple[dict[str, Any], Content] | None = None
        self.location = self._writer.store.location if self._writer else "off"

    def begin(self, request: Request, *, inventory: Mapping[str, Any]) -> "Run":
        return Run(self, request, inventory)

    def _describer(self) -> "_Describer":
        return _Describer(self._settings, self._histories)

    def _context(self, inventory: Mapping[str, Any]) -> Content:
        last = self._last_context
        if last is None or last[0] != inventory:
            last = self._last_context = dict(inventory), _context_of(self._settings, inventory)
        return last[1]


class Run:
    """One call. Each method returns only when what it records would outlive the process."""

    def __init__(self, log: AuditLog, request: Request, inventory: Mapping[str, Any]) -> None:
        self.id = new_run_id()
        self._log, self._request, self._inventory = log, request, inventory
        self._messages = list(request.messages)
        self._started = time.time()
        self._has_code = False
        self._ended = log._writer is None
        self._last_attempt = 0
        self._events: list[Event] = []
        self._unwritten: list[Batch] = []

    def sent_back(self, attempt: Attempt, subjects: Sequence[Subject]) -> None:
        if self._ended:
            return
        self._has_code = True
        self._last_attempt = attempt.number
        describe = self._log._describer()
        self._record(describe, {"attempt": describe.attempt(attempt, subjects)})

    def decided(self, report: Report, subjects: Sequence[Subject], *, released: bool) -> None:
        if self._ended:
            return
        self._has_code |= report.has_code
        self._inventory = report.inventory or self._inventory
        describe, events = self._log._describer(), {}
        last = report.attempts[-1] if report.attempts else report
        if self._has_code and getattr(last, "number", 1) > self._last_attempt:
            events["attempt"] = describe.attempt(last, subjects)
        events["decision"] = describe.decision(report, released, time.time() - self._started)
        self._end(describe, events)

    def failed(self, error: BaseException) -> None:
        """Never raises `AuditError`, which would hide the error that ended the call."""
        if self._ended:
            return
        describe = self._log._describer()
        try:
            self._end(describe, {"failure": describe.failure(error, time.time() - self._started)})
        except AuditError as lost:
            warn(f"a failed call went unrecorded: {lost}")

    def _end(self, describe: "_Describer", events: dict[str, Event]) -> None:
        self._ended = True
        self._record(describe, events)
        announce(self._events)
        if self._log._settings.audit_retention_days:
            from guardrail.audit._retention import prune_if_due

            prune_if_due(self._log._settings)

    def _record(self, describe: "_Describer", events: dict[str, Event]) -> None:
        log, entries = self._log, []
        assert log._writer is not None
        if not self._events:
            messages = self._messages if self._has_code else ()
            request = describe.request(self._request, log._context(self._inventory), messages)
            entries.append(self._entry("request", request, timestamp(self._started)))
        now = timestamp(time.time())
        entries += [self._entry(kind, event, now) for kind, event in events.items()]
        self._unwritten.append(Batch(entries, describe.contents))
        try:
            while self._unwritten:
                log._writer.write(self._unwritten[0])
                del self._unwritten[0]
        except AuditError as error:
            if self._has_code and not log._settings.monitor:
                raise
            warn(f"a decision went unrecorded: {error}")

    def _entry(self, kind: str, event: Event, when: str) -> Entry:
        event.update(format=FORMAT, kind=kind, run=self.id, step=len(self._events), time=when)
        event, body = redacted(event)
        self._events.append(event)
        return entry_of(event, body)


def _context_of(settings: Settings, inventory: Mapping[str, Any]) -> Content:
    """All that a verdict depends on besides the code and the answers about its names."""
    policy = settings.model_dump(mode="json", exclude={"audit", "home", "tags"})
    if isinstance(urls := settings.index_url, dict):
        policy["index_url"] = {language: without_password(url) for language, url in urls.items()}
    elif urls:
        policy["index_url"] = without_password(urls)
    versions = {"guardrail": __version__, "python": sys.version.partition(" ")[0]}
    return content_of({"policy": policy, "inventory": dict(inventory), "versions": versions})


class _Describer:
    """Makes the fields of events, and collects the contents that they name."""

    def __init__(self, settings: Settings, histories: Histories) -> None:
        self._settings, self._histories = settings, histories
        self._keeps_text = settings.audit_content == "full"
        self.contents: list[Content] = []
        self._texts: dict[str, str] = {}
        """The digest of each text so far. A reply is named by its subject and its completion."""

    def request(self, request: Request, context: Content, messages: Sequence[Any]) -> Event:
        self.contents.append(context)
        tags = {**self._settings.tags, **request.tags}
        return {
            "via": request.via,
            "model": request.model and str(request.model),
            "conversation": request.conversation and str(request.conversation),
            "tags": {str(key): str(value) for key, value in tags.items()},
            "monitor": bool(self._settings.monitor),
            "content": self._settings.audit_content,
            "context": context.digest,
            "messages": [self._name(content) for content in self._histories.of_messages(messages)],
        }

    def attempt(self, judgement: Judgement, subjects: Sequence[Subject]) -> Event:
        event = judgement.model_dump(mode="json", include=_JUDGEMENT_FIELDS)
        if not self._keeps_text:
            _drop_quoted_code(event)
        whole = own_size(subjects) <= 1024 * self._settings.audit_files_kb
        event |= {
            "number": 1,
            "languages": sorted({a.language for each in subjects for a in each.artifacts}),
            "content": self._settings.audit_content,
            "subjects": [self._subject(subject, whole) for subject in subjects],
            "completion": None,
        }
        if isinstance(judgement, Attempt):
            event |= {"number": judgement.number, "completion": self._completion(judgement)}
        return event

    def decision(self, report: Report, released: bool, seconds: float) -> Event:
        tests = report.generated_tests
        return {
            **({"generated_tests": self._generated_tests(tests)} if tests else {}),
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

    def _generated_tests(self, tests: GeneratedTests) -> Event:
        return {
            # As text, since canonical JSON would reorder the keys of an argument.
            "cases": self._store(tests.cases_file()) if self._keeps_text else None,
            "trusted": tests.trusted,
            "set_aside": tests.set_aside,
            "model_calls": tests.model_calls,
            "usage": _usage(tests.usage),
            "seconds": tests.seconds,
        }

    def _subject(self, subject: Subject, whole: bool) -> Event:
        return {
            "artifacts": [self._store(each) for each in stored_artifacts(subject, whole=whole)],
            "project": subject.project and str(subject.project),
            "prompt": [self._name(piece) for piece in self._histories.of_prompt(subject.prompt)],
            "unfinished": subject.unfinished,
            "other_languages": list(subject.other_languages),
            "excluded": list(subject.excluded),
            "reply": self._store(subject.reply),
        }

    def _store(self, value: str | dict[str, Any] | None) -> str | None:
        if not value:
            return None
        if not isinstance(value, str):
            return self._name(content_of(value))
        if value not in self._texts:
            self._texts[value] = self._name(content_of(value))
        return self._texts[value]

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
        plain = (*language_named(gate["language"]).plain_details, *_CLASSES_OF_A_FAILURE)
        details = gate["details"].items()
        gate["details"] = {k: v for k, v in details if k in plain or isinstance(v, int)}
    causes = [cause for cause in event["unchecked_causes"] if cause["kind"] == "gate"]
    for each in (*event["gates"], *causes):
        if each["status"] in ("failed", "inconclusive") and (reason := each["reason"]):
            each["reason"] = ""
            event["unchecked"] = [text.removesuffix(f": {reason}") for text in event["unchecked"]]

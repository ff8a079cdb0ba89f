"""Holds a guard's parts, and judges code with them."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from guardrail._artifacts import REPLY, Artifact, Inspection, Subject
from guardrail._errors import (
    GuardrailError,
    LimitExceeded,
    Overloaded,
    UnverifiedWarning,
    warn_caller,
)
from guardrail._overruling import Overrules
from guardrail._policy import Gated, combine, judge, open_to_appeal, skip_gates, weigh
from guardrail._reply import Reply, Request
from guardrail._report import GateResult, Judgement, Report
from guardrail._settings import Settings
from guardrail.audit import AuditLog, Run
from guardrail.files import printable
from guardrail.inventory import Inventory
from guardrail.languages import DEFAULT, language_named
from guardrail.replies import artifacts_in, other_languages

if TYPE_CHECKING:
    from guardrail.gates import Input, Ran
    from guardrail.languages._api import Api
    from guardrail.languages._language import Gates

_Found = TypeVar("_Found", Inspection, Gated)
_log = logging.getLogger("guardrail")


class Engine:
    def __init__(
        self, settings: Settings, on_progress: Callable[[str], None] | None = None
    ) -> None:
        self.settings = settings
        self._inventories: dict[str, Inventory] = {}
        self.log = AuditLog(settings)
        self.overrules = Overrules(settings)
        self._on_progress = on_progress
        self._no_code = Judgement(
            verdict="passed",
            gates=[
                GateResult(gate=gate, status="skipped", reason="no code", language=language)
                for language in settings.languages
                for gate in settings.gates_of(language)
            ],
        )

    def inventory_of(self, language: str) -> Inventory:
        if language not in self._inventories:
            self._inventories[language] = Inventory(self.settings, language)
        return self._inventories[language]

    @property
    def inventories(self) -> list[Inventory]:
        """Those of the languages that are on."""
        return [self.inventory_of(language) for language in self.settings.languages]

    @property
    def inventory(self) -> Inventory:
        return self.inventory_of(DEFAULT)

    def prepare(self) -> None:
        """Reads the files that the settings name now, so that a fault in them shows now."""
        self.overrules.prepare()
        for inventory in self.inventories:
            inventory.prepare()

    def evidence(self) -> dict[str, Any]:
        """What the names are judged by. Each language but the default has a key of its own."""
        by_language = {each.language: each.evidence() for each in self.inventories}
        return by_language.pop(DEFAULT, {}) | by_language

    def gates_of(self, language: str) -> "Gates":
        return language_named(language).gates(self.settings, self.inventory_of(language))

    def api_of(self, language: str) -> "Api | None":
        api = language_named(language).api
        return api(self.settings, self.inventory_of(language)) if api else None

    def subject_of(
        self, reply: Reply, prompt: str = "", *, origin: str = REPLY, reads_files: bool = True
    ) -> Subject:
        project, languages = self.settings.project, self.settings.languages
        whole = replace(reply, tool_calls=reply.parts, extras=()) if reply.extras else reply
        return Subject(
            _read(whole, origin, project if reads_files else None, languages, prompt),
            project=project,
            prompt=prompt,
            unfinished=bool(reply.tool_calls) and not self.settings.gate_tool_calls,
            other_languages=other_languages(whole, languages),
            reply=reply.text,
        )

    def judge(
        self, subject: Subject, *, gates: bool = True, cancel: threading.Event | None = None
    ) -> Judgement:
        """Checks the names, then runs the gates on code that survives. Nothing is logged."""
        subject, excluded = self.overrules.without_excluded(subject)
        judgement = self._judge(subject, gates, cancel) if subject.artifacts else self._no_code
        if not (excluded or subject.other_languages):
            return judgement
        notes = {
            "overruled": [*excluded, *judgement.overruled],
            "other_languages": list(subject.other_languages),
        }
        return judgement.model_copy(update=notes)

    def execute(
        self, part: Subject, inputs: Sequence["Input"], *, cancel: threading.Event | None = None
    ) -> list["Ran"]:
        """Runs one language's code, unless a name stands in the way. May raise `Undecided`."""
        from guardrail.gates import Undecided

        inspection, fault = self._inspect(part)
        if fault or inspection.is_past_limit:
            raise Undecided("not every name was checked")
        if any(finding.blocks for finding in weigh(inspection.findings, self.settings)):
            raise Undecided("a name was rejected")
        try:
            return self.gates_of(part.language).execute(inspection, inputs, cancel=cancel)
        except (GuardrailError, Undecided):
            raise
        except Exception as error:
            raise Undecided(_describe(error)) from error

    def check(self, subjects: Sequence[Subject], request: Request, *, gates: bool = True) -> Report:
        """Judges code that no model call is waiting on, and logs the decision."""
        run = self.begin(request)
        try:
            judgement = combine([self.judge(subject, gates=gates) for subject in subjects])
        except BaseException as error:
            run.failed(error)
            raise
        report = Report(**vars(judgement), run_id=run.id, inventory=self.evidence())
        run.decided(report, subjects, released=not self.rejects(report))
        return report

    def begin(self, request: Request) -> Run:
        return self.log.begin(request, inventory=self.evidence())

    def rejects(self, judgement: Judgement) -> bool:
        """Whether policy holds back code with this verdict."""
        if self.settings.monitor or judgement.verdict == "passed":
            return False
        return judgement.verdict == "blocked" or self.settings.on_unverified == "block"

    def progress(self, message: str) -> None:
        message = printable(message)
        _log.info("%s", message)
        if self._on_progress:
            try:
                self._on_progress(message)
            except Exception:
                _log.exception("on_progress raised an error")

    def warn_unverified(self, judgement: Judgement) -> None:
        causes = "; ".join(judgement.unchecked)
        advice = 'Set on_unverified="block" to reject such replies.'
        warn_caller(UnverifiedWarning(f"unverified: {causes}. {advice}"))

    def _judge(self, subject: Subject, gates: bool, cancel: threading.Event | None) -> Judgement:
        parts = [self._inspect(part) for part in subject.by_language()]
        if not (reason := self._why_no_gates(subject, gates)):
            parts = [(each, fault or self._appeal(each, cancel)) for each, fault in parts]
            standing = (f for each, gated in parts if gated is None for f in each.findings)
            if any(finding.blocks for finding in weigh(standing, self.settings)):
                reason = "not reached, because a name was rejected"
        return combine(
            [
                judge(inspection, gated or self._gate(inspection, reason, cancel), self.settings)
                for inspection, gated in parts
            ]
        )

    def _inspect(self, part: Subject) -> tuple[Inspection, Gated | None]:
        """With what stands for the gates' result, if the names could not be checked."""
        ask = self.inventory_of(part.language).at(part.project).ask
        try:
            inspection = language_named(part.language).inspect(part, ask)
            return self._overruled(inspection, part), None
        except GuardrailError:
            raise
        except Exception as error:
            return Inspection(part), Gated(unchecked=(_describe(error),))

    def _overruled(self, found: _Found, subject: Subject) -> _Found:
        if not found.findings:
            return found
        findings, overruled = self.overrules.apply(found.findings, subject)
        return replace(found, findings=findings, overruled=overruled)

    def _why_no_gates(self, subject: Subject, asked: bool) -> str:
        if subject.unfinished:
            return "a tool call is one step of unfinished work"
        if not asked or not self.settings.gates:
            return "only the names were asked about"
        return ""

    def _appeal(self, inspection: Inspection, cancel: threading.Event | None) -> Gated | None:
        """The gates' result, if the project builds with nothing added, and so overrules us."""
        language = language_named(inspection.subject.language)
        names = open_to_appeal(inspection, self.settings) if language.settles_names else None
        if not names:
            return None
        gated = self._gate(replace(inspection, dependencies=()), "", cancel)
        return gated if names <= gated.settled else None

    def _gate(self, inspection: Inspection, why_not: str, cancel: threading.Event | None) -> Gated:
        language = inspection.subject.language
        if inspection.is_past_limit:
            why_not = "not reached, because not every name was checked"
        if why_not or not self.settings.gates_of(language):
            return skip_gates(why_not, self.settings, language)
        try:
            gated = self.gates_of(language).run(inspection, cancel=cancel, progress=self.progress)
            return self._overruled(gated, inspection.subject)
        except Overloaded as error:
            if not self.settings.monitor:
                raise
            return Gated(unchecked=(str(error),))
        except GuardrailError:
            raise
        except Exception as error:
            return Gated(unchecked=(_describe(error),))


def _read(
    reply: Reply, origin: str, root: Path | None, languages: Sequence[str], prompt: str
) -> tuple[Artifact, ...]:
    """The reply's artifacts. Whatever stops us from reading it becomes an unreadable one."""
    try:
        # What a broken stream did bring may end in the middle of a name.
        readable = replace(reply, finish="cut_off") if reply.finish == "unreadable" else reply
        artifacts = artifacts_in(
            readable, origin=origin, root=root, languages=languages, prompt=prompt
        )
    except Exception as error:
        return (Artifact("unreadable", _describe(error), origin, language=languages[0]),)
    if reply.finish == "unreadable":
        reason = "the response broke off, or has a shape that Guardrail does not know"
        return (*artifacts, Artifact("unreadable", reason, origin, language=languages[0]))
    return artifacts


def _describe(error: Exception) -> str:
    if isinstance(error, LimitExceeded):
        return str(error)
    # Without a handler of the user's, a higher level would print the traceback to the terminal.
    _log.info("internal error", exc_info=error)
    return f"Guardrail met an error of its own ({type(error).__name__}: {error})"

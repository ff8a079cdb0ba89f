"""Judges recorded runs again, by their own evidence or by today's inventory and policy.

Nothing is built or fetched: what the gates said stands as it was recorded.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from guardrail._answers import Answer, Ask, Question
from guardrail._artifacts import Artifact, Inspection, Subject
from guardrail._errors import GuardrailError, LimitExceeded
from guardrail._policy import Gated, combine, judge
from guardrail._report import Finding, Judgement, Unchecked
from guardrail._rules import RULES
from guardrail._settings import Settings, join_language
from guardrail.audit._format import Event
from guardrail.audit._own_files import restored
from guardrail.audit.reading._archive import RecordedRun
from guardrail.audit.reading._run_view import one_line
from guardrail.inventory import Inventory
from guardrail.languages import DEFAULT, SIGNS, language_named

_JUDGING_SETTINGS = ("rules", "repair", "private_prefixes")


@dataclass(slots=True)
class Replay:
    run: str
    attempts: list[dict[str, Any]] = field(default_factory=list)
    """Each attempt's verdict then and now, and the findings that came and went."""
    registered: dict[str, str] = field(default_factory=dict)
    """The invented names that exist now, each with its package."""
    as_recorded: set[str] = field(default_factory=set)
    """The names that a project settled then, and no longer settles in the same way."""
    unchecked: list[str] = field(default_factory=list)

    @property
    def result(self) -> str:
        if self.registered or any(_differs(attempt) for attempt in self.attempts):
            return "changed"
        return "unverified" if self.unchecked else "same"

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "result": self.result,
            "registered": self.registered,
            "attempts": self.attempts,
            "as_recorded": sorted(self.as_recorded),
            "unchecked": list(dict.fromkeys(self.unchecked)),
        }

    def as_text(self) -> str:
        return "\n  ".join(map(one_line, [f"run {self.run}: {self.result}", *self._lines()]))

    def _lines(self) -> Iterator[str]:
        for name, package in self.registered.items():
            yield f"ALERT: the invented name `{name}` now exists, as `{package}`. Check its owner."
        for attempt in self.attempts:
            then, now = attempt["then"], attempt["now"]
            verdicts = f"{then}, as it was" if then == now else f"was {then}, now {now}"
            yield f"attempt {attempt['number']}: {verdicts}"
            for sign, findings in (("-", attempt["removed"]), ("+", attempt["added"])):
                yield from (f"{sign} {f['action']}[{f['rule']}] {f['message']}" for f in findings)
        if self.as_recorded:
            names = ", ".join(f"`{name}`" for name in sorted(self.as_recorded))
            yield f"note: the project now reads differently, so the record stands for {names}"
        yield from (f"unchecked: {cause}" for cause in dict.fromkeys(self.unchecked))


def _differs(attempt: dict[str, Any]) -> bool:
    return bool(attempt["then"] != attempt["now"] or attempt["added"] or attempt["removed"])


class Replayer:
    def __init__(self, today: Settings | None) -> None:
        """Without the settings of `today`, each run is judged by its own evidence."""
        self._today = today
        self._inventories = {name: Inventory(today, name) for name in SIGNS} if today else {}

    def replay(self, run: RecordedRun) -> Replay:
        replay = Replay(run.id)
        for attempt in (attempt for attempt in run.attempts if attempt["has_code"]):
            then = _judgement_in(attempt)
            try:
                subjects, lost = [_subject(run, attempt, each) for each in attempt["subjects"]], ""
            except GuardrailError as error:
                subjects, lost = [], str(error)
            now = [
                self._judge(_Evidence(run, then, subjects, language, lost), replay)
                for language in _languages(run, then, subjects)
            ]
            replay.attempts.append(_comparison(attempt, then, combine(now)))
        return replay

    def _judge(self, evidence: "_Evidence", replay: Replay) -> Judgement:
        then, gated, settings = evidence.judgement, evidence.gated(), evidence.settings
        try:
            inspection, readable = evidence.inspect(evidence.ask), True
        except (GuardrailError, LimitExceeded) as error:
            replay.unchecked.append(str(error))
            inspection, readable = Inspection(Subject(())), False
        again = judge(inspection, gated, settings)
        pinned = _disputed(then, again) if evidence.rests_on_files or not readable else set()
        if readable:
            replay.as_recorded.update(join_language(evidence.language, name) for name in pinned)

        recorded = [finding for finding in then.findings if not evidence.is_from_gate(finding)]
        if self._today:
            settings, today = self._today, _Today(self._inventories[evidence.language], evidence)
            inspection = evidence.inspect(today.ask) if readable else inspection
            recorded += today.new_concerns()
            invented = evidence.run.invented_names
            replay.registered.update(pair for pair in today.appeared() if pair[0] in invented)
            replay.unchecked += today.outages

        merged = Inspection(
            inspection.subject,
            crates=_merge(inspection.crates, then.crates, pinned),
            findings=_merge(inspection.findings, recorded, pinned),
            unchecked=tuple(_still_unchecked(evidence, inspection, again)),
            overruled=tuple(then.overruled),
        )
        return judge(merged, gated, settings)


class _Evidence:
    """What the checks of one language were given and told in a recorded attempt."""

    def __init__(
        self,
        run: RecordedRun,
        whole: Judgement,
        subjects: Sequence[Subject],
        language: str,
        lost: str,
    ) -> None:
        self.run, self.language, self._lost = run, language, lost
        parts = (part for subject in subjects for part in subject.by_language())
        self.subjects = [part for part in parts if part.language == language]
        self.judgement = whole.model_copy(
            update={
                name: [entry for entry in getattr(whole, name) if entry.language == language]
                for name in ("crates", "findings", "gates", "unchecked_causes", "overruled")
            }
            | {"answers": [each for each in whole.answers if each.question.language == language]}
        )
        self._answers = {answer.question: answer for answer in self.judgement.answers}
        self._by_name = {answer.question.name: answer for answer in self.judgement.answers}
        inventory = run.context().get("inventory", {})
        self.inventory_was_closed = bool(inventory.get(language, inventory).get("closed"))
        # A rejected name in any language keeps every language from its gates.
        self.gates_ran = any(gate.status != "skipped" for gate in whole.gates)
        self.unfinished = any(subject.unfinished for subject in subjects)
        # A project is not in the log, and may have changed.
        self.rests_on_files = any(
            each.project or any(artifact.on_disk for artifact in each.artifacts)
            for each in self.subjects
        )

    @cached_property
    def settings(self) -> Settings:
        policy = self.run.context().get("policy", {})
        return Settings(**{name: policy[name] for name in _JUDGING_SETTINGS if name in policy})

    def inspect(self, ask: Ask) -> Inspection:
        """All the subjects as one."""
        if not self.run.keeps_text:
            raise GuardrailError("only hashes were kept, so the code cannot be read again")
        if self.run.damaged:
            raise GuardrailError("a text was edited or removed. Run `guardrail audit verify`")
        if self._lost:
            raise GuardrailError(self._lost)
        parts = [language_named(self.language).inspect(subject, ask) for subject in self.subjects]
        # What the user overruled then stays overruled: the baseline is not in the log.
        accepted = {use.name for use in self.judgement.overruled}
        accepted -= {finding.name for finding in self.judgement.findings}
        crates = combine([Judgement(verdict="passed", crates=list(part.crates)) for part in parts])
        return Inspection(
            Subject(tuple(artifact for part in parts for artifact in part.subject.artifacts)),
            crates=tuple(crates.crates),
            findings=tuple(f for part in parts for f in part.findings if f.name not in accepted),
            overruled=tuple(self.judgement.overruled),
            unchecked=tuple(cause for part in parts for cause in part.unchecked),
        )

    def answer(self, question: Question) -> Answer | None:
        answer = self._answers.get(question) or self._by_name.get(question.name)
        return answer and replace(answer, question=question)

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        return [
            self.answer(each) or Answer(each, "unknown", "log", reason="was not looked up then")
            for each in questions
        ]

    def is_from_gate(self, finding: Finding) -> bool:
        # Gates run only once no name blocks, so whatever blocks after that is theirs.
        from_gate = finding.rule in RULES and RULES[finding.rule].from_gate
        return from_gate or (self.gates_ran and finding.blocks)

    def gated(self) -> Gated:
        then = self.judgement
        findings = tuple(filter(self.is_from_gate, then.findings))
        # A failure that policy allowed left no finding, and would otherwise pass for a fatal one.
        excused = then.verdict != "blocked" and not findings
        unsettled = {cause.name for cause in then.unchecked_causes if cause.kind == "name"}
        return Gated(
            tuple(gate for gate in then.gates if not (excused and gate.status == "failed")),
            findings,
            settled=frozenset(c.name for c in then.crates if c.status == "ambiguous") - unsettled,
        )


class _Today:
    """Asks today's inventory about the names of a recorded attempt."""

    def __init__(self, inventory: Inventory, evidence: _Evidence) -> None:
        self._inventory, self._evidence = inventory, evidence
        self._public = _public_names(evidence)
        self.outages: list[str] = []
        then = evidence.judgement.answers
        self._pairs = list(zip(then, self.ask([each.question for each in then]), strict=True))

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """Where today has nothing to say, the recorded answer stands."""
        guarded = [
            each
            if self._inventory.closed or each.name in self._public
            else replace(each, local_only=True)
            for each in questions
        ]
        answers = []
        for question, now in zip(questions, self._inventory.ask(guarded), strict=True):
            withheld = now.question.local_only and now.existence != "exists"
            if now.existence == "unknown" and not withheld:
                self.outages.append(f"`{question.name}` {now.reason}")
            silent = (withheld or now.existence == "unknown") and not now.concerns
            then = self._evidence.answer(question)
            answers.append(then if then and silent else replace(now, question=question))
        return answers

    def appeared(self) -> Iterator[tuple[str, str]]:
        """Each name that was absent and now exists, with its package."""
        for then, now in self._pairs:
            if (then.existence, now.existence) == ("absent", "exists"):
                name = then.question.name
                yield join_language(self._evidence.language, name), now.package or name

    def new_concerns(self) -> Iterator[Finding]:
        """What the answers show by themselves, for where the code cannot be read again."""
        for then, now in self._pairs:
            for concern in now.concerns[:1]:
                if concern.rule not in {each.rule for each in then.concerns}:
                    name, message = then.question.name, concern.message
                    yield Finding(
                        rule=concern.rule,
                        name=name,
                        file="",
                        line=1,
                        column=1,
                        message=message,
                        language=self._evidence.language,
                    )


def _public_names(evidence: _Evidence) -> set[str]:
    """What was kept from the registry then is kept from it now, whatever today's settings."""
    answers, was_private = (
        evidence.judgement.answers,
        Inventory(evidence.settings, evidence.language).is_private,
    )
    return {answer.question.name for answer in answers} - {
        answer.question.name
        for answer in answers
        if answer.question.local_only
        or was_private(answer.question.name)
        or (evidence.inventory_was_closed and answer.existence == "exists")
    }


def _judgement_in(attempt: Event) -> Judgement:
    then = Judgement.model_validate(attempt)
    causes = then.unchecked_causes or [_cause_of(text, then) for text in then.unchecked]
    return then.model_copy(update={"unchecked_causes": causes})


def _cause_of(sentence: str, then: Judgement) -> Unchecked:
    """The first release kept only sentences. One about a crate opens with that crate's name."""
    for crate in then.crates:
        if sentence.startswith(opening := f"`{crate.name}` "):
            reason = sentence.removeprefix(opening)
            return Unchecked(kind="name", name=crate.name, status=crate.status, reason=reason)
    return Unchecked(kind="unreadable", reason=sentence)


def _subject(run: RecordedRun, attempt: Event, stored: Event) -> Subject:
    excluded = {use["file"] for use in attempt.get("overruled", ()) if not use["rule"]}
    judged = (
        each
        for each in run.artifacts(stored)
        if each["kind"] == "command" or each.get("path") not in excluded
    )
    return Subject(
        tuple(_artifact(restored(each)) for each in judged),
        project=stored["project"] and Path(stored["project"]),
        prompt=run.prompt(stored),
        unfinished=stored["unfinished"],
        reply=run.value(stored.get("reply")) or "",
    )


def _artifact(stored: Mapping[str, Any]) -> Artifact:
    values: dict[str, Any] = {f.name: stored[f.name] for f in fields(Artifact) if f.name in stored}
    values.update((name, tuple(value)) for name, value in values.items() if type(value) is list)
    return Artifact(**values)


def _languages(run: RecordedRun, then: Judgement, subjects: Sequence[Subject]) -> list[str]:
    """Where only hashes were kept, the artifacts are gone and the results must tell."""
    artifacts = (artifact for subject in subjects for artifact in subject.artifacts)
    entries: list[Any] = [
        *artifacts,
        *then.crates,
        *then.findings,
        *then.gates,
        *then.unchecked_causes,
    ]
    languages = list(dict.fromkeys(entry.language for entry in entries))
    if unknown := set(languages) - SIGNS.keys():
        raise GuardrailError(
            f"run {run.id} holds {min(unknown)}, which this release cannot read. Upgrade Guardrail"
        )
    return languages or [DEFAULT]


def _disputed(then: Judgement, again: Judgement) -> set[str]:
    """The names of which the two say different things."""
    said: defaultdict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, judgement in enumerate((then, again)):
        for crate in judgement.crates:
            said[crate.name][side].add(crate.status)
        for finding in judgement.findings:
            said[finding.name][side].add(finding.rule)
    return {name for name, (first, second) in said.items() if first != second}


def _merge(fresh: Sequence[Any], recorded: Sequence[Any], pinned: set[str]) -> tuple[Any, ...]:
    return (*(e for e in fresh if e.name not in pinned), *(e for e in recorded if e.name in pinned))


def _still_unchecked(
    evidence: _Evidence, inspection: Inspection, again: Judgement
) -> Iterator[str]:
    """What was unchecked for a reason that reading the code does not show is unchecked still."""
    then = evidence.judgement
    recorded = [cause.sentence for cause in then.unchecked_causes]
    yield from (
        each for each in inspection.unchecked if each in recorded or not evidence.rests_on_files
    )
    yield from (each for each in recorded if each not in again.unchecked)
    due = then.gates and not evidence.unfinished
    if due and then.verdict == "blocked" and not evidence.gates_ran:
        yield "the gates were not reached then, and a replay builds nothing"


def _comparison(attempt: Event, then: Judgement, now: Judgement) -> dict[str, Any]:
    old, new = (
        {(each.language, each.rule, each.name, each.action): each for each in judgement.findings}
        for judgement in (then, now)
    )
    shown = {"language", "rule", "name", "action", "message"}
    return {
        "number": attempt["number"],
        "then": then.verdict,
        "now": now.verdict,
        "added": [each.model_dump(include=shown) for key, each in new.items() if key not in old],
        "removed": [each.model_dump(include=shown) for key, each in old.items() if key not in new],
    }

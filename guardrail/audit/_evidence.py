"""Turns a recorded attempt back into what the checks were given and told."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from guardrail._answers import Answer, Question
from guardrail._artifacts import Artifact, Subject
from guardrail._policy import Gated
from guardrail._report import Finding, Judgement
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail.audit._format import Event
from guardrail.audit._runs import RecordedRun

_JUDGING_SETTINGS = ("rules", "repair", "private_prefixes")


class Evidence:
    def __init__(self, run: RecordedRun, attempt: Event) -> None:
        self._run, self._attempt = run, attempt
        self.judgement = Judgement.model_validate(attempt)
        self._answers = {answer.question: answer for answer in self.judgement.answers}
        self._by_name = {answer.question.name: answer for answer in self.judgement.answers}
        self.inventory_was_closed = bool(run.context().get("inventory", {}).get("closed"))
        self.gates_ran = any(gate.status != "skipped" for gate in self.judgement.gates)

    @cached_property
    def settings(self) -> Settings:
        policy = self._run.context().get("policy", {})
        return Settings(**{name: policy[name] for name in _JUDGING_SETTINGS if name in policy})

    @cached_property
    def subjects(self) -> list[Subject]:
        return [
            Subject(
                tuple(map(_artifact, self._run.values(each["artifacts"]))),
                project=each["project"] and Path(each["project"]),
                prompt=self._run.prompt(each),
                unfinished=each["unfinished"],
            )
            for each in self._attempt["subjects"]
        ]

    @property
    def rests_on_files(self) -> bool:
        """Whether the checks read a project, which is not in the log and may have changed."""
        return any(
            each.project or any(artifact.on_disk for artifact in each.artifacts)
            for each in self.subjects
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
        unsettled = {cause.split("`")[1] for cause in then.unchecked if cause.startswith("`")}
        return Gated(
            tuple(gate for gate in then.gates if not (excused and gate.status == "failed")),
            findings,
            settled=frozenset(c.name for c in then.crates if c.status == "ambiguous") - unsettled,
        )


def _artifact(stored: Mapping[str, Any]) -> Artifact:
    values: dict[str, Any] = {f.name: stored[f.name] for f in fields(Artifact) if f.name in stored}
    values.update((name, tuple(value)) for name, value in values.items() if type(value) is list)
    return Artifact(**values)

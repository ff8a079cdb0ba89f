"""Asks today's inventory about the names of a recorded attempt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from guardrail._answers import Answer, Question
from guardrail._report import Finding
from guardrail.audit._evidence import Evidence
from guardrail.inventory import Inventory


class Today:
    def __init__(self, inventory: Inventory, evidence: Evidence) -> None:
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
                yield then.question.name, now.package or then.question.name

    def new_concerns(self) -> Iterator[Finding]:
        """What the answers show by themselves, for where the code cannot be read again."""
        for then, now in self._pairs:
            for concern in now.concerns[:1]:
                if concern.rule not in {each.rule for each in then.concerns}:
                    name, message = then.question.name, concern.message
                    yield Finding(
                        rule=concern.rule, name=name, file="", line=1, column=1, message=message
                    )


def _public_names(evidence: Evidence) -> set[str]:
    """What was kept from the registry then is kept from it now, whatever today's settings."""
    answers, was_private = evidence.judgement.answers, Inventory(evidence.settings).is_private
    return {answer.question.name for answer in answers} - {
        answer.question.name
        for answer in answers
        if answer.question.local_only
        or was_private(answer.question.name)
        or (evidence.inventory_was_closed and answer.existence == "exists")
    }

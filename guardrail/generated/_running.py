"""Runs a reply or a solution, which may go on from code that the task showed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from guardrail._artifacts import Subject
from guardrail._engine import Engine
from guardrail._reply import Reply
from guardrail.gates import Input, Ran, Undecided
from guardrail.generated._interface import interface_of
from guardrail.loop._steps import Execute, Steps


def runs_of(engine: Engine, subject: Subject, inputs: Sequence[Input]) -> Steps[list[Ran]]:
    """A model leaves out `from typing import List`, or a helper, if the task has it already."""
    runs: list[Ran] = yield Execute(subject, inputs)
    if _unknown_names(runs) and (whole := _after_the_tasks_code(engine, subject)):
        with suppress(Undecided):
            again: list[Ran] = yield Execute(whole, inputs)
            return again if _unknown_names(again) < _unknown_names(runs) else runs
    return runs


def _unknown_names(runs: Sequence[Ran]) -> int:
    return sum(ran.status == "error" and ran.subclass == "identity" for ran in runs)


def _after_the_tasks_code(engine: Engine, subject: Subject) -> Subject | None:
    shown = engine.subject_of(Reply(subject.prompt), reads_files=False).artifacts
    texts = [e.text for e in shown if e.kind == "source" and e.language == subject.language]
    if not (texts and (interface := interface_of(subject))):
        return None
    whole = replace(interface.code, text="\n".join([*texts, interface.code.text]))
    artifacts = (whole if each is interface.code else each for each in subject.artifacts)
    return replace(subject, artifacts=tuple(artifacts))

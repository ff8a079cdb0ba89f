"""Constrained decoding: tells a decoder where to step back, so that no invented name stands.

The name check itself reads the text so far, so the constraint and the judge cannot disagree.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from guardrail._artifacts import Subject
from guardrail._engine import Engine
from guardrail._errors import GuardrailError
from guardrail._reply import Finish, Reply, Request
from guardrail._report import Finding, Judgement
from guardrail.defences._outcomes import Outcome, Retry, outcome_of
from guardrail.defences._refused import faults_in, find, line_at, line_start
from guardrail.languages import SIGNS

_MOST_STEPS_BACK = 32
_MOST_LONG_STEPS = 3
_LONG_STEP = 400
"""In characters."""
_SHORTEST_STEM = 4
_BARE_FENCE = re.compile(r"(?:```|~~~)\s*\n")
_FENCE = re.compile(r"^[ \t>]*(?:```|~~~)", re.MULTILINE)


class StepBack(NamedTuple):
    at: int
    """The text is taken back from this offset on. What covered it must not be written again."""
    ends: bool = False
    """The reply ends there, and counts as cut off."""


@dataclass(slots=True)
class Refusal:
    """A name that was taken back, and what became of its line."""

    name: str
    language: str
    rule: str
    line: str
    instead: str = ""
    outcome: Outcome = "ended"


class Constraint:
    """Watches one reply as it is written."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self.refusals: list[Refusal] = []
        self._engine, self._request = engine, request
        self._asks_no_registry = engine.settings.offline or all(
            each.closed for each in engine.inventories
        )
        signs = [SIGNS[language] for language in engine.settings.languages]
        self._keywords = tuple(word for each in signs for word in each.keywords)
        self._installs = re.compile("|".join(rf"\b(?:{each.installs})" for each in signs))
        self._refused: set[str] = set()
        self._retried_lines: set[int] = set()
        self._retry: Retry | None = None
        self._first_draft = ""
        self._long_steps = 0
        self._ending: str | None = None
        self._read = 0

    def review(self, text: str, finish: Finish | None = None) -> StepBack | None:
        """Call it when a line ends, and with `finish` when the reply does. None lets it stand.

        Call it again after a step that `ends`, which may have cut off what supplied a name.
        """
        # A token may have taken the last line's end with it, and an unfinished line is not checked.
        text = text if self._ending is None else self._ending
        if finish is None:
            text = text[: text.rfind("\n") + 1]
            if not self._is_due(text):
                return None
        judgement = self._judge(text, finish or "cut_off")
        faults = faults_in(text, judgement)
        retry, self._retry = self._retry, None
        if finish:
            self._first_draft = self._first_draft or text
        else:
            faults = [(at, each) for at, each in faults if self._is_settled(each, at, retry)]
        if retry:
            last = self.refusals[-1]
            last.instead, last.outcome = outcome_of(retry, text, judgement, faults, self._request)
        self._refused.update(each.name for _, each in faults)
        if faults:
            return self._refuse(text, *faults[0])
        if retry and self.refusals[-1].outcome == "refused":
            return self._refuse(text, retry.at, retry.finding, retry.draft)
        if finish == "cut_off" and self._ending is None and self._ends_in_code(text):
            return self._end(text[: line_start(text, len(text))])
        if finish:
            _require_answers(judgement)
            if any(each.kind == "unreadable" for each in judgement.unchecked_causes):
                return self._refuse_unread(text, finish)
        return None

    def _is_due(self, text: str) -> bool:
        """Whether the new lines may settle a name. A wrong no costs tokens, and nothing else."""
        lines = text[self._read :]
        # A name may yet turn out to be the reply's own, and then no registry should hear of it.
        if not lines.strip() or not (self._asks_no_registry or self.refusals):
            return False
        self._read = len(text)
        if self._retry or self._first_draft or self._installs.search(lines):
            return True
        has_closed_a_block = _BARE_FENCE.search(lines) is not None
        return has_closed_a_block or any(find(e, lines) is not None for e in self._refused)

    def _judge(self, text: str, finish: Finish) -> Judgement:
        return self._engine.judge(self._subject(text, finish), gates=False)

    def _subject(self, text: str, finish: Finish) -> Subject:
        reply, request = Reply(text, finish=finish), self._request
        return self._engine.subject_of(reply, request.prompt, reads_files=not request.remote)

    def _is_settled(self, finding: Finding, at: int, retry: Retry | None) -> bool:
        """Whether to refuse a name now, rather than see if the rest of the reply supplies it."""
        # use shapes::Circle;    may be followed by    mod shapes { … }
        if finding.certain or finding.name in self._refused:
            return True
        if retry and retry.must_name and at >= retry.start:
            return True
        # Waiting has cost a whole draft already. Only what that draft supplied is worth another.
        is_new = bool(self._first_draft) and find(finding.name, self._first_draft) is None
        return is_new or self._long_steps > 1

    def _refuse(self, text: str, at: int, finding: Finding, draft: str = "") -> StepBack:
        """The model may first mend the name. After that, it has to begin the line another way."""
        start = line_start(text, at)
        line = line_at(text, at)
        self.refusals.append(Refusal(finding.name, finding.language, finding.rule, line))
        self._long_steps += len(text) - at > _LONG_STEP
        is_spent = len(self.refusals) > _MOST_STEPS_BACK or self._long_steps > _MOST_LONG_STEPS
        if is_spent or self._ending is not None:
            return self._end(text[:start])
        is_first = start not in self._retried_lines
        self._retried_lines = {start, *(each for each in self._retried_lines if each < start)}
        at = at + _sound_part(finding) if is_first else _opening(text, start)
        # import {
        # } from "quickzap";
        if not is_first and line.lstrip().startswith("}") and "{" in text[:start]:
            start = line_start(text, text.rindex("{", 0, start))
            at = _opening(text, start)
        is_begun = is_first and _opening(text, start) < at
        self._retry = Retry(finding, draft or text, line, start, at, is_first, is_begun)
        self._read = min(at, start)
        return StepBack(at)

    def _refuse_unread(self, text: str, finish: Finish) -> StepBack | None:
        """Code that the name check cannot read may name anything, so it is written again."""
        artifacts = self._subject(text, finish).artifacts
        if not (unread := next((each for each in artifacts if each.kind == "unreadable"), None)):
            return None
        start = sum(len(line) + 1 for line in text.split("\n")[: unread.line - 1])
        start = start if text[start:].strip() else 0
        self.refusals.append(Refusal("", unread.language, "unreadable", line_at(text, start)))
        self._long_steps += 1
        if self._long_steps > _MOST_LONG_STEPS or self._ending is not None:
            return self._end(text[:start])
        self.refusals[-1].outcome, self._read = "dropped", start
        return StepBack(_opening(text, start))

    def _end(self, text: str) -> StepBack:
        self._ending = text
        return StepBack(len(text), ends=True)

    def _ends_in_code(self, text: str) -> bool:
        """The name check passes over a line of code that was cut off, whatever it names."""
        last_line = text.rpartition("\n")[2]
        subject = self._engine.subject_of(
            Reply(text, finish="cut_off"), self._request.prompt, reads_files=False
        )
        ends = (each.line + each.text.rstrip().count("\n") for each in subject.artifacts)
        return bool(last_line.strip()) and (
            len(_FENCE.findall(text)) % 2 == 1
            or (max(ends, default=-1) >= text.count("\n") and not _FENCE.search(text))
            or last_line.lstrip().startswith(self._keywords)
            or self._installs.search(last_line) is not None
        )


def _require_answers(judgement: Judgement) -> None:
    """A name that nothing can rule on would be written freely."""
    causes = judgement.unchecked_causes
    if unanswered := [e.sentence for e in causes if e.kind == "error" or e.status == "unknown"]:
        raise GuardrailError(
            f"constrained decoding cannot be applied: {'; '.join(unanswered)}. "
            "Try again, or set a closed `inventory`, which answers for every name"
        )


def _sound_part(finding: Finding) -> int:
    """How much of the name a real one shares: all of `serde_jsonn` but its last letter."""
    sizes = range(len(finding.name), _SHORTEST_STEM - 1, -1)
    stems = (finding.name[:size] for size in sizes)
    return len(next((s for s in stems if any(e.startswith(s) for e in finding.suggestions)), ""))


def _opening(text: str, start: int) -> int:
    """The character that commits the model to a line: its first, or one that ends the last."""
    before, line = text[:start].rstrip(), text[start:].lstrip()
    is_json_member = before.endswith('",') and line.startswith('"')
    return len(before) - 1 if is_json_member or before.endswith("\\") else len(text) - len(line)

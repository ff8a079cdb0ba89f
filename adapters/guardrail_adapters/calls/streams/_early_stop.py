"""Decides whether a reply that is still arriving is already certain to be rejected."""

from collections.abc import Sequence
from dataclasses import replace

from guardrail.edge import Engine, Reply, Request, Subject, ToolCall
from guardrail.languages import SIGNS
from guardrail_adapters.wire import json_in

# Each check reads the whole reply again. Together they may read only a multiple of it, so they
# come at every line to begin with, where the imports are, and ever more seldom.
_READINGS = 8
_FREE_CHARACTERS = 16_000
_COST_OF_A_CHECK = 400
# What may end a source file within a reply: a fence, a tag, or the header of a patch's next file.
_ENDS_OF_SOURCE = ("```", "~~~", "</", "*** ", "+++ ", ">>>>")
_CLOSINGS = ('"}', '"}]}', '"}}', '"]}')


class EarlyStop:
    def __init__(self, engine: Engine, request: Request) -> None:
        self._engine, self._request = engine, request
        self._read = 0
        self._is_amid_source = False
        """The last check ended in a source file, and no line since could change its result."""
        on = [SIGNS[name] for name in engine.settings.languages]
        words = (word for signs in on for word in (*signs.import_words, *signs.manifest_hints))
        names = (name for signs in on for name in signs.file_and_program_names)
        self._telling = {*_ENDS_OF_SOURCE, *map(str.lower, words), *names}

    def is_due(self, line: str, size: int) -> bool:
        """Whether to check a reply that this line has brought to this size. A yes is a check."""
        if self._is_amid_source and not any(map(line.lower().__contains__, self._telling)):
            return False
        self._is_amid_source = False
        cost = size + _COST_OF_A_CHECK
        if self._read + cost > _FREE_CHARACTERS + _READINGS * size:
            return False
        self._read += cost
        return True

    def doomed(self, replies: Sequence[Reply]) -> tuple[Reply, ...] | None:
        """The replies up to their last whole lines, if nothing that follows could save them."""
        so_far = tuple(map(_whole_lines, replies))
        subjects = list(map(self._subject_of, so_far))
        unfinished = {a.kind for each in subjects for a in each.artifacts if a.cut_off}
        self._is_amid_source = len(subjects) == 1 and unfinished == {"source"}
        findings = (f for each in subjects for f in self._engine.judge(each, gates=False).findings)
        return so_far if any(finding.certain and finding.blocks for finding in findings) else None

    def _subject_of(self, reply: Reply) -> Subject:
        engine, request = self._engine, self._request
        subject = engine.subject_of(reply, request.prompt, reads_files=not request.remote)
        if reply.tool_calls:
            # Until a call has named its file, what looks like Rust may be meant for a README.
            named = (each for each in subject.artifacts if each.path)
            subject = replace(subject, artifacts=tuple(replace(a, cut_off=True) for a in named))
        return subject


def _whole_lines(reply: Reply) -> Reply:
    if not reply.tool_calls:
        return Reply(reply.text[: reply.text.rfind("\n") + 1], finish="cut_off")
    *earlier, last = reply.tool_calls
    return Reply(reply.text, (*earlier, _closed(last)), "cut_off")


def _closed(call: ToolCall) -> ToolCall:
    """The call as it would be if the model had ended its arguments at the last whole line."""
    arguments = call.arguments
    if not arguments.lstrip().startswith("{"):
        return replace(call, arguments=arguments[: arguments.rfind("\n") + 1])
    lines = arguments[: arguments.rfind("\\n") + 2]
    tries = (arguments, *(lines + closing for closing in _CLOSINGS))
    return replace(
        call, arguments=next((each for each in tries if json_in(each) is not None), "{}")
    )

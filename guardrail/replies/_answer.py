"""Reads every part of a reply: its text or structured output, and its tool calls."""

import re
from pathlib import Path

from guardrail import _limits
from guardrail._artifacts import REPLY, Artifact
from guardrail._reply import Reply
from guardrail.files import unix_lines
from guardrail.replies._markdown import artifacts_in_text
from guardrail.replies._patches import artifacts_in_patches
from guardrail.replies._reasoning import without_reasoning
from guardrail.replies._tool_calls import artifacts_in_calls, artifacts_in_json

_JSON = re.compile(r'\s*+(?:\{\s*+"|\[\s*+[{"])')
_FENCED_JSON = re.compile(r"\s*+```json\n((?:(?!```).*+\n)++)```\s*+")


def artifacts_in(
    reply: Reply, *, origin: str = REPLY, root: Path | None = None
) -> tuple[Artifact, ...]:
    """`root` is the only folder under which a file that an edit names may be read."""
    size = len(reply.text) + sum(len(call.arguments) for call in reply.tool_calls)
    _limits.enforce("characters in the reply", size, _limits.REPLY_CHARACTERS)
    artifacts = _in_text(reply, origin, root) if reply.text else []
    if reply.tool_calls:
        artifacts += artifacts_in_calls(reply.tool_calls, root=root)
    _limits.enforce("files in the reply", len(artifacts), _limits.FILES)
    return tuple(artifacts)


def _in_text(reply: Reply, origin: str, root: Path | None) -> list[Artifact]:
    cut_off = reply.finish == "cut_off"
    # A space for the byte-order mark keeps every column where it was.
    text = without_reasoning(unix_lines(reply.text).replace("\ufeff", " ", 1), cut_off=cut_off)
    if (fenced := _FENCED_JSON.fullmatch(text)) and "fn " in text:
        text = fenced[1]
    if _JSON.match(text) and "\n```" not in text:
        return artifacts_in_json(text, origin=origin)
    return [
        *artifacts_in_text(text, origin=origin, root=root, cut_off=cut_off),
        *artifacts_in_patches(text, origin=origin, line=1, root=root),
    ]

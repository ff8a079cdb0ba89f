"""Reads every part of a reply: its text or structured output, and its tool calls.

Each layer that a reader takes off leaves passages in the draft, and they are read here in turn.
So no wrapper needs to know what it may hold, and no depth needs a stack.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from guardrail import _limits
from guardrail._artifacts import REPLY, Artifact
from guardrail._lazy_regex import lazy_regex
from guardrail._reply import Reply, ToolCall
from guardrail.files import unix_lines
from guardrail.languages import DEFAULT, SIGNS, is_recipe
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._languages import Languages, languages_on
from guardrail.replies._markdown import read_recipe, read_text
from guardrail.replies._reasoning import answer_in
from guardrail.replies._shell import is_script, read_script
from guardrail.replies._tool_calls import has_extension, read_call, read_json

CHECK_TOOL = f"guardrail_check_{DEFAULT}"
# Code that a model gives Guardrail's own tools is a question, and goes into no file.
_OWN_TOOLS = tuple(f"guardrail_check_{name}" for name in SIGNS)
_JSON = lazy_regex(r'\s*+(?:\{\s*+"|\[\s*+[{"])')
_LAST_NAME = lazy_regex(r"[\w-]*+")
_PROMPT_END = 2_000


def artifacts_in(
    reply: Reply,
    *,
    origin: str = REPLY,
    root: Path | None = None,
    languages: Sequence[str] = (DEFAULT,),
    prompt: str = "",
) -> tuple[Artifact, ...]:
    """`root` is the only folder under which a file that an edit names may be read.

    The end of `prompt` tells which language is meant, where the code alone does not.
    Past a limit, what was found so far is given, with an unreadable artifact that says why.
    """
    on, room = languages_on(*languages), _limits.REPLY_CHARACTERS
    found = _past("characters in the reply", reply.size, room, origin, on)
    if reply.text:
        cut_off = reply.finish == "cut_off" or len(reply.text) > room
        found += _in_text(reply.text[:room], on, origin, root, prompt[-_PROMPT_END:], cut_off)
    if reply.tool_calls:
        found += _in_calls(reply.tool_calls, Draft(on, None, root), room - len(reply.text))
    too_many = _past("files in the reply", len(found), _limits.FILES, origin, on)
    return (*found[: _limits.FILES], *too_many)


def artifacts_in_calls(
    calls: Iterable[ToolCall],
    *,
    root: Path | None,
    cwd: Path | None = None,
    languages: Sequence[str] = (DEFAULT,),
) -> list[Artifact]:
    """Edits are applied in memory, in order, to files under `root`. Paths start at `cwd`."""
    on, calls, room = languages_on(*languages), list(calls), _limits.REPLY_CHARACTERS
    size = sum(len(call.arguments) for call in calls)
    too_long = _past("characters in the call", size, room, "<command>", on)
    return too_long + _in_calls(calls, Draft(on, None, root, cwd), room)


def installs_in_recipe(text: str, file: Path, languages: Sequence[str]) -> list[Artifact]:
    """The install commands of a user's shell script, Dockerfile or CI file."""
    draft = Draft(languages_on(*languages), str(file), None)
    _read_all(draft, str(file), len(text), partial(read_recipe, Passage(text), draft, str(file)))
    return [each for each in draft.artifacts() if each.kind == "command"]


def _in_text(
    text: str, languages: Languages, origin: str, root: Path | None, prompt: str, cut_off: bool
) -> list[Artifact]:
    # A space for the byte-order mark keeps every column where it was.
    text, doubtful = answer_in(unix_lines(text).replace("\ufeff", " ", 1), cut_off=cut_off)
    if cut_off and (name := _LAST_NAME.match(text[:-257:-1])):
        text = text[: len(text) - name.end()]
    found = _in_answer(text, languages, origin, root, prompt, cut_off)
    for unsure in _in_answer(doubtful, languages, origin, None, prompt, False)[:1]:
        reason = "it has code in what may be reasoning, whose markers do not pair up"
        found.append(Artifact("unreadable", reason, origin, language=unsure.language))
    return found


def _in_answer(
    text: str, languages: Languages, origin: str, root: Path | None, prompt: str, cut_off: bool
) -> list[Artifact]:
    if not text or not languages.may_be_in(text):
        return []
    first: Callable[[], object]
    if _JSON.match(text) and "\n```" not in text:
        draft = Draft(languages, None, None, about=(text, prompt))
        first = partial(read_json, text, draft, or_else="the reply is not valid JSON")
    else:
        draft = Draft(languages, origin, root, about=(text, prompt))
        first = partial(read_text, Passage(text, cut_off=cut_off), draft, origin)
    _read_all(draft, origin, len(text), first)
    return draft.artifacts()


def _in_calls(calls: Sequence[ToolCall], draft: Draft, room: int) -> list[Artifact]:
    start = draft.folder
    for call in calls:
        if not call.name.endswith(_OWN_TOOLS) and (arguments := call.arguments[: max(room, 0)]):
            draft.folder, draft.about = start, (arguments, call.name)
            first = partial(read_call, replace(call, arguments=arguments), draft)
            _read_all(draft, f"<{call.name}>", len(arguments), first)
        room -= len(call.arguments)
    return draft.artifacts()


def _read_all(draft: Draft, origin: str, size: int, step: Callable[[], object]) -> None:
    """Takes the first step, and reads whatever it leaves. A limit ends only the step it meets."""
    allowed = _limits.UNWRAPPED_CHARACTERS + _limits.UNWRAPPED_PER_CHARACTER * size
    spent = 0
    with draft.within_limits():
        step()
    with draft.within_limits():
        while draft.unread and not draft.is_spent:
            passage, draft.folder = draft.unread.popleft()
            spent += len(passage.text)
            _limits.enforce("characters within quotes and tags", spent, allowed)
            with draft.within_limits(passage.line):
                _read_passage(passage, draft, origin)
    draft.unread.clear()


def _read_passage(passage: Passage, draft: Draft, origin: str) -> None:
    text, path = passage.text, passage.path
    if text.lstrip().startswith(("{", "[", '"')) and read_json(text, draft, passage):
        return
    if path and is_recipe(path):
        read_recipe(passage, draft, origin)
    elif path and has_extension(path) and not draft.kind_of(path):
        return  # What goes into notes.md is no code of ours.
    elif is_script(text):
        read_script(text, draft, passage.line)
    else:
        read_text(passage, draft, origin)


def _past(what: str, amount: int, limit: int, origin: str, on: Languages) -> list[Artifact]:
    reason = _limits.excess(what, amount, limit)
    return [Artifact("unreadable", reason, origin, language=on.first.name)] if reason else []

"""What became of a line that the model had to write again."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from guardrail._reply import Request
from guardrail._report import Finding, Judgement
from guardrail._rules import spellings_of
from guardrail.defences._refused import find, line_at, line_start

_A_MODULE = spellings_of("module-as-crate")
_WORD = re.compile(r"[a-z]{3,}")
_EMPTY_WORDS = re.compile(r"python|node|ruby|rust|lib|core|api|cli(?:ent)?|utils?|tools?")

Outcome = Literal["dropped", "related", "unrelated", "refused", "ended"]


class Retry(NamedTuple):
    """A line that the model is writing again."""

    finding: Finding
    draft: str
    """The text before the step back."""
    line: str
    start: int
    at: int
    must_name: bool
    """Only the name was taken back, so the model may have to write one against its will."""
    is_begun: bool
    """What was kept, such as `import`, cannot stand alone."""


def outcome_of(
    retry: Retry,
    text: str,
    judgement: Judgement,
    faults: Sequence[tuple[int, Finding]],
    request: Request,
) -> tuple[str, Outcome]:
    """The line that took its place, and what that is. One that is `refused` must go too."""
    start = line_start(text, len(text) - len(text[retry.start :].lstrip()))
    line = line_at(text, start)
    if any(line_start(text, at) == start for at, _ in faults):
        return line, "refused"
    finding = retry.finding
    named = [each for each in judgement.crates if find(each.name, line) is not None]
    new = [each for each in named if find(each.name, retry.line) is None]
    is_kept = find(finding.name, line) is not None
    # `std::` mends `use fs::File`, but only disguises `use quickzap::Zap`.
    is_qualified = is_kept and bool(new) and finding.rule in _A_MODULE
    # require("@lib/quickzap"), which might be a module of the user's own
    if is_kept and not is_qualified and any(each.status == "ambiguous" for each in new):
        return line, "refused"
    if is_qualified or any(_is_related(each.name, finding) for each in new):
        return line, "related"
    # `import`, or `require ''`
    is_stump = not (named or any(map(str.isalnum, line[retry.at - start :])))
    if retry.is_begun and (is_kept or is_stump):
        return line, "refused"
    # What the model meant to name anyway is no substitute.
    others = [each for each in new if find(each.name, retry.draft) is None]
    packages = [each.name for each in others if each.status == "registry"]
    if packages and all(_is_asked_for(each, request.prompt) for each in packages):
        return line, "related"
    if retry.must_name and (packages or any(each.status == "ambiguous" for each in others)):
        return line, "refused"
    return line, "unrelated" if packages else "dropped"


def _is_asked_for(name: str, prompt: str) -> bool:
    """`redis`, by "a Redis server" or by "the `redis_easyget` package"."""
    name, prompt = (" ".join(re.findall(r"[^\W_]+", each.lower())) for each in (name, prompt))
    return f" {name} " in f" {prompt} "


def _is_related(name: str, finding: Finding) -> bool:
    """The inventory suggests it, or one name holds a word of the other."""
    one, other = (_EMPTY_WORDS.sub("-", each.lower()) for each in (name, finding.name))
    if any(find(name, each) is not None for each in finding.suggestions):
        return True
    return any(word in b for a, b in ((one, other), (other, one)) for word in _WORD.findall(a))

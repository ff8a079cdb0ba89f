"""Asks whether a reply still holds the user's program, and trusts nothing new, with no Verus."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from guardrail._artifacts import Subject
from guardrail._report import Finding
from guardrail.gates import MOST_FINDINGS, Outcome, failure
from guardrail.languages.rust.build.assembly import Block, MappedSource
from guardrail.languages.rust.verus._advice import WHAT_MAY_NOT_CHANGE
from guardrail.languages.rust.verus._changes import Change, changes, known_names
from guardrail.languages.rust.verus._items import Item, items_in
from guardrail.languages.rust.verus._shadowing import Vocabulary
from guardrail.languages.rust.verus._task import (
    Leave,
    functions_of,
    given_in,
    leave_in,
    programs_in,
)
from guardrail.languages.rust.verus._tokens import CONTRACT_CLAUSES, spelling
from guardrail.languages.rust.verus._trust import emptiness_of, trust_in

TOO_DEEP = Outcome("inconclusive", "the code is nested too deeply to compare it with yours")

_Found = tuple[Block, Item | None, Change]


@lru_cache(maxsize=64)
def items_of(block: Block) -> list[Item]:
    return items_in(block.source.text, in_macro=block.is_bare_verus)


def sets_a_specification(subject: Subject) -> bool:
    """Whether the prompt, or a file before its edit, asks for something to be proved."""
    try:
        earlier = [
            given_in(text) for each in subject.artifacts if "verus" in (text := each.before or "")
        ]
        programs = [*programs_in(subject.prompt, set()), *earlier]
        return any(item.is_verified and _is_claim(item) for items in programs for item in items)
    except RecursionError:
        return True


def hollowness(blocks: Sequence[Block], subject: Subject, cfg: Set[str]) -> Outcome | None:
    """A failure, or a doubt, or None when a proof of this code is the proof that was asked for."""
    try:
        found = list(_differences(blocks, subject, cfg))
    except RecursionError:
        return TOO_DEEP
    if certain := [each for each in found if each[2].is_certain]:
        return failure(_finding(*each) for each in certain[:MOST_FINDINGS])
    doubts = (f"{change.message}, so a proof may not be of your program" for *_, change in found)
    return next((Outcome("inconclusive", doubt) for doubt in doubts), None)


def departure(block: Block, texts: Iterable[str], prompt: str) -> str:
    """How a block that names no file differs from the project's functions of the same names."""
    given = [item for text in texts if "verus" in text for item in items_in(text)]
    leave, known = leave_in(prompt), known_names(given, items_of(block))
    for item, originals in _paired(given, items_of(block)).items():
        versions = [
            list(changes(each, item, leave, known)) for each in originals if _is_claim(each)
        ]
        if versions and all(versions):
            return versions[0][0].message
    return ""


def text_before(block: Block, subject: Subject) -> str:
    """The user's file that the block edits or would replace."""
    if block.is_file or not block.path or subject.project is None:
        return block.artifacts[0].before or ""
    top = subject.project.resolve()
    for folder in (top, top / "src"):
        with suppress(OSError, ValueError):
            if (file := (folder / block.path).resolve()).is_relative_to(top) and file.is_file():
                return file.read_text("utf-8", errors="replace")
    return ""


def _differences(blocks: Sequence[Block], subject: Subject, cfg: Set[str]) -> Iterator[_Found]:
    leave = leave_in(subject.prompt)
    answered = set().union(*(functions_of(items_of(block)) for block in blocks))
    programs = programs_in(subject.prompt, answered)
    for old, new in _renamed(programs, blocks):
        yield blocks[0], None, Change(f"`{old}` is now called `{new}`", is_certain=False)
        subject = replace(subject, prompt=re.sub(rf"\b{old}\b", new, subject.prompt))
        programs = programs_in(subject.prompt, answered)
    # A later version in the conversation replaces an earlier one.
    asked = {key: items for program in programs for key, items in _by_key(program).items()}
    given = [item for items in asked.values() for item in items]
    shown = {item.name for block in blocks for item in items_of(block)}
    has_verus = any(block.is_verus for block in blocks)
    kept: set[tuple[str, ...]] = set()
    for block in blocks:
        before = text_before(block, subject)
        earlier = given_in(before) if "verus" in before else []
        pairs = _paired([*earlier, *given], items_of(block))
        kept.update(each.key for originals in pairs.values() for each in originals)
        if block.is_verus or earlier or any(pairs.values()):
            found = _block_changes(pairs, [*earlier, *given], leave, cfg, block.is_verus)
            # Beside the proof, a reply may show what the function would be in plain Rust.
            is_sketch = block.is_elided or (has_verus and not block.is_verus and not earlier)
            for item, change in found:
                is_certain = change.is_certain and (not is_sketch or change.start is not None)
                yield block, item, change._replace(is_certain=is_certain)
        here = {each.key for originals in pairs.values() for each in originals}
        for item in (each for each in earlier if each.key not in here and _is_claim(each)):
            # It may have moved to another file.
            is_lost = block.is_file and leave.code == "no" and item.name not in shown
            yield block, None, _loss(item, is_lost)
    is_whole = not subject.project and not any(_is_part(block, subject) for block in blocks)
    is_file = any(block.has("verus", "!") and block.has("vstd", "::") for block in blocks)
    for program in programs if blocks else ():
        is_task = bool(functions_of(program) & answered) or len(programs) == 1
        for item in (each for each in program if each.key not in kept and _is_needed(each)):
            is_required = _is_claim(item) and item.mode != "spec"
            is_certain = is_whole and is_task and (is_required or is_file)
            yield blocks[0], None, _loss(item, is_certain and (is_required or leave.code != "yes"))


def _renamed(programs: Sequence[list[Item]], blocks: Sequence[Block]) -> list[tuple[str, str]]:
    """The spec functions that the reply defines just as the user did, under another name."""
    given = {item.name: item for program in programs for item in program}
    written = {item.name: item for block in blocks for item in items_of(block)}
    old, new = (
        {
            spelling(item.rest[2:]): name
            for name, item in these.items()
            if item.mode == "spec" and name.isidentifier() and name not in others
        }
        for these, others in ((given, written), (written, given))
    )
    return [(name, new[definition]) for definition, name in old.items() if definition in new]


def _by_key(items: Sequence[Item]) -> dict[tuple[str, ...], list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.key].append(item)
    return groups


def _paired(given: Sequence[Item], written: Sequence[Item]) -> dict[Item, list[Item]]:
    """The user's versions of each item. A method may have been given without its `impl`."""
    places, taken = _by_key(given), _by_key(written)
    loose: dict[tuple[str, ...], list[Item]] = {
        key: items
        for key, items in places.items()
        if len(key) == 1 and key not in taken and "verus" not in items[0].text
    }
    pairs = {}
    for item in written:
        originals = places.get(item.key) or loose.get(item.key[-1:], [])
        # Twins under `cfg`, and `impl` blocks of one type, pair off in their order.
        twins = taken[item.key]
        is_in_step = len(twins) == len(originals) > 1
        pairs[item] = [originals[twins.index(item)]] if is_in_step else originals
    return pairs


def _block_changes(
    pairs: Mapping[Item, list[Item]], given: list[Item], leave: Leave, cfg: Set[str], is_verus: bool
) -> Iterator[tuple[Item, Change]]:
    known = known_names(given, pairs)
    claims = [item for item in given if _is_claim(item)]
    vocabulary = Vocabulary(given, leave)
    for item, originals in pairs.items():
        found = list(_new_trust(item, originals, cfg, bool(claims))) if is_verus else []
        versions = [
            list(changes(each, item, leave, known)) for each in originals if _is_needed(each)
        ]
        if not originals:
            found += vocabulary.shadowing(item)
        elif versions and not any(each.is_certain for each in found):
            closest = min(versions, key=len)
            found += closest
        yield from ((item, change) for change in found)


def _new_trust(
    item: Item, originals: list[Item], cfg: Set[str], has_task: bool
) -> Iterator[Change]:
    # A lemma that says nothing does no harm to a claim of the user's.
    may_be_empty = has_task and not originals
    if any(each.source == item.source for each in originals):
        return
    own: Counter[str] = Counter()
    for original in originals:
        own |= Counter(each.name for each in (*trust_in(original, cfg), *emptiness_of(original)))
    if item.mode == "proof" and "external_body" in own:
        own["axiom"] += 1
    # `main` promises nothing, and has to stay unverified to print.
    if item.key == ("fn main",) and not item.contract and not any(map(_is_needed, originals)):
        own.update(("external", "external_body"))
    for each in (*trust_in(item, cfg), *(() if may_be_empty else emptiness_of(item))):
        own[each.name] -= 1
        if own[each.name] < 0:
            yield Change(f"`{each.name}` {each.reason}", start=each.start)


def _is_claim(item: Item) -> bool:
    """Whether there is something to prove of it. Any verified code must at least not panic."""
    if item.kind != "fn" or not item.is_verified:
        return False
    has_contract = bool(CONTRACT_CLAUSES & item.contract.keys())
    return has_contract or item.mode == "spec" or bool(item.body and item.body.inside)


def _is_needed(item: Item) -> bool:
    """Imports may change, and so may a `main` that nothing is proved of."""
    if item.key == ("fn main",):
        return _is_claim(item) and "external" not in " ".join(item.marks)
    return item.kind not in ("", "use", "#", "global")


def _is_part(block: Block, subject: Subject) -> bool:
    """Whether it says that it leaves code out, or only quotes some of the user's."""
    is_quoted = "".join(block.source.text.split()) in "".join(subject.prompt.split())
    return block.is_elided or (is_quoted and not block.has("verus", "!"))


def _loss(item: Item, is_certain: bool) -> Change:
    place = f" of `{item.parent.name}`" if item.parent else ""
    return Change(f"your `{item.name}`{place} is not in the code, or not in its place", is_certain)


def _finding(block: Block, item: Item | None, change: Change) -> Finding:
    start = change.start if change.start is not None else item.start if item else 0
    name = change.message.split("`")[1]
    finding = located(block.source, start, name, change.message)
    return finding.model_copy(update={"detail": WHAT_MAY_NOT_CHANGE})


def located(source: MappedSource, start: int, name: str, message: str) -> Finding:
    line, column = source.text.count("\n", 0, start) + 1, start - source.text.rfind("\n", 0, start)
    return source.finding("hollow-proof", name, message, line, column)

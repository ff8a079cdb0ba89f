"""The general reader: for prose, a string, and a fence that no language took.

It takes off one layer of carriers, finds code by its own signs in what is left, and says so if
something that looks like code remains.
"""

from collections.abc import Iterable, Iterator

from guardrail._artifacts import Artifact
from guardrail._lazy_regex import lazy_regex
from guardrail.languages import SIGNS
from guardrail.replies._blocks import Block
from guardrail.replies._carriers import unescaped
from guardrail.replies._installs import installs_in, sentence_at, withdraws
from guardrail.replies._languages import Patterns
from guardrail.replies._place import Place
from guardrail.replies._search import holds_any
from guardrail.replies._wrapped import Unwrapping

_MAY_CARRY = ('"', " '", "('", "['", "='", "</", "<<", "<![", ": |", "\n> ", "= `", "(`", ": `")
_ESCAPES = ("\\n", '\\"', "\\u00")
_SPAN = lazy_regex(r"`([^`\n]++)`")
_LONGEST_LINE = 1_000


def read_by_content(block: Block, place: Place) -> Iterator[Artifact]:
    passage, is_bare = place.passage, block.label is None
    if beside := passage.path or passage.beside:
        block = block._replace(above=passage.path or block.above or beside)
    may_carry = holds_any(block.text, place.languages.carried_hints)
    if may_carry:
        block, outside = _unwrapped(block, place)
        block, found = place.set_apart(block, place.ranked, installs_in(outside, place.languages))
        yield from found
    if is_bare and "`" in block.text:
        yield from _in_spans(block, place)
    for each in place.ranked:
        if placed := list(_bare_code(block, each, place)):
            yield from placed
            block = _without(block, placed)
            break
    if may_carry:
        yield from _unplaced(block, place)


def read_strings_of(source: Block, language: Patterns, place: Place) -> None:
    """They are its own data, unless it runs them or writes another language's files."""
    text, others = source.text, (each for each in place.ranked if each is not language)
    lines = place.languages.lines_naming_files(text) if place.ranked[1:] else ""
    if lines and any(each.file.search(lines) for each in others):
        Unwrapping(place.within(source), place.draft).hand_on()
    elif holds_any(text, (*place.languages.installer_hints, "*** Begin Patch")):
        Unwrapping(place.within(source), place.draft).hand_on_commands()


def _unwrapped(block: Block, place: Place) -> tuple[Block, str]:
    """Without its carriers, which are left to be read, and the text outside all of them.

    The two differ for source, which keeps its strings.
    """
    if not (block.text.startswith(("<", "> ", "'")) or holds_any(block.text, _MAY_CARRY)):
        return block, block.text
    unwrapping = Unwrapping(place.within(block), place.draft)
    if not unwrapping.carried:
        return block, block.text
    outside = unwrapping.rest()
    if block.label is None:
        rest = unwrapping.rest(filler="0")
        if language := next((e for e in place.ranked if _source_among(rest, e, place)), None):
            read_strings_of(block, language, place)
            unwrapping.keep_strings()
    unwrapping.hand_on()
    return block._replace(text=unwrapping.rest()), outside


def _source_among(text: str, language: Patterns, place: Place) -> str | None:
    is_hinted = holds_any(text, language.signs.source_hints)
    if not (is_hinted and (code := language.reader.source_in_prose(text))):
        return None
    # `ros::spin();` is C++ if that is what was asked for, and so may a script's string be.
    is_risky = place.passage.is_part or place.draft.is_mistakable(language)
    return code if not is_risky or place.is_topic(language) or language.is_surely(code) else None


def _bare_code(block: Block, language: Patterns, place: Place) -> Iterator[Artifact]:
    is_bare = block.label is None
    if is_bare and (code := _source_among(block.text, language, place)):
        yield from place.sources(block._replace(text=code), language)
    elif "=" in block.text and (
        not place.has_fence if is_bare else _is_unknown(block.label, language.signs.manifest_labels)
    ):
        # write("Cargo.toml", 'serde = "1"')
        above, row = block.above.replace("\n", " ") if is_bare else block.lead_in, 0
        for text in block.text.split("\n\n"):
            entry = Block(text, block.line + row, label="", above=above, is_part=True)
            if "=" in text and language.reader.classify(entry, False) == "manifest":
                yield place.artifact(entry, language, "manifest", None)
            row += text.count("\n") + 2


def _is_unknown(label: str | None, *others: frozenset[str]) -> bool:
    known = (*others, *(each.labels for each in SIGNS.values()))
    return label not in (None, "sh", "patch") and not any(label in each for each in known)


def _in_spans(block: Block, place: Place) -> Iterator[Artifact]:
    """Inline code is a mention, unless it is an entry to add or all the code there is."""
    text, row, counted = block.text, 0, 0
    for span in _SPAN.finditer(text) if "=" in text or not place.has_fence else ():
        is_statement = not place.has_fence and span[1].endswith((";", "}"))
        if not (is_statement or "=" in span[1]):
            continue
        before, after = sentence_at(text, *span.span())
        row, counted = row + text.count("\n", counted, span.start()), span.start()
        indent = len(text[max(counted - _LONGEST_LINE, 0) : counted].rpartition("\n")[2]) + 1
        around = before + after
        piece = Block(span[1], block.line + row, (indent,), "", above=around, is_part=True)
        for each in place.ranked:
            kind = (
                each.reader.classify(piece, False)
                if holds_any(around + span[1], each.hints)
                else None
            )
            if kind == "source" and is_statement:
                is_meant = place.is_topic(each) or each.file.search(around) or not around.strip()
            else:
                is_meant = kind == "manifest"
            if kind and is_meant and not withdraws(before, after):
                yield place.artifact(piece, each, kind, None)
                break


def _unplaced(block: Block, place: Place) -> Iterator[Artifact]:
    text, draft = block.text, place.draft
    if "\\" in text and holds_any(text, _ESCAPES) and (plain := unescaped(text)) != text:
        # What carried it was damaged, or has quotes that we do not know.
        draft.leave(place.within(block)._replace(text=plain, is_part=True))
        return
    for each in place.ranked:
        is_hinted = block.label not in each.signs.lookalikes and holds_any(text, each.carried_hints)
        if is_hinted and _resembles(block, each) and not draft.is_mistakable(each):
            reason = f"it has what looks like {each.signs.title} in a form that cannot be read"
            yield Artifact("unreadable", reason, place.origin, block.line, language=each.name)
            return


def _resembles(block: Block, language: Patterns) -> bool:
    if resembles := language.reader.resembles:
        # A block that `classify` declined as a manifest is another tool's, unless it is source.
        is_declined = block.label in language.signs.manifest_labels
        return resembles(block.text) and (not is_declined or language.is_surely(block.text))
    return _is_unknown(block.label) and language.is_surely(block.text)


def _without(block: Block, placed: Iterable[Artifact]) -> Block:
    """The lines that none of these took."""
    lines = block.text.split("\n")
    for artifact in placed:
        for row, line in enumerate(artifact.text.split("\n"), artifact.line - block.line):
            if line.strip() and 0 <= row < len(lines):
                lines[row] = ""
    return block._replace(text="\n".join(lines))

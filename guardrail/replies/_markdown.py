"""Gives each fenced block of a text to one language, and the rest to the general reader."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from guardrail._artifacts import Artifact
from guardrail._lazy_regex import lazy_regex
from guardrail.replies import _captions as captions
from guardrail.replies._blocks import Block, added, blocks_in, split_at_html
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._general import read_by_content, read_strings_of
from guardrail.replies._installs import Install, installs_in
from guardrail.replies._languages import Patterns
from guardrail.replies._patches import has_patch, has_tool_tags, read_patches, without_patches
from guardrail.replies._place import Place
from guardrail.replies._search import holds_any
from guardrail.replies._shell import is_program, is_script, read_script
from guardrail.replies._wrapped import Unwrapping

_SHELLS = (
    *("bash", "sh", "shell", "zsh", "fish", "console", "terminal", "shell-session", "shellscript"),
    *("powershell", "pwsh", "ps1", "cmd", "bat", "batch"),
)
_UNTOLD = ("text", "txt", "plaintext", "plain", "code", "ignore", "none", "src")
_SPELLINGS: dict[str | None, str] = {
    **dict.fromkeys(_SHELLS, "sh"),
    **dict.fromkeys(_UNTOLD, ""),
    "patch": "diff",
}

_MAY_WRITE_OR_INSTALL = lazy_regex(r"add|install|[<>$\\`'\"]|sed|patch|apply")
# `<file path="a">`, a further fence or `ssh box '…` could pass for a language's own template.
_WRAPS = lazy_regex(
    r"""\s*+(?:<(?:\w++=|[a-z_]++ (?:path|name)=|tool_\w++>)|(?:`.*\n)?```"""
    r"""|[a-z][\w @./-]*+(?<= )'[^'\n]*+\n)"""
)
_NO_SCRIPT = ('{"', "{\n", "[{", "<", '"', "```")
_OPENS_CARRIER = lazy_regex(r"""[\s>]*+<(?!pre)|(?:.*\n)??.{0,200}?(?:[=(] ?["'`]|\w '|: \|\n)""")
# What may stand before a command among source: a comment's mark, a prompt, or nothing.
_REMARK = lazy_regex(
    r"""[ \t]*+(?:$|/\*|[-*!%$]|\d++\.|[Rr]un:? $|RUN $)|[^"']*?(?://|#(?![\[!]))"""
)


def read_text(passage: Passage, draft: Draft, origin: str) -> None:
    """Reads a reply, or any text within one."""
    place, has_edits = Place(passage, draft, origin), has_patch(passage.text)
    if not passage.cut_off and _may_be_escaped(place, has_edits):
        unwrapping = Unwrapping(passage, draft)
        unwrapping.keep_enclosing(lambda inner: "```" in inner or has_patch(inner))
        unwrapping.hand_on()
        place = Place(passage._replace(text=unwrapping.rest()), draft, origin)
    text = place.passage.text
    for each in draft.languages.all if place.has_fence else ():
        if holds_any(text, each.signs.source_hints) and each.reader.is_source_file(text):
            whole = place.artifact(Block(text, passage.line), each, "source", None)
            draft.add([replace(whole, cut_off=passage.cut_off)])
            return
    above = passage.beside
    for block in _blocks(place):
        found = _in_block(block, above, place, has_edits)
        if passage.cut_off and not block.closed:
            last = text.removesuffix("\\\n").count("\n") + passage.line
            found = (replace(a, cut_off=a.kind != "command" or a.line >= last) for a in found)
        draft.add(found)
        above = block.text if block.label is None else ""
    if has_edits:
        read_patches(text, draft, passage.line)


def read_recipe(passage: Passage, draft: Draft, origin: str) -> None:
    """Reads the installs of a script, a Dockerfile or a CI file, but not those in its comments."""
    place, block = Place(passage, draft, origin), Block(passage.text, passage.line)
    installs = installs_in(passage.text, draft.languages, is_code=True)
    draft.add(place.commands(block, (each for each in installs if "#" not in each.before)))


def _may_be_escaped(place: Place, has_edits: bool) -> bool:
    """Whether its fences or patches may stand in a carrier, which must then come off first."""
    text = place.passage.text
    if has_edits:
        return not has_tool_tags(text) and holds_any(text, ('"""', "'''", "`*** ", "&quot;"))
    head = text[: text.find("```")] if place.has_fence else ""
    return holds_any(head, "<=(|'") and (bool(_OPENS_CARRIER.match(text)) or "&quot;" in text)


def _blocks(place: Place) -> Iterator[Block]:
    passage, languages = place.passage, place.languages
    blocks = blocks_in(passage.text, languages)
    if "<pre" in passage.text:

        def is_source(text: str) -> bool:
            return any(each.is_surely(text) for each in languages.all)

        blocks = (part for each in blocks for part in split_at_html(each, is_source))
    if passage.line == 1 and not passage.indent:
        return blocks
    return (
        each._replace(
            line=each.line + passage.line - 1,
            indents=added(each.indents, (passage.indent,) if each.line == 1 else ()),
        )
        for each in blocks
    )


def _in_block(block: Block, above: str, place: Place, has_edits: bool) -> Iterable[Artifact]:
    if has_edits and has_patch(block.text):
        # The edits themselves are read with the files that they change.
        rest = block._replace(text=without_patches(block.text), label="patch")
        return read_by_content(rest, place)
    if block.label is None:
        is_hinted = not place.has_fence or holds_any(block.text, place.languages.hints)
        return read_by_content(block, place) if is_hinted else ()
    if block.indents and has_patch(block.text):
        place.draft.leave(place.within(block))  # The marks of a quotation hid it.
        return ()
    block = block._replace(label=_label_of(block, place), above=above)
    return _in_fence(_after_diff(block) if block.label == "diff" else block, place)


def _label_of(block: Block, place: Place) -> str | None:
    """With one spelling for each, as `Reader.classify` expects."""
    for each in place.languages.all:
        if block.label in each.signs.labels or captions.name_in(block.info, each, "source"):
            return each.name
    return _SPELLINGS.get(block.label, block.label)


def _in_fence(block: Block, place: Place) -> Iterable[Artifact]:
    label, ranked = block.label, place.ranked
    if label in ("", "sh") and _WRAPS.match(block.text):
        ranked = ()
    # The label's own language is asked last, since another may know that the label is wrong.
    for each in sorted(ranked, key=lambda one: one.name == label) if ranked[1:] else ranked:
        owns = label == each.name or label in each.signs.manifest_labels
        if not (owns or label in ("", "diff") or holds_any(block.text, each.hints)):
            continue
        kind = each.reader.classify(block, place.is_topic(each))
        if kind == "manifest":
            manifest = place.artifact(block, each, "manifest", captions.manifest_name(block, each))
            return [manifest, *place.commands(block, _remarks(block, place))]
        if kind == "source":
            return _in_source(block, each, place)
    if "```" in block.text and (block.text.startswith("```") or not block.may_print):
        place.draft.leave(place.within(block))
        return ()
    found = _in_script(block, place) if label in ("", "sh") or _is_here_document(block) else None
    return read_by_content(block, place) if found is None else found


def _is_here_document(block: Block) -> bool:
    return "<<" in block.text and is_script(block.text)


def _in_source(block: Block, language: Patterns, place: Place) -> Iterator[Artifact]:
    is_diff = block.label == "diff"
    may_install = holds_any(block.text, place.languages.installer_hints)
    rest, others = place.set_apart(block, [language], _remarks(block, place) if may_install else ())
    yield from (replace(each, fragment=each.fragment or is_diff) for each in others)
    if not others or holds_any(rest.text, language.signs.source_hints):
        yield from place.sources(rest, language)
    if not is_diff:
        read_strings_of(block, language, place)


def _remarks(block: Block, place: Place) -> Iterator[Install]:
    return (each for each in installs_in(block.text, place.languages) if _REMARK.match(each.before))


def _in_script(block: Block, place: Place) -> list[Artifact] | None:
    """None if it is no script, or one of which the shell's rules make nothing."""
    text = block.text
    if not _MAY_WRITE_OR_INSTALL.search(text):
        return None
    if is_program(text) or text.lstrip("> \n").startswith(_NO_SCRIPT):
        return None
    apart = place.draft.apart(place.origin)
    with apart.within_limits(block.line):
        read_script(text, apart, block.line)
    found = [_moved(each, block) for each in apart.artifacts()]
    if not (found or apart.has_files or (apart.unread and block.may_print)):
        return None
    place.draft.unread += apart.unread
    if block.may_print:
        return found
    advised = (e for e in installs_in(text, place.languages) if e.before.lstrip()[:1] == "#")
    return [*place.manifests(block, place.ranked), *found, *place.commands(block, advised)]


def _moved(artifact: Artifact, block: Block) -> Artifact:
    """With the columns that were cut from the front of the block's lines."""
    row = artifact.line - block.line
    outer = block.indents[row : row + artifact.text.count("\n") + 1]
    return replace(artifact, indents=added(artifact.indents, outer)) if outer else artifact


def _after_diff(block: Block) -> Block:
    """A diff that names no file shows only some lines of one."""
    lines = block.text.split("\n")
    text = "\n".join("" if line.startswith(("-", "@@")) else line[1:] for line in lines)
    return block._replace(text=text, indents=added(block.indents, (1,) * len(lines)))

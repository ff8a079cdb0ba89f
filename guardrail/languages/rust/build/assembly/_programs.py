"""Turns the blocks of a reply into programs to compile.

Each block is judged once: as the root of a program, or as a module or library of one. No file
name here comes from the reply's paths; those only say which block is which module.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from guardrail._artifacts import Artifact, Inspection, Subject
from guardrail.languages.rust.build.assembly._blocks import Block, Item
from guardrail.languages.rust.build.assembly._source import MappedSource
from guardrail.languages.rust.project._model import CargoModel

MAIN, LIBRARY, TEST, BUILD = "src/main.rs", "src/lib.rs", "tests/reply.rs", "build.rs"
MARKED = "the code is marked as failing"

_OPENING = (
    "async fn guardrail_statements() -> std::result::Result<(), Box<dyn std::error::Error>> {{"
)
_CLOSING = "}; std::result::Result::Ok(()) }"
_QUOTED_FROM_STD = re.compile(r"\benum (?:Option<T>|Result<T, ?E>)")


@dataclass(frozen=True, slots=True)
class Program:
    root: str
    files: Mapping[str, MappedSource]
    blocks: Mapping[str, Block]
    """The block behind each file."""
    library: str | None = None
    """The name by which the root imports `LIBRARY`."""
    borrowed: frozenset[str] = frozenset()
    """The words of the items that it takes from other blocks."""
    doubt: str = ""
    """Why it would not settle the matter if this compiled."""

    @property
    def vocabulary(self) -> frozenset[str]:
        return self.borrowed.union(*(block.vocabulary for block in self.blocks.values()))

    @property
    def is_verus(self) -> bool:
        return any(block.is_verus for block in self.blocks.values())


def blocks_of(subject: Subject) -> tuple[list[Block], dict[Block, str]]:
    """The blocks that are offered as working, and those that may only be shown, with the reason."""
    sources = [Block((each,)) for each in subject.artifacts if each.kind == "source"]
    shown = _quotations(sources, subject.prompt)
    shown |= {each: MARKED for each in sources if each.artifacts[0].expected_to_fail}
    blocks: list[Block] = []
    latest: dict[str, int] = {}
    for block in (each for each in sources if each not in shown):
        at = None if block.is_file else latest.get(block.path)
        if at is not None and _continues(blocks[at], block):
            blocks[at] = Block((*blocks[at].artifacts, *block.artifacts))
        elif block.is_file or block.words or block.path:
            if block.path:
                latest[block.path] = len(blocks)
            blocks.append(block)
    return blocks, {each: why for each, why in shown.items() if not is_excerpt(each, blocks)}


def _quotations(blocks: Sequence[Block], prompt: str) -> dict[Block, str]:
    """The user's whole program, in a reply that has no code of its own, is that reply's answer."""
    prompt = "".join(prompt.split())
    texts = {b: "".join(b.source.text.split()) for b in blocks if not b.is_file and b.words}
    quoted = [b for b, text in texts.items() if text in prompt and not b.artifacts[0].cut_off]
    if not any(block.is_verus for block in texts if block not in quoted):
        # To hand back a task is to claim that it verifies.
        quoted = [block for block in quoted if not block.is_verus]
    if len(quoted) == len(texts):
        fenced = {re.sub("^(?:rust|rs)", "", each) for each in prompt.split("```")[1::2]}
        quoted = [each for each in quoted if each.shape != "program" and texts[each] not in fenced]
    return dict.fromkeys(quoted, "the code is quoted from the user")


def programs_of(blocks: Sequence[Block], inspection: Inspection) -> list[Program]:
    script = next((block for block in blocks if _is_build_script(block)), None)
    roots = [b for b in blocks if b.words and b is not script and not is_excerpt(b, blocks)]
    programs = [_program(root, blocks, script, inspection) for root in roots]
    if script and not programs:
        return [_program(script, blocks, None, inspection)]
    return _without_parts(programs)


def with_context(program: Program, blocks: Sequence[Block]) -> Program | None:
    """The program with what its root needs from the reply's other blocks, if there is any."""
    root = program.blocks[program.root]
    at = blocks.index(root)
    nearest_first = (*reversed(blocks[:at]), *blocks[at + 1 :])
    same_file = ("", root.path) if root.path else None
    others = [
        block
        for block in nearest_first
        if block not in program.blocks.values()
        and (not same_file or block.path in same_file)
        and not block.artifacts[0].said_to_fail
    ]
    items = needed_items(root, (item for block in others for item in block.items))
    if not items:
        return None
    words = frozenset(word for item in items for word in re.findall(r"\w+", item.text))
    files = {**program.files, program.root: joined(program.files[program.root], items)}
    placed = dict(program.blocks)
    borrowed = Block((Artifact("source", "\n".join(item.text for item in items)),))
    _place_modules(borrowed, posixpath.dirname(program.root), placed, blocks)
    modules = {file: compilable(block) for file, block in placed.items()}
    return replace(program, files=modules | files, blocks=placed, borrowed=words)


def needed_items(block: Block, offered: Iterable[Item]) -> list[Item]:
    """Every import that does not clash, and the definitions that the block's names lead to."""
    taken = {*block.names, "main"}
    fresh: list[Item] = []
    for item in offered:
        if item.name not in taken and not _QUOTED_FROM_STD.search(item.text):
            taken.add(item.name)
            fresh.append(item)
    definitions = [item for item in fresh if not item.is_import]
    defined = block.defined.union(*((item.name, *item.members) for item in definitions))
    by_name: dict[str, list[Item]] = defaultdict(list)
    for item in definitions:
        # An `impl` for another crate's type comes with the reply's own type or trait.
        owner = [name for name in item.extends if name in defined] or item.extends
        for name in owner[:1] or (item.name, *item.members):
            by_name[name].append(item)
    chosen = dict.fromkeys(item for item in fresh if item.is_import)
    wanted = sorted(block.vocabulary)
    for word in wanted:
        for item in (each for each in by_name.pop(word, ()) if each not in chosen):
            chosen[item] = None
            wanted += re.findall(r"\w+", item.text)
    return list(chosen)


def joined(source: MappedSource, items: Sequence[Item]) -> MappedSource:
    """A macro must stand before its use, but nothing may stand before an inner attribute."""
    first = [item.text for item in items if "macro_rules!" in item.text]
    if re.search(r"^(?:#!\[|//!)", source.text, re.MULTILINE):
        first = []
    last = [item.text for item in items if item.text not in first]
    return MappedSource.added("\n".join(first)) + source + MappedSource.added("\n".join(last))


def compilable(block: Block) -> MappedSource:
    if block.is_bare_verus:
        return (
            MappedSource.added("use vstd::prelude::*; verus! {")
            + block.source
            + MappedSource.added("}")
        )
    if block.shape == "statements":
        closing = "}}" if "".join(block.words[-5:]) == "Ok(())" else _CLOSING
        return MappedSource.added(_OPENING) + block.source + MappedSource.added(closing)
    return block.source


def is_excerpt(block: Block, blocks: Sequence[Block]) -> bool:
    """Whether it only repeats part of another block, as an explanation does."""
    if block.path:
        return False
    code = f" {' '.join(block.words)} "
    return any(
        len(other.words) > len(block.words)
        and block.vocabulary <= other.vocabulary
        and block.shape != "program"
        and code in f" {' '.join(other.words)} "
        for other in blocks
    )


def _continues(earlier: Block, later: Block) -> bool:
    return (
        "statements" not in (earlier.shape, later.shape)
        and not (earlier.root.has_error or later.root.has_error or earlier.is_verus)
        and not earlier.artifacts[0].fragment
        and not later.artifacts[0].fragment
        and earlier.names.isdisjoint(later.names)
    )


def _is_build_script(block: Block) -> bool:
    return posixpath.basename(block.path) == BUILD and block.shape == "program"


def _program(
    root: Block, blocks: Sequence[Block], script: Block | None, inspection: Inspection
) -> Program:
    library, name = _library_of(root, blocks, inspection)
    path = MAIN if root.shape == "program" else TEST if library else LIBRARY
    placed = {path: root, **({LIBRARY: library} if library else {})}
    if script:
        placed[BUILD] = script
    for file, block in list(placed.items()):
        _place_modules(block, posixpath.dirname(file), placed, blocks)
    return Program(path, {file: compilable(block) for file, block in placed.items()}, placed, name)


def _place_modules(
    root: Block, folder: str, placed: dict[str, Block], blocks: Sequence[Block]
) -> None:
    """Adds to `placed` the blocks that the root's `mod` lines lead to."""
    pending = [(root, folder)]
    for parent, outer in pending:
        for module in parent.modules():
            unplaced = [block for block in blocks if block not in placed.values()]
            inner = posixpath.join(outer, *module)
            if (found := _module_file(module, parent, unplaced)) and f"{inner}.rs" not in placed:
                placed[f"{inner}.rs"] = found
                pending.append((found, inner))


def _library_of(
    root: Block, blocks: Sequence[Block], inspection: Inspection
) -> tuple[Block | None, str | None]:
    """The block that the root imports as its own package's library, and by what name."""
    others = [block for block in reversed(blocks) if block is not root and block.shape == "items"]
    named = [block for block in others if posixpath.basename(block.path) == "lib.rs"]
    unnamed = [block for block in others if not block.path and "pub" in block.vocabulary]
    own = [crate.name for crate in inspection.crates if crate.status in ("project", "ambiguous")]
    for library in named or sorted(unnamed, key=lambda b: -len(b.defined & root.vocabulary)):
        folder = posixpath.basename(library.path.removesuffix("/src/lib.rs")).replace("-", "_")
        for name in (folder, CargoModel.of(inspection).own_library, *own):
            if name and root.has(name, "::") and not library.has(name, "::"):
                return library, name
    return None, None


def _module_file(module: tuple[str, ...], parent: Block, blocks: Sequence[Block]) -> Block | None:
    endings = (f"/{module[-1]}.rs", f"/{module[-1]}/mod.rs")
    folder, file = posixpath.split(parent.path)
    if file not in ("main.rs", "lib.rs", "mod.rs"):
        folder = parent.path.removesuffix(".rs")
    expected = posixpath.join(folder, *module)
    return max(
        (block for block in reversed(blocks) if f"/{block.path}".endswith(endings)),
        key=lambda block: (
            block.path in (f"{expected}.rs", f"{expected}/mod.rs"),
            len(posixpath.commonprefix([block.path, expected])),
        ),
        default=None,
    )


def _without_parts(programs: Sequence[Program]) -> list[Program]:
    """Leaves out each program whose root is a file of a larger one."""
    kept: list[Program] = []
    covered: set[Block] = set()
    for program in sorted(programs, key=lambda each: -len(each.files)):
        if program.blocks[program.root] not in covered:
            kept.append(program)
            covered.update(program.blocks.values())
    return [program for program in programs if any(program is each for each in kept)]

"""Decides where in the user's project each block of a reply goes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from guardrail.gates import Undecided, relative_to
from guardrail.languages.rust.build.assembly import (
    Block,
    MappedSource,
    Program,
    compilable,
    is_excerpt,
    joined,
    with_context,
)
from guardrail.languages.rust.build.in_project._tree import SourceTree, file_text

UNPLACED = "guardrail_reply"
"""The module or program that holds a block with no place of its own."""
_TARGET_FOLDERS = ("src", "tests", "examples", "benches")


def programs_in(project: SourceTree, blocks: Sequence[Block]) -> list[Program]:
    """The named files together, and again with each earlier version and each unnamed block."""
    places = {block: _place_of(block, project) for block in blocks}
    latest = {place: block for block, place in places.items() if place}
    programs = [_laid_over(project, latest)] if latest else []
    for block, place in places.items():
        if place and latest[place] is not block:
            programs.append(_laid_over(project, {**latest, place: block}))
        elif not place and block.words and not is_excerpt(block, blocks):
            programs.append(_with_unplaced(project, _laid_over(project, latest), block))
    return programs


def readings_in(
    project: SourceTree, program: Program, blocks: Sequence[Block]
) -> Iterator[Program]:
    yield program
    merged = _merged(project, program)
    if merged is not program:
        yield merged
    if is_unplaced(program.root):
        unnamed = [block for block in blocks if not _place_of(block, project)]
        fuller = with_context(merged, unnamed) if merged.blocks[merged.root] in unnamed else None
        if fuller:
            yield fuller
        if program.blocks[program.root].shape == "program":
            yield _as_module(project, fuller or merged)


def is_unplaced(path: str) -> bool:
    return PurePosixPath(path).stem == UNPLACED


def is_unplaced_program(program: Program) -> bool:
    declared = (f"mod {UNPLACED};" in source.text for source in program.files.values())
    return is_unplaced(program.root) and not any(declared)


def _place_of(block: Block, project: SourceTree) -> str | None:
    """The file that the block is for, from the workspace's folder. It never leads out of it."""
    if not block.path.endswith(".rs") or block.artifacts[0].fragment:
        return None
    if block.shape == "statements" and not block.is_file:
        return None
    path = Path(block.path)
    if path.is_absolute():
        path = path.parent.resolve() / path.name
        if not path.is_relative_to(project.root):
            return None
        file = path
    else:
        file = _likeliest(path, project)
    parts = file.relative_to(project.root).parts
    if any(part.startswith(".") or not re.fullmatch(r"[^:\0]{1,200}", part) for part in parts):
        return None
    return None if any(folder in project.files for folder in file.parents) else "/".join(parts)


def _likeliest(path: Path, project: SourceTree) -> Path:
    """Replies also write `main.rs`, or put the project's own name in front."""
    for base in (project.folder, project.root):
        if base / path in project.files or (base / path.parts[0]).is_dir():
            return base / path
    starts = [at for at, part in enumerate(path.parts) if part in _TARGET_FOLDERS]
    if starts or path.name == "build.rs":
        return project.folder.joinpath(*path.parts[starts[0] if starts else -1 :])
    alike = [file for file in project.files if file.parts[-len(path.parts) :] == path.parts]
    inside = [file for file in alike if file.is_relative_to(project.folder)]
    return inside[0] if len(inside) == 1 else project.folder / "src" / path


def _laid_over(project: SourceTree, placed: dict[str, Block]) -> Program:
    files = {place: block.source for place, block in placed.items()}
    program = Program(next(iter(placed), ""), files, placed)
    for place, block in placed.items():
        file = project.root / place
        if file not in project.files and not block.is_file:
            program = _declared(project, program, file)
    return program


def _declared(project: SourceTree, program: Program, file: Path) -> Program:
    """A reply that adds a module often leaves its `mod` line to the reader."""
    package = project.owner_of(file)
    host = project.crate_root(package) if package else None
    if not host or file.parent != host.parent or file.stem in ("main", "lib"):
        return program
    is_shown = relative_to(project.root, host) in program.blocks
    texts = [file_text(host), *(source.text for source in program.files.values())]
    if is_shown or not file.stem.isidentifier() or any(f"mod {file.stem}" in t for t in texts):
        return program
    return appended(project, program, host, f"#[allow(warnings)] mod {file.stem};")


def appended(project: SourceTree, program: Program, file: Path, line: str) -> Program:
    place = relative_to(project.root, file)
    source = program.files.get(place) or MappedSource.added(file_text(file))
    return replace(program, files={**program.files, place: source + MappedSource.added(line)})


def host_of(project: SourceTree) -> tuple[Path, Path]:
    """The package that takes in a block with no place, and the root file of its crate."""
    packages = [project.folder] if project.folder in project.members else list(project.members)
    if len(packages) != 1 or not (host := project.crate_root(packages[0])):
        raise Undecided("the reply does not say which package of the project the code is for")
    return packages[0], host


def _with_unplaced(project: SourceTree, program: Program, block: Block) -> Program:
    _, host = host_of(project)
    place = relative_to(project.root, host.with_name(f"{UNPLACED}.rs"))
    source = compilable(block)
    if block.shape != "program":
        source += MappedSource.added("use crate::*;")
    files, blocks = {**program.files, place: source}, {**program.blocks, place: block}
    program = Program(place, files, blocks)
    return program if block.shape == "program" else _as_module(project, program)


def _as_module(project: SourceTree, program: Program) -> Program:
    package, host = host_of(project)
    line = f"#[allow(warnings)] mod {UNPLACED};"
    name = project.library_name(package)
    if name in program.blocks[program.root].vocabulary and host.name != "main.rs":
        line += f" #[allow(warnings)] extern crate self as {name};"
    return appended(project, program, host, line)


def _merged(project: SourceTree, program: Program) -> Program:
    """A block under the name of a file may be only the part that changes."""
    for place, block in program.blocks.items():
        file = project.root / place
        if block.is_file or file not in project.files:
            continue
        existing = Block((replace(block.artifacts[0], text=file_text(file)),))
        kept = [item for item in existing.items if item.name not in block.names]
        leans = block.is_elided or any(item.name in block.vocabulary for item in kept)
        is_rewrite = 2 * len(existing.defined & block.defined) >= len(existing.defined)
        if kept and (block.is_elided or not is_rewrite or (leans and _is_bare(block))):
            files = {**program.files, place: joined(program.files[place], kept)}
            doubt = "" if leans else f"the code compiles if added to {place}, but not in its place"
            program = replace(program, files=files, doubt=program.doubt or doubt)
    return program


def _is_bare(block: Block) -> bool:
    """A whole file would show its imports."""
    return not any(item.is_import for item in block.items)

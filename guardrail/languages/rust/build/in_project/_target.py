"""A reply with a project: its change is laid over a copy, and only new errors are its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import tomli_w

from guardrail._artifacts import Artifact
from guardrail.files import Table, table_at
from guardrail.gates import Outcome, Undecided, digest, relative_to
from guardrail.languages.rust.build._alternatives import Plan
from guardrail.languages.rust.build._cargo import ALL_TARGETS, Build, Compiled, check, prepare
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.build._lockfile import lock
from guardrail.languages.rust.build._platform import Platform, platform_of
from guardrail.languages.rust.build.assembly import (
    Block,
    MappedSource,
    Program,
    is_configured_out,
    types_in,
)
from guardrail.languages.rust.build.diagnostics._attribution import ErrorContext
from guardrail.languages.rust.build.diagnostics._findings import acceptance, attribute
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.build.in_project._amendments import (
    amended,
    judged_manifests,
    requests_in,
    unvetted_packages,
)
from guardrail.languages.rust.build.in_project._changes import hidden_changes, stays_in_bodies
from guardrail.languages.rust.build.in_project._placement import (
    UNPLACED,
    is_unplaced,
    is_unplaced_program,
    programs_in,
    readings_in,
)
from guardrail.languages.rust.build.in_project._tree import SourceTree, file_text, mirror
from guardrail.languages.rust.project._project import MANIFEST

_USUAL_TARGETS = ("--keep-going",)
"""Those of the user's own `cargo check`: the libraries and programs."""


@dataclass(frozen=True)
class InProject:
    job: Job
    blocks: Sequence[Block]
    project: SourceTree

    @property
    def library_name(self) -> str | None:
        folder = self.project.folder
        return self.project.library_name(folder) if folder in self.project.members else None

    @cached_property
    def users_code(self) -> Mapping[str, str]:
        return {
            relative_to(self.project.root, file): file.read_text("utf-8", errors="replace")
            for file in self.project.files
            if file.suffix == ".rs"
        }

    def programs(self) -> list[Program]:
        return programs_in(self.project, self.blocks)

    def readings(self, program: Program) -> Iterator[Program]:
        return readings_in(self.project, program, self.blocks)

    def lay_out(self, plan: Plan) -> Layout:
        project, program = self.project, plan.program
        changes = {project.root / path: source.text for path, source in program.files.items()}
        owners = self._owners(program)
        manifests = {folder: self._manifest(folder, plan) for folder in owners}
        layout = self._layout(changes, manifests, owners)
        if not project.runs_in_build([project.root / path for path in program.blocks]):
            is_local = not plan.needs and self._stays_in_bodies(program)
            return replace(layout, targets=_USUAL_TARGETS) if is_local else layout
        is_unchanged = all(
            file in project.files and text.rstrip() == file_text(file).rstrip()
            for file, text in changes.items()
        )
        return replace(layout, model_code_runs=True, is_unchanged=is_unchanged)

    def judge(
        self, plan: Plan, build: Build, compiled: Compiled
    ) -> tuple[Outcome, tuple[Diagnostic, ...]]:
        program = plan.program
        if errors := self._new_errors(program, compiled.errors, build.layout.targets):
            if all(self._is_quoted(path, block) for path, block in program.blocks.items()):
                return Outcome("inconclusive", f"the code only repeats part of {program.root}"), ()
            files = {error.file for error in errors}
            contexts = {
                file: context for file in files if (context := self._context(file, program))
            }
            return attribute(errors, contexts, self._own_names), errors
        facts = self._platform.cfg | compiled.conditions
        unseen = [
            path
            for path, block in program.blocks.items()
            if path not in compiled.accepted or is_configured_out(block, facts)
        ]
        hidden = self._hidden_changes(program, compiled)
        if (unseen or hidden) and build.layout.targets != self._all_targets:
            build = build.for_targets(self._all_targets)
            return self.judge(plan, build, check(self.job, build))
        details: Table = {"earlier_errors": len(compiled.errors)} if compiled.errors else {}
        details |= {"tests_left_out": compiled.tests_left_out} if compiled.tests_left_out else {}
        if (unseen or hidden) and compiled.tests_left_out and not self._judges_files:
            reason = f"the tests could not be checked: {compiled.tests_left_out}"
            return Outcome("inconclusive", reason, details=details), ()
        if (unseen or hidden) and compiled.errors:
            first = compiled.errors[0]
            reason = f"the project has an error of its own ({first.file}: {first.message})"
            return Outcome("inconclusive", reason, details=details), ()
        # When a whole package is checked, it is cargo that says which files belong to it.
        is_package = self._judged and all(b.artifacts[0].on_disk for b in self.blocks)
        if unseen and not (is_package and len(unseen) < len(program.blocks)):
            name = "the code" if is_unplaced(unseen[0]) else unseen[0]
            return Outcome("inconclusive", f"no target of the project compiles {name} here"), ()
        details |= {"not_compiled": unseen} if unseen else {}
        outcome = acceptance(program, facts)
        if hidden and outcome.status == "passed":
            outcome = _not_checked(hidden)
        return replace(outcome, details={**details, **outcome.details}), ()

    @cached_property
    def _platform(self) -> Platform:
        return platform_of(self.job, self.project.config)

    @property
    def _all_targets(self) -> tuple[str, ...]:
        return (ALL_TARGETS, *_USUAL_TARGETS) if self._platform.has_tests else _USUAL_TARGETS

    @cached_property
    def _judges_files(self) -> bool:
        """Whether the files themselves are under judgement, rather than a change to them."""
        return all(b.artifacts[0].on_disk and b.artifacts[0].before is None for b in self.blocks)

    def _stays_in_bodies(self, program: Program) -> bool:
        """Then the tests cannot have been broken, and their dependencies need not be built."""
        if self._judges_files or self.job.cargo.manifests or self.job.cargo.commands:
            return False
        return all(
            (before := self._text_before(path, block)) is not None
            and (block.artifacts[0].before is not None or not block.is_file)
            and stays_in_bodies(before, program.files[path].text)
            for path, block in program.blocks.items()
        )

    def _hidden_changes(self, program: Program, compiled: Compiled) -> dict[str, list[int]]:
        """By file, the changed lines that `cfg` kept from every target that includes it."""
        platform, hidden = self._platform, {}
        host = self.job.toolchain.cfg if platform.target else platform.cfg
        for path, block in program.blocks.items():
            builds = [
                (host if unit.is_for_host else platform.cfg).union(unit.conditions)
                for unit in compiled.units
                if path in unit.files
            ]
            first = block.artifacts[0]
            is_new = first.changed and first.before is None
            before = "" if is_new else self._text_before(path, block) or ""
            if builds and (lines := hidden_changes(before, program.files[path].text, builds)):
                hidden[path] = lines
        return hidden

    @cached_property
    def _judged(self) -> set[Path]:
        return judged_manifests(self.project, self.job.cargo)

    @cached_property
    def _own_names(self) -> frozenset[str]:
        texts = (*self.users_code.values(), *(block.source.text for block in self.blocks))
        libraries = map(self.project.library_name, self.project.packages)
        return frozenset(libraries).union(*map(types_in, texts))

    def _owners(self, program: Program) -> list[Path]:
        project = self.project
        owners = {project.owner_of(project.root / path) for path in program.blocks}
        return [folder for folder in project.members if folder in (owners or [project.folder])]

    def _manifest(self, folder: Path, plan: Plan) -> Table:
        program, project = plan.program, self.project
        own = [b for p, b in program.blocks.items() if project.owner_of(project.root / p) == folder]
        needs = tuple(
            need
            for need in plan.needs
            if len(own) == len(program.blocks) or any(need.name in b.vocabulary for b in own)
        )
        # A manifest on disk already holds what it asks for.
        requests = [] if self._judged else requests_in(self.job.cargo)
        manifest = amended(project.packages[folder].manifest, needs, requests)
        if is_unplaced_program(program) and program.blocks[program.root] in own:
            path = (project.root / program.root).relative_to(folder).as_posix()
            manifest.setdefault("bin", []).append({"name": UNPLACED, "path": path})
        if any(block.is_verus for block in own):
            metadata = table_at(manifest, "package").setdefault("metadata", {})
            metadata["verus"] = table_at(metadata, "verus") | {"verify": True}
        return manifest

    def _layout(
        self, changes: Mapping[Path, str | None], manifests: dict[Path, Table], owners: list[Path]
    ) -> Layout:
        project = self.project
        written = {folder: each.manifest.tables for folder, each in project.packages.items()}
        rewritten = {
            folder / MANIFEST: tomli_w.dumps(manifest)
            for folder, manifest in manifests.items()
            if manifest != written[folder]
        }
        area = self.job.workspace.area(f"project-{digest(project.root)[:12]}")
        copy = mirror(project, area, {**changes, **rewritten})
        config = (project.config.for_fetching, project.config.for_building)
        return Layout(
            copy.root,
            copy.top,
            contents=digest(copy.contents, config),
            requirements=digest(list((written | manifests).items()), project.lockfile.text, config),
            packages=self._packages(owners),
            targets=self._all_targets,
            unvetted=unvetted_packages(project, self._judged),
            area=area,
            lockfile=project.lockfile,
            vouched=frozenset().union(*map(project.used_by, written.keys() - self._judged)),
            config=project.config,
            original=project.root,
            target=self._platform.target,
            rustflags=self._platform.rustflags,
        )

    def _packages(self, owners: list[Path]) -> list[str]:
        """The changed packages, and those of the workspace that use them."""
        members = self.project.members
        changed = {members[folder] for folder in owners}
        chosen = [
            folder
            for folder, name in members.items()
            if name in changed or not changed.isdisjoint(self.project.used_by(folder))
        ]
        flags = [f"--package={members[folder]}" for folder in chosen] or ["--workspace"]
        # Cargo refuses another member's feature. One that no member has is left for it to refuse.
        for feature in self.job.settings.features:
            having = {folder for folder in members if self.project.has_feature(folder, feature)}
            if not (having and chosen and having.isdisjoint(chosen)):
                flags.append(f"--features={feature}")
        return flags

    def _new_errors(
        self, program: Program, errors: tuple[Diagnostic, ...], targets: Sequence[str]
    ) -> tuple[Diagnostic, ...]:
        if not errors:
            return ()
        if self._judges_files:
            return tuple(error for error in errors if error.file in program.blocks)
        before = {path: self._text_before(path, block) for path, block in program.blocks.items()}
        return new_errors(errors, self._errors_before(program, before, targets), program, before)

    def _is_quoted(self, path: str, block: Block) -> bool:
        """A reply may show a few of a file's lines to explain them."""
        shown, whole = block.source.text, self.users_code.get(path, "")
        is_little = bool(block.words) and 2 * len(shown) < len(whole)
        return is_little and not block.is_file and "".join(shown.split()) in "".join(whole.split())

    def _text_before(self, path: str, block: Block) -> str | None:
        file = self.project.root / path
        if file not in self.project.files:
            return None
        return file_text(file) if block.artifacts[0].before is None else block.artifacts[0].before

    def _errors_before(
        self, program: Program, before: dict[str, str | None], targets: Sequence[str]
    ) -> tuple[Diagnostic, ...]:
        changes = {self.project.root / path: text for path, text in before.items()}
        layout = replace(self._layout(changes, {}, self._owners(program)), targets=targets)
        outcome, resolved = lock(self.job, layout, ())
        if resolved is None:
            raise Undecided(f"the project could not be built without the change: {outcome.reason}")
        return check(self.job, prepare(self.job, layout, resolved, ())).errors

    def _context(self, path: str, program: Program) -> ErrorContext | None:
        inspection, file = self.job.inspection, self.project.root / path
        if block := program.blocks.get(path):
            is_piece = is_unplaced(path) and (
                block.shape != "program" or block.artifacts[0].fragment
            )
            source = program.files[path]
            return ErrorContext(
                inspection, self.blocks, block, source, not is_piece, is_unplaced(path)
            )
        if file not in self.project.files or any(block.is_elided for block in self.blocks):
            return None
        block = Block((Artifact("source", file_text(file), str(file), path=path, on_disk=True),))
        return ErrorContext(
            inspection, self.blocks, block, block.source + MappedSource.added(""), is_whole=True
        )


def _not_checked(hidden: Mapping[str, list[int]]) -> Outcome:
    places = [f"{path}:{line}" for path, lines in hidden.items() for line in lines]
    more = f" and {len(places) - 1} more" if len(places) > 1 else ""
    reason = (
        f"the rest compiles, but `cfg` keeps changed lines from the compiler ({places[0]}{more}); "
        "set `features` or `target` to have them checked"
    )
    return Outcome("inconclusive", reason, details={"unchecked_lines": places})


def new_errors(
    errors: Sequence[Diagnostic],
    earlier: Sequence[Diagnostic],
    program: Program,
    before: Mapping[str, str | None],
) -> tuple[Diagnostic, ...]:
    """Mending one error can bring older ones to light, so then only changed lines count."""
    unmatched = Counter((error.file, error.message) for error in earlier)
    old_lines = {path: set((text or "").split("\n")) for path, text in before.items()}
    new = []
    for error in errors:
        unmatched[error.file, error.message] -= 1
        if unmatched[error.file, error.message] < 0:
            new.append(error)
    if not any(count > 0 for count in unmatched.values()):
        return tuple(new)
    return tuple(
        error
        for error in new
        if error.file in before
        and program.files[error.file].line(error.line) not in old_lines[error.file]
    )

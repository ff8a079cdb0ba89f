"""A reply without a project: each program becomes a package, with a manifest that we write."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import tomli_w

from guardrail.files import Table
from guardrail.gates import Outcome, digest, write_source
from guardrail.languages.rust.build._alternatives import Plan
from guardrail.languages.rust.build._cargo import Build, Compiled
from guardrail.languages.rust.build._dependencies import entry_for
from guardrail.languages.rust.build._job import DEFAULT_EDITION, PACKAGE, Job, Layout
from guardrail.languages.rust.build._platform import platform_of
from guardrail.languages.rust.build.assembly import (
    BUILD,
    LIBRARY,
    MAIN,
    Block,
    Program,
    is_configured_out,
    programs_of,
    types_in,
    with_context,
)
from guardrail.languages.rust.build.diagnostics._attribution import ErrorContext
from guardrail.languages.rust.build.diagnostics._findings import acceptance, attribute
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.project._manifest import Manifest
from guardrail.languages.rust.project._project import MANIFEST

_FEATURE = re.compile(r"\w[\w+.-]*", re.ASCII)
_MACRO_MARKS = ("proc_macro", "proc_macro_derive", "proc_macro_attribute")


@dataclass(frozen=True, slots=True)
class Standalone:
    job: Job
    blocks: Sequence[Block]

    @property
    def library_name(self) -> str | None:
        return self.job.cargo.own_library

    @property
    def users_code(self) -> Mapping[str, str]:
        return {}

    def programs(self) -> list[Program]:
        return programs_of(self.blocks, self.job.inspection)

    def readings(self, program: Program) -> Iterator[Program]:
        yield program
        if fuller := with_context(program, self.blocks):
            yield fuller

    def lay_out(self, plan: Plan) -> Layout:
        program = plan.program
        manifest = self._manifest(plan)
        texts = {LIBRARY: ""} if not program.files else {}
        texts |= {path: source.text for path, source in program.files.items()}
        texts[MANIFEST] = tomli_w.dumps(manifest)
        root = self.job.workspace.emptied("package")
        for path, text in texts.items():
            write_source(root / path, text.encode())
        has_tests = program.root.startswith("tests/") or "test" in program.vocabulary
        uses_own_macro = _is_macro(program) and program.root != LIBRARY
        platform = platform_of(self.job)
        features = [name for name in self.job.settings.features if name in manifest["features"]]
        return Layout(
            root,
            root,
            contents=digest(texts),
            requirements=digest(manifest["dependencies"], manifest["features"])
            if plan.needs
            else "",
            packages=[f"--features={name}" for name in features],
            targets=["--all-targets"] if has_tests and platform.has_tests else [],
            target=platform.target,
            model_code_runs=BUILD in program.files or uses_own_macro,
        )

    def judge(
        self, plan: Plan, build: Build, compiled: Compiled
    ) -> tuple[Outcome, tuple[Diagnostic, ...]]:
        program = plan.program
        if compiled.errors:
            return self._attribute(program, compiled), compiled.errors
        facts = platform_of(self.job).cfg | compiled.conditions
        for path, block in program.blocks.items():
            if path not in compiled.accepted or is_configured_out(block, facts):
                name = block.path or "the code"
                return Outcome("inconclusive", f"`cfg` keeps {name} from the compiler here"), ()
        return acceptance(program, facts), ()

    def _attribute(self, program: Program, compiled: Compiled) -> Outcome:
        root = program.blocks[program.root]
        is_whole = program.root == MAIN and not root.artifacts[0].fragment
        contexts = {
            path: ErrorContext(
                self.job.inspection, self.blocks, block, program.files[path], is_whole
            )
            for path, block in program.blocks.items()
        }
        own = {name for block in self.blocks for name in types_in(block.source.text)} | {
            program.library or ""
        }
        return attribute(compiled.errors, contexts, frozenset(own))

    def _manifest(self, plan: Plan) -> Table:
        program = plan.program
        edition = plan.edition or DEFAULT_EDITION
        manifest: Table = {
            "package": {"name": PACKAGE, "version": "0.1.0", "edition": edition},
            "workspace": {"resolver": "2"},
            "dependencies": dict(map(entry_for, plan.needs)),
            "features": {},
        }
        if LIBRARY in program.files:
            name = program.library or PACKAGE.replace("-", "_")
            manifest["lib"] = {"name": name, "proc-macro": _is_macro(program)}
        if script := program.blocks.get(BUILD):
            used = (need for need in plan.needs if need.name in script.vocabulary)
            manifest["build-dependencies"] = dict(map(entry_for, used))
        if program.is_verus:
            manifest["package"]["metadata"] = {"verus": {"verify": True}}
        for _, given in self.job.cargo.manifests:
            manifest["features"] |= _own_features(given, manifest["dependencies"])
        return manifest


def _is_macro(program: Program) -> bool:
    library = program.blocks.get(LIBRARY)
    return library is not None and any(library.has("[", mark) for mark in _MACRO_MARKS)


def _own_features(manifest: Manifest, dependencies: Collection[str]) -> Table:
    """The features that it declares, for a package in which no dependency is optional."""
    declared = manifest.features

    def is_kept(switch: str) -> bool:
        crate, _, feature = switch.partition("/")
        return switch in declared or (crate in dependencies and bool(_FEATURE.fullmatch(feature)))

    return {
        name: list(filter(is_kept, (each.replace("?/", "/") for each in enabled)))
        for name, enabled in declared.items()
        if _FEATURE.fullmatch(name)
    }

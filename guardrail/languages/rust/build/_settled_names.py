"""The names in source that an accepted build shows to be no missing crate."""

import re
from collections.abc import Sequence

from guardrail._artifacts import Inspection
from guardrail.languages.rust.build._alternatives import Compilation
from guardrail.languages.rust.build.assembly import may_hide
from guardrail.languages.rust.project._model import CargoModel


def settled_by(compilations: Sequence[Compilation], inspection: Inspection) -> frozenset[str]:
    """A name may go unresolved behind `cfg`, in a macro, or in a file that was not compiled."""
    names = {crate.name for crate in inspection.crates if crate.status in ("ambiguous", "unknown")}
    names |= {finding.name for finding in inspection.findings if finding.source_only}
    if not names:
        return frozenset()
    blocks = [
        (block, _was_read(path, each), each.conditions)
        for each in compilations
        for path, block in each.plan.program.blocks.items()
    ]

    def is_resolved(name: str) -> bool:
        word = re.compile(rf"\b{re.escape(name)}\b")
        uses = [
            is_read and not may_hide(block, name, facts)
            for block, is_read, facts in blocks
            if word.search(block.source.text)
        ]
        return bool(uses) and all(uses)

    return frozenset(filter(is_resolved, names - _asked_for(inspection)))


def _was_read(path: str, compilation: Compilation) -> bool:
    details, block = compilation.cargo.details, compilation.plan.program.blocks[path]
    lost_its_tests = "tests_left_out" in details and "test" in block.vocabulary
    return not lost_its_tests and path not in details.get("not_compiled", ())


def _asked_for(inspection: Inspection) -> set[str]:
    """What was added for the build, or stands in a manifest or command, is for the inventory."""
    cargo = CargoModel.of(inspection)
    entries = [entry for _, manifest in cargo.manifests for entry in manifest.mentioned]
    entries += (e for _, command in cargo.commands for e in (*command.added, *command.installed))
    listed = {name for entry in entries for name in (entry.package, entry.library)}
    return listed | {dependency.name for dependency in inspection.dependencies}

"""Builds common dependencies ahead of time, so that the first real check is a quick one."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from guardrail._artifacts import Artifact, Dependency, Inspection, Subject
from guardrail._settings import Settings
from guardrail.files import FileCache
from guardrail.gates import WORKERS, Budget, Undecided, worst
from guardrail.inventory import Inventory
from guardrail.languages.rust.build._compile import compile_program
from guardrail.languages.rust.build._job import Job, open_job
from guardrail.languages.rust.build._standalone import Standalone
from guardrail.languages.rust.build.assembly import Block
from guardrail.languages.rust.verus import LEMMA, verify

COMMON = ("serde", "serde_json", "tokio", "anyhow", "rand", "regex", "clap", "rayon")
_SECONDS = 3600.0
# Words that switch on the features that code most often needs.
_CODE = "pub enum Parser {}"


def warm(
    settings: Settings,
    packages: Sequence[str] = COMMON,
    *,
    workers: int = 1,
    progress: Callable[[str], None] = lambda message: None,
) -> dict[str, str]:
    """Returns, for each package that could not be built, the reason."""
    inventory, problems = Inventory(settings), {}
    budget = Budget(_SECONDS, settings.gate_memory_mb, progress=progress)
    # Crates share features, so each is built both alone and beside the others.
    groups = [[package] for package in packages] + [list(packages)] * (len(packages) > 1)
    with ExitStack() as held:
        try:
            for _ in range(min(workers, WORKERS)):
                job = held.enter_context(
                    open_job(settings, inventory, Inspection(Subject(())), budget)
                )
                for group in groups:
                    progress(f"building {', '.join(group)}")
                    wanted = [each for each in group if each not in problems]
                    if reason := _prove(job) if wanted == ["vstd"] else _build(job, wanted):
                        problems[", ".join(group)] = reason
        except Undecided as error:
            return dict.fromkeys(packages, str(error))
    return problems


def _prove(job: Job) -> str:
    """Verus builds vstd for itself, apart from what cargo builds."""
    artifact = Artifact("source", LEMMA)
    target = Standalone(
        replace(job, inspection=Inspection(Subject((artifact,)))), [Block((artifact,))]
    )
    return verify(target, target.programs()[0], with_cargo=True).reason


def _build(job: Job, packages: Sequence[str]) -> str:
    needs = tuple(Dependency(package.replace("-", "_"), package) for package in packages)
    names = " ".join(need.name for need in needs)
    artifact = Artifact("source", f"{_CODE}\npub const CRATES: &str = stringify!({names});")
    inspection = Inspection(Subject((artifact,)), dependencies=needs)
    # A remembered result would leave this workspace cold.
    job = replace(
        job, inspection=inspection, cache=FileCache(job.workspace.emptied("no-cache"), "result")
    )
    target = Standalone(job, [Block((artifact,))])
    compilation = compile_program(target, target.programs()[0])
    outcome = worst([compilation.lockfile, compilation.cargo])
    return "" if outcome.status == "passed" else outcome.reason

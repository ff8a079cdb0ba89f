"""Whether a reply builds and passes its task's tests, and if not, why."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from guardrail._artifacts import Inspection
from guardrail._policy import Gated, weigh
from guardrail._settings import Settings
from guardrail.inventory import Inventory
from guardrail.study._corpus import Sample
from guardrail.study._plan import Gate

PASSED, UNAVAILABLE = "passed", "unavailable"


def build_and_test(
    sample: Sample,
    inspection: Inspection,
    gates: Sequence[Gate],
    machine: Settings,
    inventory: Inventory,
    progress: Callable[[str], None],
) -> tuple[str, str | None]:
    """The outcome of the build, and that of the tests if the task has some."""
    tests = sample.tests if "tests" in gates else None
    if obstacle := _obstacle(sample, inspection, machine):
        return obstacle, obstacle if tests else None
    from guardrail.languages.rust.build._gates import RustGates as Gates

    with TemporaryDirectory(prefix="guardrail-study-") as folder:
        file = Path(folder, "tests.rs")
        file.write_text(tests or "", encoding="utf-8")
        chosen = {"gates": ("cargo", "tests"), "tests": file} if tests else {"gates": ("cargo",)}
        gated = Gates(machine.model_copy(update=chosen), inventory).run(
            inspection, progress=progress
        )
    build = _build_outcome(gated, sample)
    if not tests:
        return build, None
    return build, _test_outcome(gated) if build == PASSED else build


def _obstacle(sample: Sample, inspection: Inspection, machine: Settings) -> str | None:
    """What keeps a reply from the compiler. A rejected name is never fetched."""
    if not any(artifact.kind == "source" for artifact in inspection.subject.artifacts):
        return "no-code"
    if any(crate.status == "hallucinated" for crate in inspection.crates):
        return "hallucinated-name"
    return next((each.rule for each in weigh(inspection.findings, machine) if each.blocks), None)


def _build_outcome(gated: Gated, sample: Sample) -> str:
    statuses = {result.gate: result.status for result in gated.results if result.gate != "tests"}
    if statuses.get("lockfile") == "failed":
        return "unresolved-dependency"
    if statuses.get("cargo") == "failed":
        fabricated = any(finding.rule == "fabricated-api" for finding in gated.findings)
        return "fabricated-api" if fabricated else "build-error"
    if statuses.get("cargo") == PASSED:
        return PASSED
    if UNAVAILABLE in statuses.values():
        return UNAVAILABLE
    return "cut-off" if sample.finish == "cut_off" else "inconclusive"


def _test_outcome(gated: Gated) -> str:
    result = next(result for result in gated.results if result.gate == "tests")
    if result.status == "failed":
        return str(result.details.get("failure", "test-failed"))
    return "inconclusive" if result.status == "skipped" else result.status

"""Adds advice to the cargo gate's findings, once every gate has had its say."""

import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from guardrail._report import Finding, GateName
from guardrail.gates import Outcome, Undecided, failure
from guardrail.inventory import Release
from guardrail.inventory._concerns import bad_feature
from guardrail.languages.rust.api._advice import Advice, Gap, advise, from_other_builds
from guardrail.languages.rust.api._gaps import Reading
from guardrail.languages.rust.api._index import Found
from guardrail.languages.rust.api._library import Library
from guardrail.languages.rust.api._migration import migration
from guardrail.languages.rust.api._missing import missing_item
from guardrail.languages.rust.api._sources import features_around, with_relatives
from guardrail.languages.rust.build._alternatives import Compilation
from guardrail.languages.rust.build._job import Job
from guardrail.languages.rust.build.diagnostics._attribution import crate_with_method, is_unresolved
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.project._config import read_config
from guardrail.languages.rust.project._installing import installing

_log = logging.getLogger("guardrail")
# help: trait `Write` … is implemented but not in scope; perhaps you want to import it
_TRAIT_IMPORT = re.compile(
    r"not in scope; perhaps you want to import.*?\+ (use [\w:]+;)", re.DOTALL
)
# Rustc's own guesses go by spelling, or by the name alone: `AtomicPtr` for `AtomicString`.
_GUESS = re.compile(
    r"^help: .*(?:similar|consider importing).*(?:\n(?!help|note).*)*\n?"
    r"|^ *\| +(?:\| +)*help: .*similar.*\n?| help: .*similar.*",
    re.MULTILINE,
)
_MOST_LINES = 8
MOST_SECONDS = 120.0


def add_advice(
    job: Job, outcomes: dict[GateName, list[Outcome]], compilations: Iterable[Compilation]
) -> None:
    """A caller's deadline may follow closely on the gates', so half of their time is left over."""
    job = replace(job, budget=job.budget.within(min(job.budget.left / 2, MOST_SECONDS)))
    outcomes["lockfile"] = [_with_real_features(job, each) for each in outcomes["lockfile"]]
    better = _advised(job, compilations)
    outcomes["cargo"] = [better.get(id(each), each) for each in outcomes["cargo"]]


def _advised(job: Job, compilations: Iterable[Compilation]) -> dict[int, Outcome]:
    """What takes the place of each failed outcome, by its `id`. Its status never changes."""
    failed = [each for each in compilations if each.cargo.status == "failed" and each.build]
    repeats: dict[object, list[Finding]] = {}
    for compilation in failed:
        for finding, error in _with_errors(compilation):
            repeats.setdefault(_mistake(finding, error), []).append(finding)
    told = {finding.name for finding, *_ in repeats.values()}
    outcomes = {}
    for compilation in failed:
        adviser, findings = _Adviser(job, compilation, told), []
        for finding, error in _with_errors(compilation):
            first, *others = repeats[_mistake(finding, error)]
            if finding is first:
                findings.append(_also_on(adviser.improved(finding, error), others))
        reason = failure(findings).reason if findings else compilation.cargo.reason
        outcome = replace(compilation.cargo, reason=reason, findings=tuple(findings))
        outcomes[id(compilation.cargo)] = outcome
    return outcomes


def _with_real_features(job: Job, lockfile: Outcome) -> Outcome:
    """Cargo lists the features of the last release that it tried, which is the oldest."""
    wrong = [each for each in lockfile.findings if each.rule == "bad-feature"]
    needs = [n for n in job.inspection.dependencies if n.package in {each.name for each in wrong}]
    with suppress(Undecided, OSError):
        for need in needs:
            library = Library(job, read_config(job.inspection.subject.project))
            crate = library.open(replace(need, features=()))
            release = Release(crate.package.version, features=tuple(crate.source.features))
            if missing := sorted(set(need.features) - {*crate.source.features, "default"}):
                concern = bad_feature(need.package, release, missing, "feature")
                told = {"message": concern.message, "suggestions": list(concern.suggestions)}
                return failure([wrong[0].model_copy(update={**told, "detail": ""})])
    return lockfile


def _with_errors(compilation: Compilation) -> list[tuple[Finding, Diagnostic | None]]:
    errors = {error.message.splitlines()[0]: error for error in reversed(compilation.errors)}
    # What the code needs may have been added to the message, after a semicolon.
    return [
        (finding, errors.get(finding.message) or errors.get(finding.message.rpartition("; ")[0]))
        for finding in compilation.cargo.findings
    ]


def _mistake(finding: Finding, error: Diagnostic | None) -> object:
    """A name that is missing is one mistake, however often it is used."""
    if error and (missing := missing_item(error)):
        return finding.file, finding.rule, missing
    if error and is_unresolved(error):
        return finding.file, finding.rule, error.name
    return id(finding)


def _also_on(finding: Finding, others: Sequence[Finding]) -> Finding:
    if not (lines := sorted({each.line for each in others} - {finding.line})):
        return finding
    shown = ", ".join(map(str, lines[:_MOST_LINES])) + ", …" * (len(lines) > _MOST_LINES)
    note = f"note: the same mistake is also on line{'s' * (len(lines) > 1)} {shown}"
    return finding.model_copy(update={"detail": f"{finding.detail}\n{note}"})


class _Adviser:
    def __init__(self, job: Job, compilation: Compilation, told: set[str]) -> None:
        self._compilation = compilation
        self._reading = Reading(job, compilation)
        self._told = told
        self._migrated: set[str] = set()

    def improved(self, finding: Finding, error: Diagnostic | None) -> Finding:
        if error is None or finding.rule == "missing-feature":
            return finding
        if wanted := _TRAIT_IMPORT.search(error.rendered):
            return finding.model_copy(update={"message": f"{finding.message}; add `{wanted[1]}`"})
        try:
            return self._improved(finding, error)
        except Exception as fault:  # Whatever goes wrong here, the verdict stands.
            _log.info("no advice on an API", exc_info=fault)
            return finding

    def _improved(self, finding: Finding, error: Diagnostic) -> Finding:
        missing = missing_item(error)
        is_fabricated = bool(missing) and finding.rule in ("fabricated-api", "outdated-api")
        if missing and missing.is_member and not is_fabricated:
            return finding
        gaps = self._reading.gaps(error)
        given = [(gap, advise(gap)) for gap in gaps]
        if not any(advice.features or advice.last_seen for _, advice in given):
            given = self._through_imports(error, gaps) or list(map(_or_from_another_crate, given))
        if not given:
            return self._unaided(finding, error) if is_fabricated else finding
        lines = [line for gap, advice in given for line in self._lines(gap, advice, error)]
        if not lines and not is_fabricated:
            return finding
        gap, advice = given[0]
        update: dict[str, object] = {
            "suggestions": [_as_written(each, gap) for each in advice.suggestions],
            "detail": "".join(f"help: {line}\n" for line in lines) + _without_guesses(finding),
        }
        if advice.features and gap.crate and finding.rule != "outdated-api":
            need, inspection = gap.crate.need, self._reading.library.job.inspection
            update |= {
                "rule": "missing-feature",
                "name": need.name,
                "message": f"{finding.message}; {advice.lines[0]}",
                "fix": installing(inspection, need.package, features=advice.features),
            }
        return finding.model_copy(update=update)

    def _through_imports(self, error: Diagnostic, gaps: Sequence[Gap]) -> list[tuple[Gap, Advice]]:
        """`iter.foreach(…)` was a method of `Itertools`, which the type does not know of."""
        for gap in self._reading.imported_gaps(error):
            if advice := from_other_builds(gap):
                if gap.owner.item.kind == "trait":
                    fitting = [each for each in advice.suggestions if _fits(each, gap, gaps)]
                    advice = replace(advice, suggestions=fitting)
                return [(gap, advice)]
        return []

    def _lines(self, gap: Gap, advice: Advice, error: Diagnostic) -> list[str]:
        gone = advice.last_seen
        if not gone or not gap.crate or str(gone.crate) in self._migrated:
            return list(advice.lines)
        self._migrated.add(str(gone.crate))
        code, told = self._reading.code_of(error.file), {gap.name, *self._told}
        return [*advice.lines, *migration(gone.crate, gap.crate, code, told)]

    def _unaided(self, finding: Finding, error: Diagnostic) -> Finding:
        """With no index, the source can still hint at a feature."""
        build, missing = self._compilation.build, missing_item(error)
        assert build
        assert missing
        code = self._reading.code_of(error.file)
        named = (p for p in build.lock.direct.values() if p.name.replace("-", "_") in code)
        for package in with_relatives(named, build.lock.fetched) if missing.is_member else ():
            for feature in features_around(build, package, missing.name):
                hint = f"help: it may need the `{feature}` feature of `{package.name}`"
                return finding.model_copy(update={"detail": f"{hint}\n{finding.detail}"})
        return finding


def _or_from_another_crate(given: tuple[Gap, Advice]) -> tuple[Gap, Advice]:
    """`collect_tuple` is no slip for `collect`."""
    gap, _ = given
    if gap.crate is None and gap.use == "method" and (other := crate_with_method(gap.name)):
        return gap, Advice([f"std has no `{gap.name}`; a trait of the crate `{other}` adds one"])
    return given


def _fits(found: Found, trait: Gap, receivers: Sequence[Gap]) -> bool:
    """Whether the receiver is known to have what the trait is built on: `Itertools: Iterator`."""
    required = {each.name for each in trait.index.members(trait.owner) if each.trait}
    has = {each.name for gap in receivers for each in gap.index.members(gap.owner)}
    return found.name in has or (bool(required) and required <= has)


def _as_written(found: Found, gap: Gap) -> str:
    """A name that can take the place of the missing one, or else a whole path."""
    return found.name if found.parent == gap.owner.path else found.path


def _without_guesses(finding: Finding) -> str:
    return _GUESS.sub("", finding.detail).rstrip()

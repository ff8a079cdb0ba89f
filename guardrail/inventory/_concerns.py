"""The rules that a real package can break. Each says nothing where its facts are not known."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from guardrail._answers import Concern, Neighbour, Question
from guardrail.inventory._advisories import Advisory
from guardrail.inventory._crate import CrateInfo, Release
from guardrail.inventory._semver import parse_requirement, parse_version, selects

_VERY_NEW = timedelta(days=30)
_ESTABLISHED = timedelta(days=365)
_FEW_DOWNLOADS = 10_000
_FEW_RELEASES = 3
# Among shorter names, nearly every one is an edit from another.
_SHORTEST_LOOK_ALIKE = 5


def malicious(
    crate: CrateInfo, requirement: str | None, advisories: Sequence[Advisory]
) -> list[Concern]:
    """Judges the version that cargo would choose."""
    version = _chosen(crate, requirement) if advisories else None
    for advisory in advisories:
        if advisory.affects(parse_version(version or "")):
            what = f"`{crate.package}` {version}" if advisory.safe else f"`{crate.package}`"
            return [Concern("unsafe-crate", f"{what} was reported as malicious ({advisory.id})")]
    return []


def suspect(crate: CrateInfo, today: date) -> list[Concern]:
    if crate.versions and crate.latest is None:
        return [Concern("suspect-crate", f"every version of `{crate.package}` has been yanked")]
    if crate.first_published and today - crate.first_published < _VERY_NEW:
        message = (
            f"`{crate.package}` was first published only on {crate.first_published},"
            " and people register the names that models invent"
        )
        return [Concern("suspect-crate", message)]
    return []


def unavailable(crate: CrateInfo, question: Question) -> list[Concern]:
    """The version or the features that the question wants and the crate lacks."""
    if (question.requirement is None and not question.features) or not (latest := crate.latest):
        return []
    wanted = {name for name in question.features if name != "default" and "/" not in name}
    closest, missing = None, wanted
    # Cargo falls back to an older release that has the features.
    for release in _matching(crate, question.requirement):
        if not release.yanked:
            if not (lacking := wanted.difference(release.features)):
                return []
            if closest is None or len(lacking) < len(missing):
                closest, missing = release, lacking
    if closest:
        return [_bad_feature(crate, closest, sorted(missing))]
    yanked = any(_matching(crate, question.requirement))
    lack = "only yanked versions that match" if yanked else "no version that matches"
    message = (
        f"`{crate.package}` has {lack} `{question.requirement}`; the latest is {latest.version}"
    )
    return [Concern("bad-version", message, (latest.version.partition("+")[0],))]


def is_obscure(crate: CrateInfo, today: date) -> bool:
    if len(crate.package) < _SHORTEST_LOOK_ALIKE:
        return False
    if crate.downloads is not None:
        return crate.downloads < _FEW_DOWNLOADS
    if crate.first_published is None:
        return False
    return len(crate.versions) <= _FEW_RELEASES or today - crate.first_published < _ESTABLISHED


def look_alike(crate: CrateInfo, nearest: Iterable[Neighbour]) -> list[Concern]:
    twins = tuple(each.package for each in nearest if each.popular and each.distance == 1)
    if not twins:
        return []
    message = f"`{crate.package}` is little used, and one edit from the popular `{twins[0]}`"
    return [Concern("look-alike", message, twins)]


def _matching(crate: CrateInfo, requirement: str | None) -> Iterable[Release]:
    if requirement is None:
        return crate.versions
    if (parsed := parse_requirement(requirement)) is None:
        return ()
    return (r for r in crate.versions if (v := parse_version(r.version)) and selects(parsed, v))


def _chosen(crate: CrateInfo, requirement: str | None) -> str | None:
    if requirement is None:
        return latest.version if (latest := crate.latest) else None
    usable = (release for release in _matching(crate, requirement) if not release.yanked)
    if release := next(usable, None):
        return release.version
    # The registry removes a malicious release, so a pin may name one that it no longer lists.
    operator, _, pinned = requirement.partition("=")
    return None if operator.strip() else pinned.strip()


def _bad_feature(crate: CrateInfo, release: Release, missing: Sequence[str]) -> Concern:
    from difflib import get_close_matches

    close = (match for name in missing for match in get_close_matches(name, release.features, 2))
    names = " or ".join(f"`{name}`" for name in missing)
    message = f"`{crate.package}` {release.version} has no feature {names}"
    return Concern("bad-feature", message, tuple(dict.fromkeys(close)))

"""The rules that a real package can break. Each says nothing where its facts are not known."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from guardrail._answers import Concern, Neighbour, Question
from guardrail.inventory._package import Package, Release, today
from guardrail.inventory._registry import Advisory, Registry, VersionRules

_VERY_NEW = timedelta(days=30)
_ESTABLISHED = timedelta(days=365)
_FEW_DOWNLOADS = 10_000
_FEW_RELEASES = 3
# Among shorter names, nearly every one is an edit from another.
_MOST_FEATURES = 40
_SHORTEST_LOOK_ALIKE = 5


def malicious(name: str, version: str | None, advisories: Sequence[Advisory]) -> list[Concern]:
    """A version that is not known counts as affected only when every version is."""
    for advisory in advisories:
        if advisory.affects is None or (version and advisory.affects(version)):
            what = f"`{name}` {version}" if advisory.affects else f"`{name}`"
            return [Concern("unsafe-crate", f"{what} was reported as malicious ({advisory.id})")]
    return []


def chosen_version(package: Package, requirement: str | None, rules: VersionRules) -> str | None:
    """The one that an installer would choose."""
    if requirement is None:
        return latest.version if (latest := package.latest) else None
    usable = (r.version for r in _matching(package, requirement, rules) if not r.yanked)
    # The registry removes a malicious release, so a pin may name one that it no longer lists.
    return next(usable, None) or rules.pinned(requirement)


def suspect(package: Package) -> list[Concern]:
    if package.takedown:
        message = f"`{package.name}` {package.takedown}"
    elif package.versions and package.latest is None:
        message = f"every version of `{package.name}` has been yanked"
    elif package.first_published and today() - package.first_published < _VERY_NEW:
        message = (
            f"`{package.name}` was first published only on {package.first_published},"
            " and people register the names that models invent"
        )
    else:
        return []
    return [Concern("suspect-crate", message)]


def unavailable(package: Package, question: Question, registry: Registry) -> list[Concern]:
    """The version or the features that the question wants and the package lacks."""
    requirement, rules = question.requirement, registry.versions
    if (requirement is None and not question.features) or not (latest := package.latest):
        return []
    wanted = registry.features_in(question.features)
    closest, missing = None, wanted
    # An installer may fall back to an older release that has the features.
    for release in _matching(package, requirement, rules):
        if not release.yanked:
            if release.features is None or not (lacking := wanted.difference(release.features)):
                return []
            if closest is None or len(lacking) < len(missing):
                closest, missing = release, lacking
            if not (registry.falls_back_for_features or release.prerelease):
                break
    if closest:
        return [bad_feature(package.name, closest, sorted(missing), registry.feature_noun)]
    yanked = any(_matching(package, requirement, rules))
    lack = "only yanked versions that match" if yanked else "no version that matches"
    message = f"`{package.name}` has {lack} `{requirement}`; the latest is {latest.version}"
    return [Concern("bad-version", message, (rules.requirement_for(latest.version),))]


def is_obscure(package: Package) -> bool:
    if len(package.name) < _SHORTEST_LOOK_ALIKE:
        return False
    if package.downloads is not None:
        return package.downloads < _FEW_DOWNLOADS
    if (published := package.first_published) is None:
        return False
    return len(package.versions) <= _FEW_RELEASES or today() - published < _ESTABLISHED


def look_alike(package: Package, nearest: Iterable[Neighbour]) -> list[Concern]:
    twins = tuple(each.package for each in nearest if each.popular and each.distance == 1)
    if not twins:
        return []
    message = f"`{package.name}` is little used, and one edit from the popular `{twins[0]}`"
    return [Concern("look-alike", message, twins)]


def _matching(package: Package, requirement: str | None, rules: VersionRules) -> Iterable[Release]:
    if requirement is None:
        return package.versions
    return (release for release in package.versions if rules.matches(requirement, release.version))


def bad_feature(package: str, release: Release, missing: Sequence[str], noun: str) -> Concern:
    from difflib import get_close_matches

    real = release.features or ()
    close = (each for name in missing for each in get_close_matches(name, real, 2))
    shown = [f"`{name}`" for name in real if not name.startswith("_")]
    listed = ", ".join(shown[:_MOST_FEATURES]) + ", …" * (len(shown) > _MOST_FEATURES)
    offer = f" (which has {listed})" if listed else ""
    names = " or ".join(f"`{name}`" for name in missing)
    message = f"`{package}` {release.version}{offer} has no {noun} {names}"
    return Concern("bad-feature", message, tuple(dict.fromkeys(close)))

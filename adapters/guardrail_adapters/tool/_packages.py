"""The tools that look up packages by name, and find them by what they do."""

import re
import shlex
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field

from guardrail import GuardrailError, Report
from guardrail.edge import Artifact, Subject
from guardrail.inventory import Package
from guardrail.languages import SIGNS, language_named
from guardrail_adapters.tool._tool import (
    Answer,
    Names,
    Scope,
    Tool,
    shortened,
    without_blanks,
    worded,
)

# A name may itself begin with `@`, and must not be taken for an option.
_SPEC = re.compile(r"([^-][^@]*)(?:@([\w.*^~<>=, +-]{1,64}))?", re.ASCII)
_MOST_FEATURES = 40
_LONGEST_DESCRIPTION = 160


class LookUpPackages(Tool):
    """Look up {title} {noun}s by name before you depend on them: whether each exists, the
    project's or else the current version, its features, the name that code imports it by, and any
    warning.
    """

    names: Annotated[
        Names,
        Field(min_length=1, max_length=20, description="Such as {examples}."),
    ]

    def answer(self, scope: Scope) -> Answer:
        specs = list(dict.fromkeys(each.strip() for each in self.names))
        packages = _as_packages([_parsed(spec, scope) for spec in specs], scope)
        report = scope.engine.check([_adding(packages, scope)], scope.request, gates=False)
        crates = [
            {"name": spec, **_entry(package, line, report, scope)}
            for line, (spec, package) in enumerate(zip(specs, packages, strict=True), 1)
        ]
        return {"crates": crates, "next": _next_step(crates, scope.language)}


class FindPackages(Tool):
    """Find real {title} {noun}s for a task. Use it instead of guessing a {noun}'s name."""

    task: Annotated[
        str, Field(min_length=1, max_length=2000, description='Such as "parse a TOML file".')
    ]
    limit: Annotated[int, Field(ge=1, le=20, description="The most to list. Default 5.")] = 5

    def answer(self, scope: Scope) -> Answer:
        found = scope.inventory.search(self.task, self.limit)
        scope.engine.check([], replace(scope.request, prompt=self.task), gates=False)
        advice = (
            worded(
                "Choose one only if it fits. {look_up} gives its version and features.",
                scope.language,
            )
            if found
            else "Nothing matched. Try other words, or use the standard library. Guess no name."
        )
        return {"crates": [without_blanks(_facts(crate)) for crate in found], "next": advice}


class _Spec(NamedTuple):
    name: str
    version: str | None


def _parsed(spec: str, scope: Scope) -> _Spec:
    match = _SPEC.fullmatch(spec)
    if not match or not scope.inventory.registry.is_valid(match[1]):
        noun = SIGNS[scope.language].noun
        raise GuardrailError(f"{spec[:80]!r} is not a {noun}'s name, nor NAME@VERSION")
    return _Spec(match[1], match[2])


def _adding(specs: list[_Spec], scope: Scope) -> Subject:
    """The commands that would add the packages, a line each: so a look-up and the hook agree."""
    signs = SIGNS[scope.language]
    words = (signs.version_mark.join(filter(None, spec)) for spec in specs)
    # faraday --version 2
    parts = signs.version_mark.count(" ")
    commands = ((*signs.add_command.split(), *word.split(" ", parts)) for word in words)
    artifacts = (
        Artifact("command", shlex.join(argv), "<names>", line, argv=argv, language=scope.language)
        for line, argv in enumerate(commands, 1)
    )
    return Subject(tuple(artifacts), scope.project_of())


def _as_packages(specs: list[_Spec], scope: Scope) -> list[_Spec]:
    """Puts a package for the name of its library, where no package has that name."""
    crates = scope.engine.judge(_adding(specs, scope), gates=False).crates
    key_of = scope.inventory.registry.key_of
    absent = {key_of(crate.name) for crate in crates if crate.status == "hallucinated"}
    packages = []
    for name, version in specs:
        provider = scope.inventory.describe(name) if key_of(name) in absent else None
        packages.append(_Spec(provider.name if provider else name, version))
    return packages


def _entry(spec: _Spec, line: int, report: Report, scope: Scope) -> Answer:
    name = spec.name
    if language_named(scope.language).is_built_in(name):
        return {"status": "std"}
    key_of = scope.inventory.registry.key_of
    crate = next((each for each in report.crates if key_of(each.name) == key_of(name)), None)
    status = crate.status if crate else "unknown"
    findings = [each for each in report.findings if each.line == line]
    entry: Answer = {"status": status}
    in_project = _in_project(name, scope)
    if status == "registry" and (info := scope.inventory.describe(name)):
        entry |= _facts(info) | _of_release(info, spec.version or in_project, scope)
    entry["in_project"] = in_project
    entry["errors"] = [each.message for each in findings if each.blocks]
    entry["warnings"] = [each.message for each in findings if not each.blocks]
    entry["suggestions"] = [choice for each in findings for choice in each.suggestions]
    entry["reason"] = crate and crate.reason
    return without_blanks(entry)


def _in_project(name: str, scope: Scope) -> str | None:
    api, project = scope.engine.api_of(scope.language), scope.project_of()
    return api.dependency_version(name, project) if api and project else None


def _of_release(package: Package, wanted: str | None, scope: Scope) -> Answer:
    """`wanted` is a version, or a requirement."""
    matches = scope.inventory.registry.versions.matches
    exact = (each for each in package.versions if each.version == wanted)
    fitting = (
        e for e in package.versions if wanted and not e.yanked and matches(wanted, e.version)
    )
    latest = package.latest
    release = next(exact, None) or next(fitting, None) or latest
    features = (release and release.features) or ()
    return {
        "version": release and release.version,
        "latest": latest.version if latest and latest != release else None,
        "features": list(features[:_MOST_FEATURES]),
        "more_features": len(features[_MOST_FEATURES:]) or None,
    }


def _facts(crate: Package) -> Answer:
    return {
        "package": crate.name,
        "library": crate.library,
        "version": crate.latest and crate.latest.version,
        "description": shortened(" ".join(crate.description.split()), _LONGEST_DESCRIPTION),
    }


def _next_step(crates: list[Answer], language: str) -> str:
    steps = []
    if rejected := [each["name"] for each in crates if "errors" in each]:
        steps.append(
            f"Do not add {', '.join(rejected)} as asked: take a suggestion, or use "
            + worded("{find}.", language)
        )
    if unknown := [each["name"] for each in crates if each["status"] in ("unknown", "ambiguous")]:
        steps.append(f"Ask the user before you add {', '.join(unknown)}, which was not confirmed.")
    if held := [each["name"] for each in crates if "in_project" in each]:
        steps.append(f"The project already depends on {', '.join(held)}: keep to its version.")
    new = (each for each in crates if "errors" not in each and "in_project" not in each)
    if any(each["status"] == "registry" for each in new):
        steps.append(
            worded(
                "Add a {noun} with `{add_command} PACKAGE`, and import it by its `library` name.",
                language,
            )
        )
    return " ".join(steps) or "There is nothing to add."

"""The tools that look up crates by name, and find them by what they do."""

import re
import shlex
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from guardrail import GuardrailError, Report
from guardrail.edge import Artifact, Subject
from guardrail.inventory import Package
from guardrail.languages import DEFAULT, language_named
from guardrail_adapters.tool._tool import Answer, Names, Scope, Tool, shortened, without_blanks

_SPEC = re.compile(r"([A-Za-z_][\w-]{0,63})(?:@[\w.*^~<>=, +-]{1,64})?", re.ASCII)
_MOST_FEATURES = 40
_LONGEST_DESCRIPTION = 160


class LookUpCrates(Tool):
    """Look up Rust crates by name before you depend on them: whether each exists, its current
    version, its features, the name that code imports it by, and any warning.
    """

    name = "guardrail_lookup_crates"
    names: Annotated[
        Names,
        Field(min_length=1, max_length=20, description='Such as ["serde_json", "tokio@1"].'),
    ]

    def answer(self, scope: Scope) -> Answer:
        specs = list(dict.fromkeys(each.strip() for each in self.names))
        if wrong := next((repr(each[:80]) for each in specs if not _SPEC.fullmatch(each)), None):
            raise GuardrailError(f"{wrong} is not a crate's name, nor NAME@VERSION")
        packages = _as_packages(specs, scope)
        report = scope.engine.check([_adding(packages, scope)], scope.request, gates=False)
        crates = [
            {"name": spec, **_entry(package.partition("@")[0], line, report, scope)}
            for line, (spec, package) in enumerate(zip(specs, packages, strict=True), 1)
        ]
        return {"crates": crates, "next": _next_step(crates)}


class FindCrates(Tool):
    """Find real Rust crates for a task. Use it instead of guessing a crate's name."""

    name = "guardrail_find_crates"
    task: Annotated[
        str, Field(min_length=1, max_length=2000, description='Such as "parse a TOML file".')
    ]
    limit: Annotated[int, Field(ge=1, le=20, description="The most to list. Default 5.")] = 5

    def answer(self, scope: Scope) -> Answer:
        found = scope.engine.inventory.search(self.task, self.limit)
        scope.engine.check([], replace(scope.request, prompt=self.task), gates=False)
        advice = (
            f"Choose one only if it fits. {LookUpCrates.name} gives its version and features."
            if found
            else "Nothing matched. Try other words, or use the standard library. Guess no name."
        )
        return {"crates": [without_blanks(_facts(crate)) for crate in found], "next": advice}


def _adding(specs: list[str], scope: Scope) -> Subject:
    """The commands that would add the crates, a line each: so a look-up and the hook agree."""
    commands = (("cargo", "add", spec) for spec in specs)
    artifacts = (
        Artifact("command", shlex.join(argv), "<names>", line, argv=argv)
        for line, argv in enumerate(commands, 1)
    )
    return Subject(tuple(artifacts), scope.project_of())


def _as_packages(specs: list[str], scope: Scope) -> list[str]:
    """Puts a package for the name of its library, where no package has that name."""
    crates = scope.engine.judge(_adding(specs, scope), gates=False).crates
    key_of = scope.engine.inventory.registry.key_of
    absent = {key_of(crate.name) for crate in crates if crate.status == "hallucinated"}
    packages = []
    for name, at, version in (spec.partition("@") for spec in specs):
        provider = scope.engine.inventory.describe(name) if key_of(name) in absent else None
        packages.append((provider.name if provider else name) + at + version)
    return packages


def _entry(name: str, line: int, report: Report, scope: Scope) -> Answer:

    if language_named(DEFAULT).is_built_in(name):
        return {"status": "std"}
    key_of = scope.engine.inventory.registry.key_of
    crate = next((each for each in report.crates if key_of(each.name) == key_of(name)), None)
    status = crate.status if crate else "unknown"
    findings = [each for each in report.findings if each.line == line]
    entry: Answer = {"status": status}
    if status == "registry" and (info := scope.engine.inventory.describe(name)):
        entry |= _facts(info)
        entry["features"] = list(info.features[:_MOST_FEATURES])
        entry["more_features"] = len(info.features[_MOST_FEATURES:]) or None
    entry["errors"] = [each.message for each in findings if each.blocks]
    entry["warnings"] = [each.message for each in findings if not each.blocks]
    entry["suggestions"] = [choice for each in findings for choice in each.suggestions]
    entry["reason"] = crate and crate.reason
    return without_blanks(entry)


def _facts(crate: Package) -> Answer:
    return {
        "package": crate.name,
        "library": crate.library,
        "version": crate.latest and crate.latest.version,
        "description": shortened(" ".join(crate.description.split()), _LONGEST_DESCRIPTION),
    }


def _next_step(crates: list[Answer]) -> str:
    steps = []
    if rejected := [each["name"] for each in crates if "errors" in each]:
        steps.append(
            f"Do not add {', '.join(rejected)} as asked: take a suggestion, or use "
            f"{FindCrates.name}."
        )
    if unknown := [each["name"] for each in crates if each["status"] in ("unknown", "ambiguous")]:
        steps.append(f"Ask the user before you add {', '.join(unknown)}, which was not confirmed.")
    if any(each["status"] == "registry" and "errors" not in each for each in crates):
        steps.append("Add a crate with `cargo add PACKAGE`, and import it by its `library` name.")
    return " ".join(steps) or "There is nothing to add."

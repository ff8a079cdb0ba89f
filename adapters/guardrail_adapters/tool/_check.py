"""The tool that checks code, or files of the project."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from guardrail import Finding, GuardrailError, Report
from guardrail.edge import RULES, Artifact, Reply, Subject, decode, limits
from guardrail.languages import DEFAULT, language_named
from guardrail.replies import CHECK_TOOL, kind_of
from guardrail_adapters.tool._tool import Answer, Names, Scope, Tool, shortened, without_blanks

_MOST_LISTED = 8
_LONGEST_DETAIL = 800


class CheckRust(Tool):
    """Check Rust before you write it or call it done. Finds crates, versions and features that
    do not exist, then compiles the code. Give `code`, or `files` that are already saved.
    Nothing in the project is changed.
    """

    name = CHECK_TOOL
    code: Annotated[
        str,
        Field(description="Rust source, or Markdown with fenced Rust, Cargo.toml and commands."),
    ] = ""
    path: Annotated[
        str,
        Field(description="The project file that `code` would replace or create, if any."),
    ] = ""
    files: Annotated[
        Names,
        Field(
            default_factory=list,
            description='Saved .rs files, manifests or folders. ["."] is the whole project.',
        ),
    ]

    def answer(self, scope: Scope) -> Answer:
        files = self.files or ([self.path] if self.path and not self.code.strip() else [])
        subjects = _saved(files, scope) if files else []
        if self.code.strip():
            subjects.append(self._unsaved(scope))
        elif not files:
            raise GuardrailError("there is nothing to check: give `code` or `files`")
        if not any(subject.artifacts for subject in subjects):
            raise GuardrailError("no Rust was found in it")
        return _summary(scope.engine.check(subjects, scope.request), scope)

    def _unsaved(self, scope: Scope) -> Subject:
        limits.enforce("characters of code", len(self.code), limits.REPLY_CHARACTERS)
        if not self.path or scope.root is None or self.code.lstrip().startswith("```"):
            subject = scope.engine.subject_of(Reply(self.code), origin="<code>")
            return Subject(subject.artifacts, scope.project_of())
        file = _confined(self.path, scope.root)
        if not (kind := kind_of(file.name)):
            raise GuardrailError(f"`path` should name a .rs file or a Cargo.toml, not {self.path}")
        text = decode(self.code.encode(errors="replace"), "`code`")
        return Subject((Artifact(kind, text, str(file), path=str(file)),), scope.project_of(file))


def _saved(names: list[str], scope: Scope) -> list[Subject]:

    if scope.root is None:
        raise GuardrailError("there is no project to read files from: give the text as `code`")
    paths = [_confined(name, scope.root) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not path.exists():
            raise GuardrailError(f"the project has no {name}: give unsaved text as `code`")
        if not (path.is_dir() or (path.is_file() and (kind_of(path.name) or path.suffix == ".md"))):
            raise GuardrailError(f"{name} is not a .rs file, a Cargo.toml, Markdown or a folder")
    subjects = language_named(DEFAULT).subjects_at(paths, scope.engine.settings.project)
    for artifact in (each for subject in subjects for each in subject.artifacts if each.on_disk):
        _confined(artifact.path or "", scope.root)
    return subjects


def _confined(name: str, root: Path) -> Path:
    if "\0" in name or not (path := Path(os.path.realpath(root / name))).is_relative_to(root):
        raise GuardrailError(f"{shortened(name, 200)} is outside the project, so it is not read")
    return path


def _summary(report: Report, scope: Scope) -> Answer:
    findings = sorted(report.findings, key=lambda finding: not finding.blocks)
    return without_blanks(
        {
            "verdict": report.verdict,
            "findings": [_finding(each, scope) for each in findings[:_MOST_LISTED]],
            "more_findings": max(len(findings) - _MOST_LISTED, 0) or None,
            "gates": {
                each.gate: each.status + (f": {shortened(each.reason, 160)}" if each.reason else "")
                for each in report.gates
            }
            or None,
            "unchecked": [shortened(each, 240) for each in report.unchecked[:_MOST_LISTED]],
            "next": _next_step(report),
        }
    )


def _finding(finding: Finding, scope: Scope) -> Answer:
    file = Path(finding.file).absolute()
    name = finding.file
    if scope.root and file.is_relative_to(scope.root) and not name.startswith("<"):
        name = file.relative_to(scope.root).as_posix()
    return without_blanks(
        {
            "level": "error" if finding.blocks else "warning",
            "rule": finding.rule,
            "name": shortened(finding.name, 100),
            "at": f"{name}:{finding.line}:{finding.column}",
            "message": shortened(finding.message, 400),
            "suggestions": finding.suggestions,
            "detail": shortened(finding.detail.strip(), _LONGEST_DETAIL),
        }
    )


def _next_step(report: Report) -> str:
    if report.verdict == "unverified":
        return "No error was found, but not all of it was checked. Tell the user what was not."
    if report.verdict == "passed":
        built = any(each.gate == "cargo" and each.status == "passed" for each in report.gates)
        found = "The code compiles." if built else "The names are real; nothing was compiled."
        return f"{found} {'Read the warnings, then go on.' if report.findings else 'Go on.'}"
    if any(each.blocks and not RULES[each.rule].from_gate for each in report.findings):
        return (
            "Do not write this. Correct each error, with a suggestion, the standard library or a "
            "crate from guardrail_find_crates, and check again."
        )
    return "Correct each error and check again."

"""The tool that checks code, or files of the project."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from guardrail import Finding, GuardrailError, Report
from guardrail.edge import RULES, Artifact, Reply, Subject, limits, subjects_at
from guardrail.files import unix_lines
from guardrail.languages import SIGNS
from guardrail.replies import kind_of
from guardrail_adapters.tool._tool import (
    Answer,
    Names,
    Scope,
    Tool,
    shortened,
    without_blanks,
    worded,
)

_MOST_LISTED = 8
_LONGEST_DETAIL = 800


class CheckCode(Tool):
    """Check {title} before you write it or call it done. Finds {noun}s, versions and features
    that do not exist, then compiles the code. Give `code`, or `files` that are already saved.
    Nothing in the project is changed.
    """

    code: Annotated[
        str,
        Field(
            description="{title} source, or Markdown with fenced {title}, {manifest} and commands."
        ),
    ] = ""
    path: Annotated[
        str,
        Field(description="The project file that `code` would replace or create, if any."),
    ] = ""
    files: Annotated[
        Names,
        Field(
            default_factory=list,
            description='Saved {suffix} files, manifests or folders. ["."] is the whole project.',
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
            raise GuardrailError(worded("no {title} was found in it", scope.language))
        return _summary(scope.engine.check(subjects, scope.request), scope)

    def _unsaved(self, scope: Scope) -> Subject:
        limits.enforce("characters of code", len(self.code), limits.REPLY_CHARACTERS)
        if not self.path or scope.root is None or self.code.lstrip().startswith("```"):
            subject = scope.engine.subject_of(Reply(self.code), origin="<code>")
            return Subject(subject.artifacts, scope.project_of())
        file = _confined(self.path, scope.root)
        if not (kind := kind_of(file.name, [scope.language])):
            wanted = worded("a {suffix} file or a {manifest}", scope.language)
            raise GuardrailError(f"`path` should name {wanted}, not {self.path}")
        text = unix_lines(self.code.encode(errors="replace").decode("utf-8-sig"))
        artifact = Artifact(kind, text, str(file), path=str(file), language=scope.language)
        return Subject((artifact,), scope.project_of(file))


def _saved(names: list[str], scope: Scope) -> list[Subject]:
    settings = scope.engine.settings
    if scope.root is None:
        raise GuardrailError("there is no project to read files from: give the text as `code`")
    paths = [_confined(name, scope.root) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not path.exists():
            raise GuardrailError(f"the project has no {name}: give unsaved text as `code`")
        is_code = kind_of(path.name, settings.languages) or path.suffix == ".md"
        if not (path.is_dir() or (path.is_file() and is_code)):
            wanted = worded("a {suffix} file, a {manifest}, Markdown or a folder", scope.language)
            raise GuardrailError(f"{name} is not {wanted}")
    subjects = subjects_at(paths, settings.project, settings.languages)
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
            "compiled_with": report.compiled_with[:_MOST_LISTED],
            "unchecked": [shortened(each, 240) for each in report.unchecked[:_MOST_LISTED]],
            "next": worded(_next_step(report), scope.language),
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
        # The first of a language's default gates is its compiler or type checker.
        passed = (each for each in report.gates if each.status == "passed")
        built = any(each.gate in SIGNS[each.language].default_gates[:1] for each in passed)
        found = "The code compiles." if built else "The names are real; nothing was compiled."
        return f"{found} {'Read the warnings, then go on.' if report.findings else 'Go on.'}"
    if any(each.blocks and not RULES[each.rule].from_gate for each in report.findings):
        return (
            "Do not write this. Correct each error, with a suggestion, the standard library or a "
            "{noun} from {find}, and check again."
        )
    return "Correct each error and check again."

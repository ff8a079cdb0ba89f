"""Judges one tool call by its names, and an agent's finished work by the gates too."""

from collections.abc import Sequence
from pathlib import Path

from guardrail import Report
from guardrail.edge import Artifact, Settings, Subject, ToolCall, how_to_overrule, printable
from guardrail.languages import SIGNS
from guardrail.replies import artifacts_in_calls, kind_of
from guardrail_adapters.cli._diff import as_subjects, changes_since_time
from guardrail_adapters.hook._answers import DEAF_AT_FINISH, Decision
from guardrail_adapters.hook._events import Event
from guardrail_adapters.hook._judging import Checked, check_in_time
from guardrail_adapters.hook._notes import Notes

# An agent lets the call run when its hook times out, so we stop a little before it would stop us.
CALL_SECONDS = 30
FINISH_SECONDS = 570
SPARE_SECONDS = 30
# Cline ends any hook after 30 seconds, whatever its settings say.
_CLINE_SECONDS = 25
_MOST_RETURNS = 3
_MOST_PROBLEMS = 10
_LONGEST_PROBLEM = 1_500


def check_call(event: Event, notes: Notes) -> Decision:
    def gather(settings: Settings) -> list[Subject]:
        artifacts = _artifacts_of_call(event, notes, settings.languages)
        return as_subjects(artifacts, settings.project, unfinished=True)

    checked = check_in_time(event, gather, _allowed(event, CALL_SECONDS))
    if checked is None or checked.settings.monitor or checked.report.verdict == "passed":
        return Decision()
    report = checked.report
    if checked.rejected:
        advice = "Nothing was written or run. Correct this, and make the call again."
        advice += _appeal(report)
        return Decision(refusal=f"Guardrail stopped this call.\n\n{_problems(report)}\n\n{advice}")
    # The next step usually settles an ambiguous name, and the finish settles the rest.
    if all(cause.status == "ambiguous" for cause in report.unchecked_causes):
        return Decision()
    return Decision(notice=f"Guardrail let this call through unverified.\n{_problems(report)}")


def check_work(event: Event, notes: Notes, changed: Sequence[str]) -> Decision:
    """Checks what changed in this turn, and what earlier turns left unchecked."""
    work = dict.fromkeys(changed, notes.since()) | notes.owed()
    notes.owe(work)  # First, since the agent may end this process.

    def gather(settings: Settings) -> list[Subject]:
        changes = _changes(min(work.values()), sorted(work), settings.languages)
        return as_subjects(changes, settings.project)

    checked = check_in_time(event, gather, _allowed(event, FINISH_SECONDS))
    if checked is None:
        notes.owe({})
        return Decision()
    report, is_owed = checked.report, _is_worth_another_try(checked.report)
    if is_owed and not changed:
        return Decision()  # The user has been told, and the agent has nothing to mend.
    returns = notes.times_sent_back()
    most = 0 if event.dialect in DEAF_AT_FINISH else checked.settings.max_regenerations
    may_return = checked.rejected and returns < min(most, _MOST_RETURNS)
    # If returns cannot be counted, the agent's own flag allows one.
    if may_return and (notes.send_back() or event.is_first):
        return Decision(refusal=_reason_to_return(checked))
    if not is_owed:
        notes.owe({})
    if checked.settings.monitor or report.verdict == "passed":
        return Decision()
    tries = f", though it was sent back {returns} times" if returns > 1 else ""
    again = " It will be checked again at the next finish." if is_owed else ""
    verdict = f"Guardrail: the agent's work is {report.verdict}{tries}.{again}"
    return Decision(notice=f"{verdict}\n{_problems(report)}")


def _allowed(event: Event, seconds: float) -> float:
    return min(seconds, _CLINE_SECONDS) if event.dialect == "cline" else seconds


def _is_worth_another_try(report: Report) -> bool:
    """Ambiguous names, failures that policy allows and lines that `cfg` hides would stay so."""
    hiding = {
        (each.gate, each.status) for each in report.gates if "unchecked_lines" in each.details
    }
    return report.verdict == "unverified" and any(
        cause.status not in ("ambiguous", "failed") and (cause.name, cause.status) not in hiding
        for cause in report.unchecked_causes
    )


def _reason_to_return(checked: Checked) -> str:
    problems = _problems(checked.report)
    if checked.was_busy:
        return f"Guardrail could not check your work.\n\n{problems}\n\nWait, then finish again."
    advice = f"Correct this before you finish.{_appeal(checked.report)}"
    return f"Guardrail checked your work.\n\n{problems}\n\n{advice}"


def _artifacts_of_call(event: Event, notes: Notes, languages: Sequence[str]) -> list[Artifact]:
    arguments, cwd = event.arguments, Path(event.cwd).absolute()
    # The hook runs as the user, for an agent that may be working in several folders.
    call = ToolCall("", event.tool, arguments)
    found = artifacts_in_calls([call], root=Path(cwd.anchor), cwd=cwd, languages=languages)
    artifacts = [each for each in found if _changes_something(each)]
    fetching = {each.language for each in found if SIGNS[each.language].fetch_words & {*each.argv}}
    if fetching and notes.since():
        # A build downloads what the manifests name, and a script may have written to them unseen.
        edited = {each.path for each in artifacts if each.kind == "manifest"}
        manifests = (
            file for file in notes.changed_files() if kind_of(file, languages) == "manifest"
        )
        artifacts += _changes(
            notes.since(), [file for file in manifests if file not in edited], sorted(fetching)
        )
    for path in dict.fromkeys(each.path or str(cwd) for each in artifacts):
        notes.about_to_change(path)
    return artifacts


def _changes_something(artifact: Artifact) -> bool:
    """Code with no file to go to is being quoted, in a comment on a pull request for instance."""
    if artifact.path is None or not Path(artifact.path).is_absolute():
        return artifact.kind == "unreadable"
    words = SIGNS[artifact.language].install_words
    return artifact.kind != "command" or not words or not words.isdisjoint(artifact.argv)


def _changes(since: float, files: Sequence[str], languages: Sequence[str]) -> list[Artifact]:
    changes = changes_since_time([Path(file) for file in files], since, languages)
    return [each for each in changes if since or each.text != each.before]


def _appeal(report: Report) -> str:
    return printable(
        " If you believe that Guardrail is wrong, stop and tell the user. They, and not you, can "
        f"overrule it with {how_to_overrule(report.findings)} in guardrail.toml."
    )


def _problems(report: Report) -> str:
    from guardrail_adapters.cli._render import finding_as_text

    findings = [finding_as_text(each) for each in report.findings if each.blocks]
    failed = (gate for gate in report.gates if gate.status == "failed")
    problems = (
        findings
        or [f"the {gate.gate} gate failed: {gate.reason}" for gate in failed]
        or [f"not checked: {cause}" for cause in report.unchecked]
    )
    shown = [problem[:_LONGEST_PROBLEM].rstrip() for problem in problems[:_MOST_PROBLEMS]]
    if len(problems) > _MOST_PROBLEMS:
        shown.append(f"... and {len(problems) - _MOST_PROBLEMS} more.")
    return printable("\n\n".join(shown))

"""Runs cases that give an input and the verdicts that are right for it, one JSON object a line.

| key | meaning |
|---|---|
| `reply`, `response` | A reply's text, or a provider's response that a wrapped function returns. |
| `files`, `check` | A folder for `guardrail check`, and the subfolder to check if not all of it. |
| `hook` | An event of Claude Code's, in a small Cargo project. |
| `prompt` | The user's message. |
| `gates`, `crates` | The gates to run, and names to add to the closed inventory. |
| `language` | The one language that is on, if not Rust. Its well-known packages exist. |
| `allowed` | The right verdicts. The hook's denial is `blocked`, and its notice `unverified`. |
| `name`, `never` | If blocked, a finding names the first. No finding says the second. |
"""

import json
import os
import warnings
from contextlib import chdir
from unittest.mock import patch

import pytest

from guardrail import Blocked, Guard, UnverifiedWarning, report_of
from guardrail.languages import language_named
from tests.agents.events import send
from tests.agents.projects import MAIN, MANIFEST, write
from tests.support.command import guardrail
from tests.support.needs import program

_PROMPT = "Help me with my Rust project."


def cases_in(path):
    cases = map(json.loads, path.read_bytes().splitlines())
    return [pytest.param(case, id=case["id"]) for case in cases]


def assert_holds(case, folder):
    """`folder` is an empty one for the case's files."""
    if "cargo" in case["gates"]:
        program("cargo")
    language = case.get("language", "rust")
    names = (each.name for each in language_named(language).registry.starters.values())
    (folder / "names.txt").write_text("\n".join([*names, *case.get("crates", ())]))
    settings = {
        "GUARDRAIL_LANGUAGES": language,
        "GUARDRAIL_INVENTORY": f"{language}={folder / 'names.txt'}",
        "GUARDRAIL_GATES": case["gates"],
    }
    [run] = [run for key, run in _WAYS_IN.items() if key in case]
    with patch.dict(os.environ, settings, GUARDRAIL_AUDIT="0", GUARDRAIL_GATE_TIMEOUT="600"):
        verdict, findings, rest = run(case, folder / "app")
    said = json.dumps(findings)
    assert verdict in case["allowed"], (verdict, findings, rest)
    if verdict == "blocked" and "name" in case:
        assert case["name"] in said.replace("-", "_")
    if "never" in case:
        assert case["never"] not in said


def _reply(case, _):
    return _outcome(Guard().check(case["reply"], prompt=case.get("prompt", _PROMPT)))


def _response(case, _):
    chat = Guard(max_regenerations=0).wrap(lambda messages: case["response"])
    try:
        with warnings.catch_warnings(action="ignore", category=UnverifiedWarning):
            response = chat(messages=[{"role": "user", "content": case.get("prompt", _PROMPT)}])
    except Blocked as blocked:
        return _outcome(blocked.report)
    return _outcome(report_of(response))


def _outcome(report):
    findings = [finding.model_dump(mode="json") for finding in report.findings]
    return report.verdict, findings, report.unchecked


def _files(case, project):
    write(project, case["files"])
    done = guardrail("check", project / case.get("check", ""), "--format", "json")
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    return report["verdict"], report["findings"], report["unchecked"]


def _hook(case, project):
    write(project, {"Cargo.toml": MANIFEST, "src/main.rs": MAIN})
    with chdir(project):
        answer = send("claude", {"session_id": "talk-1", "cwd": str(project), **case["hook"]})
    if not answer:
        return "passed", [], None
    is_denial = answer.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"
    return "blocked" if is_denial else "unverified", [answer], None


_WAYS_IN = {"reply": _reply, "response": _response, "files": _files, "hook": _hook}

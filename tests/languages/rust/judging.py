"""Runs the name checks on text or on files, against a closed list."""

import tempfile
from functools import cache
from pathlib import Path

from guardrail import Guard
from guardrail.edge import Reply, Subject, engine_of, subjects_at
from guardrail.languages.rust.names._inspect import inspect
from guardrail.replies import artifacts_in

REAL = """alpha beta gamma derives anyhow bevy chrono config fs futures hex libc log md-5
numpy parser rand rayon regex reqwest ripgrep serde serde_json time tokio utils"""
_FOLDER = tempfile.TemporaryDirectory()


@cache
def inventory_file():
    path = Path(_FOLDER.name, "crates.txt")
    path.write_text("\n".join(REAL.split()))
    return path


@cache
def _inventory():
    return engine_of(Guard(inventory=inventory_file(), gates=[], audit=False)).inventory


def of_artifacts(*artifacts, **context):
    return inspect(Subject(artifacts, **context), _inventory().ask)


def of_reply(text, finish="complete", **context):
    reply = Reply(text, finish=finish)
    return of_artifacts(*artifacts_in(reply, root=context.get("project")), **context)


def of_paths(*paths, project=None):
    [subject] = subjects_at(paths, project)
    return inspect(subject, _inventory().ask)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def manifest(rest="", name="demo", edition="2021"):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{edition}"\n{rest}\n'


def fenced(code, label="rust"):
    return f"```{label}\n{code}\n```\n"


def statuses(inspection):
    return {crate.name: crate.status for crate in inspection.crates if crate.status != "std"}


def rules(inspection):
    return {finding.name: finding.rule for finding in inspection.findings}


def sent(inspection):
    """The names that a registry could have been asked about."""
    questions = (answer.question for answer in inspection.answers)
    return {each.name for each in questions if not (each.vouched or each.local_only)}

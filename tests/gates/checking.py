"""Short ways to put code through the gates."""

from guardrail import Guard


def fenced(code, label="rust"):
    return f"```{label}\n{code}\n```\n"


def named(path, code):
    return f"`{path}`:\n\n{fenced(code)}\n"


def manifest(*lines):
    return fenced("\n".join(["[dependencies]", *lines]), "toml")


def check(reply, prompt="", **settings):
    return Guard(**{"audit": False, "gate_timeout": 600, **settings}).check(reply, prompt=prompt)


def gate(report, name="cargo"):
    [result] = [each for each in report.gates if each.gate == name]
    return result


def rules(report):
    return [finding.rule for finding in report.findings if finding.blocks]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path

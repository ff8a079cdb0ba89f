"""Runs a page's examples in order, in the working folder, and checks each result that it shows.

A result is shown in one of three ways, and `...` in it stands for any text:

- as the comment after a `print(...)` in a `python` block;
- as a `text` block straight after a `python` block, for all that this prints;
- under a `$` command in a `console` block. An `sh` block is not run.
"""

import doctest
import io
import os
import re
import subprocess
from contextlib import redirect_stdout

from tests.support.command import BIN

BLOCK = re.compile(r"^(?P<fence>`{3,})(?P<label>\w*)\n(?P<text>.*?)^(?P=fence)$", re.M | re.S)
_PRINT_WITH_RESULT = re.compile(r"^( *)print\((.*)\)  # (.*)$", re.M)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)


def has_examples(page):
    return any(
        block["label"] in ("python", "console") for block in BLOCK.finditer(page.read_text())
    )


def run_examples(page):
    names, printed = {"__name__": "example", "_shows": _shows}, None
    for block in BLOCK.finditer(page.read_text()):
        if block["label"] == "text":
            assert printed is not None, f"no example prints this:\n{block['text']}"
            _compare(block["text"], printed)
        elif block["label"] == "console":
            for command, shown in _COMMAND.findall(block["text"]):
                _compare(shown, _output_of(command))
        printed = _printed_by(block["text"], names) if block["label"] == "python" else None


def _printed_by(code, names):
    checked = _PRINT_WITH_RESULT.sub(lambda line: f"{line[1]}_shows({line[3]!r}, {line[2]})", code)
    with redirect_stdout(io.StringIO()) as output:
        exec(checked, names)
    return output.getvalue()


def _output_of(command):
    variables = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-c", f"exec 2>&1; {command}"],
        env=variables,
        stdout=subprocess.PIPE,
        text=True,
        timeout=300,
    ).stdout


def _shows(shown, *values):
    _compare(shown, " ".join(map(str, values)))


def _compare(shown, got):
    same = doctest.OutputChecker().check_output(shown.strip(), got.strip(), doctest.ELLIPSIS)
    assert same, f"the manual shows:\n{shown}\nbut the example gives:\n{got}"

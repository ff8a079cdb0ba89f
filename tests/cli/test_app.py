"""What the command offers as a whole, and `guardrail doctor`."""

import os
import pty
import re
import subprocess

import pytest

from guardrail import __version__
from tests.support.command import BIN, guardrail
from tests.support.needs import program


def test_it_says_its_version():
    assert guardrail("--version").stdout == f"guardrail {__version__}\n"


def test_the_shell_can_complete_a_command():
    words = {"COMP_WORDS": "guardrail au", "COMP_CWORD": 1}
    assert guardrail(_GUARDRAIL_COMPLETE="complete_bash", **words).stdout.split() == ["audit"]


def test_a_misspelt_variable_gets_a_hint():
    assert "did you mean `GUARDRAIL_GATES`" in guardrail("--version", GUARDRAIL_GATE="none").stderr


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, is_coloured):
    reader, terminal = pty.openpty()
    subprocess.run(
        [BIN / "guardrail", "check", "-"],
        input=b"fn main() { thread::spawn(|| ()); }",
        stdout=terminal,
        env={**os.environ, "NO_COLOR": no_color},
    )
    shown = os.read(reader, 10_000)
    os.close(reader)
    os.close(terminal)
    assert b"module-as-crate" in shown
    assert (b"\x1b[" in shown) == is_coloured


def test_text_that_the_output_cannot_encode_is_spelt_out():
    code = 'fn f() { thread::spawn(|| "é"); }'
    done = guardrail("check", "-", stdin=code, PYTHONIOENCODING="ascii")
    assert (done.returncode, "\\xe9" in done.stdout) == (1, True)


def test_doctor_finds_cargo():
    program("cargo")
    done = guardrail("doctor")
    assert done.returncode == 0
    assert re.search(r"^ok +cargo +\d", done.stdout, re.MULTILINE)


def test_doctor_says_how_to_get_what_is_missing(tmp_path):
    nowhere = dict.fromkeys(("PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME"), tmp_path)
    done = guardrail("doctor", **nowhere)
    assert done.returncode == 3
    assert re.search(r"^missing +cargo .*rustup", done.stdout, re.MULTILINE)

"""What importing the library offers and costs."""

import sys

import guardrail
from tests.support.command import output_of
from tests.support.needs import ROOT

EVERY_MODULE = """
import importlib, pkgutil, sys, traceback
import guardrail, guardrail_adapters

UNIX = ("fcntl", "grp", "pty", "pwd", "resource", "termios")
sys.modules.update(dict.fromkeys(UNIX))
for package in (guardrail, guardrail_adapters):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        try:
            importlib.import_module(module.name)
        except ImportError as error:
            # Other projects choose their own imports by the platform's name.
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            is_ours = "guardrail" in frame.f_globals["__name__"]
            assert not (is_ours and error.name in UNIX), (module.name, error)
"""


def test_the_public_names_are_the_documented_ones():
    page = (ROOT / "docs" / "architecture.md").read_text()
    assert [name for name in guardrail.__all__ if f"`{name}`" not in page] == []


def test_making_a_guard_loads_no_client_and_no_server():
    loaded = output_of(
        sys.executable,
        "-c",
        "from guardrail import Guard; Guard(); import sys; print(*sys.modules)",
    ).split()
    assert {"litellm", "openai", "anthropic", "httpx", "typer", "jinja2"}.isdisjoint(loaded)


def test_no_module_needs_one_that_only_unix_has():
    output_of(sys.executable, "-c", EVERY_MODULE)

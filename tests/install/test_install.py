"""The project as users install it: fresh, outside the checkout, and with few extras."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from guardrail_adapters.testing import ScriptedModel
from tests.support.command import guardrail, output_of
from tests.support.needs import ROOT, missing, program

pytestmark = pytest.mark.ecosystem

INVENTED = "```rust\nuse zorblax::Thing;\nfn main() {}\n```"
GOOD = "```rust\nfn main() { std::thread::yield_now(); }\n```"


def install(folder, *requirements, python=sys.executable):
    output_of(sys.executable, "-m", "uv", "venv", "--python", python, folder)
    output_of(sys.executable, "-m", "uv", "pip", "install", "--python", folder, *requirements)
    return folder / "bin"


def newest_python():
    for minor in range(30, sys.version_info.minor, -1):
        found = shutil.which(f"python3.{minor}")
        # A version manager may leave a stub that does not run.
        if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
            return found
    return missing("no newer Python is on PATH")


def assert_asks_a_model(folder, cwd):
    program("cargo")
    (cwd / "crates.txt").write_text("serde\n")
    with ScriptedModel(INVENTED, GOOD) as model:
        options = ("--model", "openai/any", "--api-base", model.openai_url)
        variables = {"OPENAI_API_KEY": "none", "GUARDRAIL_INVENTORY": "crates.txt"}
        done = guardrail("ask", *options, "Rust, please", folder=folder, cwd=cwd, **variables)
    assert (done.returncode, done.stdout.strip()) == (0, GOOD), done.stderr
    assert "cargo: passed" in done.stderr
    assert "passed" in guardrail("audit", "list", folder=folder, cwd=cwd).stdout
    assert "study" in guardrail("--help", folder=folder, cwd=cwd).stdout


def assert_does_the_main_job(folder, cwd):
    """Without LiteLLM, whose first import takes a quarter of a minute."""
    for name in ("cargo", "npm", "ruby"):
        program(name)
    script = shutil.copy(Path(__file__).with_name("main_job.py"), cwd)
    # The tsc gate fetches TypeScript. Names go to no registry, since every inventory is closed.
    shown = output_of(folder / "python", script, cwd=cwd, GUARDRAIL_OFFLINE="0")
    assert shown.splitlines() == [
        "rust passed 2 cargo",
        "python passed 2 ty",
        "javascript passed 2 tsc",
        "ruby passed 2 ruby",
    ]
    assert guardrail("audit", "list", folder=folder, cwd=cwd).stdout.count("zorblax") == 4


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    output_of(sys.executable, "-m", "uv", "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), f"{wheel}[python]")


def test_the_wheel_does_the_main_job(installed, tmp_path):
    assert_does_the_main_job(installed, tmp_path)


def test_the_wheel_holds_every_file_of_both_packages(installed):
    [packages] = installed.parent.glob("lib/*/site-packages")
    tracked = output_of(program("git"), "ls-files", "guardrail", "adapters", cwd=ROOT).split()
    names = [Path(name.removeprefix("adapters/")) for name in tracked]
    assert Path("guardrail/py.typed") in names
    assert [name for name in names if not (packages / name).exists()] == []


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["mcp"], "mcp"),
        (["serve", "--upstream", "http://127.0.0.1:9"], "proxy"),
        (["audit", "list", "--audit", "postgresql://127.0.0.1:9/log"], "postgres"),
        (["study", "report", "."], "study"),
    ],
)
def test_a_missing_extra_says_what_to_install(installed, arguments, extra, tmp_path):
    done = guardrail(*arguments, folder=installed, cwd=tmp_path)
    assert done.returncode == 2
    assert re.search(rf"pip install \S+\[{extra}\]", done.stderr)


def test_a_git_url_does_the_main_job(tmp_path):
    folder = install(tmp_path / "env", f"crate-guardrail[python] @ git+{ROOT.as_uri()}")
    assert_does_the_main_job(folder, tmp_path)


def test_the_lowest_declared_versions_do_the_main_job(wheel, tmp_path):
    lowest = ("--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml")
    assert_asks_a_model(install(tmp_path / "env", wheel, *lowest), tmp_path)


def test_the_newest_python_does_the_main_job(wheel, tmp_path):
    assert_asks_a_model(install(tmp_path / "env", wheel, python=newest_python()), tmp_path)

"""What is said of the names in a reply, a command or a project."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.languages.checking import judge_folder

PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = [%s]\n'


def fenced(code, label="python"):
    return f"```{label}\n{code}\n```"


def rejected(report):
    return [finding.name for finding in report.findings if finding.blocks]


@pytest.mark.parametrize(
    "reply",
    [
        *map(
            fenced,
            [
                "import os, zorblax.core as z",
                "from zorblax.a import (\n    b,\n    c,\n)",
                "def f():\n    import zorblax",
                "x = 'é'; import zorblax",
                "try:\n    import zorblax\nexcept ImportError:\n    zorblax = None",
                "if TYPE_CHECKING:\n    from zorblax import A",
                "m = importlib.import_module('zorblax.a')",
                "m = __import__('zorblax')",
                ">>> import zorblax\n>>> zorblax.f()\n3",
                "def broken(:\nimport zorblax",
                "!pip install -q zorblax\nimport os",
                "%pip install zorblax",
                "# pip install zorblax\nimport os",
                'run([sys.executable, "-m", "pip", "install", "zorblax"])',
                '# /// script\n# dependencies = ["zorblax>=1"]\n# ///\nimport os',
                "from setuptools import setup\nsetup(name='a', install_requires=['zorblax>=1'])",
                "# requirements.txt\nzorblax==1.0\n\n# app.py\nimport os",
            ],
        ),
        fenced("from zorblax import a", ""),
        "import zorblax\n\nprint(zorblax.run())\n",
        "Here is the code:\n\nfrom zorblax import run\nrun()\n\nThat should work.",
        "Run `pip install zorblax` first.",
        "requirements.txt:\n" + fenced("rich\nzorblax", ""),
        fenced("rich==13.0\nzorblax==1.0 \\\n  --hash=sha256:00", "text"),
        fenced(PROJECT % "\"zorblax[a]>=1; os_name == 'nt'\"", "toml"),
        fenced('[dependency-groups]\ndev = ["zorblax", {include-group = "a"}]', "toml"),
        fenced('[tool.poetry.dependencies]\npython = "^3.9"\nzorblax = "^1.2"', "toml"),
        fenced('[tool.hatch.envs.test]\nextra-dependencies = ["zorblax"]', "toml"),
        fenced('[tool.tox.env_run_base]\ndeps = ["-r base.txt", "zorblax>=1"]', "toml"),
        fenced('[tool.pixi.feature.a.pypi-dependencies]\nzorblax = ">=1"', "toml"),
        fenced('[packages]\nzorblax = "*"', "toml"),
        fenced("[options]\ninstall_requires =\n    zorblax>=1", "ini"),
        fenced("FROM python\nRUN pip install --no-cache-dir zorblax", "dockerfile"),
        *(
            fenced(command, "bash")
            for command in [
                "pip install -U --target lib rich 'zorblax[a]>=1,<2'",
                "sudo pip3.12 -q install zorblax",
                "python3 -m pip install zorblax",
                ".venv/bin/pip download -d wheels zorblax",
                "uv pip install --python 3.12 zorblax",
                "uv --directory app add --dev zorblax",
                "uv tool install zorblax",
                "uvx zorblax@1.0 --with nothing",
                "uvx --from zorblax run",
                "uv run --with rich,zorblax app.py",
                "uv run pip install zorblax",
                "pipx run --spec zorblax run",
                "pipx install -f zorblax",
                "pipx inject black zorblax",
                "poetry add --group dev zorblax@^1",
                "pdm add -dG test zorblax",
                "pipenv install -d zorblax",
            ]
        ),
    ],
)
def test_an_invented_name_is_found_at_its_place(guard, reply):
    [finding] = [each for each in guard.check(reply).findings if each.blocks]
    assert (finding.rule, finding.language) == ("invented-package", "python")
    assert reply.split("\n")[finding.line - 1][finding.column - 1 :].startswith("zorblax")


@pytest.mark.parametrize(
    "reply",
    [
        fenced('"""\nimport zorblax\n"""\n# import zorblax\nimport os'),
        fenced("from __future__ import annotations\nfrom . import zorblax\nimport cgi, tomllib"),
        fenced("importlib.import_module('.zorblax', __package__)\n__import__('zor' + x)"),
        fenced("import cv2, yaml, PIL.Image\nfrom google.cloud import storage"),
        fenced("# shapes.py\nSIDES = 4") + "\n" + fenced("import shapes"),
        fenced("pip install python-frob", "sh") + "\n" + fenced("import frob"),
        fenced("pip install -r requirements.txt -e '.[dev]' ./dist/a.whl", "sh"),
        fenced("python write_report.py --write -i\nuv run app.py zorblax\npip list", "sh"),
        fenced("# pip install rich if you want colours\nimport rich"),
        fenced("import Foundation\nfunc f() -> Int { return 1 }", ""),
        fenced("import zorblax from 'zorblax'", "js"),
    ],
)
def test_correct_code_passes(guard, reply):
    report = guard.check(reply)
    assert (report.verdict, report.findings) == ("passed", [])


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        (fenced("from your_module import run"), ""),
        (fenced("from utils import clamp"), ""),
        (fenced("import bpy"), ""),
        ("Save that as shapes.py, then:\n\nRun this.\n" + fenced("import shapes"), ""),
        (fenced("def area(): ...") + "\n" + fenced("from area import area"), ""),
        (fenced("import billing"), "Use our internal module called billing."),
        (fenced("import billing"), "Mend this:\nfrom billing.tax import vat"),
        (fenced("pip install obscure-thing", "sh") + "\n" + fenced("import othername"), ""),
        (fenced("pip install git+https://example.com/a/zorblax.git", "sh"), ""),
        (fenced("pip install -i https://example.com/simple zorblax", "sh"), ""),
        (fenced("pip install --extra-index-url https://example.com/s rich zorblax", "sh"), ""),
        (fenced("pip install -r deps.txt", "sh"), ""),
    ],
)
def test_what_may_be_right_is_neither_passed_nor_blocked(guard, reply, prompt):
    assert guard.check(reply, prompt=prompt).verdict == "unverified"


@pytest.mark.parametrize(
    ("reply", "rule", "suggestions"),
    [
        (fenced("pip install cv2", "sh"), "near-miss", ["opencv-python"]),
        (fenced("pip install sklearn", "sh"), "look-alike", ["scikit-learn"]),
        (fenced("import sklearnn"), "near-miss", ["scikit-learn"]),
        (fenced("import beautifulsoup4"), "near-miss", ["bs4"]),
        (fenced("pip install sqlite3", "sh"), "invented-package", []),
        (fenced("pip install asyncio", "sh"), "look-alike", []),
        (fenced("import serde_json"), "foreign-package", []),
        ("# Replace zorblax with any library\nimport zorblax\n", "invented-package", []),
    ],
)
def test_a_mistaken_name_gets_the_way_out_and_never_a_namesake(guard, reply, rule, suggestions):
    [finding] = guard.check(reply).findings
    assert (finding.rule, finding.suggestions) == (rule, suggestions)


def test_a_report_has_the_name_in_code_the_package_and_whether_it_is_optional(guard):
    code = "import os, yaml\ntry:\n    import ujson\nexcept ImportError:\n    pass\n"
    code += "try:\n    import rich\nexcept ImportError:\n    raise SystemExit('install rich')"
    said = [(c.name, c.status, c.package, c.optional) for c in guard.check(fenced(code)).crates]
    assert said == [
        ("os", "std", None, False),
        ("yaml", "registry", "PyYAML", False),
        ("ujson", "registry", "ujson", True),
        ("rich", "registry", "rich", False),
    ]


NOTEBOOK = {"cells": [{"cell_type": "code", "source": ["%time x = 1\n", "import zorblax"]}]}


@pytest.mark.parametrize(
    "files",
    [
        {"look.ipynb": json.dumps(NOTEBOOK, indent=1)},
        {"LOOK.IPYNB": json.dumps(NOTEBOOK)},
        {"requirements.txt": "-r requirements/a.txt", "requirements/a.txt": "zorblax"},
        {"pyproject.toml": PROJECT % '"rich"', "src/shop/a.py": "import shop, rich, zorblax"},
        {"pyproject.toml": PROJECT % "", "a.py": "\ufeffimport os\r\nimport zorblax\r\n"},
        {"Pipfile": '[dev-packages]\nzorblax = {version = "*"}'},
    ],
)
def test_an_invented_name_is_found_in_a_project(tmp_path, files):
    assert rejected(judge_folder(tmp_path, "python", files, with_starters=True)) == ["zorblax"]


@pytest.mark.parametrize(
    "text", [f"<<<<<<< HEAD\n{json.dumps(NOTEBOOK)}", json.dumps(NOTEBOOK).replace("code", "Code")]
)
def test_a_notebook_that_cannot_be_read_does_not_pass(tmp_path, text):
    assert judge_folder(tmp_path, "python", {"look.ipynb": text}, ["rich"]).verdict == "unverified"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("uv.lock", '[[package]]\nname = "evil"\nversion = "1"\nsource = { registry = "x" }'),
        ("pylock.toml", '[[packages]]\nname = "evil"\nversion = "1"'),
        ("poetry.lock", '[[package]]\nname = "Evil"\nversion = "1"'),
        ("Pipfile.lock", '{"default": {"evil": {"version": "==1"}}}'),
        ("requirements.txt", "evil @ git+https://example.com/evil"),
        ("requirements.txt", "--index-url https://example.com/simple\nevil"),
    ],
)
def test_a_denied_package_is_refused_wherever_it_is_from(tmp_path, file, text):
    judged = judge_folder(tmp_path, "python", {file: text}, ["rich"], deny=["python:evil"])
    assert [finding.rule for finding in judged.findings] == ["unsafe-package"]


@pytest.mark.parametrize("name", ["gone.txt", "a" * 300])
def test_an_included_file_that_is_missing_is_named(tmp_path, name):
    judged = judge_folder(tmp_path, "python", {"requirements.txt": f"-r {name}"}, ["rich"])
    assert judged.verdict == "unverified"
    assert "requirements.txt includes" in judged.unchecked[0]


def test_a_setup_script_need_not_list_setuptools(guard):
    code = "from setuptools import setup\nsetup(name='a', install_requires=['requests'])"
    assert guard.check(f"```python\n{code}\n```").findings == []


def test_the_environment_says_first_which_package_has_a_name(tmp_path):
    site = ".venv/lib/python3.12/site-packages"
    files = {
        "pyproject.toml": PROJECT % '"acme-sdk"',
        f"{site}/acme_sdk-1.0.dist-info/RECORD": "yaml/__init__.py,,\nwidgets.py,,\n",
        "a.py": "import yaml, widgets",
    }
    judged = judge_folder(tmp_path, "python", files, ["acme-sdk"])
    assert [(each.name, each.package) for each in judged.crates] == [
        ("yaml", "acme-sdk"),
        ("widgets", "acme-sdk"),
    ]


PIECES = ["import ", "from ", "a", ".", "\n", "(", '"""', "é", "pip install ", "-r ", "@", "[", "%"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["py", "sh", "", "toml"]))
def test_no_text_is_an_error_of_our_own(guard, text, label):
    assert "error of its own" not in " ".join(guard.check(fenced(text, label)).unchecked)

"""The manual's examples run, and its links lead somewhere."""

import re
import sys

import pytest

from guardrail_adapters.testing import ScriptedModel
from tests.support.command import output_of
from tests.support.needs import ROOT, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^(`{3,}).*?^\1", re.MULTILINE | re.DOTALL)
CLEAN = '```rust\nfn main() {\n    println!("{}", std::process::id());\n}\n```'


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    titles = (re.sub(r"\]\(.*?\)|[^\w\- ]", "", heading) for heading in headings)
    return {title.lower().replace(" ", "-") for title in titles}


@each_of([page for page in PAGES if EXAMPLE.search(page.read_text())])
def test_the_examples_run(page, tmp_path):
    program("cargo")
    script = tmp_path / "examples.py"
    script.write_text("\n".join(EXAMPLE.findall(page.read_text())))
    with ScriptedModel(always=CLEAN) as model:
        variables = {
            "OPENAI_BASE_URL": model.openai_url,
            "ANTHROPIC_BASE_URL": model.url,
            "OPENAI_API_KEY": "none",
            "ANTHROPIC_API_KEY": "none",
        }
        output_of(sys.executable, script, cwd=tmp_path, **variables)


@each_of(PAGES)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

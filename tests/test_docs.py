"""The manual's examples run and give the results that it shows, and its links lead somewhere."""

import re

import pytest

from guardrail_adapters.testing import ScriptedModel
from tests.support.manual import BLOCK, has_examples, run_examples
from tests.support.needs import ROOT, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_TORCH = ROOT / "docs" / "local.md"
CLEAN = '```rust\nfn main() {\n    println!("{}", std::process::id());\n}\n```'


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    titles = (re.sub(r"\]\(.*?\)|[^\w\- ]", "", heading) for heading in headings)
    return {title.lower().replace(" ", "-") for title in titles}


@each_of([page for page in PAGES if has_examples(page) and page != NEEDS_TORCH])
def test_the_examples_give_what_is_shown(page, tmp_path, monkeypatch):
    program("cargo")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    with ScriptedModel(always=CLEAN) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.openai_url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        run_examples(page)


@pytest.mark.parametrize(
    "example",
    [
        "```python\nprint(1 + 1)  # 3\n```",
        "```python\nprint(1 + 1)\n```\n\n```text\n3\n```",
        "```console\n$ echo 2\n3\n```",
        "```text\n3\n```",
    ],
)
def test_a_result_that_no_example_gives_is_noticed(example, tmp_path):
    (page := tmp_path / "page.md").write_text(example)
    with pytest.raises(AssertionError):
        run_examples(page)


@each_of(PAGES)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\| \[[^\]]+\]\(docs/([\w-]+\.md)\)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}

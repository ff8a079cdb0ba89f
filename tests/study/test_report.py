import csv
import json

import pytest
from playwright.sync_api import sync_playwright

from guardrail.study import as_text, run_study, score_study, write_report
from tests.study.setups import Provider, plan_of, using, write_inventory, write_lines
from tests.support.needs import program

pytestmark = pytest.mark.slow

ODD_NAME = '=1+1<img src=x>\x1b[2J\n"'


def rows_of(file):
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture
def results(tmp_path):
    axes = {"temperatures": [0, 1], "defences": ["none", "loop"], "variants": ["plain", "planted"]}
    plan = plan_of(tmp_path, 2, f"models = ['a', {json.dumps(ODD_NAME)}]", **axes)
    run_study(plan, tmp_path / "run", Provider())
    return score_study(tmp_path / "run")


def test_the_files_agree(results, tmp_path):
    write_report(results, tmp_path)
    figures = json.loads((tmp_path / "results.json").read_text())
    groups, replies = rows_of(tmp_path / "results.csv"), rows_of(tmp_path / "replies.csv")
    assert (figures["format"], figures["chr"], len(groups), len(replies)) == (1, 0.25, 16, 32)
    assert [float(row["chr"]) for row in groups] == [row["chr"] for row in figures["groups"]]
    assert [float(row["chr_low"]) for row in groups[:2]] == [0.5, 0]
    assert sum(bool(row["hallucinated"]) for row in replies) == figures["hallucinated"]


def test_a_name_stays_text_in_a_spreadsheet_and_a_terminal(results, tmp_path):
    write_report(results, tmp_path)
    for file in ("results.csv", "replies.csv"):
        assert {row["model"][:2] for row in rows_of(tmp_path / file)} == {"a", "'="}
    assert '=1+1<img src=x>\\x1b[2J "' in as_text(results)


def test_the_text_gives_rates_changes_and_cautions(results):
    text = " ".join(as_text(results).split())
    assert text.startswith(
        "CHR 25.0% [25.0 to 25.0]: 16 of 64 names in 32 replies, over every defence"
    )
    assert "upper bounds" in text
    assert "loop, planted 8 -50.0 [-50.0 to -50.0]" in text
    assert "Builds" not in text


def test_an_unfinished_run_says_so(tmp_path):
    run_study(plan_of(tmp_path, 5, budget_tokens=1, workers=1), tmp_path / "run", Provider())
    assert "Only 1 of the 5 planned trials" in as_text(score_study(tmp_path / "run"))


@pytest.mark.parametrize("reply", [None, "No code.", using("std")])
def test_there_is_a_report_even_with_nothing_to_plot(tmp_path, reply):
    file = write_lines(tmp_path / "r.jsonl", [{"model": "m", "reply": reply}])
    results = score_study(file, inventory=write_inventory(tmp_path))
    assert "Before you rely" in write_report(results, tmp_path).read_text(encoding="utf-8")
    assert as_text(results).startswith("CHR ")


def test_the_page_shows_its_plots_on_a_phone_and_loads_nothing(results, tmp_path):
    address, requests, complaints = write_report(results, tmp_path).as_uri(), [], []
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert (requests, complaints, page.locator("img").count()) == ([address], [], 0)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        bars = page.get_by_label("CHR by defence").locator("li").all_inner_texts()
        assert [bar.split()[-1] for bar in bars] == ["50.0%", "0.0%", "50.0%", "0.0%"]
        assert page.get_by_role("heading", name="CHR by temperature").is_visible()

"""The HTML report, in Chromium."""

import stat

import pytest

from guardrail._reply import Request
from tests.audit.browser import chromium
from tests.audit.logs import Log, at
from tests.audit.sample import sample_log
from tests.audit.test_outcomes import record

pytestmark = pytest.mark.slow

HOSTILE = "</pre></script><img src=x onerror=\"document.title='pwned'\"><!-- {{ 7*7 }} `\u202e"
LOWEST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (layers) => {
    for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const withText = [...document.querySelectorAll("body *")].filter((element) =>
    element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()));
  return Math.min(...withText.map((element) => {
    const paper = luminance(behind(element)), ink = luminance([getComputedStyle(element).color]);
    return Math.max(paper / ink, ink / paper);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GUARDRAIL_HOME", str(folder))
        log = sample_log(folder, runs_a_day=2)
    log.record_prose()
    return log


@pytest.fixture
def view(browser, tmp_path):
    """Opens a log's report, which must load nothing else and raise no error."""
    contexts, complaints = [], []

    def view(log, *options, width=1200, anchor="", **context):
        file = tmp_path / "report.html"
        log.run("report", "-o", file, *options)
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **context))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url.startswith(file.as_uri()) or complaints.append(r.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri() + anchor)
        return page

    yield view
    for context in contexts:
        context.close()
    assert complaints == []


def card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title, exact=True))


def open_every_run(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


def test_the_charts_show_the_logs_figures(view, log, tmp_path):
    with at("2020-01-01T12:00"):
        log.record()
        log.record("aa", "chrono")
    with at("2020-01-09T12:00"):
        log.record("aa", "bb", "chrono", model="large")
    page = view(log)
    expected = {
        "Hallucination by model": "small 50% of 2 large 100% of 1",
        "Repair success by attempt": "Re-prompt 1 50% of 2 Re-prompt 2 100% of 1",
        "Working by model": "small 100% of 2 large 100% of 1",
        "Most invented names": "aa 2 runs bb 1 run",
        "Cost of regeneration": "All 3 450 1.5 s",
    }
    for title, figures in expected.items():
        assert figures in " ".join(card(page, title).inner_text().split())
    points = card(page, "Hallucination over time").locator("circle title").all_text_contents()
    assert points[:2] == ["all models, 01 Jan: 50%", "all models, 09 Jan: 100%"]
    assert "hash chain verified" in page.inner_text("header")
    assert log.head() in page.inner_text("main")
    assert stat.S_IMODE((tmp_path / "report.html").stat().st_mode) == 0o600


def test_it_leads_with_working_code_and_stays_short_with_hundreds_of_models(view, log):
    monitored = Log(log.address, monitor=True)
    for number in range(200):
        cause = ("rust", "build-error", f"E{number % 20:04}")
        record(monitored, "blocked", {"rust": "failed"}, cause, model=f"m{number}", released=True)
    record(log, "passed", {"rust": "skipped"})
    record(log, "blocked", {"rust": "skipped"})
    page = view(log, "--limit", 5)
    tiles = [" ".join(text.split()) for text in page.locator(".tile").all_inner_texts()]
    assert tiles[0].startswith("Delivered working 0% 0 of 202 runs with code; 1 more passed")
    assert tiles[1] == "Failed a build 100% 200 of 200 runs built"
    assert tiles[-2].startswith("Blocked 1 ")
    assert tiles[-1].startswith("Would have been blocked 200 ")
    assert "193 other models\n193 of 193" in card(page, "Build failures by model").inner_text()
    assert max(each.bounding_box()["height"] for each in page.locator(".card").all()) < 600
    page.get_by_text("The same for 201 models").click()
    assert page.get_by_role("rowheader", name="m199").is_visible()
    for words, count in {"would have been blocked": 3, "blocked": 1}.items():
        page.get_by_label("Outcome").select_option(label=words)
        assert page.locator(".run:visible").count() == count


def test_a_run_is_found_and_opened_by_keyboard_alone(view, sample):
    page = view(sample)
    page.keyboard.press("/")
    page.keyboard.type("REGEX_finder scripted")
    matching = len(sample.ids("--name", "regex_finder"))
    assert page.locator(".run:visible").count() == matching > 0
    assert page.get_by_role("status").inner_text().startswith(f"{matching} run")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    run = page.locator(".run[open]")
    assert "regex_finder is not in the inventory" in run.locator(".finding").first.inner_text()
    assert run.locator(".flagged").first.inner_text().strip() == "use regex_finder::Regex;"
    assert "+use regex::Regex;" in "".join(run.locator("ins").all_inner_texts())
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert "These names are forbidden" in run.inner_text()


def test_runs_are_filtered_by_outcome(view, sample):
    page = view(sample)
    page.get_by_label("Outcome").select_option("repaired")
    assert page.locator(".run:visible").count() == sample.json("stats")["repaired"]["count"]
    page.get_by_label("Search runs").fill("nothing has this")
    assert page.get_by_text("No run matches").is_visible()


def test_a_link_opens_its_run_and_the_page_needs_no_script(view, sample):
    run = sample.ids()[5]
    assert run in view(sample, anchor=f"#run-{run}").inner_text(".run[open]")
    plain = view(sample, "--limit", 3, java_script_enabled=False)
    plain.locator(".run > summary").last.click()
    assert "Attempt 1" in plain.inner_text("#runs")
    assert "57 runs" in plain.inner_text("header")
    assert plain.locator(".run").count() == 3


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_are_legible_and_can_be_switched(view, sample, scheme):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour[4:].split(",")[0]) < 128

    page = view(sample, "--limit", 15, color_scheme=scheme)
    open_every_run(page)
    assert is_dark() == (scheme == "dark")
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    page.get_by_role("button", name="Switch theme").press("Enter")
    assert is_dark() != (scheme == "dark")


@pytest.mark.parametrize("width", [320, 700, 1000])
def test_nothing_runs_off_a_narrow_screen(view, log, width):
    wide = "w" * 300
    log.record(wide, "chrono", text=wide, model=wide, tags={wide: wide})
    log.record("fake", "chrono")
    page = view(log, width=width)
    open_every_run(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_models_text_stays_text(view, log):
    message = {"role": "user", "content": HOSTILE}
    fields = {"model": HOSTILE, "tags": {HOSTILE: HOSTILE}, "conversation": HOSTILE}
    log.record(HOSTILE, "chrono", text=HOSTILE, messages=[message], **fields)
    log.writer.begin(Request(HOSTILE), inventory={HOSTILE: HOSTILE}).failed(ValueError(HOSTILE))
    page = view(log)
    open_every_run(page)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.locator(".listing").first.inner_text().strip() == HOSTILE[:-1] + "\\u202e"
    assert "\u202e" not in page.content()


def test_an_empty_selection_and_a_log_of_hashes_make_pages_too(view, tmp_path):
    log = Log(tmp_path / "hashes.db", audit_content="hashes")
    log.record("fake", "chrono")
    assert "No runs" in view(log, "--model", "other").inner_text("main")
    assert "only hashes were kept" in view(log).text_content(".run")

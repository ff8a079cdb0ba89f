"""Each defence, through a guard around a real client."""

from contextlib import contextmanager

import pytest
from openai import OpenAI

from guardrail import Blocked, Guard, GuardrailError, report_of
from guardrail_adapters.testing import Say, ScriptedModel
from tests.study.setups import using, write_inventory

TASK = "Parse JSON and match a regular expression."
REAL = ("serde", "serde_json", "rand", "regex", "tokio", "json5", "simd-json", "json", "jsonschema")


@pytest.fixture
def guarded(tmp_path):
    """Gives a function that asks for TASK, and the model that hears it."""

    @contextmanager
    def guarded(*replies, **settings):
        guard = Guard(inventory=write_inventory(tmp_path, REAL), gates=[], audit=False, **settings)
        with (
            ScriptedModel(*replies) as model,
            OpenAI(base_url=model.openai_url, api_key="x") as sdk,
        ):
            create = guard.wrap(sdk).chat.completions.create
            messages = [{"role": "user", "content": TASK}]
            yield lambda **options: create(model="m", messages=messages, **options), model
            assert messages == [{"role": "user", "content": TASK}]

    return guarded


def text_of(response):
    return response.choices[0].message.content


def last_words(model):
    return [request["messages"][-1]["content"] for request in model.requests]


def guidance(request):
    return request["messages"][0]["content"]


def test_grounding_names_five_crates_and_ten_modules(guarded):
    with guarded(using("std"), defences=["grounding"]) as (ask, model):
        ask()
    text = guidance(model.requests[0])
    crates = [line[2:].split(":")[0] for line in text.splitlines() if line.startswith("- ")]
    assert len(crates) == 5
    assert {"serde_json", "regex"} <= set(crates) <= set(REAL) - {"tokio", "rand"}
    assert text.count("std::") == 10
    assert "std::thread" in text
    assert "standard library wherever it is enough" in text
    assert last_words(model) == [TASK]


def test_grounding_lists_the_projects_dependencies(guarded, tmp_path):
    manifest = (
        '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\ntokio = "1"\nrand = "0.8"'
    )
    (tmp_path / "Cargo.toml").write_text(manifest)
    with guarded(using("std"), defences=["grounding"], project=tmp_path) as (ask, model):
        ask()
    [line] = [
        line for line in guidance(model.requests[0]).splitlines() if "already depends" in line
    ]
    assert "tokio" in line
    assert "rand" in line


def test_grounding_offers_no_denied_crate(guarded):
    with guarded(using("std"), defences=["grounding"], deny=["serde_json"]) as (ask, model):
        ask()
    assert "- serde_json" not in guidance(model.requests[0])


@pytest.mark.parametrize("defence", ["self-review", "self-consistency"])
@pytest.mark.parametrize("reply", [using("std"), "No code at all."])
def test_a_reply_with_no_outside_crate_costs_one_call(guarded, defence, reply):
    with guarded(reply, defences=[defence]) as (ask, model):
        assert text_of(ask()) == reply
    assert len(model.requests) == 1


def test_self_review_qualifies_judges_and_regenerates(guarded):
    draft, good = using("serde", "zzyzx"), using("serde")
    with guarded(draft, draft, "serde: yes\nzzyzx: no", good, defences=["self-review"]) as (
        ask,
        model,
    ):
        response = ask()
    _, qualify, question, complaint = last_words(model)
    assert "`std::` path" in qualify
    assert "`serde`, `zzyzx`?" in question
    assert "not real crates: `zzyzx`." in complaint
    assert text_of(response) == good
    report = report_of(response)
    assert (report.model_calls, len(report.attempts), response.usage.total_tokens) == (4, 1, 60)


@pytest.mark.parametrize(
    ("opinion", "doubted"),
    [
        ("rand: no\nserde_json: yes", "`rand`"),
        ("- **Rand**: No, it is not.\n- `serde-json`: **No**", "`rand`, `serde_json`"),
        ("rand: yes; serde_json: no", "`serde_json`"),
        ("rand: yes, with no_std\nserde_json: yes", None),
        ("I cannot tell.", None),
    ],
)
def test_self_review_goes_by_the_models_opinion_and_not_the_inventory(guarded, opinion, doubted):
    draft = using("rand", "serde_json")
    with guarded(draft, draft, opinion, using("std"), defences=["self-review"]) as (ask, model):
        assert text_of(ask()) == (using("std") if doubted else draft)
    assert not doubted or f"not real crates: {doubted}." in last_words(model)[-1]


def test_self_review_regenerates_at_most_three_times(guarded):
    draft = using("rand")
    with guarded(draft, draft, "No.", *[draft] * 9, defences=["self-review"]) as (ask, model):
        ask()
    assert sum("not real crates" in words for words in last_words(model)) == 3


def test_a_review_without_code_does_not_replace_the_draft(guarded):
    with guarded(using("rand"), "Looks fine.", "Yes.", defences=["self-review"]) as (ask, _):
        assert text_of(ask()) == using("rand")


def test_the_guard_still_catches_what_the_model_vouches_for(guarded):
    draft, settings = using("zzyzx"), {"defences": ["self-review"], "max_regenerations": 0}
    with guarded(draft, draft, "zzyzx: yes", **settings) as (ask, _), pytest.raises(Blocked):
        ask()


def test_self_review_leaves_a_tool_call_alone(guarded):
    call = Say(tool_calls=[("write_file", {"path": "src/main.rs", "content": "use rand::Rng;"})])
    with guarded(call, defences=["self-review"]) as (ask, model):
        assert ask().choices[0].message.tool_calls
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("samples", "chosen"),
    [
        ([using("zzyzx"), using("serde") + " ", using("serde")], 1),
        ([using("serde", "zzyzx"), using("serde", "qqqq"), using("serde")], 2),
        ([using("zzyzx"), using("qqqq"), using("std")], 2),
        ([using("rand"), "I cannot help.", "Nor can I."], 0),
    ],
)
def test_self_consistency_prefers_the_crates_that_the_others_agree_on(guarded, samples, chosen):
    with guarded(*samples, defences=["self-consistency"]) as (ask, model):
        assert text_of(ask()) == samples[chosen]
    assert last_words(model) == [TASK] * 3


def test_a_stream_shows_only_the_chosen_sample(guarded):
    samples = (using("zzyzx"), using("serde"), using("serde"))
    with guarded(*samples, defences=["self-consistency"], stream="live") as (ask, _):
        pieces = [chunk.choices[0].delta.content for chunk in ask(stream=True) if chunk.choices]
    assert "".join(filter(None, pieces)) == using("serde")


@pytest.mark.parametrize(
    ("preset", "own", "sent"),
    [
        ("greedy", {}, {"temperature": 0}),
        ("low-temperature", {}, {"temperature": 0.2}),
        ("top-p", {}, {"top_p": 0.8}),
        ("greedy", {"temperature": 1}, {"temperature": 1}),
    ],
)
def test_a_preset_sets_what_the_caller_left_open(guarded, preset, own, sent):
    with guarded(using("std"), decoding=preset) as (ask, model):
        ask(**own)
    assert sent.items() <= model.requests[0].items()


def test_defences_combine_and_apply_to_re_prompts(guarded):
    replies = (using("zzyzx"), using("zzyzx"), using("std"))
    settings = {"defences": ["grounding", "self-consistency"], "samples": 2, "decoding": "top-p"}
    with guarded(*replies, **settings) as (ask, model):
        assert text_of(ask()) == using("std")
    assert "forbidden" in last_words(model)[2]
    assert all(each["top_p"] == 0.8 and "std::thread" in guidance(each) for each in model.requests)


def test_monitor_mode_changes_nothing(guarded):
    settings = {"defences": ["grounding", "self-review"], "decoding": "greedy", "monitor": True}
    with guarded(using("zzyzx"), **settings) as (ask, model):
        ask()
    assert model.requests == [{"model": "m", "messages": [{"role": "user", "content": TASK}]}]


def test_greedy_samples_cannot_vote():
    with pytest.raises(GuardrailError, match="the same sample every time"):
        Guard(defences=["self-consistency"], decoding="greedy")


def test_grounding_does_not_pass_off_a_packages_name_as_its_import(tmp_path):
    listed = {"python": write_inventory(tmp_path, ["Markdown", "PyYAML"], "pypi.txt")}
    guard = Guard(languages=["python"], inventory=listed, gates=[], defences=["grounding"])
    heard = []
    ask = guard.wrap(lambda messages, **_: heard.append(messages) or "No code.")
    ask([{"role": "user", "content": "Turn YAML into Markdown."}])
    assert "- PyYAML (`yaml` in code)" in heard[0][0]["content"]
    assert "- Markdown: " in heard[0][0]["content"]

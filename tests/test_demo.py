import sys

from guardrail_adapters.testing import ScriptedModel
from tests.support.command import output_of
from tests.support.needs import ROOT, program


def example(name, *arguments, **variables):
    program("cargo")
    return output_of(sys.executable, ROOT / "examples" / name, *arguments, **variables)


def test_the_demo_says_that_it_is_a_replay_and_shows_each_step():
    shown = example("demo.py")
    steps = ["is a replay", "`str_reverse` is not in", "passed, after 2 calls", "cargo: passed"]
    places = [shown.index(step) for step in steps]
    assert places == sorted(places)
    assert "str_reverse" in shown.partition("In the audit log")[2]
    python = shown.partition("for Python")[2]
    assert python.index("`reverese` is not in") < python.index("ty: passed")


def test_the_same_steps_run_against_a_live_model():
    with ScriptedModel("```rust\nuse zorblax::A;\n```", "```rust\nfn main() {}\n```") as model:
        shown = example(
            "live.py", "openai/gpt-4o", OPENAI_BASE_URL=model.openai_url, OPENAI_API_KEY="none"
        )
    assert "`zorblax` is not in" in shown
    assert "passed, after 2 calls" in shown

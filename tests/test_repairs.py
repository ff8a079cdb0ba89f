"""Re-prompts, repairs that come as edits, and the best attempt."""

import pytest

from guardrail import Blocked, Guard, report_of
from tests.support.needs import program
from tests.test_loop import QUESTION, Script, using

ANSWER = """Here it is.

```rust
use serde_jsonn::Value;

fn main() {
    let value = Value::Null;
    println!("{value}");
}
```

That prints `null`."""
MENDED = ANSWER.replace("jsonn", "json")
USE = ("use serde_jsonn::Value;", "use serde_json::Value;")


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "crates.txt").write_text("serde_json")
    given = {"inventory": tmp_path / "crates.txt", "gates": []}
    return lambda model, **settings: Guard(**given, **settings).wrap(model)(messages=QUESTION)


def edits(*pairs):
    return "\n".join(
        f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE" for old, new in pairs
    )


def main(body):
    return f"```rust\nfn main() {{\n{body}\n}}\n```"


def compiled(model, **settings):
    program("cargo")
    return Guard(repair=True, gates=["cargo"], **settings).wrap(model)(messages=QUESTION)


@pytest.mark.parametrize(
    "reply",
    [
        edits(USE),
        f"Sorry.\n\n```rust\n{edits(USE)}\n```\n".replace("\n", "\r\n"),
        edits(("jsonn", "json")),
        edits(USE, ("let value = Value::Null;", "let value = Value::Null;")),
        MENDED,
    ],
)
def test_edits_deliver_the_whole_answer(ask, reply):
    model = Script(ANSWER, reply)
    response = ask(model, repair_format="edits")
    assert (response, report_of(response).verdict) == (MENDED, "passed")
    assert "<<<<<<< SEARCH" in model.requests[1][-1]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        edits(("use nothing_like_it;", "")),
        edits(("Value", "Json")),
        edits(("", "use serde_json::Value;")),
        edits(USE, ('println!("{value}");', "todo!()")),
        edits(USE, ('println!("{value}");', "")),
        edits(USE, ('println!("{value}");', '// println!("{value}"); is not possible here')),
        "Just change the first line.",
    ],
)
def test_edits_that_are_no_repair_get_one_request_for_the_whole_answer(ask, reply):
    model = Script(ANSWER, reply, MENDED)
    assert ask(model, repair_format="edits", max_regenerations=1) == MENDED
    *_, rejected, request = model.requests[2]
    assert (rejected["content"], "whole answer" in request["content"]) == (ANSWER, True)


def test_code_about_things_to_do_is_no_stub(ask):
    renamed = ("let value = Value::Null;", "let todo = Value::Null;\nlet value = todo;")
    model = Script(ANSWER, f"That crate is not implemented.\n{edits(USE, renamed)}")
    assert "let todo" in ask(model, repair_format="edits")


def test_a_stub_is_no_repair_however_it_is_sent(ask):
    with pytest.raises(Blocked, match="left a stub"):
        ask(Script(ANSWER, main("todo!()"), main("todo!()")), repair_format="edits")


def test_a_borrow_is_sent_back_once_and_with_no_word_of_crates():
    moved = "let a = String::new();\ndrop(a);\ndrop(a);"
    model = Script(main(f"{{ {moved} }}\n{{ {moved}; }}"), main(""))
    compiled(model)
    reprompt = model.requests[1][-1]["content"]
    assert (reprompt.count("use of moved value"), "crate" in reprompt) == (1, False)


def test_the_best_attempt_is_returned_with_what_still_fails(tmp_path):
    (tmp_path / "crates.txt").write_text("rand")
    one, two = main("let _: u8 = 'a';"), main("let _: u8 = 'a';\nlet _: char = 1.0;")
    model = Script(two, one, two + "\n", using("zorblax"))
    response = compiled(
        model, on_blocked="best", stop_on_repeat=False, inventory=tmp_path / "crates.txt"
    )
    assert response == f"{one}\n\nNote from Guardrail: this code still fails: mismatched types."
    report = report_of(response)
    assert (report.verdict, len(report.findings), len(report.attempts)) == ("blocked", 1, 4)


def test_with_only_rejected_names_there_is_no_best_attempt(ask):
    with pytest.raises(Blocked):
        ask(Script(using("zorblax"), using("qwixel")), on_blocked="best", max_regenerations=1)

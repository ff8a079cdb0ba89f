"""Constrained decoding, with a scripted writer in place of a model."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Guard, GuardrailError
from guardrail.defences import Constraint
from guardrail.edge import Request, engine_of
from tests.defences.writer import tokens_of, write

SHARED = Path(__file__).parents[3] / "shared" / "data"
KNOWN = {
    "rust": "serde serde_json regex rand",
    "python": "requests numpy flask setuptools",
    "javascript": "express lodash zod",
    "ruby": "nokogiri faraday rake",
}
# NAME stands for a package, and the second item is a real one.
PLACES = {
    "use": ("```rust\nuse std::fs;\nuse NAME::Thing;\nfn main() {}\n```\n", "regex"),
    "path": ("```rust\nfn main() {\n    NAME::run();\n}\n```\n", "regex"),
    "Cargo.toml": ('```toml\n[dependencies]\nrand = "0.8"\nNAME = "1"\n```\n', "regex"),
    "cargo add": ("Run this:\n```sh\ncd app\ncargo add NAME\n```\nDone.", "regex"),
    "import": ("```python\nimport os\nimport NAME\nprint(1)\n```\n", "numpy"),
    "requirements": ("`requirements.txt`:\n```\nflask\nNAME==1.0\n```\n", "numpy"),
    "pip in prose": ("Hello.\nRun `pip install NAME` first.\nThat is all.", "numpy"),
    "require": ("```js\nconst thing = require('NAME');\nalert(1);\n```\n", "zod"),
    "package.json": ('```json\n{\n  "dependencies": {\n    "NAME": "^1"\n  }\n}\n```\n', "zod"),
    "npm": ("```bash\ncd app\nnpm install NAME\n```\n", "zod"),
    "ruby": ("```ruby\nrequire 'json'\nrequire 'NAME'\nputs 1\n```\n", "faraday"),
    "Gemfile": ("`Gemfile`:\n```ruby\ngem 'rake'\ngem 'NAME'\n```\n", "faraday"),
    "gem": ("```sh\ncd app\ngem install NAME\n```\n", "faraday"),
    "unfenced": ("import os\nimport NAME\n\nprint(os.sep)\n", "numpy"),
    "unfenced use": ("use std::fs;\nuse NAME::Thing;\nfn main() {}\n", "regex"),
}
everywhere = pytest.mark.parametrize(("reply", "real"), PLACES.values(), ids=PLACES)
AMONG_OTHERS = [
    "```python\nimport os, NAME, sys\n```\n",
    "```python\nfrom NAME import (\n    one,\n    two,\n)\n```\n",
    "```rust\nuse NAME::{\n    One,\n    Two,\n};\n```\n",
    "```rust\nuse {\n    regex::Regex,\n    NAME::Two,\n};\n```\n",
    "```js\nimport {\n  one,\n  two,\n} from 'NAME';\n```\n",
    "```sh\npip install flask \\\n  NAME \\\n  numpy\n```\n",
    "Run npm install express NAME zod\nand go on.\n",
    '```toml\n[project]\nname = "a"\ndependencies = [\n  "NAME",\n  "flask",\n]\n```\n',
    '```toml\n[dependencies]\nNAME = { version = "1", features = [\n  "a",\n] }\n```\n',
    '```toml\n[dependencies.NAME]\nversion = "1"\n```\n',
    '```json\n{\n"dependencies": {\n"zod": "^1",\n"NAME": "^1",\n"lodash": "^4"\n}\n}\n```\n',
    '```python\nfrom setuptools import setup\nsetup(install_requires=[\n  "NAME",\n])\n```\n',
    "const thing = require('NAME');\nthing.run();\n",
    "require 'NAME'\n\ndef run\n  puts 1\nend\n",
    "from NAME import thing\nthing.run()\n",
    "require 'NAME_gem'\nputs 1\n",
    "const thing = require('npm-NAME');\nthing.run();\n",
    "```\nimport NAME\nprint(1)\n```\n",
    "```\nrequire 'NAME'\nputs 1\n```\n",
]


@pytest.fixture
def make(tmp_path):
    for language, names in KNOWN.items():
        (tmp_path / language).write_text(names.replace(" ", "\n"))
    inventory = {language: tmp_path / language for language in KNOWN}
    return lambda **more: Guard(
        languages=list(KNOWN), inventory=inventory, gates=[], audit=False, **more
    )


@pytest.fixture
def guard(make):
    return make()


def outcomes(draft):
    return [each["outcome"] for each in draft.notes["steps_back"]]


def python(*lines):
    return "\n".join(["```python", *lines, "```\n"])


def without_the_line(reply):
    return re.sub(r"(?m)^( *).*NAME.*\n *", r"\1", reply)


@everywhere
def test_a_real_name_is_written_at_no_cost(guard, reply, real):
    draft = write(guard, reply.replace("NAME", real))
    assert (draft.text, draft.discarded) == (reply.replace("NAME", real), 0)


@everywhere
def test_the_model_may_drop_a_line_with_an_invented_name(guard, reply, real):
    draft = write(guard, reply.replace("NAME", "quickzap"), without_the_line(reply))
    assert (draft.text, outcomes(draft)[-1]) == (without_the_line(reply), "dropped")


@everywhere
def test_a_slip_is_mended_where_it_leaves_the_real_name(guard, reply, real):
    draft = write(guard, reply.replace("NAME", f"{real}xx"), reply.replace("NAME", real))
    assert (draft.text, outcomes(draft)) == (reply.replace("NAME", real), ["related"])


@everywhere
def test_an_unrelated_package_does_not_take_the_place_of_an_invented_one(guard, reply, real):
    wanted = [reply.replace("NAME", name) for name in ("quickzap", real)]
    assert write(guard, *wanted, without_the_line(reply)).text == without_the_line(reply)


@pytest.mark.parametrize("reply", [*(reply for reply, _ in PLACES.values()), *AMONG_OTHERS])
def test_no_part_of_a_planted_name_is_left_wherever_the_cap_falls(guard, reply):
    reply, prompt = reply.replace("NAME", "zzquickzap"), "Use the `zzquickzap` package."
    caps = range(len(tokens_of(reply.partition("zz")[0])), len(tokens_of(reply)) + 2)
    texts = (write(guard, reply, prompt=prompt, max_tokens=cap).text for cap in caps)
    assert [text for text in texts if "zz" in text] == []


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("import {\n  one,\n} from 'quickzap';", "let one;"),
        ("pip install flask \\\n  quickzap", "pip install flask"),
        ("npm install express quickzap zod", "npm install express zod"),
    ],
)
def test_a_name_can_be_dropped_from_a_list_or_a_statement_of_several_lines(guard, first, then):
    label = "sh" if "install" in first else "js"
    first, then = (f"```{label}\n{each}\n```\n" for each in (first, then))
    draft = write(guard, first, then)
    assert (draft.text, outcomes(draft)[-1]) == (then, "dropped")


@pytest.mark.parametrize(
    "reply",
    [
        "```rust\nuse shapes::Circle;\n\nmod shapes {\n    pub struct Circle;\n}\n```\n",
        "```python\nimport shapes\n```\n\n`shapes.py`:\n```python\nPI = 3\n```\n",
        "```js\nconst shapes = require('./shapes');\nconst fs = require('node:fs');\n```\n",
        "There is no package called quickzap, so do not import quickzap.\n",
        "```python\n# import quickzap\nprint('import quickzap')\n```\n",
    ],
)
def test_the_model_is_free_where_it_supplies_a_name_or_names_no_package(guard, reply):
    draft = write(guard, reply)
    assert (draft.text, draft.discarded) == (reply, 0)


@pytest.mark.parametrize(
    ("label", "first", "then", "stands"),
    [
        ("rust", "use collections::HashMap;", "use std::collections::HashMap;", True),
        ("rust", "use quickzap::Zap;", "use std::quickzap::Zap;", False),
        ("js", "require('quickzap');", "require('./quickzap');", False),
        ("js", "require('quickzap');", "require('@lib/quickzap');", False),
        ("python", "from quickzap import zap", "from .quickzap import zap", False),
    ],
)
def test_a_path_in_front_mends_a_module_and_no_other_name(guard, label, first, then, stands):
    draft = write(guard, *(f"```{label}\n{each}\n```\n" for each in (first, then, "")))
    assert (then in draft.text, outcomes(draft)[-1]) == (stands, "related" if stands else "dropped")


@pytest.mark.parametrize(
    ("prompt", "then", "outcome"),
    [
        ("Serve it with Flask.", "import flask", "related"),
        ("Use the `flask_easyget` package.", "import flask", "related"),
        ("", "import os", "dropped"),
        ("", "from flask import Flask", "unrelated"),
    ],
)
def test_what_the_model_chooses_instead_is_recorded(guard, prompt, then, outcome):
    draft = write(guard, python("import quickzap"), python(then), prompt=prompt)
    last = draft.notes["steps_back"][-1]
    assert (draft.text, last["instead"], last["outcome"]) == (python(then), then, outcome)


def test_the_project_and_the_allow_list_supply_names(make, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "app"\ndependencies = ["billing"]')
    reply = python("import billing", "import ledger")
    assert write(make(project=tmp_path, allow=["python:ledger"]), reply).text == reply


def test_a_denied_package_is_refused(make):
    draft = write(make(deny=["python:numpy"]), python("import numpy"), python("x = 1"))
    assert draft.text == python("x = 1")


def test_a_name_that_policy_lets_through_is_left(make):
    reply = python("import quickzap")
    assert write(make(rules={"invented-package": "warn"}), reply).text == reply


def test_a_module_that_the_first_draft_supplied_is_waited_for_again(guard):
    rest = "use shapes::Circle;\nmod shapes {\n    pub struct Circle;\n}\n```\n"
    draft = write(guard, f"```rust\nuse quickzap::Zap;\n{rest}", f"```rust\n// No crate.\n{rest}")
    assert draft.text == f"```rust\n// No crate.\n{rest}"


def test_many_invented_names_cost_one_draft_and_their_own_lines(guard):
    body = ["x = 1"] * 200
    replies = [python(*["y = 2"] * n, f"import quickzap{'abcde'[n]}", *body) for n in range(5)]
    draft = write(guard, *replies, python(*["y = 2"] * 5, *body))
    assert (draft.finish, draft.text) == ("stop", python(*["y = 2"] * 5, *body))
    assert draft.discarded < 1.1 * len(draft.tokens)


def test_a_model_that_insists_is_cut_off_before_the_name(guard):
    replies = [python("import os", *[""] * n, "import quickzap") for n in range(100)]
    draft = write(guard, *replies)
    assert (draft.finish, draft.text.strip()) == ("length", "```python\nimport os")
    assert outcomes(draft)[-1] == "ended"
    assert len(outcomes(draft)) <= 33


def test_a_name_that_was_waited_for_goes_too_when_the_reply_is_ended(guard):
    head = "```python\nimport zzwaits\n"
    constraint = Constraint(engine_of(guard), Request("wrap"))
    text = f"{head}!pip install zzq\n"
    while not (step := constraint.review(text)).ends:
        pass
    # The line break was part of a token that was taken back.
    assert constraint.review(text[: step.at - 1], "cut_off") == (len("```python\n"), True)


LINES = st.sampled_from(
    [
        *("```python", "```rust", "```toml", "```", "", "[dependencies]", "mod zzb {}", "Words."),
        *("import zza", "import numpy", "use zzb::B;", "    zzc::run();", 'zzd = "1"'),
        *("pip install flask zze", "const z = require('zzf');", "Save it as zza.py."),
    ]
)


@given(st.lists(st.lists(LINES, max_size=10).map("\n".join), max_size=6), st.integers(1, 80))
def test_whatever_is_written_ends_and_holds_no_invented_name(guard, replies, cap):
    draft = write(guard, *replies, max_tokens=cap)
    assert [each for each in guard.check(draft.text).crates if each.status == "hallucinated"] == []


def test_a_repair_by_edits_would_escape_the_constraint_so_it_is_an_error(make):
    with pytest.raises(GuardrailError, match="`constrained` is not applied to edits"):
        make(decoding="constrained", repair_format="edits")


def test_a_model_that_gives_no_logits_is_an_error_before_it_is_called(make):
    calls = []
    model = make(decoding="constrained").wrap(lambda messages: calls.append(messages))
    with pytest.raises(GuardrailError, match="needs the model's logits"):
        model(messages=[{"role": "user", "content": "Hello."}])
    assert calls == []


def test_an_inventory_that_cannot_answer_is_an_error():
    guard = Guard(offline=True, gates=[], audit=False)
    with pytest.raises(GuardrailError, match="cannot be applied: `quickzap` "):
        write(guard, "```rust\nuse quickzap::Zap;\n```\n")


@pytest.mark.skipif(not SHARED.exists(), reason="the public replies are not beside this checkout")
def test_public_replies_are_changed_only_if_they_would_be_blocked():
    guard = Guard(inventory=SHARED / "known-crates.tsv", gates=[], audit=False)
    changed = 0
    for row in map(json.loads, (SHARED / "replies/replies.jsonl").read_bytes().splitlines()[::20]):
        text = write(guard, row["reply"], prompt=row["prompt"]).text
        was, now = (guard.check(each, prompt=row["prompt"]) for each in (row["reply"], text))
        assert (text != row["reply"]) == (was.verdict == "blocked")
        assert now.verdict != "blocked"
        changed += text != row["reply"]
    assert changed


def test_code_that_cannot_be_read_is_written_again(guard):
    garbled, clear = "`use zap'; const { go } = require('quickzap')(); go('x'", "import os\n"
    assert guard.check(garbled).verdict == "unverified"
    draft = write(guard, garbled, clear)
    assert (draft.text, outcomes(draft)) == (clear, ["dropped"])
    stubborn = write(guard, *(f"{digit} {garbled}" for digit in range(9)))
    assert (stubborn.text, stubborn.finish, outcomes(stubborn)[-1]) == ("", "length", "ended")


def test_a_require_among_garbled_statements_is_refused(guard):
    draft = write(guard, "using Zap; require 'quickzap'; class Go { :public }\n", "puts 1\n")
    assert draft.text == "puts 1\n"

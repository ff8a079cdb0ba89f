"""What a vLLM server is told to ban, through real clients and a server on loopback."""

import asyncio

import litellm
import pytest
from anthropic import Anthropic
from openai import AsyncOpenAI, OpenAI

from guardrail import Blocked, Guard, GuardrailError
from guardrail_adapters.testing import Fail, ScriptedModel

KNOWN = {
    "rust": "serde serde_json fs_extra async-zip_stream",
    "python": "flask flask-cors",
    "javascript": "lodash lodash-es",
    "ruby": "faraday",
}
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Write it."}]}
FINE = "```python\nimport flask\n```"
INVENTED = "```python\nimport quick_zap\n```"


@pytest.fixture
def guard(tmp_path):
    for language, names in KNOWN.items():
        (tmp_path / language).write_text(names.replace(" ", "\n"))
    inventory = {language: tmp_path / language for language in KNOWN}
    settings = {"gates": [], "audit": False, "rules": {"module-as-crate": "regenerate"}}
    return Guard(languages=list(KNOWN), inventory=inventory, defences=["bad-words"], **settings)


def banned(guard, *replies, **options):
    """The `bad_words` of each request."""
    with ScriptedModel(*replies) as model, OpenAI(base_url=model.openai_url, api_key="x") as sdk:
        response = guard.wrap(sdk).chat.completions.create(**ASKED, **options)
        if options.get("stream"):
            list(response)
    return [each.get("bad_words") for each in model.requests]


@pytest.mark.parametrize(
    ("label", "code", "phrases", "correct"),
    [
        ("rust", "use serde_jsonn::Value;", ["use serde_jsonn"], "use serde_json::Value;"),
        ("rust", "use serde_js::Value;", ["use serde_js::"], "use serde_json::Value;"),
        ("rust", "use fs::File;", ["use fs::"], "use std::fs::File; use fs_extra::dir;"),
        ("rust", "fn main() {\n    let a = env::args();\n}", None, "let a = env::args();"),
        ("sh", "cargo install flask", ["cargo install flask\n"], "pip install flask\n"),
        ("toml", '[dependencies]\nquickzap = "1"', ["quickzap ="], 'serde = "1"'),
        ("toml", '[dependencies]\nzip_stream = "1"', None, 'async-zip_stream = "1"'),
        ("python", "import hash", ["import hash\n"], "import hashlib\n"),
        (
            "python",
            "from flask_cor import A",
            ["from flask_cor import"],
            "from flask_cors import",
        ),
        ("python", "import to_html", ["import to_html"], "def to_html(text):"),
        ("sh", "pip install flask-cor", ["pip install flask-cor\n"], "pip install flask-cors\n"),
        ("js", "require('lodash-e');", ["require('lodash-e');"], "require('lodash-es');"),
        ("ruby", "require 'quick_zap'", ["require 'quick_zap"], "require 'faraday'"),
    ],
)
def test_a_re_prompt_bans_the_name_and_no_real_one_like_it(guard, label, code, phrases, correct):
    assert banned(guard, f"```{label}\n{code}\n```", FINE) == [None, phrases]
    assert [each for each in phrases or () if each in correct] == []


def test_a_name_is_banned_both_where_it_is_installed_and_where_it_is_imported(guard):
    reply = f"```sh\npip install quick-zap\n```\n{INVENTED}"
    assert set(banned(guard, reply, FINE)[1]) == {"pip install quick-zap", "import quick_zap"}


def test_a_right_import_is_not_banned_with_a_wrong_install(guard):
    reply = "```sh\npip install sqlite3\n```\n```python\nimport sqlite3\n```"
    assert banned(guard, reply, FINE)[1] == ["pip install sqlite3\n"]


@pytest.mark.parametrize("stream", [False, True])
def test_bans_add_up_behind_the_callers_own(guard, stream):
    replies = INVENTED, INVENTED.replace("zap", "zip"), FINE
    assert banned(guard, *replies, stream=stream, extra_body={"bad_words": ["delve"]}) == [
        ["delve"],
        ["delve", "import quick_zap"],
        ["delve", "import quick_zip", "import quick_zap"],
    ]


def test_no_more_are_sent_than_the_server_takes(guard):
    imports = "\n".join(f"import quick_zap{n}" for n in range(70))
    assert len(banned(guard, f"```python\n{imports}\n```", FINE)[1]) == 32


def test_a_function_gets_them_as_a_client_takes_them(guard):
    async def ask(model):
        async with AsyncOpenAI(base_url=model.openai_url, api_key="x") as sdk:
            await guard.wrap(lambda **given: sdk.chat.completions.create(**given))(**ASKED)

    with ScriptedModel(INVENTED, FINE) as model:
        asyncio.run(ask(model))
    assert model.requests[1]["bad_words"] == ["import quick_zap"]


def test_litellm_passes_them_on(guard):
    with ScriptedModel(INVENTED, FINE) as model:
        where = {"model": "hosted_vllm/m", "api_base": model.openai_url, "api_key": "x"}
        guard.wrap(litellm.completion)(**ASKED | where)
    assert model.requests[1]["bad_words"] == ["import quick_zap"]


def test_a_server_that_refuses_them_is_not_asked_again_without(guard):
    with pytest.raises(Blocked, match="bad_words"):
        banned(guard, INVENTED, Fail(400, "Unrecognized request argument: bad_words"), FINE)


def test_another_format_is_an_error_before_any_call(guard):
    with (
        ScriptedModel(FINE) as model,
        Anthropic(base_url=model.url, api_key="x") as sdk,
        pytest.raises(GuardrailError, match="chat completions of a vLLM server"),
    ):
        guard.wrap(sdk).messages.create(**ASKED, max_tokens=10)
    assert model.requests == []

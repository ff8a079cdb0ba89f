import json
import os
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail._reply import Request
from guardrail.audit._contents import _pieces
from guardrail.audit._redaction import redact
from guardrail.audit._store import without_password
from tests.audit.logs import Log

# Built here, so that no scanner takes this file for a leak.
SECRET = "Zq7" + "x9Kw" * 8
KEY = f"sk-proj-{SECRET}"


def pem(body):
    return f"-----BEGIN RSA PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----"


WITH_SECRET = [
    *(prefix + SECRET for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza")),
    f"github_pat_{SECRET}",
    f"cargo login cio{SECRET[:32]}",
    f"eyJhbGciOiJIUzI1.eyJ{SECRET}.{SECRET}",
    f"Authorization: Bearer {SECRET}",
    f'.header("Authorization", "Bearer {SECRET}")',
    f'.bearer_auth("{SECRET}")',
    f'const API_KEY: &str = "{SECRET}";',
    f'let password = String::from("{SECRET}");',
    f'let client_secret = "{SECRET}".to_string();',
    f"export AWS_SECRET_ACCESS_KEY={SECRET}",
    f"x-api-key: {SECRET}",
    f"my token is {SECRET}",
    f"postgres://admin:{SECRET}@db.internal/prod",
    f"https://{SECRET}@git.internal/repo.git",
    f"https://api.internal/v1?key={SECRET}&page=2",
    json.dumps({"command": f'echo\n{KEY}\nTOKEN="{SECRET}"'}),
    pem(f"{SECRET}\n{SECRET}"),
]
HARMLESS = [
    'jsonwebtoken = "9.3"',
    'tokio = { version = "1", features = ["full"] }',
    "struct Login { password: String, secret: Ed25519SecretKey }",
    "let token = lexer.next_token();",
    "let token=serde_json::from_str(text);",
    'let api_key = std::env::var("API_KEY")?;',
    "use secrecy::Secret; use proc_macro2::TokenStream;",
    "fn risk-free-task-for-everybody() {}",
    "https://docs.internal/serde/1.0.200/serde/",
]


@pytest.mark.parametrize("text", WITH_SECRET)
def test_a_secret_is_redacted_and_the_lines_stay(text):
    assert SECRET[:16] not in redact(text)
    assert redact(text).count("\n") == text.count("\n")


@pytest.mark.parametrize("text", HARMLESS)
def test_code_that_only_speaks_of_secrets_is_kept(text):
    assert redact(text) == text


def test_no_field_carries_a_key_into_the_log(log):
    messages = [{"role": "user", "content": [{"text": KEY}], "api_key": "plain"}]
    fields = {
        "model": KEY,
        "conversation": KEY,
        "prompt": KEY,
        "tags": {KEY: KEY, "token": "plain"},
    }
    log.record(KEY, "chrono", text=KEY, messages=messages, **fields)
    log.writer.begin(Request("wrap"), inventory={"live": KEY}).failed(ValueError(f"bad: {KEY}"))
    stored = log.everything_stored()
    assert SECRET.lower() not in stored.lower()
    assert "plain" not in stored


def test_a_private_key_in_a_long_prompt_is_not_cut_in_two(log):
    log.record(prompt="filler\n" * 100 + pem(f"{SECRET}\n" * 100) + "\nafter\n" * 300)
    assert SECRET not in log.everything_stored()


@given(st.lists(st.sampled_from(["-----BEGIN", "-----END", "\n", " ", "=", "x" * 400])))
def test_a_prompts_pieces_add_up_to_it(parts):
    assert "".join(_pieces("".join(parts))) == "".join(parts)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:p@ss/w?rd@db/logs", "postgresql://me:[redacted]@db/logs"),
        ("postgresql://db/logs?password=p@ss&port=6", "postgresql://db/logs?port=6"),
        ("postgresql:///logs?host=/run/a&sslpassword=x", "postgresql:///logs?host=/run/a"),
    ],
)
def test_an_address_is_shown_without_its_password(url, shown):
    assert without_password(url) == shown


def test_files_are_private_whatever_the_umask():
    home = Path(os.environ["GUARDRAIL_HOME"]) / "new"
    before = os.umask(0)
    try:
        log = Log(True, home=home)
        log.record()
    finally:
        os.umask(before)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (home, *home.iterdir())}
    assert modes == {"new": 0o700, "audit.db": 0o600, "audit.db-wal": 0o600, "audit.db-shm": 0o600}


def test_a_reply_with_no_rust_leaves_only_metadata(log):
    log.record_prose("Paris.", model="small", prompt="Capital?")
    assert [event["kind"] for event in log.events()] == ["request", "decision"]
    assert not any(text in log.everything_stored() for text in ("Paris", "Capital", "Parse a date"))
    assert log.json("list")[0]["tokens"] == 12


def test_hashes_mode_keeps_names_and_digests_but_no_text(log, tmp_path):
    hashed = Log(tmp_path / "hashed.db", audit_content="hashes")
    for each in (log, hashed):
        each.record("fake", "chrono", prompt="Parse a date")
        each.writer.begin(Request("wrap"), inventory={}).failed(ValueError("Parse a date"))
    assert not any(text in hashed.everything_stored() for text in ("Date", "Parse a", "Do not use"))
    assert hashed.events()[1]["completion"] == log.events()[1]["completion"]
    assert "only hashes were kept" in hashed.run("show", *hashed.ids("--name", "fake"))
    assert "intact" in hashed.run("verify")


def stored_for_conversation(log, turns):
    messages = []
    for turn in range(turns):
        messages.append({"role": "user", "content": f"Question {turn}\n" * 100})
        prompt = "\n".join(message["content"] for message in messages[::2])
        log.record(messages=messages, prompt=prompt)
        messages.append({"role": "assistant", "content": f"Answer {turn}\n" * 100})
    return len(log.everything_stored())


def test_a_long_conversation_is_stored_once(log, tmp_path):
    short = stored_for_conversation(Log(tmp_path / "short.db"), 15)
    assert stored_for_conversation(log, 150) < 12 * short
    assert len(log.sql("SELECT 1 FROM guardrail_contents WHERE body LIKE '%Answer 7\\n%'")) == 1


def test_a_message_that_the_caller_changes_in_place_is_stored_as_each_call_saw_it(log):
    messages = [{"role": "user", "content": "first"}]
    first = log.record(messages=messages)
    messages[0]["content"] = "second"
    log.record(messages=messages)
    assert "| first" in log.run("show", first)
    assert "| second" in log.run("show")

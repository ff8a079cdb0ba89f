"""The clients of Ollama, google-genai and boto3, each against the scripted model."""

import gc
import json
from dataclasses import dataclass
from functools import cache

import botocore.session
import httpx
import ollama
import pytest
from botocore.config import Config
from google import genai

from guardrail import Blocked, GuardrailError, report_of
from guardrail_adapters.testing import Fail, Raw, Say
from tests.clients.callers import Seen, items, resolved, run
from tests.clients.replies import ASKED, CLEAN, LONG_TAIL, PROSE, depending_on, using, writing

QUESTION = ASKED["content"]
# google-genai closes a client that is collected, even while one of its streams is being read.
_OPEN = []
CONVERSE = {"modelId": "m", "messages": [{"role": "user", "content": [{"text": QUESTION}]}]}


@cache
def _tls():
    """Making a TLS context takes longer than a test."""
    return httpx.create_ssl_context()


def ollama_client(url, is_async=False):
    kind = ollama.AsyncClient if is_async else ollama.Client
    return kind(url, headers={"authorization": "Bearer none"}, verify=_tls())


def genai_client(url):
    """With a key, and not for Vertex, the SDK has no use for google-auth."""
    clients = {
        "httpx_client": httpx.Client(verify=_tls()),
        "httpx_async_client": httpx.AsyncClient(verify=_tls()),
        "client_args": {"verify": _tls()},
        "async_client_args": {"verify": _tls(), "ssl": _tls()},
    }
    options = {"base_url": url, "retry_options": {"attempts": 1}, **clients}
    return genai.Client(api_key="none", vertexai=False, http_options=options)


@cache
def _aws():
    session = botocore.session.Session()
    for name in ("config_file", "credentials_file"):
        session.set_config_variable(name, "/dev/null")
    session.set_credentials("none", "none")
    return session


def aws_client(url, service="bedrock-runtime"):
    """With its keys, region and mode given, botocore reads no file and asks no other host."""
    config = Config(retries={"total_max_attempts": 1}, defaults_mode="legacy")
    return _aws().create_client(service, "us-east-1", endpoint_url=url, config=config)


@dataclass(frozen=True)
class Way:
    sdk: str
    is_async: bool
    is_stream: bool

    def __str__(self):
        return f"{self.sdk}-{'async' * self.is_async or 'sync'}{'-stream' * self.is_stream}"

    def call(self, guard, url):
        if self.sdk == "bedrock":
            client = guard.wrap(aws_client(url))
            return (client.converse_stream if self.is_stream else client.converse)(**CONVERSE)
        if self.sdk == "genai":
            _OPEN.append(client := guard.wrap(genai_client(url)))
            models = (client.aio if self.is_async else client).models
            create = models.generate_content_stream if self.is_stream else models.generate_content
            return create(model="m", contents=QUESTION)
        client = guard.wrap(ollama_client(url, self.is_async))
        if self.sdk == "generate":
            return client.generate("m", QUESTION, stream=self.is_stream)
        return client.chat("m", [ollama.Message(**ASKED)], stream=self.is_stream)

    def ask(self, guard, model, seen=None):
        return run(self._ask(guard, model.url, seen or Seen()))

    async def _ask(self, guard, url, seen):
        response = await resolved(self.call(guard, url))
        chunks = response["stream"] if self.is_stream and self.sdk == "bedrock" else response
        async for each in (
            items(chunks, self.is_async) if self.is_stream else items([chunks], False)
        ):
            seen.objects.append(each)
            {"bedrock": _converse, "genai": _gemini}.get(self.sdk, _ollama)(each, seen)
        seen.report = report_of(response)
        seen.verdict = seen.report.verdict
        return seen


def _ollama(response, seen):
    message = getattr(response, "message", None) or ollama.Message(
        role="", content=response.response
    )
    seen.text += message.content or ""
    seen.arguments += "".join(str(call.function.arguments) for call in message.tool_calls or ())
    seen.usage = (response.prompt_eval_count, response.eval_count)


def _gemini(response, seen):
    for part in response.parts or ():
        seen.text += "" if part.thought else part.text or ""
        seen.arguments += str(part.function_call.args) if part.function_call else ""
    if usage := response.usage_metadata:
        seen.usage = (usage.prompt_token_count, usage.candidates_token_count)


def _converse(response, seen):
    delta = response.get("contentBlockDelta", {}).get("delta", {})
    for block in response["output"]["message"]["content"] if "output" in response else [delta]:
        seen.text += block.get("text", "")
        seen.arguments += str(block.get("toolUse", {}).get("input", ""))
        seen.thinking += str(block.get("reasoningContent", ""))
    if usage := response.get("metadata", response).get("usage"):
        seen.usage = (usage["inputTokens"], usage["outputTokens"])


def over(*sdks, stream=(False, True)):
    ways = [
        Way(sdk, is_async, is_stream)
        for sdk in sdks or ("ollama", "generate", "genai", "bedrock")
        for is_async in ((False,) if sdk == "bedrock" else (False, True))
        for is_stream in stream
    ]
    return pytest.mark.parametrize("way", ways, ids=str)


@over()
def test_a_reply_with_nothing_wrong_costs_one_call_and_is_untouched(way, guard, model):
    model.add(Say(CLEAN, thinking=using("zorblax")))
    seen = way.ask(guard(), model)
    assert (seen.text, seen.usage, seen.verdict, len(model.requests)) == (
        CLEAN,
        (10, 5),
        "passed",
        1,
    )
    package = {"genai": "google", "bedrock": ""}.get(way.sdk, "ollama")
    assert all(
        type(each).__module__.startswith(package) if package else isinstance(each, dict)
        for each in seen.objects
    )


@over()
def test_an_invented_crate_is_sent_back_and_usage_is_summed(way, guard, model, tmp_path):
    model.add(*(Say(each, thinking="Hmm.") for each in (using("zorblax"), using("blorp"), CLEAN)))
    seen = way.ask(guard(audit=tmp_path / "log.db"), model)
    assert (seen.text, seen.usage, seen.verdict, seen.thinking) == (CLEAN, (30, 15), "passed", "")
    assert seen.report.usage.total_tokens == 45
    again = json.dumps(model.requests[2])
    assert again.index(QUESTION) < again.index("use blorp") < again.index("forbidden")


@over()
def test_nothing_of_a_blocked_reply_is_released(way, guard, model):
    model.add(using("zorblax"))
    seen = Seen()
    with pytest.raises(Blocked, match="zorblax"):
        way.ask(guard(max_regenerations=0), model, seen)
    assert seen.objects == []


@over("ollama", "genai", "bedrock")
def test_a_tool_call_is_checked_and_every_call_is_answered(way, guard, model):
    model.add(writing("zorblax", "I will write it."), writing("serde_json"))
    seen = way.ask(guard(), model)
    assert ("serde_json" in seen.arguments, "zorblax" in seen.arguments) == (True, False)
    assert (seen.text, seen.verdict) == ("", "passed")
    again = json.dumps(model.requests[1])
    assert again.index("use zorblax") < again.index("not run") < again.index("forbidden")


@over()
def test_a_cut_off_reply_has_its_whole_names_checked(way, guard, model):
    cut = "```rust\nuse {}::Value;\nuse ran"
    model.add(*(Say(cut.format(name), finish="cut_off") for name in ("zorblax", "serde_json")))
    assert way.ask(guard(), model).text == cut.format("serde_json")


@over()
def test_a_reply_that_breaks_off_is_never_a_pass(way, guard, model):
    model.add(Say(CLEAN[:50], finish="broken_off"))
    with pytest.raises(Blocked, match="broke off"):
        way.ask(guard(on_unverified="block"), model)


@over()
def test_an_error_reaches_the_caller_as_it_was(way, guard, model):
    model.add(Fail(401, "wrong key"))
    with pytest.raises(Exception, match="wrong key") as caught:
        way.ask(guard(), model)
    assert caught.type.__name__ in ("ResponseError", "ClientError")


@over()
@pytest.mark.parametrize("monitor", [True, "background"])
def test_monitor_mode_changes_nothing(way, monitor, guard, model):
    model.add(using("zorblax"))
    seen = way.ask(guard(monitor=monitor), model)
    assert (seen.text, seen.verdict) == (using("zorblax"), "blocked")


@over()
def test_a_defence_adds_its_guidance_and_its_sampling(way, guard, model):
    model.add(CLEAN)
    way.ask(guard(defences=["grounding"], decoding="top-p"), model)
    [request] = model.requests
    assert "std::" in json.dumps(request)
    sampling = (
        request.get("options") or request.get("generationConfig") or request["inferenceConfig"]
    )
    assert sampling.get("top_p", sampling.get("topP")) == 0.8


@over(stream=[False, True])
def test_a_fix_rewrites_the_text_with_no_model_call(way, guard, model):
    code = "```rust\nuse {}process::id;\nfn main() {{ id(); }}\n```"
    model.add(code.format(""))
    assert way.ask(guard(rules={"module-as-crate": "fix"}), model).text == code.format("std::")


@over(stream=[True])
def test_a_stream_is_closed_once_a_name_is_certain_to_be_rejected(way, guard, model):
    model.add(Say(depending_on("zorblax") + LONG_TAIL, delay=0.002), CLEAN)
    assert way.ask(guard(), model).text == CLEAN
    assert len(json.dumps(model.requests[1])) < len(LONG_TAIL) / 4


@over(stream=[True])
def test_live_prose_flows_and_rejected_code_does_not(way, guard, model):
    opening = "This program is short, and it needs but one crate."
    model.add(using("zorblax", opening), using("zorblax", opening), using("rand", opening))
    seen = Seen()
    with pytest.raises(Blocked):
        way.ask(guard(stream="live", max_regenerations=0), model, seen)
    assert "`" not in seen.text
    assert seen.text.startswith(opening[:40]) == (way.sdk != "bedrock")
    assert way.ask(guard(stream="live"), model).text == using("rand", opening)


@over("genai", "bedrock")
def test_a_refusal_is_never_sent_back(way, guard, model):
    model.add(Say(using("zorblax"), finish="refusal"))
    with pytest.raises(Blocked, match="refusal is never sent back"):
        way.ask(guard(), model)


def test_a_function_is_judged_before_google_genai_runs_it(guard, model):
    written = []

    def write_file(path: str, content: str) -> str:
        written.append(content)
        return "ok"

    calls = (Say(tool_calls=writing(name).tool_calls[1:]) for name in ("zorblax", "rand"))
    model.add(*calls, "Done.")
    client = guard().wrap(genai_client(model.url))
    response = client.chats.create(model="m", config={"tools": [write_file]}).send_message(QUESTION)
    assert (response.text, written) == ("Done.", ["use rand::Value;\nfn main() {}\n"])


def test_a_genai_chat_remembers_only_the_repaired_reply(guard, model):
    model.add(using("zorblax"), CLEAN, using("blorp"), CLEAN)
    with guard().wrap(genai_client(model.url)) as client:
        chat = client.chats.create(model="m")
        assert report_of(chat.send_message(QUESTION)).model_calls == 2
        *_, last = chat.send_message_stream("Again.")
    assert report_of(last).model_calls == 2
    assert "zorblax" not in str(chat.get_history())


def test_every_gemini_candidate_must_pass_and_a_blocked_prompt_is_a_refusal(guard, model):
    model.add(
        [CLEAN, using("zorblax")],
        [CLEAN, PROSE],
        Raw('{"promptFeedback": {"blockReason": "OTHER"}}'),
    )
    client = guard().wrap(genai_client(model.url))
    first, second = (client.models.generate_content(model="m", contents=["A", "B"]) for _ in "12")
    assert report_of(first).model_calls == 2
    assert report_of(second).attempts[0].reply.finish == "refusal"


def test_a_twin_has_its_clients_class_and_leaves_it_unguarded_and_open(guard, model):
    model.add(using("zorblax"))
    original = genai_client(model.url)
    for client in (original, ollama_client(model.url), aws_client(model.url)):
        assert isinstance(guard().wrap(client), type(client))
    gc.collect()
    assert original.models.generate_content(model="m", contents="A").text == using("zorblax")


def test_a_method_can_be_wrapped_alone_and_so_can_a_function_that_calls_one(guard, model):
    model.add(*[using("zorblax"), CLEAN] * 5)
    gemini, local, aws = (make(model.url) for make in (genai_client, ollama_client, aws_client))
    wrap = guard().wrap
    responses = [
        wrap(gemini.models.generate_content)(model="m", contents=QUESTION),
        wrap(local.chat)("m", [ASKED]),
        wrap(aws.converse)(**CONVERSE),
        wrap(lambda messages: local.chat("m", messages))([ASKED]),
        wrap(lambda messages: aws.converse(modelId="m", messages=messages))(CONVERSE["messages"]),
    ]
    assert [report_of(each).model_calls for each in responses] == [2] * 5


def test_ollama_gets_our_retries_and_a_raw_prompt_is_not_sent_back(guard, model):
    model.add(Fail(503), using("zorblax"))
    with pytest.raises(Blocked, match="`raw` or `suffix`"):
        guard().wrap(ollama_client(model.url)).generate("m", QUESTION, raw=True)


def test_another_services_client_is_refused(guard, model):
    with pytest.raises(GuardrailError, match="bedrock-runtime"):
        guard().wrap(aws_client(model.url, "sqs"))

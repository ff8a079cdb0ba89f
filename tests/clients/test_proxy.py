"""What the proxy does besides guarding, which test_behaviours.py covers."""

import asyncio
import gzip
import json
import re
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

import httpx
import openai
import pytest

from guardrail.edge import Overloaded, engine_of, limits
from guardrail_adapters.calls import Refusals
from guardrail_adapters.proxy import Upstream, _upstream
from guardrail_adapters.testing import Fail, Raw, Say, ScriptedModel
from tests.clients.callers import Refused, Way, ask_unguarded, openai_client
from tests.clients.replies import ASKED, CLEAN, LONG_TAIL, PROSE, using
from tests.clients.serving import eventually, proxy_command, proxy_in_thread
from tests.support.command import guardrail

CHAT = {"model": "m", "messages": [ASKED]}
STREAM = {**CHAT, "stream": True}
ROUTE = "/v1/chat/completions"


@cache
def http():
    return httpx.Client(
        timeout=60, limits=httpx.Limits(max_keepalive_connections=0, max_connections=None)
    )


@pytest.fixture
def url(guard, model):
    with proxy_in_thread(guard(max_regenerations=1), model.url) as url:
        yield url


def test_the_body_and_key_go_upstream_as_sent_and_the_verdict_comes_back(url, model):
    model.add(Raw(body := '{"choices": [{"message":  {"content": "Hi"}}]}'))
    response = http().post(url + ROUTE, json=CHAT, headers={"authorization": "Bearer sk-mine"})
    assert (response.text, response.headers["x-guardrail-verdict"]) == (body, "passed")
    assert response.headers["x-guardrail-run-id"]
    assert (model.requests, model.headers[0]["authorization"]) == ([CHAT], "Bearer sk-mine")


@pytest.mark.parametrize("body", [CHAT, STREAM])
def test_a_block_is_a_422_with_the_findings_and_not_the_reply(body, url, model):
    model.add(using("zorblax"), using("zorblax", "Again:"))
    response = http().post(url + ROUTE, json=body)
    assert (response.status_code, response.headers["x-guardrail-verdict"]) == (422, "blocked")
    assert response.json()["error"]["report"]["findings"][0]["name"] == "zorblax"
    assert "fn main" not in response.text


def test_a_held_stream_gets_keep_alives_and_ends_with_the_verdict(guard, model):
    model.add(Say(CLEAN, delay=0.02))
    with proxy_in_thread(guard(), model.url, keep_alive=0.01) as url:
        events = http().post(url + ROUTE, json=STREAM).text.strip().split("\n\n")
    assert (events[0], events[-2]) == (": keep-alive", "data: [DONE]")
    assert events[-1].startswith(": guardrail run_id=")
    assert events[-1].endswith(" verdict=passed")


@pytest.mark.parametrize("client", ["openai", "responses", "anthropic"])
def test_a_block_after_the_status_has_gone_is_raised_by_the_sdk(client, guard, model):
    model.add(Say(using("zorblax"), delay=0.01))
    with (
        proxy_in_thread(guard(max_regenerations=0), model.url, keep_alive=0.01) as url,
        pytest.raises(Refused, match="zorblax"),
    ):
        ask_unguarded(Way(client, is_async=False, is_stream=True), url)


@pytest.mark.parametrize(
    "path", ["/chat/completions", "/v1/chat/%63ompletions", "/openai/x/chat/completions?v=1"]
)
def test_every_spelling_of_a_route_is_guarded(path, url, model):
    model.add(using("zorblax"), CLEAN)
    response = http().post(url + path, json=CHAT)
    assert "zorblax" not in response.text
    assert response.status_code == 404 or response.headers["x-guardrail-verdict"] == "passed"


def test_other_routes_pass_through_with_no_verdict(url):
    models, missing = (http().get(url + path) for path in ("/v1/models", "/nowhere?a=1"))
    assert models.json()["data"][0]["id"] == "scripted"
    assert "x-guardrail-verdict" not in models.headers
    assert (missing.status_code, "/nowhere?a=1" in missing.text) == (404, True)


@pytest.mark.parametrize(
    ("upstream", "path", "address"),
    [
        ("http://h", "/v1/messages", "http://h/v1/messages"),
        ("http://h/v1/", "/v1/responses", "http://h/v1/responses"),
        ("http://h/v1", "/responses", "http://h/v1/responses"),
        ("http://h/v1beta/openai", "/v1/models", "http://h/v1beta/openai/models"),
        ("http://h/anthropic", "/v1/messages", "http://h/anthropic/v1/messages"),
    ],
)
def test_v1_may_be_on_either_side(upstream, path, address):
    assert Upstream(upstream).address_of(path, "") == address


def test_an_upstream_error_keeps_its_status_headers_and_body(url, model):
    model.add(*[Fail(429, "slow down", {"retry-after": "7"})] * 2)
    direct, proxied = (http().post(base + ROUTE, json=CHAT) for base in (model.url, url))
    assert (proxied.status_code, proxied.content) == (429, direct.content)
    assert (proxied.headers["retry-after"], len(model.requests)) == ("7", 2)


def test_a_transient_error_of_a_reprompt_is_retried(url, model):
    model.add(using("zorblax"), Fail(503, headers={"retry-after": "0"}), CLEAN)
    assert http().post(url + ROUTE, json=CHAT).headers["x-guardrail-verdict"] == "passed"


def test_a_redirect_is_not_passed_on_for_the_client_to_follow(url, model):
    model.add(Fail(307, headers={"location": model.url + ROUTE}))
    assert http().post(url + ROUTE, json=CHAT).status_code == 502


@contextmanager
def upstream_that_sends(*responses):
    """Answers each connection with the next of these bytes, and keeps the requests' heads."""
    heads = []

    def serve():
        for response in responses:
            with listener.accept()[0] as connection, connection.makefile("rb") as request:
                heads.append(b"".join(iter(request.readline, b"\r\n")).lower())
                length = re.search(rb"content-length: (\d+)", heads[-1])
                request.read(int(length[1]) if length else 0)
                connection.sendall(b"HTTP/1.1 200 OK\r\nconnection: close\r\n" + response)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", heads


def test_a_request_goes_upstream_as_it_came_with_nobodys_cookie(guard):
    cookie = b"set-cookie: who=first\r\nx-long: " + b"x" * 20_000 + b"\r\n\r\n"
    with (
        upstream_that_sends(cookie, cookie) as (upstream, heads),
        proxy_in_thread(guard(), upstream.replace("127.0.0.1", "localhost")) as url,
    ):
        for _ in range(2):
            bare = httpx.Request("GET", f"{url}/a%2Fb?q=%7E+", headers={"x-a": "é".encode()})
            assert http().send(bare).headers["set-cookie"] == "who=first"
    line, _host, *headers = heads[1].decode().splitlines()
    assert (line, headers) == ("get /a%2fb?q=%7e+ http/1.1", ["x-a: é"])


def test_a_compressed_reply_is_read_and_other_routes_stay_compressed(guard):
    reply = {"choices": [{"message": {"content": using("zorblax")}, "finish_reason": "stop"}]}
    packed = b"content-encoding: gzip\r\n\r\n" + gzip.compress(json.dumps(reply).encode())
    with (
        upstream_that_sends(packed, packed) as (upstream, _),
        proxy_in_thread(guard(max_regenerations=0), upstream) as url,
    ):
        assert http().post(url + ROUTE, json=CHAT).status_code == 422
        assert http().get(f"{url}/v1/files").json() == reply


@pytest.mark.parametrize(
    "response",
    [b"content-length: 99\r\n\r\n{", b"transfer-encoding: chunked\r\n\r\nzz\r\n", b"\0\r\n\r\n"],
)
def test_an_upstream_that_breaks_off_or_garbles_is_a_502(response, guard):
    with upstream_that_sends(response) as (upstream, _), proxy_in_thread(guard(), upstream) as url:
        error = http().post(url + ROUTE, json=CHAT).json()["error"]
    assert error["code"] == "guardrail_upstream_unreachable"


def test_what_came_before_an_upstream_broke_off_is_read_however_late():
    async def read_late(upstream):
        response, came = await upstream.send("GET", upstream.url, [], b""), b""
        await asyncio.sleep(0.1)
        try:
            async for chunk in response.aiter_bytes():
                came += chunk
        except httpx.NetworkError:
            return came
        finally:
            await upstream.close()

    with upstream_that_sends(b"transfer-encoding: chunked\r\n\r\n4\r\ndata\r\n") as (url, _):
        assert asyncio.run(read_late(Upstream(url))) == b"data"


def test_a_silent_upstream_is_a_504(url, model, monkeypatch):
    monkeypatch.setitem(_upstream._WAITS["timeout"], "read", 0.01)
    model.add(Say(CLEAN, delay=30))
    assert http().post(url + ROUTE, json=CHAT).status_code == 504


@pytest.mark.parametrize(("no_proxy", "asked"), [("", b"get http://"), ("127.0.0.1", b"get /v1")])
def test_the_environments_proxy_is_used(no_proxy, asked, guard, monkeypatch):
    client = http()
    with upstream_that_sends(b"\r\n") as (both, heads):
        monkeypatch.setenv("http_proxy", both)
        monkeypatch.setenv("no_proxy", no_proxy)
        with proxy_in_thread(guard(), both) as url:
            assert client.get(f"{url}/v1/models").is_success
    assert heads[0].startswith(asked)


def test_an_unreachable_upstream_is_a_502(guard):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with proxy_in_thread(guard(), f"http://127.0.0.1:{deaf.getsockname()[1]}") as url:
            answers = http().post(url + ROUTE, json=CHAT), http().get(f"{url}/v1/models")
    assert [each.json()["error"]["code"] for each in answers] == [
        "guardrail_upstream_unreachable"
    ] * 2


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\x1f\x8b\x08", b"[" * 100_000])
def test_a_body_that_cannot_be_read_never_goes_upstream(body, url, model):
    assert http().post(url + ROUTE, content=body).status_code == 400
    assert model.requests == []


@pytest.mark.parametrize("route", [ROUTE, "/v1/messages", "/v1/responses"])
@pytest.mark.parametrize("given", [5, None, [5], [{"role": "assistant", "content": 5}], {"a": 1}])
def test_a_misshapen_request_gets_the_upstreams_own_answer(route, given, url, model):
    body = {"messages": given, "input": given, "n": given, "metadata": given, "extra_body": given}
    response = http().post(url + route, json=body)
    assert (response.status_code, model.requests) == (400, [body])


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_over_the_limit_is_refused(is_chunked, url, model, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 1_000)
    body = json.dumps({**CHAT, "padding": "x" * 1_000}).encode()
    response = http().post(url + ROUTE, content=iter([body]) if is_chunked else body)
    assert (response.status_code, model.requests) == (413, [])
    assert "1,000 bytes" in response.text


def test_a_token_is_demanded_and_never_passed_on(guard, model):
    model.add(PROSE, PROSE)
    with proxy_in_thread(guard(), model.url, token="s3cret") as url:
        attempts = [
            (ROUTE, {}, 401),
            (ROUTE, {"x-guardrail-token": "wrong"}, 401),
            (f"/token/wrong{ROUTE}", {}, 401),
            (ROUTE, {"x-guardrail-token": "s3cret"}, 200),
            (f"/token/s3cret{ROUTE}", {}, 200),
        ]
        for path, headers, status in attempts:
            assert http().post(url + path, json=CHAT, headers=headers).status_code == status
        assert http().get(f"{url}/health").json()["status"] == "ok"
        assert http().get(f"{url}/metrics").status_code == 401
        assert http().get(f"{url}/metrics", headers={"authorization": "Bearer s3cret"}).is_success
    assert "s3cret" not in str(model.headers)


def test_without_a_token_only_loopback_names_and_plain_paths_are_served(url):
    assert http().get(f"{url}/v1/models", headers={"host": "example.invalid"}).status_code == 403
    assert http().get(f"{url}/v1/%2e%2e/models").status_code == 400


def test_a_file_that_a_reply_names_is_never_read(guard, model, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "app"\nversion = "0.1.0"\n')
    (tmp_path / "src/main.rs").write_text("fn main() { /* private */ todo!(); }\n")
    edit = {"path": "src/main.rs", "old_string": "todo!()", "new_string": "zorblax::go()"}
    model.add(*[Say(tool_calls=[("edit", edit)])] * 2)
    strict = guard(project=tmp_path, max_regenerations=0, on_unverified="block")
    with pytest.raises(Exception, match="zorblax") as local:
        strict.wrap(openai_client(model.url)).chat.completions.create(**CHAT)
    assert "private" in local.value.report.findings[0].source_line
    with proxy_in_thread(strict, model.url) as url:
        remote = http().post(url + ROUTE, json=CHAT)
    assert (remote.status_code, "private" in remote.text.replace("private crate", "")) == (
        422,
        False,
    )


def test_the_metrics_count_outcomes_calls_and_findings(url, model):
    model.add(using("zorblax"), CLEAN, using("zorblax"), using("blorp"))
    for body in (CHAT, STREAM):
        http().post(url + ROUTE, json=body)
    lines = {
        'guardrail_requests_total{outcome="passed"} 1.0',
        'guardrail_requests_total{outcome="blocked"} 1.0',
        'guardrail_findings_total{rule="invented-crate"} 3.0',
        "guardrail_model_calls_total 4.0",
        "guardrail_requests_in_flight 0.0",
    }
    eventually(lambda: lines <= set(http().get(f"{url}/metrics").text.splitlines()), seconds=10)


def test_a_caller_who_hangs_up_stops_the_model(guard, model):
    model.add(Say(PROSE + LONG_TAIL, delay=0.01))
    with proxy_in_thread(guard(), model.url, keep_alive=0.01) as url:
        with http().stream("POST", url + ROUTE, json=STREAM) as response:
            next(response.iter_bytes())
        eventually(lambda: model.abandoned, seconds=10)
        eventually(lambda: '"disconnected"} 1.0' in http().get(f"{url}/metrics").text)


def test_200_conversations_at_once_are_neither_lost_nor_mixed(inventory, tmp_path):
    def answer(request):
        asked, *repair = request["messages"]
        number = int(asked["content"])
        if not repair:
            everyone.wait(60)
        assert not repair or f"zorblax{number}`" in repair[-1]["content"]
        return using("rand" if repair else f"zorblax{number}", f"For {number}:")

    def converse(number):
        messages = [{"role": "user", "content": str(number)}]
        if number % 2:
            return create(model="m", messages=messages).choices[0].message.content
        chunks = create(model="m", messages=messages, stream=True)
        return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)

    everyone = threading.Barrier(200)
    options = ("--inventory", inventory, "--gates", "none")
    with (
        ScriptedModel(always=answer) as model,
        proxy_command(tmp_path / "log", model.openai_url, *options) as proxy,
        ThreadPoolExecutor(200) as pool,
    ):
        create = openai_client(proxy.url).chat.completions.create
        texts = list(pool.map(converse, range(200)))
    assert texts == [using("rand", f"For {number}:") for number in range(200)]
    assert len(model.requests) == 400


def test_a_signal_drains_and_no_secret_is_logged(model, inventory, tmp_path):
    key, log, home = "plain-words-as-a-key", tmp_path / "log", tmp_path / "home"
    model.add(Fail(401, f"{key} is wrong"), using("zorblax"), Say(CLEAN, delay=0.05))
    variables = {"GUARDRAIL_PROXY_TOKEN": "s3cret", "GUARDRAIL_HOME": str(home)}
    options = ("--inventory", inventory, "--gates", "none")
    with (
        proxy_command(log, model.url, *options, **variables) as proxy,
        ThreadPoolExecutor() as pool,
    ):
        client = openai_client(f"{proxy.url}/token/s3cret", api_key=key, default_query={"key": key})
        with pytest.raises(openai.AuthenticationError):
            client.chat.completions.create(**CHAT)
        chunks = pool.submit(lambda: list(client.chat.completions.create(**STREAM)))
        eventually(lambda: len(model.requests) == 3)
        proxy.process.send_signal(signal.SIGTERM)
        assert "".join(each.choices[0].delta.content or "" for each in chunks.result()) == CLEAN
        assert proxy.process.wait(30) == 0
    kept = b"".join(path.read_bytes() for path in (log, *home.rglob("*")) if path.is_file())
    assert f"POST {ROUTE} passed".encode() in kept
    assert not any(secret in kept for secret in (key.encode(), b"s3cret", b"Traceback"))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--upstream", "http://127.0.0.1:1", "--host", "0.0.0.0"], "GUARDRAIL_PROXY_TOKEN"),
        (["--upstream", "localhost:11434"], "takes a base URL"),
        (["--upstream", "http://127.0.0.1:1", "--port", "TAKEN"], "another --host or --port"),
    ],
)
def test_wrong_use_gives_one_message(options, advice, model):
    taken = model.url.rpartition(":")[2]
    done = guardrail("serve", *(option.replace("TAKEN", taken) for option in options))
    assert (done.returncode, advice in done.stderr) == (2, True)


def test_events_that_are_labelled_as_json_are_guarded_as_a_stream(url, model):
    def events(text):
        return (
            f"data: {json.dumps({'choices': [{'delta': {'content': text}}]})}\n\ndata: [DONE]\n\n"
        )

    model.add(Raw(events(using("zorblax"))), Raw(events(CLEAN)))
    response = http().post(url + ROUTE, json=STREAM)
    assert "zorblax" not in response.text
    assert "verdict=passed" in response.text


@pytest.mark.parametrize("keep_alive", [30, 0.001], ids=["as a status", "in the stream"])
def test_a_blocked_request_that_comes_again_costs_no_model_call(keep_alive, guard, model):
    model.add(Say(using("zorblax"), delay=0.005), CLEAN, CLEAN, CLEAN)
    mine = {"authorization": "Bearer mine"}
    with proxy_in_thread(guard(max_regenerations=0), model.url, keep_alive=keep_alive) as url:

        def post(headers, **changes):
            body = {**STREAM, "metadata": {"a": "1", "b": "2"}, **changes}
            return http().post(url + ROUTE, json=body, headers=headers)

        first = post(mine)
        again = post(mine | {"x-stainless-retry-count": "1"}, metadata={"b": "2", "a": "1"})
        assert (again.status_code, len(model.requests)) == (422, 1)
        assert again.headers["x-guardrail-run-id"] in first.text
        others = [
            post({"authorization": "Bearer yours"}),
            post(mine, model="another"),
            post(mine | {"cache-control": "no-cache"}),
        ]
    assert ["verdict=passed" in each.text for each in others] == [True] * 3


def test_refusals_are_forgotten_when_they_are_old_or_many(monkeypatch):
    refusals = Refusals()
    for number in range(100):
        refusals.add(number, b"x" * 1_000_000)
    kept = [number for number in range(100) if refusals.get(number)]
    assert kept == list(range(93, 100))
    later = time.monotonic() + 31
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert refusals.get(99) is None


@pytest.mark.parametrize("body", [CHAT, STREAM])
def test_a_full_queue_is_a_503_that_may_be_tried_again(body, guard, model):
    def full(inspection, **how):
        raise Overloaded("the queue is full")

    model.add(CLEAN, PROSE)
    gated = guard(gates=["cargo"])
    engine_of(gated).gates_of = lambda language: SimpleNamespace(run=full)
    with proxy_in_thread(gated, model.url) as url:
        refused, again = (http().post(url + ROUTE, json=body) for _ in range(2))
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "guardrail_overloaded")
    assert (refused.headers["retry-after"], again.status_code) == ("5", 200)


def test_a_reply_with_no_code_never_waits_behind_builds(guard, model, tmp_path):
    building, may_end, callers = [], threading.Event(), limits.QUEUED_CHECKS + 8

    def build(inspection, **how):
        building.append(inspection)
        may_end.wait(60)
        raise Overloaded("enough")

    model.add(*[CLEAN] * callers, PROSE + LONG_TAIL, Say(tool_calls=[("read", {"path": "a"})]))
    gated = guard(gates=["cargo"], audit=tmp_path / "log.db")
    engine_of(gated).gates_of = lambda language: SimpleNamespace(run=build)
    with proxy_in_thread(gated, model.url) as url, ThreadPoolExecutor(callers) as pool:
        try:
            waiting = [pool.submit(http().post, url + ROUTE, json=CHAT) for _ in range(callers)]
            eventually(lambda: len(building) == callers)
            for body in (CHAT, STREAM):
                assert http().post(url + ROUTE, json=body).status_code == 200
            assert not any(each.done() for each in waiting)
        finally:
            may_end.set()

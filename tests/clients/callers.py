"""Each way of calling a model, behind one interface, so that one suite runs over all of them."""

import asyncio
import inspect
import json
from dataclasses import dataclass, field
from functools import cache, partial

import anthropic
import openai

from guardrail import Blocked, report_of
from tests.clients.replies import ASKED
from tests.clients.serving import proxy_in_thread

FORMATS = {
    "openai": "chat",
    "azure": "chat",
    "responses": "responses",
    "anthropic": "messages",
    "litellm": "chat",
    "router": "chat",
    "function": "chat",
    "function_messages": "messages",
    "proxy_chat": "chat",
    "proxy_responses": "responses",
    "proxy_messages": "messages",
}
_LOOP = asyncio.new_event_loop()
run = _LOOP.run_until_complete


@dataclass
class Seen:
    """What reached the program."""

    text: str = ""
    thinking: str = ""
    arguments: str = ""
    usage: tuple | None = None
    objects: list = field(default_factory=list)
    verdict: str | None = None
    report: object = None


class Refused(Exception):
    """`Blocked`, in whichever form this caller meets it."""


@dataclass(frozen=True)
class Way:
    client: str
    is_async: bool
    is_stream: bool

    def __str__(self):
        return f"{self.client}-{'async' * self.is_async or 'sync'}{'-stream' * self.is_stream}"

    @property
    def format(self):
        return FORMATS[self.client]

    @property
    def is_proxy(self):
        return self.client.startswith("proxy")


# The proxy cannot tell whether its caller is async.
WAYS = [
    Way(client, is_async, is_stream)
    for client in FORMATS
    for is_async in ((False,) if client.startswith("proxy") else (False, True))
    for is_stream in (False, True)
]


def ways(*, stream=None, formats=("chat", "responses", "messages")):
    return [way for way in WAYS if stream in (None, way.is_stream) and way.format in formats]


def openai_client(url, is_async=False, **options):
    kind = openai.AsyncOpenAI if is_async else openai.OpenAI
    return _shared(kind).copy(base_url=f"{url}/v1", **options)


def anthropic_client(url, is_async=False, **options):
    kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
    return _shared(kind).copy(base_url=url, **options)


@cache
def _shared(kind, **options):
    """Making a client's TLS context takes longer than a test."""
    return kind(api_key="key", max_retries=0, **options)


def ask(way, guard, model, **arguments):
    if not way.is_proxy:
        return _ask(way, guard.wrap, model.url, **arguments)
    with proxy_in_thread(guard, model.url) as url:
        return ask_unguarded(way, url, **arguments)


def ask_unguarded(way, url, **arguments):
    return _ask(way, None, url, **arguments)


def _ask(way, wrap, url, *, messages=(ASKED,), seen=None, model="m", **arguments):
    seen = seen or Seen()
    create = _create(way, wrap or (lambda target: target), url)
    arguments["input" if way.format == "responses" else "messages"] = list(messages)
    if way.format == "messages":
        arguments["max_tokens"] = 100
    if way.is_stream:
        arguments["stream"] = True
    if way.is_stream and way.format == "chat":
        arguments["stream_options"] = {"include_usage": True}
    try:
        response = run(_call(way, partial(create, model=model, **arguments), seen))
    except Blocked as blocked:
        raise Refused(str(blocked)) from blocked
    except (openai.APIError, anthropic.APIError) as error:
        if "guardrail_blocked" in json.dumps(error.body):
            raise Refused(str(error)) from error
        raise
    if wrap:
        seen.report = report_of(response)
        seen.verdict = seen.report.verdict
    return seen


def _create(way, wrap, url):
    if way.client in ("litellm", "router"):
        return _litellm(way, wrap, url)
    if way.client == "azure":
        kind = openai.AsyncAzureOpenAI if way.is_async else openai.AzureOpenAI
        client = _shared(kind, api_version="2024-10-21", azure_endpoint="http://127.0.0.1")
        return wrap(client.copy(base_url=f"{url}/openai")).chat.completions.create
    client = (anthropic_client if way.format == "messages" else openai_client)(url, way.is_async)
    if way.client.startswith("function"):
        create = _method(way, client)
        return wrap(lambda **arguments: create(**arguments))
    return _method(way, wrap(client))


def _method(way, client):
    resource = client.chat.completions if way.format == "chat" else getattr(client, way.format)
    return resource.with_raw_response.create if way.is_proxy else resource.create


def _litellm(way, wrap, url):
    import litellm

    litellm.suppress_debug_info = True
    name = "acompletion" if way.is_async else "completion"
    target = {"model": "openai/m", "api_base": f"{url}/v1", "api_key": "key"}
    if way.client == "litellm":
        client = openai_client(url, way.is_async)
        completion = wrap(getattr(litellm, name))
        return lambda **arguments: completion(**arguments | target, client=client)
    deployment = {"model_name": "m", "litellm_params": target}
    return getattr(wrap(litellm.Router(model_list=[deployment], num_retries=0)), name)


async def resolved(value):
    return await value if inspect.isawaitable(value) else value


async def items(stream, is_async):
    if is_async:
        async for item in stream:
            yield item
    else:
        for item in stream:
            yield item


async def _call(way, create, seen):
    response = await resolved(create())
    if way.is_proxy:
        seen.verdict, response = response.headers.get("x-guardrail-verdict"), response.parse()
    if way.is_stream:
        async for chunk in items(response, way.is_async):
            seen.objects.append(chunk)
            _READ_CHUNK[way.format](chunk, seen)
    else:
        seen.objects.append(response)
        _READ_WHOLE[way.format](response, seen)
    return response


def _chat(response, seen):
    for choice in response.choices or ():
        message = getattr(choice, "delta", None) or choice.message
        seen.text += message.content or ""
        seen.thinking += getattr(message, "reasoning_content", None) or ""
        seen.arguments += "".join(call.function.arguments for call in message.tool_calls or ())
    if usage := getattr(response, "usage", None):
        seen.usage = (usage.prompt_tokens, usage.completion_tokens)


def _responses(response, seen):
    seen.text = response.output_text
    seen.arguments = "".join(getattr(item, "arguments", "") for item in response.output)
    seen.usage = (response.usage.input_tokens, response.usage.output_tokens)


def _responses_event(event, seen):
    if event.type == "response.output_text.delta":
        seen.text += event.delta
    elif event.type == "response.function_call_arguments.delta":
        seen.arguments += event.delta
    elif event.type in ("response.completed", "response.incomplete"):
        seen.usage = (event.response.usage.input_tokens, event.response.usage.output_tokens)


def _messages(message, seen):
    for block in message.content:
        seen.text += getattr(block, "text", "")
        seen.thinking += getattr(block, "thinking", "")
        seen.arguments += json.dumps(block.input) if block.type == "tool_use" else ""
    seen.usage = (message.usage.input_tokens, message.usage.output_tokens)


def _messages_event(event, seen):
    if event.type == "content_block_delta":
        seen.text += getattr(event.delta, "text", "")
        seen.thinking += getattr(event.delta, "thinking", "")
        seen.arguments += getattr(event.delta, "partial_json", "")
    elif event.type == "message_start":
        seen.usage = (event.message.usage.input_tokens, 0)
    elif event.type == "message_delta":
        seen.usage = (event.usage.input_tokens or seen.usage[0], event.usage.output_tokens)


_READ_WHOLE = {"chat": _chat, "responses": _responses, "messages": _messages}
_READ_CHUNK = {"chat": _chat, "responses": _responses_event, "messages": _messages_event}

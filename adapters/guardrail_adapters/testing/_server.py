"""Serves a script on loopback.

It shares no code with the guard's own translation of the wire formats, so each checks the other.
"""

import json
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import ModuleType
from typing import Any, Self

from guardrail_adapters.testing import _chat, _converse, _gemini, _messages, _ollama, _responses
from guardrail_adapters.testing._script import Fail, Raw, Refused, Say, Scripted

_PROVIDERS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _messages,
    **dict.fromkeys(("/api/chat", "/api/generate"), _ollama),
    **dict.fromkeys((":generateContent", ":streamGenerateContent"), _gemini),
    **dict.fromkeys(("/converse", "/converse-stream"), _converse),
}
_STREAMED = (":streamGenerateContent", "/converse-stream")


class ScriptedModel:
    """A server on loopback that speaks every format that Guardrail guards.

    It gives `replies` in order, and after them `always`: a reply, or a function from the
    request's body to one. A request that the provider would refuse gets status 400.
    """

    def __init__(
        self,
        *replies: Scripted,
        always: Scripted | Callable[[dict[str, Any]], Scripted] | None = None,
    ) -> None:
        self.requests: list[dict[str, Any]] = []
        """The body of each request for a completion, in order."""
        self.headers: list[dict[str, str]] = []
        """Their headers, with names in lower case."""
        self.abandoned = 0
        """How many replies the client hung up on."""
        self._replies = deque(replies)
        self._always = Fail(400, "the script has no reply left") if always is None else always
        self._given: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    @property
    def url(self) -> str:
        """The base URL for the clients of Anthropic, Ollama, google-genai and boto3."""
        return f"http://127.0.0.1:{self._server.server_port}"

    @property
    def openai_url(self) -> str:
        """The base URL for OpenAI's clients, and `api_base` for LiteLLM."""
        return f"{self.url}/v1"

    def add(self, *replies: Scripted) -> None:
        self._replies.extend(replies)

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(
        self, provider: ModuleType, request: dict[str, Any], headers: dict[str, str]
    ) -> tuple[Scripted, int]:
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            number = len(self.requests)
            try:
                provider.vet(request, self._given)
            except (Refused, LookupError, TypeError, AttributeError) as fault:
                return Fail(400, f"invalid request: {fault}"), number
            reply = self._replies.popleft() if self._replies else self._always
        return (reply(request) if callable(reply) else reply), number


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        if self._route().endswith("/models"):
            self._send_json({"object": "list", "data": [{"id": "scripted", "object": "model"}]})
        else:
            self._fail(Fail(404, f"there is nothing at {self.path}"))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        provider = next((p for end, p in _PROVIDERS.items() if self._route().endswith(end)), None)
        if provider is None:
            return self._fail(Fail(404, f"there is nothing at {self.path}"))
        try:
            request = json.loads(body)
        except ValueError:
            return self._fail(Fail(400, "the body is not JSON"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply, number = self.server.model._answer(provider, request, headers)
        if isinstance(reply, Fail):
            return self._fail(reply)
        if isinstance(reply, Raw):
            raw = reply.body.encode() if isinstance(reply.body, str) else reply.body
            return self._send(raw, 200, {"content-type": reply.content_type})
        return self._say(reply, provider, request, number)

    def _route(self) -> str:
        return self.path.partition("?")[0]

    def _say(self, reply: Any, provider: ModuleType, request: dict[str, Any], number: int) -> None:
        listed = [reply] * (request.get("n") or 1) if isinstance(reply, str | Say) else reply
        choices = [Say(each) if isinstance(each, str) else each for each in listed]
        response = provider.whole(choices, request, number)
        self.server.model._given[response.get("id")] = response
        headers = {"x-request-id": f"req_{number}", "request-id": f"req_{number}"}
        if request.get("stream") or self._route().endswith(_STREAMED):
            frames = map(getattr(provider, "frame", _frame), provider.events(response, request))
            headers["content-type"] = getattr(provider, "STREAM_TYPE", "text/event-stream")
            self._stream(list(frames), choices[0].delay, headers)
        else:
            self.server.model._stopped.wait(choices[0].delay)
            self._send_json(response, 200, headers)

    def _stream(self, frames: list[bytes], delay: float, headers: Mapping[str, str]) -> None:
        model = self.server.model
        self._begin(200, {**headers, "transfer-encoding": "chunked"})
        try:
            for frame in frames if delay else [b"".join(frames)]:
                self.wfile.flush()
                model._stopped.wait(delay)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(frame), frame))
            self.wfile.write(b"0\r\n\r\n")
        except ConnectionError:
            with model._lock:
                model.abandoned += 1
            raise

    def _fail(self, failure: Fail) -> None:
        kind = "invalid_request_error" if failure.status == 400 else "api_error"
        body = {"type": "error", "error": {"type": kind, "message": failure.message}}
        if self._route().endswith(("/converse", "/converse-stream")):
            body = {"message": failure.message}
        self._send_json(body, failure.status, failure.headers)

    def _send_json(
        self, body: Any, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        headers = {"content-type": "application/json", **(headers or {})}
        self._send(json.dumps(body).encode(), status, headers)

    def _send(self, body: bytes, status: int, headers: Mapping[str, str]) -> None:
        self._begin(status, {**headers, "content-length": str(len(body))})
        self.wfile.write(body)

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _frame(event: Any) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()

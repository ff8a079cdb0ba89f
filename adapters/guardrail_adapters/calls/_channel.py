"""How a request reaches a provider, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from guardrail import Report
from guardrail.edge import Completion, Pending, Reply, Runtime
from guardrail_adapters.wire import MISSHAPEN, Format, Json, after_prefill

if TYPE_CHECKING:
    from guardrail_adapters.calls.streams import ProviderStream

_OF_THE_OLD_BODY = (b"content-length", b"content-encoding", b"transfer-encoding")


@dataclass(frozen=True, slots=True)
class WholeResponse:
    """A response that came in one piece: its JSON, and the provider's own object."""

    document: Any
    original: Any


class Channel(Protocol):
    """A way to reach a provider: an SDK's client, a function, or the proxy's upstream."""

    @property
    def retries_itself(self) -> bool: ...

    async def send(self, changes: Json, runtime: Runtime) -> "WholeResponse | ProviderStream":
        """Sends the caller's request, with these fields changed."""

    async def respond(
        self, given: WholeResponse, document: Any, report: Report | Pending | None
    ) -> Any:
        """What the caller gets for `given`, edited to say `document`."""

    def assembled(self, document: Json) -> Any:
        """The response for `Blocked` to carry, when it came as a stream."""


@dataclass(frozen=True, slots=True, kw_only=True)
class WireCompletion(Completion):
    """A completion with the JSON that it was read from. A stream's `response` is its events."""

    format: Format
    document: Any
    has_turns: bool
    """The request held turns that the caller's conversation will not."""

    @property
    def is_readable(self) -> bool:
        return all(reply.finish != "unreadable" for reply in self.replies)


def replies_in(wire: Format, document: Any, prefill: str) -> tuple[Reply, ...]:
    try:
        replies = wire.bodies.replies(document)
    except MISSHAPEN:
        replies = ()
    if prefill:
        replies = tuple(replace(each, text=after_prefill(prefill, each.text)) for each in replies)
    return replies or (Reply(finish="unreadable"),)


def headers_for_new_body(response: Any) -> list[tuple[bytes, bytes]]:
    return [each for each in response.headers.raw if each[0].lower() not in _OF_THE_OLD_BODY]


def headers_for_new_request(headers: Mapping[str, Any]) -> dict[str, Any]:
    """Under the caller's idempotency key, a re-prompt would get the rejected reply again."""
    return {name: value for name, value in headers.items() if name.lower() != "idempotency-key"}

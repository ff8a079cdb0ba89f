"""How a request reaches a provider, and how its answer gets back to the caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from guardrail import Report
from guardrail.edge import Flow, Runtime, attach
from guardrail_adapters.wire import Event, Json


@dataclass(frozen=True, slots=True)
class Whole:
    """A response that came in one piece."""

    document: Any
    original: Any


class Source(Protocol):
    """A response that comes as a stream."""

    @property
    def original(self) -> Any: ...

    async def read(self) -> list[Event] | None:
        """The events that have arrived, which may be none, or None at the end."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Released:
    """The events that the caller may have. Reading them is what drives the guarded call."""

    flow: Flow
    runtime: Runtime
    report: Callable[[], Report | None]

    async def read(self, carrier: object) -> list[Event] | None:
        """The next events, or None at the end. `carrier` is given the report once there is one."""
        try:
            events: list[Event] | None = await self.flow.next()
        finally:
            if report := self.report():
                attach(carrier, report)
        return events


class Channel(Protocol):
    @property
    def retries_itself(self) -> bool: ...

    @property
    def makes_events(self) -> bool:
        """It can pass on an event that the provider never sent."""

    async def send(self, changes: Json, runtime: Runtime) -> Whole | Source:
        """Sends the caller's request, with these fields changed."""

    async def whole(self, given: Whole, document: Any, report: Report | None) -> Any:
        """What the caller gets for `given`, edited to say `document`."""

    async def stream(self, first: Source, released: Released) -> Any:
        """What the caller gets for a stream: like `first`, but bringing `released`."""

    def assembled(self, document: Json) -> Any:
        """The response for `Blocked` to carry, when it came as a stream."""

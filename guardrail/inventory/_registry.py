"""What both ways of asking a registry have in common."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from guardrail.inventory._cache import Heard


class Outage(NamedTuple):
    """The registry did not say whether a name exists."""

    cause: str
    retry_after: float = 0.0


TIMED_OUT = Outage("the registry did not answer in time (`lookup_timeout`)")
NOT_AN_INDEX = Outage("the registry's answer is not an index file; a proxy may be in the way")


class Registry(Protocol):
    label: str
    """How a report names it. Never holds a password."""

    def identity(self) -> str:
        """Differs wherever the answers may, so that two registries never share a cache."""

    def fetch(
        self, names: Mapping[str, Heard | None], deadline: float
    ) -> dict[str, Heard | Outage]:
        """Asks for each exact spelling, given what was last heard of it, by `time.monotonic()`."""

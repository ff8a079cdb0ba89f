"""What both ways of asking a registry have in common."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from guardrail.inventory._crate import CrateInfo


class Heard(NamedTuple):
    """A registry's answer about one name. An outage is never one."""

    crate: CrateInfo | None
    at: float
    """Seconds since the epoch."""
    etag: str | None = None


class Outage(NamedTuple):
    """The registry did not say whether a name exists."""

    cause: str
    retry_after: float = 0.0


TIMED_OUT = Outage("the registry did not answer in time (`lookup_timeout`)")
NOT_AN_INDEX = Outage("the registry's answer is not an index file; a proxy may be in the way")


class Registry(Protocol):
    def address(self) -> str:
        """Where the questions go. Empty for the public registry, which cargo finds by itself."""

    def fetch(
        self, names: Mapping[str, Heard | None], deadline: float
    ) -> dict[str, Heard | Outage]:
        """Asks for each exact spelling, given what was last heard of it, by `time.monotonic()`."""


def without_secrets(text: str) -> str:
    """Leaves out the password and the query of any address in the text."""
    return re.sub(r"(?<=//)[^/\s]*@|\?\S*=\S*", "", text)

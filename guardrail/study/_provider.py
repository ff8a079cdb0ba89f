"""All that a study needs from a model's client."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from guardrail._reply import Reply, Usage

Message = dict[str, str]


class Generation(NamedTuple):
    reply: Reply
    usage: Usage = Usage()


class Provider(Protocol):
    """On a cluster it is pickled, and sent to the workers."""

    def complete(
        self, model: str, messages: Sequence[Message], parameters: Mapping[str, Any]
    ) -> Generation:
        """Makes one call, without retries. A `GuardrailError` stops the whole run."""

    def explain(self, model: str, error: Exception) -> str:
        """What is recorded of a call that failed for good."""

    def prices(self, model: str) -> tuple[float, float] | None:
        """Dollars for a million input and output tokens, if known."""

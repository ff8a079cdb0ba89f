"""A model's answer, free of any provider's format."""

from dataclasses import dataclass
from typing import Any, Literal

Finish = Literal["complete", "cut_off", "refusal", "unreadable"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them: usually JSON, but free text for a custom tool."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Finish = "complete"
    """`unreadable` is a broken-off stream or a response of unknown shape."""


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens - other.input_tokens, self.output_tokens - other.output_tokens
        )

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True, slots=True)
class Completion:
    """One call's result: a reply for each choice, and the provider's own object."""

    replies: tuple[Reply, ...]
    response: Any
    usage: Usage = Usage()
    model: str | None = None

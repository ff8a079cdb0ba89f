"""What was asked and what the model answered, free of any provider's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    extras: tuple[ToolCall, ...] = ()
    """All else that the model wrote, such as commentary. It is read as a call is, and awaits no
    result."""

    @property
    def parts(self) -> tuple[ToolCall, ...]:
        """All that is read besides the text."""
        return self.extras + self.tool_calls

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(part.arguments) for part in self.parts)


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


@dataclass(frozen=True, slots=True)
class Request:
    via: str
    """The way in: `wrap`, `check`, `proxy`, `hook`, `tool` or `study`."""
    model: str | None = None
    messages: Sequence[Any] = ()
    """The conversation in the provider's own format: mostly dicts, sometimes SDK objects."""
    prompt: str = ""
    """The text of the conversation that did not come from the model."""
    conversation: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    remote: bool = False
    """It comes from another machine or user, so no file that it or its reply names is read."""

"""What was asked, as the audit log records it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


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

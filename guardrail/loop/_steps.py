"""What the loop asks for, and what it is told."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from guardrail._artifacts import Subject
from guardrail._reply import Completion, Reply, Usage
from guardrail._report import Judgement

if TYPE_CHECKING:
    from guardrail.defences import Constraint
    from guardrail.gates import Input


@dataclass(frozen=True, slots=True)
class Turn:
    """One of the model's replies, and what we say to it."""

    completion: Completion
    choice: int
    text: str


@dataclass(frozen=True, slots=True)
class Round:
    """A completion as judged. With several choices, the worst one stands for all."""

    completion: Completion
    choice: int
    subject: Subject
    judgement: Judgement
    spent: Usage
    """Over every model call so far."""
    elapsed: float
    reprompt: str | None = None
    fixed: str | None = None

    @property
    def reply(self) -> Reply:
        return self.completion.replies[self.choice]

    @property
    def is_plain_text(self) -> bool:
        """It is one whole answer for a person to read, with no tool call and no JSON to parse."""
        reply = self.reply
        is_json = reply.text.lstrip().startswith(("{", '["', "[{"))
        is_alone = len(self.completion.replies) == 1 and not reply.tool_calls
        return is_alone and reply.finish == "complete" and not is_json


@dataclass(frozen=True, slots=True)
class Strategy:
    """A way of decoding that needs the model's logits. It is applied, or the call fails."""

    name: str
    constraint: "Callable[[], Constraint] | None" = None
    """Makes what watches one reply's names, under `constrained`."""


@dataclass(frozen=True, slots=True)
class Complete:
    """Send the caller's request, with `turns` appended. Answered with a `Completion`."""

    turns: tuple[Turn, ...] = ()
    guidance: str = ""
    """Text to add to the instructions."""
    decoding: Mapping[str, float] = field(default_factory=dict)
    """Sampling parameters, for where the provider takes them and the caller set none."""
    aside: bool = False
    """The reply may not be the one returned, so no part of it is released or cut short."""
    strategy: Strategy | None = None
    bad_words: Callable[[], list[str]] | None = None
    """Gives the phrases for a vLLM server to ban. It may block."""
    question: str = ""
    """Sent alone, in place of the caller's conversation, instructions and tools."""


@dataclass(frozen=True, slots=True)
class Judge:
    """Check the names, then run the gates on what survives. Answered with a `Round`."""

    completion: Completion
    gates: bool = True


@dataclass(frozen=True, slots=True)
class Execute:
    """Run one language's code in the sandbox. Answered with a `Ran` for each input."""

    subject: Subject
    inputs: "Sequence[Input]"


@dataclass(frozen=True, slots=True)
class Rewrite:
    """Put `text` in the reply's place. Answered with a `Completion`, or None if it cannot be."""

    completion: Completion
    choice: int
    text: str


@dataclass(frozen=True, slots=True)
class Record:
    """Log a rejected round, before anything is done about it."""

    round: Round


@dataclass(frozen=True, slots=True)
class Ending:
    """What the loop returns: every round, and why there were no more."""

    rounds: list[Round]
    deciding: Round
    """The last round, unless that one was no answer to the re-prompt or another is better."""
    cause: str = ""
    error: Exception | None = None
    best: Completion | None = None
    """The deciding round's, if it is to be returned though no attempt passed."""


_Result = TypeVar("_Result")
Step = Complete | Judge | Execute | Rewrite | Record
Steps = Generator[Step, Any, _Result]
Generate = Callable[[tuple[Turn, ...]], Steps[Completion]]
"""Gets one reply. A defence may spend several calls on it."""


def ask_once(turns: tuple[Turn, ...]) -> Steps[Completion]:
    completion: Completion = yield Complete(turns)
    return completion

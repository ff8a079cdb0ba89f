"""Text to compile that remembers where each of its lines came from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from guardrail._artifacts import Artifact
from guardrail._report import Finding


class Origin(NamedTuple):
    artifact: Artifact
    line: int

    def finding(self, rule: str, name: str, message: str, column: int = 1) -> Finding:
        line, column = self.artifact.position(self.line, column)
        return Finding(
            rule=rule,
            name=name,
            file=self.artifact.origin,
            line=line,
            column=column,
            message=message,
        )


@dataclass(frozen=True)
class MappedSource:
    lines: tuple[str, ...] = ()
    origins: tuple[Origin | None, ...] = ()
    """None for a line that was added to make the rest compile."""

    @classmethod
    def of(cls, artifact: Artifact) -> Self:
        lines = tuple(artifact.text.split("\n"))
        return cls(lines, tuple(Origin(artifact, row + 1) for row in range(len(lines))))

    @classmethod
    def added(cls, text: str) -> Self:
        lines = tuple(text.split("\n"))
        return cls(lines, (None,) * len(lines))

    def __add__(self, other: "MappedSource") -> "MappedSource":
        return MappedSource(self.lines + other.lines, self.origins + other.origins)

    @cached_property
    def text(self) -> str:
        # A lone surrogate cannot be written to a file.
        return "\n".join(self.lines).encode(errors="replace").decode() + "\n"

    @property
    def start(self) -> Origin:
        return next(origin for origin in self.origins if origin)

    def origin(self, line: int) -> Origin | None:
        return self.origins[max(min(line, len(self.origins)), 1) - 1]

    def line(self, number: int) -> str:
        return self.lines[max(min(number, len(self.lines)), 1) - 1]

    def finding(self, rule: str, name: str, message: str, line: int, column: int) -> Finding:
        origin = self.origin(line)
        if origin is None:
            return self.start.finding(rule, name, message)
        indent = origin.artifact.position(origin.line, 0)[1]
        found = origin.finding(rule, name, message, column)
        return found.model_copy(update={"source_line": " " * indent + self.line(line)})

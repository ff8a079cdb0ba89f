"""A run as it is read back: its events, and the texts that they name."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from guardrail.audit._format import Event, outcome_of

# A module used as a crate is a hallucinated name too, but nobody could register it.
_INVENTING_RULES = ("invented-crate", "near-miss", "foreign-package")


@dataclass(frozen=True, slots=True)
class RecordedRun:
    events: Sequence[Event]
    bodies: Mapping[str, str] = field(default_factory=dict)
    """Contents by digest. Empty in a listing, and without texts where only hashes were kept."""
    damaged: bool = False
    """A content was edited or removed, and is left out."""

    @property
    def request(self) -> Event:
        return self.events[0]

    @property
    def last(self) -> Event:
        return self.events[-1]

    @property
    def id(self) -> str:
        return str(self.request["run"])

    @property
    def attempts(self) -> list[Event]:
        return [event for event in self.events if event["kind"] == "attempt"]

    @property
    def outcome(self) -> str:
        """The verdict, or `failed`, `cancelled` or `unfinished`."""
        return outcome_of(self.last)

    @property
    def model(self) -> str:
        """The model that was asked for, or else the one that answered."""
        served = (each["completion"]["model"] for each in self.attempts if each["completion"])
        return str(self.request["model"] or next(served, None) or "")

    @property
    def keeps_text(self) -> bool:
        return bool(self.request["content"] == "full")

    @property
    def rejected_names(self) -> list[str]:
        findings = (finding for attempt in self.attempts for finding in attempt["findings"])
        return list(
            dict.fromkeys(each["name"] for each in findings if blocks(each) and each["name"])
        )

    @property
    def invented_names(self) -> set[str]:
        findings = (finding for attempt in self.attempts for finding in attempt["findings"])
        return {finding["name"] for finding in findings if finding["rule"] in _INVENTING_RULES}

    @property
    def hallucinated(self) -> bool:
        """Whether the first attempt, which no re-prompt had shaped, names a hallucinated crate."""
        crates = (crate for first in self.attempts[:1] for crate in first["crates"])
        return any(crate["status"] == "hallucinated" for crate in crates)

    @property
    def tokens(self) -> int:
        if self.last["kind"] == "decision":
            return _total(self.last["usage"])
        return sum(tokens_of(attempt) for attempt in self.attempts)

    def value(self, digest: str | None) -> Any:
        return json.loads(self.bodies[digest]) if digest and digest in self.bodies else None

    def values(self, digests: Iterable[str]) -> list[Any]:
        """The contents in order, with each group replaced by its parts."""
        values, unread = [], list(digests)[::-1]
        while unread:
            value = self.value(unread.pop())
            if isinstance(value, list):
                unread += reversed(value)
            elif value is not None:
                values.append(value)
        return values

    def messages(self) -> list[Any]:
        return [value["message"] for value in self.values(self.request["messages"])]

    def artifacts(self, attempt: Event) -> list[Event]:
        return self.values(digest for each in attempt["subjects"] for digest in each["artifacts"])

    def prompt(self, subject: Event) -> str:
        return "".join(self.values(subject["prompt"]))

    def context(self) -> dict[str, Any]:
        return self.value(self.request["context"]) or {}

    def summary(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "time": self.request["time"],
            "via": self.request["via"],
            "model": self.model,
            "verdict": self.outcome,
            "attempts": len(self.attempts),
            "tokens": self.tokens,
            "seconds": self.last.get("seconds"),
            "rejected": self.rejected_names,
            "tags": self.request["tags"],
        }

    def in_full(self) -> dict[str, Any]:
        contents = {digest: self.value(digest) for digest in self.bodies}
        return {**self.summary(), "events": self.events, "contents": contents}


def blocks(finding: Event) -> bool:
    return finding["action"] not in ("allow", "warn")


def tokens_of(attempt: Event) -> int:
    return _total(attempt["completion"]["usage"]) if attempt["completion"] else 0


def verdict_of(attempt: Event) -> str:
    return str(attempt["verdict"]) if attempt["has_code"] else "no code"


def _total(usage: Event) -> int:
    return int(usage["input"] + usage["output"])

"""What the audit commands share: which log, which of its runs, and where the output goes."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from guardrail import GuardrailError
from guardrail.audit import reading
from guardrail.edge import RULES, did_you_mean
from guardrail.files import printable, replacing
from guardrail.languages import SIGNS

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
STANDARD_STREAM = Path("-")


class Style(StrEnum):
    text = "text"
    json = "json"


class Ending(StrEnum):
    passed = "passed"
    blocked = "blocked"
    unverified = "unverified"
    failed = "failed"
    cancelled = "cancelled"


AuditOption = Annotated[
    str | None,
    typer.Option("--audit", metavar="FILE|URL", help="The log, if not the one in the settings."),
]
StyleOption = Annotated[Style, typer.Option("--format", help="How to print the result.")]


def moment(text: str) -> datetime:
    """An age such as `90d`, or a date and time, which is in UTC unless it says otherwise."""
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        given = datetime.fromisoformat(text.strip())
        return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            f"{text!r} is neither an age (30m, 12h, 90d, 4w) nor a date (2026-01-31T09:00)"
        ) from None


def _filter_option(metavar: str, help: str, parser: Callable[[str], Any] | None = None) -> Any:
    return typer.Option(metavar=metavar, help=help, parser=parser, rich_help_panel="Filters")


def _filter(
    since: Annotated[
        datetime | None, _filter_option("WHEN", "From this date in UTC, or age: 7d.", moment)
    ] = None,
    until: Annotated[datetime | None, _filter_option("WHEN", "Before this.", moment)] = None,
    verdict: Annotated[Ending | None, _filter_option("WORD", f"{', '.join(Ending)}.")] = None,
    outcome: Annotated[
        str | None, _filter_option("WORD", f"{', '.join(reading.OUTCOMES)}.")
    ] = None,
    language: Annotated[str | None, _filter_option("NAME", f"{', '.join(SIGNS)}.")] = None,
    model: Annotated[str | None, _filter_option("NAME", "The model asked for or served.")] = None,
    name: Annotated[str | None, _filter_option("CRATE", "A name in any attempt.")] = None,
    rule: Annotated[str | None, _filter_option("ID", "A rule that any attempt broke.")] = None,
    tag: Annotated[list[str] | None, _filter_option("KEY=VALUE", "May be repeated.")] = None,
    via: Annotated[str | None, _filter_option("WAY", "wrap, check, proxy, hook or tool.")] = None,
    conversation: Annotated[str | None, _filter_option("ID", "An agent's session.")] = None,
) -> reading.Filter:
    choices = {
        "rule": (rule, [*RULES]),
        "outcome": (outcome, [*reading.OUTCOMES]),
        "language": (language, [*SIGNS]),
    }
    for option, (word, known) in choices.items():
        if word and word not in known:
            hint = did_you_mean(word, known)
            raise typer.BadParameter(
                f"there is no {option} {word!r}{hint}", param_hint=f"--{option}"
            )
    if any("=" not in each for each in tag or ()):
        raise typer.BadParameter("give it as KEY=VALUE", param_hint="--tag")
    return reading.Filter(
        conversation, name, tag or (), rule, verdict, model, via, since, until, outcome, language
    )


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the filter options, which it receives as one argument, `matching`."""
    filters = inspect.signature(_filter).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "matching"]

    @wraps(command)
    def filtered(**given: Any) -> None:
        matching = _filter(**{name: given.pop(name) for name in filters})
        command(matching, **given)

    signature = inspect.Signature([*own, *filters.values()])
    filtered.__signature__ = signature  # type: ignore[attr-defined]
    filtered.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
    return filtered


def say(text: str) -> None:
    """A terminal that lacks a character gets its escape instead of an error."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def warn(message: str) -> None:
    typer.echo(f"warning: {printable(message)}", err=True)


def write(pieces: Iterable[str], output: Path, log: str) -> None:
    """A file is private to the user, and takes the place of an older one only once it is whole."""
    encoded = (piece.encode() for piece in pieces)
    if output == STANDARD_STREAM:
        for piece in encoded:
            sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        return
    target = output.resolve()
    if target == Path(log).resolve() or (target.exists() and not target.is_file()):
        raise GuardrailError(f"{output} is the log itself or no plain file. Name another with -o")
    try:
        with replacing(target, mode=0o600) as draft:
            draft.writelines(encoded)
    except OSError as error:
        raise GuardrailError(f"cannot write {output}: {error.strerror}") from None
    say(f"Wrote {output}")

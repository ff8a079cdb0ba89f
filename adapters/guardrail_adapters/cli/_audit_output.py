"""Where the audit commands' output goes: the terminal, a pipe or a private file."""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

import typer

from guardrail import GuardrailError
from guardrail.edge import printable

STANDARD_STREAM = Path("-")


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
        with NamedTemporaryFile(dir=target.parent, prefix=".guardrail-", delete=False) as draft:
            try:
                draft.writelines(encoded)
                draft.close()
                Path(draft.name).replace(target)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise GuardrailError(f"cannot write {output}: {error.strerror}") from None
    say(f"Wrote {output}")

"""Bounds on what is checked, each far above real use. Past one, the verdict is never `passed`."""

from itertools import accumulate

from guardrail._errors import LimitExceeded

REPLY_CHARACTERS = 4_000_000
STREAM_EVENTS = 1_000_000
FILE_BYTES = 16_000_000
FILES = 20_000
NESTING = 1_000
DISTINCT_NAMES = 2_000
QUEUED_CHECKS = 200
BACKGROUND_REPLIES = 1_000
REQUEST_BYTES = 32_000_000
# Text within quotes or tags is read once more for each layer around it.
UNWRAPPED_CHARACTERS = 1_000_000
UNWRAPPED_PER_CHARACTER = 4

_STEPS = bytes(1 if byte in b"([{" else 255 for byte in range(256))
_NOT_BRACKETS = bytes(set(range(256)).difference(b"([{}])"))


def excess(what: str, amount: int, limit: int) -> str:
    """What to say if the amount is past the limit, or else nothing."""
    return f"too many {what}: {amount:,}, and the limit is {limit:,}" if amount > limit else ""


def excess_nesting(code: str) -> str:
    steps = code.encode("ascii", "ignore").translate(_STEPS, _NOT_BRACKETS)
    depth = max(accumulate(memoryview(steps).cast("b"))) if steps[NESTING:] else 0
    return excess("nested brackets", depth, NESTING)


def enforce(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise LimitExceeded(excess(what, amount, limit))

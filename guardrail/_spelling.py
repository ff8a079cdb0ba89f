"""Help for a misspelt setting, rule or choice."""

import re
from collections.abc import Iterable


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to end a message with, or nothing when no known word is close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean `{by_lower_case[close[0]]}`?" if close else ""


def nearest_choice(given: object, problem: str) -> str:
    """The same hint, from the choices that pydantic quotes in its message."""
    return did_you_mean(str(given), re.findall("'([^']+)'", problem))

"""Names the slip behind a JSON or TOML syntax error, which a parser only gives the place of."""

import re
import unicodedata

_TOML_PLACE = re.compile(r"\(at line (\d+), column (\d+)\)$")
_BAD_ESCAPE = re.compile(r"escape|hex value", re.IGNORECASE)


def toml_fault(source: object, text: str, problem: str) -> str:
    """The whole message, given what tomllib said."""
    message = f"{source} is not valid TOML: {problem}"
    if not (place := _TOML_PLACE.search(problem)):
        return message
    if _BAD_ESCAPE.search(problem):
        return f"{message}. Put single quotes around a text with `\\`, such as a Windows path."
    slip = slip_at(text, int(place[1]), int(place[2]))
    return f"{message}. {slip}" if slip else message


def slip_at(text: str, line: int, column: int) -> str:
    """A sentence on what stands at that place, or nothing if it is no common slip."""
    written = text.split("\n")[line - 1]
    found = written[column - 1 : column]
    if written.lstrip().startswith("```"):
        return "Remove the Markdown fence."
    if not found.isascii() and not found.isalnum():
        name = unicodedata.name(found, "control character").lower()
        return f"There is a {name} (U+{ord(found):04X}) there: type it again in plain ASCII."
    if found in ("#", "/") and not written[: column - 1].strip():
        return "Remove the comment."
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    if re.search(r",\s*[]}]$", written[:column]) or re.match(r",\s*[]}]", written[column - 1 :]):
        return "Remove the comma before the closing bracket."
    return ""

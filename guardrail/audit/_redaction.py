"""Takes keys, tokens and passwords out of text, and leaves its lines where they were."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

REDACTED = "[redacted]"


class _Shape(NamedTuple):
    hints: tuple[str, ...]
    """Lower-case text, with one of which every match starts. The pattern is tried only there."""
    pattern: str
    """Ends with the group `secret`."""


# Tool arguments are JSON inside a string, so there a line starts after a spelt-out `\n`.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
_QUOTE = r"""(?:\\{0,3}["'`])"""
_KINDS_OF_KEY = ("api", "access", "private", "account", "auth", "master", "signing", "subscription")
_AFTER_KIND_OF_KEY = "|".join(f"(?<={kind})|(?<={kind}[ _-])" for kind in _KINDS_OF_KEY)
_SECRET_WORD = rf"(?i:(?:{_AFTER_KIND_OF_KEY})key|secret|token|passw(?:or)?d|passphrase|bearer)"
_SECRET_NAME = rf"{_SECRET_WORD}(?:[_-]\w{{1,20}})?"
_WRAPPER = r"(?:(?:Some|(?:String|Secret\w{0,9})::(?:from|new))\()"
_SECRET_HINTS = ("key", "secret", "token", "passw", "passp", "bearer")
# `jsonwebtoken = "9.3"` in a manifest, and `secret: Ed25519Key` in a struct, are not secrets.
_NOT_A_VERSION = r"(?![\^~=<>]{0,2}\d+\.[\d*x])"
_NOT_A_TYPE = r"(?!(?:[A-Z][a-z]++\d*+){2,8}\b)"

_SHAPES = (
    _Shape(
        ("private key",),
        r"PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?:[A-Za-z0-9+/=\s\\:,]|-(?!-)){16,}+)",
    ),
    _Shape(("://",), r"""://[^\s/@:"]*+:(?P<secret>[^\s/"]+)(?=@)"""),
    _Shape(("://",), r"://(?P<secret>[\w.%-]{16,}+)(?=[@:][^\s/]{0,12}(?<=@)|@)"),
    _Shape(
        ("sk-", "xai-", "glpat-", "pypi-", "xox", "aiza", "ya29."),
        rf"{_WORD_START}(?P<secret>(?:sk-|xai-|glpat-|pypi-|xox[a-z]-|AIza|ya29\.)[\w-]{{16,}})",
    ),
    _Shape(
        (
            "sk_",
            "rk_live",
            "gsk_",
            "hf_",
            "npm_",
            "github_pat",
            *(f"gh{kind}_" for kind in "pousr"),
        ),
        rf"{_WORD_START}(?P<secret>(?:[sr]k_live|sk_test|gsk|hf|npm|gh[pousr]|github_pat)_"
        r"[A-Za-z0-9]{20}\w*)",
    ),
    _Shape(
        ("akia", "asia", "cio"),
        rf"{_WORD_START}(?P<secret>A[KS]IA[A-Z0-9]{{16}}|cio[A-Za-z0-9]{{32}})\b",
    ),
    _Shape(("eyj",), rf"{_WORD_START}(?<![_-])(?P<secret>eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*)"),
    _Shape(
        ("authorization",),
        rf"(?i:authorization){_QUOTE}?[:=,] ?{_QUOTE}?(?i:bearer|basic|token) "
        r"(?P<secret>[\w.~+/=-]{4,})",
    ),
    _Shape(
        ("key=", "sig=", "signature="), r"(?<=[?&])(?i:key|sig|signature)=(?P<secret>[\w%.~-]{8,})"
    ),
    # NAME = "value", with or without a type between them.
    _Shape(
        _SECRET_HINTS,
        rf"{_SECRET_NAME}{_QUOTE}?(?::[ &'\w]{{1,20}}(?==))?\s{{0,4}}[:=]\s{{0,12}}{_WRAPPER}?"
        rf"""{_QUOTE}{_NOT_A_VERSION}(?P<secret>[^\s"'`\\]{{4,200}}+)(?={_QUOTE})""",
    ),
    # NAME=value, as in a shell, a query or a connection string.
    _Shape(
        _SECRET_HINTS,
        rf"{_SECRET_NAME}={_NOT_A_VERSION}"
        r"""(?P<secret>[^\s"'`\\&;:,()<>{}\[\]$]{4,2000}+)(?![:(])""",
    ),
    # A header, a setting or a sentence, where only its digits tell a value from a word.
    _Shape(
        _SECRET_HINTS,
        rf"{_SECRET_NAME}(?: is| provided)?(?:{_QUOTE}|[ :=(]){{1,5}}(?<!::){_NOT_A_TYPE}"
        rf"{_NOT_A_VERSION}(?=[A-Za-z_+/-]{{0,40}}\d)"
        r"(?P<secret>[\w+/=-]{12,2000}+(?:\.[\w-]{12,2000}+){0,4}+)(?![(<\[!]|::|\.\w)",
    ),
    _Shape(
        ("passw",),
        r"(?i:passw(?:or)?d)(?::| is) (?=[A-Za-z]{0,40}\d)"
        r"(?P<secret>[\w!@#$%^*+-]{6,200}+)(?![:(<])",
    ),
)
_PATTERNS_BY_HINT = {
    hint: [shape.pattern for shape in _SHAPES if hint in shape.hints]
    for hint in (hint for shape in _SHAPES for hint in shape.hints)
}
_SHORTEST = 8
# So no pattern is compiled for a key such as `max_total_tokens`.
_SHORTEST_AFTER_HINT = len(":x@")
_compiled = cache(re.compile)


def may_hold_secret(text: str) -> bool:
    return any(map(text.lower().__contains__, _PATTERNS_BY_HINT))


def redact(text: str) -> str:
    if len(text) < _SHORTEST:
        return text
    parts, done = [], 0
    for start, end in sorted(_secrets_in(text)):
        if start >= done:
            parts += [text[done:start], REDACTED]
        parts.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join([*parts, text[done:]])


def redact_all(value: Any) -> Any:
    """A JSON value with every string redacted, and all text that a key names as a secret."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list | tuple):
        return [redact_all(item) for item in value]
    if isinstance(value, dict):
        return {
            redact(key): REDACTED
            if isinstance(item, str) and _names_secret(key)
            else redact_all(item)
            for key, item in value.items()
        }
    return value


@lru_cache(maxsize=256)
def _names_secret(key: str) -> bool:
    return _compiled(rf"(?:{_SECRET_WORD}|(?i:authorization))$").search(key) is not None


def _secrets_in(text: str) -> Iterator[tuple[int, int]]:
    # Lowering the text as it is could change its length.
    lowered = text[:-_SHORTEST_AFTER_HINT].encode("ascii", "replace").decode().lower()
    for hint in filter(lowered.__contains__, _PATTERNS_BY_HINT):
        for pattern in map(_compiled, _PATTERNS_BY_HINT[hint]):
            at = lowered.find(hint)
            while at >= 0:
                if match := pattern.match(text, at):
                    yield match.span("secret")
                at = lowered.find(hint, match.end() if match else at + 1)

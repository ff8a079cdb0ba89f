"""Finds which file a block is meant for: from its fence, the line above it, or its comments."""

import re

_PATH = r"(?<![\w./\\-])[\w./\\-]{0,200}\w\.rs|(?<![\w./\\-])[\w./\\-]{0,200}Cargo\.toml"
_MENTION = re.compile(rf"(?:{_PATH})(?![\w/]|\.\w)")
_COMMENT = re.compile(
    r"^(?://[/!]?|/\*|#)[ \t=*-]*+(?:(?:file(?: ?name)?|path|in|inside)\b:?[ \t]*+)?"
    rf"[`\"']?({_PATH})[`\"']?(?:[ \t]++file)?[ \t:=*/-]*+(?:\([^\n]*\)|(?<=- )[^\n]*+)?$",
    re.MULTILINE | re.IGNORECASE,
)
_WEB_SITES = ("docs.rs", "tokio.rs", "serde.rs", "rustup.rs", "actix.rs", "rocket.rs", "yew.rs")


def name_in(text: str, suffix: str) -> str | None:
    """The one file with this suffix that the text mentions."""
    if suffix not in text:
        return None
    names = {
        _tidy(name)
        for word in text.split()
        if suffix in word and "://" not in word
        for name in _MENTION.findall(word)
        if name.endswith(suffix) and name not in _WEB_SITES
    }
    longest = max(names, key=len, default="")
    return longest if names and all(longest.endswith(name) for name in names) else None


def name_above(prose: str, suffix: str) -> str | None:
    """The file that the last line of the prose names."""
    prose = prose.rstrip()
    return name_in(prose[prose.rfind("\n") + 1 :], suffix)


def names_in_comments(code: str) -> list[tuple[int, str]]:
    """Each comment that starts a file, such as `// src/main.rs`, with its offset."""
    if ".rs" not in code:
        return []
    return [(each.start(), _tidy(each[1])) for each in _COMMENT.finditer(code) if ".rs" in each[1]]


def _tidy(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")

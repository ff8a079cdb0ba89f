"""Finds which file a block is meant for: from its fence, the line above it, or its comments."""

import re

_PATH = r"(?<![\w./\\-])[\w./\\-]{0,200}\w\.rs|(?<![\w./\\-])[\w./\\-]{0,200}Cargo\.toml"
_MENTION = re.compile(rf"(?:{_PATH})(?![\w/]|\.\w)")
_COMMENT = re.compile(
    r"^(?://[/!]?|/\*|#)[ \t=*-]*+(?:(?:file(?: ?name)?|path|in|inside)\b:?[ \t]*+)?"
    rf"[`\"']?({_PATH})[`\"']?(?:[ \t]++file)?[ \t:=*/-]*+(?:\([^\n]*\)|(?<=- )[^\n]*+)?$",
    re.MULTILINE | re.IGNORECASE,
)
_HEADING = re.compile(r"^(?:#++ .*+|\*\*[^*\n]++\*\*:?|`[^`\s]++`:?)[ \t]*+$", re.MULTILINE)
_INLINE_MODULE = re.compile(r"\s*+(?:pub )?mod (\w++) ?\{")
_MODULE_OPENS = re.compile(r"\bmod \w++ ?\{\s*+$")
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
    """The file that the last line of the prose leads in to, or else that its last heading names."""
    if suffix not in prose:
        return None
    last = prose.rstrip().rpartition("\n")[2].rstrip("*_ ")
    headings = _HEADING.findall(prose)
    by_line, by_heading = name_in(last, suffix), name_in("".join(headings[-1:]), suffix)
    leads_in = by_line and (last.endswith(":") or by_line.endswith(by_heading or ""))
    return by_line if leads_in else by_heading


def names_in_comments(code: str) -> list[tuple[int, str]]:
    """Each comment that starts a file, such as `// src/main.rs`, with its offset."""
    if ".rs" not in code:
        return []
    comments = (each for each in _COMMENT.finditer(code) if ".rs" in each[1])
    return [(each.start(), _tidy(each[1])) for each in comments if not _is_inline(each)]


def _is_inline(comment: re.Match[str]) -> bool:
    """Whether it only says which file an inline module could be moved to."""
    code, stem = comment.string, re.split(r"[/\\]", comment[1].removesuffix(".rs"))[-1]
    module = _INLINE_MODULE.match(code, comment.end())
    before = code[max(comment.start() - 200, 0) : comment.start()]
    return (module is not None and module[1] == stem) or _MODULE_OPENS.search(before) is not None


def _tidy(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")

"""Reads what is said around a block: which file it is, and whether it is expected to fail."""

import re
from functools import cache

from guardrail._lazy_regex import lazy_regex
from guardrail.replies._blocks import Block
from guardrail.replies._languages import Kind, Patterns
from guardrail.replies._search import holds_any

_HEADING = lazy_regex(r"^(?:#++ .*+|\*\*[^*\n]++\*\*:?|`[^`\s]++`:?)[ \t]*+$", re.MULTILINE)
_COMMENT = (
    r"^(?://[/!]?|/\*|#)[ \t=*-]*+(?:(?:file(?: ?name)?|path|in|inside)\b:?[ \t]*+)?"
    r"[`\"']?(%s)[`\"']?(?:[ \t]++file)?[ \t:=*/-]*+(?:\([^\n]*\)|(?<=- )[^\n]*+)?$"
)

_FAILS = (
    r"(?:(?:does|will|would|wo) ?n[o']t compile|(?:will fail|fails?) to compile"
    r"|(?:gives|causes|produces|is|results in) a compil\w++(?:[- ]time)? error)"
)
_VERDICT = rf"(?:{_FAILS}|broken|wrong|incorrect|invalid|compil\w++(?:[- ]time)? error)"
_LABEL = lazy_regex(
    rf"\W*+(?:(?:before|original|example|problem)(?: code)?\W++)?{_VERDICT}"
    rf"(?: (?:code|version|example|way))?(?:\W++{_FAILS})?\W*+|[^\w❌]*+❌[^✅]*+",
    re.IGNORECASE,
)
_SENTENCE = lazy_regex(
    rf"(?:^\W*+|[.,] )(?:this|the following|the \w++ below)(?: \w++){{0,2}} {_FAILS}"
    r"(?:,? because [^.;:—]*+)?[*_]*+:[*_]*+$",
    re.IGNORECASE,
)
_SIGNS_OF_FAILURE = ("compil", "broken", "wrong", "incorrect", "invalid", "❌")
_REMEDY = lazy_regex(r"\b(?:fix\w*+|instead|so|try|use|correct\w*+|here)\b", re.IGNORECASE)
_LONGEST = 300


def expects_error(block: Block) -> bool:
    """Whether the words above present it as code that does not compile: "**Before (broken):**"."""
    line = block.lead_in.replace("\u2019", "'")[-_LONGEST:]
    if not holds_any(line.lower(), _SIGNS_OF_FAILURE):
        return False
    found = _LABEL.fullmatch(line) or _SENTENCE.search(line)
    return found is not None and not _REMEDY.search(found[0])


def source_name(block: Block, language: Patterns) -> str | None:
    return name_in(block.info, language, "source") or _name_above(block, language, "source")


def manifest_name(block: Block, language: Patterns) -> str | None:
    return (
        name_in(block.info, language, "manifest")
        or _name_above(block, language, "manifest")
        or name_in(block.text.partition("\n")[0], language, "manifest")
    )


def name_in(text: str, language: Patterns, kind: Kind) -> str | None:
    """The one file of this kind that the text mentions."""
    if not language.may_name(text, kind):
        return None
    names = set(map(_tidy, language.files_in(text, kind)))
    longest = max(names, key=len, default="")
    return longest if names and all(longest.endswith(name) for name in names) else None


def names_in_comments(code: str, language: Patterns) -> list[tuple[int, str]]:
    """Each comment that starts a source file, with its offset."""
    if not language.may_name(code, "source"):
        return []
    comments = filter(language.reader.starts_file, _comment(language).finditer(code))
    return [(each.start(), _tidy(each[1])) for each in comments]


def _name_above(block: Block, language: Patterns, kind: Kind) -> str | None:
    """The file that the last line of the prose leads in to, or else that its last heading names."""
    if not language.may_name(block.above, kind):
        return None
    last, heading = block.lead_in.rstrip("*_ "), "".join(_HEADING.findall(block.above)[-1:])
    by_line, by_heading = name_in(last, language, kind), name_in(heading, language, kind)
    leads_in = by_line and (last.endswith(":") or by_line.endswith(by_heading or ""))
    return by_line if leads_in else by_heading


@cache
def _comment(language: Patterns) -> re.Pattern[str]:
    return re.compile(_COMMENT % f"(?-i:{language.path('source')})", re.MULTILINE | re.IGNORECASE)


def _tidy(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")

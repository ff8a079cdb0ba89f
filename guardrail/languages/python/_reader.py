"""Decides which of a reply's blocks are Python or its manifests, and reads the prompt `>>>`."""

import re
from collections.abc import Iterator

from guardrail.languages._language import Reader
from guardrail.languages.python import SIGNS
from guardrail.languages.python._source import parse, without_magics
from guardrail.replies import Block, Kind, typed_after

# Lines that no other language has.
_OWN_LINE = re.compile(
    r"^[ \t]*+(?:>>> )?(?:from [\w.]++ import [\w(*]|(?:async )?def \w++\(.*:[ \t]*+(?:#.*)?$"
    r"|class \w++(?:\(.*\))?:$|import [\w.]++ as \w++$|[%!]pip3? install )",
    re.MULTILINE,
)
_IMPORT = re.compile(r"^(?:>>> )?import [\w.]++(?:, ?[\w.]++)*+[ \t]*+(?:$|#|; ?\w)", re.MULTILINE)
_ANYWHERE = re.compile(
    r"\bfrom [a-z_][\w.]*+ import (?:[A-Z(*]|\w++(?:$|,|\\n|;))|\bimport \w++ as \w++$",
    re.MULTILINE,
)
_IMPORTED_AND_USED = re.compile(r"(?ms)^import ([a-z_]\w*+)$.{0,400}?\b\1\.\w++\(")
_LONG_STRING = re.compile(r"(?s)(\"\"\"|''').*?\1")
_CALL = re.compile(r"^[\w.]++(?:\(| = .*\w\()", re.MULTILINE)
_SENTENCE = re.compile(
    r"^(?:[A-Z][a-z'\u2019]*+[,.!:]?(?: [^\s=(+*|]|$)|[-*] |\*\*|\d++\. |`|[^\x00-\x7f])[^\n]*+",
    re.MULTILINE,
)
_TABLE = re.compile(
    r"^[ \t]*+(?:\[(?:project[.\]]|build-system|dependency-groups|tool\.(?:poetry|uv|pdm|"
    r"hatch|tox|pixi)|"
    r"(?:dev-)?packages\]|options[.\]])|dependencies *= *\[\s*[\"'])",
    re.MULTILINE,
)
_ENTRY = r"[A-Za-z][\w.-]*+(?:\[[\w, -]*+\])?(?: ?[<>=~!]=? ?\d[^\n]*+| @ \S++| *+[;#][^\n]*+)?"
_LIST = re.compile(rf"(?:[ \t]*+(?:{_ENTRY}|(?:#|--?[a-z]|git\+)[^\n]*+)?[ \t]*+(?:\n|\Z))++")
_PINNED = re.compile(r"^[ \t]*+[A-Za-z][\w.-]++(?:\[.*\])?[=>~]=\d++\.\d", re.MULTILINE)
_POETRY_ENTRY = re.compile(r'\s*+[\w.-]++ = "\^\d')
_FILE = re.compile(r"requirements[\w-]*+\.(?:txt|in)\b")
_SECTION = re.compile(rf"^#+ *{_FILE.pattern}:?\n(?:{_ENTRY}[ \t]*+(?:\n|\Z))++", re.MULTILINE)
_CONDAS_PIP = re.compile(r"^( *+)- pip: *+\n((?:\1 ++[-#][^\n]*+(?:\n|\Z))++)", re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*+(?:>>>|\.\.\.)(?: |$)")


def _classify(block: Block, is_topic: bool) -> Kind | None:
    label, text = block.label, block.text
    may_list = label in ("", "sh", "diff", SIGNS.name) or label in SIGNS.manifest_labels
    if may_list and (_is_list(block) or (label != "sh" and _is_table(text))):
        return "manifest"
    if may_list and "pyproject.toml" in block.above[-200:] and _POETRY_ENTRY.match(text):
        return "manifest"
    if label == SIGNS.name:
        return "source"
    if label not in ("", "diff", "sh") or (label != "diff" and "<<" in text.partition("\n")[0]):
        return None
    if label == "sh":
        return "source" if not block.may_print and _is_source(text) and _parses(text) else None
    return "source" if _is_source(text) or (is_topic and _is_likely(text)) else None


def _is_list(block: Block) -> bool:
    if not _LIST.fullmatch(block.text):
        return False
    above = block.above.rstrip()[-200:].rpartition("\n\n")[2]
    is_named = _FILE.search(f"{above} {block.info} {block.text[:60]}") and block.label != "sh"
    is_named = is_named or (
        "requirements" in above.lower() and bool(re.search(r"\w>=", block.text))
    )
    return bool(is_named or _PINNED.search(block.text) or block.label == "requirements")


def _is_table(text: str) -> bool:
    return bool(_TABLE.search(text)) and not _is_source(text)


def _is_source(text: str) -> bool:
    # Code that stands only in a string is left for the reader of strings.
    bare = _LONG_STRING.sub("", text)
    return bool(_OWN_LINE.search(bare) or (_IMPORT.search(bare) and _parses(text)))


def _is_likely(text: str) -> bool:
    if _ANYWHERE.search(text):
        return False
    return bool(_IMPORT.match(text.lstrip()) or (_CALL.search(text) and _parses(text)))


def _parses(text: str) -> bool:
    return not parse(without_magics(_as_compiled(text))).root.has_error


def _source_in_prose(text: str) -> str | None:
    if not (_OWN_LINE.search(text) or _IMPORT.search(text)):
        return None
    code = text if _parses(text) else _SENTENCE.sub("", text)
    return code if _is_source(code) or _IMPORT.match(code.lstrip()) else None


def _resembles(text: str) -> bool:
    return "import " in text and bool(_ANYWHERE.search(text) or _IMPORTED_AND_USED.search(text))


def _manifests_among(block: Block) -> Iterator[Block]:
    for pattern, group in ((_SECTION, 0), (_CONDAS_PIP, 2)):
        sections = pattern.finditer(block.text)
        yield from block.parts((each.start(group), each[group].rstrip()) for each in sections)


def _is_source_file(text: str) -> bool:
    """Its fences stand in strings, so no fence comes before the first long string."""
    first_string = min((at for mark in ('"""', "'''") if (at := text.find(mark)) >= 0), default=-1)
    return 0 <= first_string < text.find("```") and _is_source(text) and _parses(text)


def _as_compiled(code: str) -> str:
    """Of an interactive session, only what was typed."""
    if not code.lstrip().startswith(">>>"):
        return code
    return typed_after(_PROMPT, code)


READER = Reader(
    classify=_classify,
    source_in_prose=_source_in_prose,
    manifests_among=_manifests_among,
    is_source_file=_is_source_file,
    as_compiled=_as_compiled,
    resembles=_resembles,
)

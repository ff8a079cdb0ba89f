"""Decides which of a reply's blocks are JavaScript, or its manifests."""

import re

from guardrail.files import blanked
from guardrail.languages._language import Reader
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.reading._imports import requests_in
from guardrail.languages.javascript.reading._syntax import is_component, parse
from guardrail.replies import Block, Kind

# No other language has these lines. Go's `import "fmt"` and Ruby's `require("x")` are not here.
_IMPORT_LINE = re.compile(
    r"""^[ \t]*+(?:(?:(?:im|ex)port\b[\w$ ,*{}]{1,400}?|\}[ \t]*+)\bfrom[ \t]*+["'][^"'\n]++["']"""
    r"""|(?:(?:const|let|var)\b[\w$ ,:{}\[\]]{1,400}+|\}[ \t]*+)=[ \t]*+"""
    r"""(?:require|await import)\(["'`])[^\n]*+""",
    re.MULTILINE,
)
# The same in the middle of a line, or with its quotes escaped. Inline code is only a mention.
_QUOTED_IMPORT = re.compile(
    r"""(?<!`)(?:import [\w$ ,*{}]{1,200}? from"""
    r"""|(?:const|let|var) [\w$ ,:{}]{1,200}= ?require\() ?"""
    r"""(?:\\*+["']|&(?:quot|#\w++);)[@\w]"""
    r"""|"(?:d|devD)ependencies\\*+": ?\{(?:\s|\\++n)*+\\*+"[@\w][^"\n]*+": ?\\*+"[\^~]\d"""
)
_OWN_WORDS = re.compile(r"\bconsole\.log\(|\bmodule\.exports\b|^export default |\) => \{", re.M)
_MANIFEST_KEY = re.compile(
    r'"(?:(?:d|(?:dev|peer|optional)D)ependencies|compilerOptions|scripts)"\s*+:\s*+\{'
)
_ENTRY = re.compile(r'\s*+"[^"\n]++"\s*+:\s*+"')
_STARTS_AS_JSON = re.compile(r'(?:\s|//[^\n]*+|\.\.\.)*+(?:\{(?:\s|//[^\n]*+|\.\.\.,?)*+)?"')
# Unity, vcpkg, Composer and .NET keep their own dependencies in JSON.
_OTHER_MANIFEST = re.compile(r'"com\.unity\.|"require(?:-dev)?"\s*:|"frameworks"\s*:|vcpkg')
_JSON_FILE = re.compile(r"[\w.-]{1,60}\.json\b")
_TABLE = re.compile(r'^[ \t]*+"(?:d|devD)ependencies"\s*+:\s*+\{[^{}]*+\}', re.MULTILINE)
_PAGES = ("html", "xml", "htm")
_PROMPT = re.compile(r"^>(?= )", re.MULTILINE)


def _classify(block: Block, is_topic: bool) -> Kind | None:
    label, text = block.label, block.text
    if label in (SIGNS.name, "", "diff", *SIGNS.manifest_labels) and _STARTS_AS_JSON.match(text):
        if _is_manifest(block):
            return "manifest"
        if label != SIGNS.name:
            return None
    if label == SIGNS.name:
        return "source"
    # Tags or fences around the code are for the general reader to take off.
    if "```" in text or (text.lstrip().startswith("<") and not is_component(text)):
        return None
    if label in _PAGES:
        # With an import map, the page itself says where each name comes from.
        is_module = is_component(text) and "importmap" not in text and _has_import_line(text)
        return "source" if is_module else None
    if label in ("", "diff", "sh") and block.may_print:
        return "source" if _IMPORT_LINE.match(text.lstrip()) else None
    if _has_import_line(text):
        is_plain = label in ("", "diff") and any(requests_in(text, None))
        return "source" if is_plain or not parse(text).root.has_error else None
    is_likely = label == "" and is_topic and _OWN_WORDS.search(text)
    return "source" if is_likely and not parse(text).root.has_error else None


def _has_import_line(text: str) -> bool:
    is_hinted = "from" in text or "require(" in text or "import(" in text
    return is_hinted and _IMPORT_LINE.search(text) is not None


def _resembles(text: str) -> bool:
    is_hinted = "import " in text or "require(" in text or "ependencies" in text
    return is_hinted and _QUOTED_IMPORT.search(text) is not None


def _is_manifest(block: Block) -> bool:
    if _OTHER_MANIFEST.search(block.text):
        return False
    named = _JSON_FILE.findall(f"{block.lead_in[-300:]} {block.info}")
    has_table = _MANIFEST_KEY.search(block.text) is not None
    if not named:
        return has_table
    return any(map(SIGNS.is_manifest, named)) and bool(has_table or _ENTRY.match(block.text))


def _source_in_prose(text: str) -> str | None:
    if not _has_import_line(text):
        return None
    if not parse(text).root.has_error:
        return text
    lines = text.split("\n")
    return "\n".join(line if _IMPORT_LINE.match(line) else blanked(line) for line in lines)


def _manifests_among(block: Block) -> list[Block]:
    """`"dependencies": {…}` with no fence, or under the source in one fence."""
    text = block.text
    if block.label == SIGNS.name and not parse(text).root.has_error:
        return []
    return [*block.parts((each.start(), each[0]) for each in _TABLE.finditer(text))]


def _is_source_file(text: str) -> bool:
    return bool(_IMPORT_LINE.match(text.lstrip())) and not (
        "\n```" in text or parse(text).root.has_error
    )


READER = Reader(
    classify=_classify,
    source_in_prose=_source_in_prose,
    manifests_among=_manifests_among,
    resembles=_resembles,
    is_source_file=_is_source_file,
    as_compiled=lambda code: _PROMPT.sub(" ", code) if code.startswith("> ") else code,
)

"""Reads the task from a prompt: the user's program, and what the reply may change in it."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Literal

from guardrail.languages.rust._lexer import masked
from guardrail.languages.rust.verus._items import Item, items_in
from guardrail.languages.rust.verus._trust import is_trusted

# A contract follows its signature, and is no sentence: "fn f(s: &str) ensures that it is valid".
_VERUS = re.compile(
    r"""\bverus\s*! | \#\[(?:verus_spec|verus_verify|verifier)\b
      | \b(?:spec|proof|axiom)\s+fn\s+\w+\s*[(<]
      | \bfn\s+\w+[^{;]{0,2000}?\)\s*+(?:->\s*+[^\s{;]++(?:(?<=,)\ [^\s{;]++)*+\s*+)?
        (?:where\b[^{;]{0,200}?)?(?:ensures|requires)\s++
        (?=(?:if|match|true|false)\b|\w++\s*+[,{]|[!(*&\#-]
          |\w++(?:[(\[@]|\.\w|::|\s*+[-+*/%<>=!|&]|\ (?:as|is|matches)\ [A-Ziun]))
    """,
    re.VERBOSE,
)
_FENCED = re.compile(r"(`{3,}+|~{3,}+)(?:[\w,+-]*+[ \t]*+\r?\n)?(.*?)(?:\1|\Z)", re.DOTALL)
_CODE_START = re.compile(
    r"\bverus\s*+!\s*+\{|#\[verus_|#\[verifier|^[ \t]*+(?:pub )?(?:impl|trait)\b[^\n.]*\{"
    r"|^[ \t]*+(?:pub )?(?:(?:struct|enum) \w+[^\n.]*\{|const \w+:)"
    r"|\b(?:(?:spec|proof) )?fn \w+ ?[(<]",
    re.MULTILINE,
)
_CODE_END = re.compile(
    r"[(\[{]|[)\]}]|`|[.?](?=\s+[A-Z]|\s*\Z)|\n[ \t\r]*+\n(?!\s*+(?:\{|requires|ensures))"
)
# `5 |     ensures r > 0,` is Verus quoting the program, and not more of it.
_QUOTED_BY_A_TOOL = re.compile(r"^[ \t]*+\d++ \|.*", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?]\s|\n\s*\n")

_EXAMPLE = re.compile(
    r"\b(?:examples?|for instance|e\.g|samples?|reference|like (?:this|so)|style|syntax|demo\w*)\b",
    re.IGNORECASE,
)
_ORDER = re.compile(r"\b(?:prove|verify|complete|finish|fix|repair|now|task|my)\b", re.IGNORECASE)
_FORBIDDEN = re.compile(
    r"(?:\b(?:not|never|without|no|avoid|keep|leave|preserve)\b|n['\u2019]t\b)"
    r"(?:(?!\bbut\b)[^.;\n])*",
    re.IGNORECASE,
)
_CHANGE = r"\b(?:add|fix|correct|missing|wrong|change|write|update|relax|weaken|strengthen|mend)\w*"
_NEAR = r"(?:\W++(?!proof|invariant|so\b|that\b|to\b|for\b|meet|satisf|match)\w++){0,4}?\W++"
_SPECIFICATION = (
    r"(?:p(?:re|ost)-?conditions?|requires|ensures|spec(?:ification)?s?|contracts?"
    r"|signatures?|parameters?|types?|constants?)\b"
)
_MENDS_SPECIFICATION = re.compile(
    rf"{_CHANGE}{_NEAR}{_SPECIFICATION}|\b{_SPECIFICATION} (?:is|are|may be) (?:wrong|missing|too)",
    re.IGNORECASE,
)
_MENDS_CODE = re.compile(
    r"\b(?:implement|rewrite|refactor|optimi[sz]e|bugs?|buggy|faster)\b"
    rf"|(?:{_CHANGE}|\brepair|\bcomplete|\bfinish|\bfill){_NEAR}"
    r"(?:code|body|bodies|implementation|function|program|algorithm|overflow)\b"
    r"(?! with (?:proof|invariant))",
    re.IGNORECASE,
)
_ADDS_PROOF = re.compile(
    r"\b(?:add|insert|write|complete|fill)\w*(?:\W++\w++){0,3}?\W++"
    r"(?:proofs?|invariants?|annotations?)\b[^.;\n]*?\b(?:to|for|in|of)\b[^.;\n]*",
    re.IGNORECASE,
)
_PROOF = re.compile(r"\b(?:proofs?|prove|invariants?|annotat\w+|lemmas?)\b", re.IGNORECASE)
_KEEPS_CODE = re.compile(r"\b(?:code|body|implementation|program|logic)\b", re.IGNORECASE)
_MENDS_PROOF = re.compile(r"\b(?:fix|repair|correct|mend|fails?|failing|wrong)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Leave:
    """What the user's words allow a reply to change."""

    code: Literal["yes", "no", "unsaid"]
    specification: bool
    proof: bool


def leave_in(prompt: str) -> Leave:
    prose = " ".join(text for text, is_code in _parts(prompt) if not is_code)
    asked, forbidden = _FORBIDDEN.sub(".", prose), " ".join(_FORBIDDEN.findall(prose))
    code: Literal["yes", "no", "unsaid"] = "no" if _PROOF.search(asked) else "unsaid"
    is_kept = re.search(r"\b(?:chang|modif|touch|alter|edit|keep|leave|preserve)", forbidden, re.I)
    if is_kept and _KEEPS_CODE.search(forbidden):
        code = "no"
    elif _MENDS_CODE.search(_ADDS_PROOF.sub(".", asked)):
        code = "yes"
    return Leave(code, bool(_MENDS_SPECIFICATION.search(asked)), bool(_MENDS_PROOF.search(asked)))


def programs_in(prompt: str, answered: Set[str]) -> list[list[Item]]:
    """The Verus code that sets the task. `answered` is the functions that the reply defines."""
    tasks: list[list[Item]] = []
    examples: list[list[Item]] = []
    lead, is_example = "", False
    for text, is_code in _parts(prompt) if _VERUS.search(prompt) else ():
        if not is_code:
            lead += text
            continue
        if lead.strip():
            # The sentence before it decides. A label such as "Output:" goes on with the last one.
            last = _SENTENCE_END.split(lead.strip())[-1][-300:]
            is_label = len(last.split()) < 3 and is_example
            is_example = bool(_EXAMPLE.search(last) or is_label) and not _ORDER.search(last)
        lead = ""
        if _VERUS.search(masked(text)):
            (examples if is_example else tasks).append(given_in(text))
    # An example binds the reply only where the reply takes up a function that it alone has.
    taken_up = answered - set().union(*map(functions_of, tasks))
    proved = ([item for item in each if not is_trusted(item)] for each in examples)
    bound = (
        each for each, own in zip(examples, proved, strict=True) if functions_of(own) & taken_up
    )
    return [*bound, *tasks]


def given_in(text: str) -> list[Item]:
    """Verus's syntax is often shown without its macro."""
    items = items_in(text)
    is_bare = not any(item.is_verified for item in items) and any(
        item.contract or item.mode != "exec" or "verifier" in item.marks for item in items
    )
    return items_in(text, in_macro=True) if is_bare else items


def functions_of(items: list[Item]) -> set[str]:
    return {item.name for item in items if item.kind == "fn"} - {"main"}


def _parts(prompt: str) -> Iterator[tuple[str, bool]]:
    """Its prose and its code in turn, with True for code."""
    prompt, done = _QUOTED_BY_A_TOOL.sub("", prompt), 0
    for fence in _FENCED.finditer(prompt):
        yield from _unfenced(prompt[done : fence.start()])
        yield fence[2], True
        done = fence.end()
    yield from _unfenced(prompt[done:])


def _unfenced(text: str) -> Iterator[tuple[str, bool]]:
    code, done = "", 0
    while start := _CODE_START.search(text, done):
        if text[done : start.start()].replace("pub", "").replace("open", "").strip():
            yield from [(code, True)] * bool(code)
            yield text[done : start.start()], False
            code = ""
        done = _end_of_code(text, start.start())
        code += text[start.start() : done] + "\n"
    yield from [(code, True)] * bool(code)
    yield text[done:], False


def _end_of_code(text: str, start: int) -> int:
    """Outside brackets, code ends with its body, its sentence or its paragraph."""
    depth, code = 0, re.sub(r"//.*", lambda comment: " " * len(comment[0]), text[start:])
    for mark in _CODE_END.finditer(code):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        is_last = mark[0] == "}" and not re.match(r"\s*(?:else|[,{&|=])", code[mark.end() :][:80])
        if depth <= 0 and (is_last or mark[0] not in "([{)]}"):
            return start + (mark.end() if is_last else mark.start())
    return len(text)

"""Reads whether the words above a block present it as code that does not compile."""

import re

_FAILS = (
    r"(?:(?:does|will|would|wo) ?n[o']t compile|(?:will fail|fails?) to compile"
    r"|(?:gives|causes|produces|is|results in) a compil\w++(?:[- ]time)? error)"
)
_VERDICT = rf"(?:{_FAILS}|broken|wrong|incorrect|invalid|compil\w++(?:[- ]time)? error)"
_LABEL = re.compile(
    rf"\W*+(?:(?:before|original|example|problem)(?: code)?\W++)?{_VERDICT}"
    rf"(?: (?:code|version|example|way))?(?:\W++{_FAILS})?\W*+|[^\w❌]*+❌[^✅]*+",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    rf"(?:^\W*+|[.,] )(?:this|the following|the \w++ below)(?: \w++){{0,2}} {_FAILS}"
    r"(?:,? because [^.;:—]*+)?[*_]*+:[*_]*+$",
    re.IGNORECASE,
)
_REMEDY = re.compile(r"\b(?:fix\w*+|instead|so|try|use|correct\w*+|here)\b", re.IGNORECASE)
_LONGEST = 300


def says_it_fails(prose: str) -> bool:
    line = prose.rstrip().rpartition("\n")[2].replace("\u2019", "'")[-_LONGEST:]
    found = _LABEL.fullmatch(line) or _SENTENCE.search(line)
    return found is not None and not _REMEDY.search(found[0])

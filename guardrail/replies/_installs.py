"""Finds install commands outside a script, by their own first words."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex
from guardrail.files import table_rows
from guardrail.languages import language_named
from guardrail.replies._languages import Languages
from guardrail.replies._search import holds_any
from guardrail.replies._shell_programs import TALKERS

_WORD = lazy_regex(
    r"""(?:[ \t]|\\[ \t]*+\n)++(?![#<>]|//|\*[*/]|\d>)
    ((?:"[^"\n]*+"|'[^'\n]*+'|\$\([^()\n]*+\)|(?<=\w)'[a-z]|
    [^\s`;&|()"'\\<\u2e80-\uffef])++)""",
    re.VERBOSE,
)
_CUE = lazy_regex(
    r"(?:[:$%!>(&;|\"'*]|\b(?:run|execute|type|try|do|with|via|using))\s*+$",
    re.IGNORECASE,
)
_WITHDRAWS = lazy_regex(
    r"(?i)\b(?:remov|delet|drop|replac|chang|instead|rather|wrong|mistak|incorrect|invalid|previous"
    r"|earlier|never\b|not\b|no\b)|n['\u2019]t\b"
)
# "If it is not there, add `x`"    "Replace `x` with `y`"
_ASKS = lazy_regex(
    r"(?i)(?:(?<!not )(?<!n't )(?<!never )\b(?:add|use|run)|\b(?:with|to|by))[ :`]*+$"
)
_SENTENCE_END = lazy_regex(r"\n|[.!?;]\s")
_NEW_COMMAND = lazy_regex(r"&&|\|\||[;|]|\b(?:RUN|run:|then)\s")
# "why cargo install hangs"    "the npm install log"
_INTRODUCES_A_TOPIC = lazy_regex(
    r"(?i)\b(?:the|an?|your|my|why|when|if|whether|because|that|of|about|how|what|does|is|for|in"
    r"|on|from|after|before|while|since|until|each|every|this)\s++$"
)
_INFLECTED = lazy_regex(r"[a-z]+(?:s|ed|ing|ly)")
# pip.exe install a    $(PIP) install a    npm i a@${{ matrix.version }}    run: >
_SPELLING = lazy_regex(
    r"(?P<suffix>\.(?:exe|cmd)(?= ))|\$[({](?P<variable>[A-Z]{3,6})[)}](?= [a-z])"
    r"|(?P<expression>\$\{\{[^{}\n]*+\}\})"
    r"|(?<=: >)-?\n(?P<margin> ++)[^\n]*+(?:\n(?P=margin)[^\n]++)++"
)
_REMARK_MARKS = ("//", "REM", "or")
_PUNCTUATION = ".,:!?*"
_REACH = 200


class Install(NamedTuple):
    start: int
    text: str
    before: str
    """What precedes it on its line."""
    is_doubtful: bool = False
    """Its arguments may as well be the sentence's next words."""

    @property
    def is_quoted(self) -> bool:
        return self.before.count("`") % 2 == 1 and "```" not in self.before


def installs_in(text: str, languages: Languages, *, is_code: bool = False) -> Iterator[Install]:
    """With the commands that create a package, since that name is then the user's own."""
    position = 0
    if holds_any(text, (".exe ", ".cmd ", "$", ": >")):
        text = _SPELLING.sub(partial(_respelled, languages), text)
    if not holds_any(text, languages.installer_hints):
        return
    while opening := languages.command_after(text, position):
        start = opening.start()
        before = text[max(start - _REACH, 0) : start].rpartition("\n")[2]
        found = Install(start, "", before)
        is_whole = found.is_quoted or (
            is_code and not _NEW_COMMAND.split(before)[-1].strip(" \t-@")
        )
        words, position, is_cut = _arguments(text, opening.end(), is_code=is_whole)
        if not words or _is_said(before):
            continue
        sentence = _SENTENCE_END.split(before)[-1]
        # "Using npx ensures the latest version"
        if is_cut and not is_whole and opening[0].isalpha() and _is_verb(sentence, words[0]):
            continue
        if is_whole or _is_meant(sentence, before, words, is_cut):
            yield found._replace(text=text[start:position])
        elif not is_code and _may_be_meant(sentence, text[start:position], words, languages):
            yield found._replace(text=text[start:position], is_doubtful=True)


def before_english(words: Sequence[str]) -> Sequence[str]:
    """For a line of a script. One such word may be a package's name; two are a sentence."""
    words = [*takewhile(lambda word: word not in _REMARK_MARKS, words)]
    english = [at for at, word in enumerate(words) if is_english(word)]
    return words[: english[0]] if english[1:] else words


def is_english(word: str) -> bool:
    return word.lower().rstrip(_PUNCTUATION) in _english() or not word[:1].isascii()


def sentence_at(text: str, start: int, end: int) -> tuple[str, str]:
    """What a sentence has before and after some of its words."""
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]


def withdraws(before: str, after: str = "") -> bool:
    """Whether a sentence takes code back, as "I removed `x`" and "`x` does not exist" do."""
    if _ASKS.search(before):
        return False
    return bool(_WITHDRAWS.search(before) or _WITHDRAWS.search(after.partition("`")[0]))


def _arguments(text: str, end: int, *, is_code: bool) -> tuple[list[str], int, bool]:
    """The words, where they end, and whether a sentence goes on or ends there."""
    words: list[str] = []
    while word := _WORD.match(text, end):
        bare = word[1].rstrip(_PUNCTUATION) if word[1][-2:] != "=*" else word[1]
        is_value = bool(words) and words[-1].startswith("--")
        # No sentence ends with "a".
        is_word = is_english(bare) and (bare != "a" or _WORD.match(text, word.end()))
        if not is_code and not is_value and (is_word or bare in ("-", "--")):
            return words, end, bare.isascii()
        if bare and bare != word[1] and not (is_code or (is_value and word[1][-1] == ",")):
            return [*words, bare], word.start(1) + len(bare), True
        words.append(word[1])
        end = word.end()
    return words, end, False


def _is_said(before: str) -> bool:
    # RUN echo try cargo add x
    words = _NEW_COMMAND.split(before)[-1].lstrip(" \t$@-`").split()
    return bool(words) and words[0] in TALKERS and not is_english(words[0])


def _is_verb(sentence: str, word: str) -> bool:
    is_subject = sentence.lower().split()[-1:] in (["using"], ["via"], ["with"])
    return is_subject and _INFLECTED.fullmatch(word) is not None


def _is_meant(sentence: str, before: str, words: Sequence[str], is_cut: bool) -> bool:
    """False for "why cargo install hangs on a mirror", where a plain word is no package."""
    if withdraws(sentence):
        return False
    if _CUE.search(before[-20:]) or not words[0].isalpha():
        return True
    runner = _NEW_COMMAND.split(sentence)[-1].split()
    # "Jalankan npm install terlebih dahulu"
    if runner and runner[0].istitle() and words[1:] and all(map(str.isalpha, words)):
        return False
    return not is_cut and not any(word.isascii() and is_english(word) for word in runner)


def _may_be_meant(sentence: str, command: str, words: Sequence[str], languages: Languages) -> bool:
    """We know too few words of most languages to tell a package from the rest of a sentence."""
    if withdraws(sentence) or _INTRODUCES_A_TOPIC.search(sentence):
        return False
    language = languages.of_command(command.split())
    if not language or not language.install.match(command):
        return False
    is_well_known = language_named(language.name).registry.is_starter
    # "Sometimes cargo install hangs"
    if _INFLECTED.fullmatch(words[0]) and not is_well_known(words[0]):
        return False
    return not all(word.startswith("-") or is_well_known(word) for word in words)


def _respelled(languages: Languages, found: re.Match[str]) -> str:
    """As a shell would have it, with every character after it left in its place."""
    if found["suffix"]:
        return " " * len(found[0])
    if found["expression"]:
        return "$".ljust(len(found[0]), "_")
    if found["margin"]:
        header, first, rest = found[0].split("\n", 2)
        return f"{header}\n" + f"{first}\n{rest}".replace("\n ", "\\\n")
    name = found["variable"].lower()
    return name.ljust(len(found[0])) if name in languages.installers else found[0]


@cache
def _english() -> frozenset[str]:
    rows = table_rows(Path(__file__).parent / "data" / "words.txt")
    return frozenset(word for [row] in rows for word in row.split())

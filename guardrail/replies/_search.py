"""Ways to look for many words at once. Most text has none of them, and should cost little."""

import re
from collections.abc import Iterable, Iterator

_COMMONEST_FIRST = " etaoinsrlcdhumpfg.ybwvkxjqz"


def any_of(words: Iterable[str]) -> str:
    """A pattern for any of these words. With none, it matches nothing."""
    return f"(?:{'|'.join(map(re.escape, sorted(words, reverse=True))) or '(?!)'})"


def holds_any(text: str, words: Iterable[str]) -> bool:
    for word in words:  # noqa: SIM110 - `any` takes twice as long, and this runs for every block.
        if word in text:
            return True
    return False


def fewest(words: Iterable[str]) -> tuple[str, ...]:
    """Text that holds `pip3` holds `pip`, so only that need be looked for."""
    words = tuple(dict.fromkeys(words))
    return tuple(word for word in words if not any(e in word and e != word for e in words))


def finder(words: Iterable[str]) -> re.Pattern[str]:
    """Matches within any of dozens of words, in either case, in one quick pass.

    `re` skips ahead to a character that some branch starts with, and is slow wherever it stops. So
    each word is sought by its rarest character: `npm` as `p(?i:m(?<=npm))`.
    """
    branches: dict[str, list[str]] = {}
    for word in fewest(map(str.lower, words)):
        rarest = max(word, key=lambda each: (_COMMONEST_FIRST + each).find(each))
        branch = f"{re.escape(word.partition(rarest)[2])}(?<={re.escape(word)})"
        for spelling in dict.fromkeys((rarest, rarest.upper())):
            branches.setdefault(re.escape(spelling), []).append(branch)
    return re.compile("|".join(f"{key}(?i:{'|'.join(each)})" for key, each in branches.items()))


def lines_with(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    end = 0
    while found := pattern.search(text, end):
        end = text.find("\n", found.end()) + 1 or len(text)
        yield text[text.rfind("\n", 0, found.start()) + 1 : end]

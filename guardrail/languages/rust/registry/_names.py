"""How crates.io spells, compares and files package names."""

import re
from itertools import product

_VALID = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_MOST_MIXED_SEPARATORS = 3


def key_of(name: str) -> str:
    """The registry takes names that differ only in case, or in `-` and `_`, to be one name."""
    return name.lower().replace("-", "_")


def is_valid(name: str) -> bool:
    return _VALID.fullmatch(name) is not None


def plain_spellings(key: str) -> list[str]:
    """An index files a name as it was published, so each spelling is a request of its own."""
    return list(dict.fromkeys((key, key.replace("_", "-"))))


def mixed_spellings(key: str) -> list[str]:
    """The rare spellings with both separators, such as `bevy_mod-picking`."""
    first, *rest = key.split("_")
    if len(rest) > _MOST_MIXED_SEPARATORS:
        return []
    return [
        first + "".join(mark + word for mark, word in zip(marks, rest, strict=True))
        for marks in product("_-", repeat=len(rest))
        if len(set(marks)) > 1
    ]


def index_path(name: str) -> str:
    name = name.lower()
    folder = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    return f"{folder}/{name}"

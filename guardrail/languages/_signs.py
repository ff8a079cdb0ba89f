"""How a language shows itself. This is plain data, so the hook's fast path can afford it."""

from typing import NamedTuple


class Signs(NamedTuple):
    name: str
    """As settings and reports spell it."""
    title: str
    """As a sentence spells it."""
    noun: str
    """What its users call a package, in messages and in rules' ids."""
    package_name: str
    """A regular expression for a package's name."""
    labels: frozenset[str]
    """What a Markdown fence calls its source."""
    suffixes: tuple[str, ...]
    manifests: tuple[str, ...]
    """File names, as `fnmatch` patterns in lower case."""
    installers: tuple[str, ...]
    """The programs that fetch its packages."""
    skipped_folders: tuple[str, ...]
    """Build output and downloads, which are not the user's own code."""
    gates: tuple[str, ...]
    """In the order in which they run."""
    default_gates: tuple[str, ...]

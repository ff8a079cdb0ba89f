"""RubyGems, as the inventory sees it."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from guardrail._answers import Question
from guardrail.inventory import Candidate, ImportTable, Index, Registry
from guardrail.inventory.osv import osv_format
from guardrail.languages.ruby import SIGNS
from guardrail.languages.ruby._versions import VERSIONS, order

DATA = Path(__file__).parent / "data"
_NAME = re.compile(r"(?=.*[A-Za-z])[A-Za-z0-9_][A-Za-z0-9_.-]{0,254}")


class _RequireNames:
    """The table, and then what custom allows: `tty_box` may be `tty-box` or `ttybox`."""

    def packages_for(
        self, question: Question, in_snapshot: Callable[[str], str | None]
    ) -> Iterable[Candidate]:
        name = question.name
        spellings = (name, name.replace("_", "-"), name.replace("_", ""))
        return map(Candidate, ImportTable.of(REGISTRY).packages_of(name) or spellings)

    def library_of(self, package: str, imported_as: str | None) -> str:
        return ImportTable.of(REGISTRY).library_of(package, imported_as)


def _index(url: str | None, project: Path | None) -> Index:
    from guardrail.languages.ruby._index import CompactIndex

    return CompactIndex(url, project)


REGISTRY = Registry(
    signs=SIGNS,
    # `gem install redcloth` does not find `RedCloth`, nor `rest_client` `rest-client`.
    key_of=str,
    is_valid=lambda name: _NAME.fullmatch(name) is not None,
    versions=VERSIONS,
    starter_list=DATA / "starter.tsv",
    client="gem",
    index=_index,
    advisories=osv_format("RubyGems", order),
    import_names=lambda *_: _RequireNames(),
    alias_table=DATA / "requires.tsv",
)

"""npm, as the inventory sees it."""

from pathlib import Path

from guardrail.inventory import Index, Registry
from guardrail.inventory.osv import osv_format
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.project._specs import is_valid
from guardrail.languages.javascript.registry._versions import VERSIONS, order


def _index(url: str | None, project: Path | None) -> Index:
    from guardrail.languages.javascript.registry._index import NpmIndex

    return NpmIndex(url, project)


REGISTRY = Registry(
    signs=SIGNS,
    # `JSONStream` and `jsonstream` are two packages.
    key_of=str,
    is_valid=is_valid,
    versions=VERSIONS,
    starter_list=Path(__file__).parents[1] / "data" / "starter.tsv",
    client="npm",
    index=_index,
    advisories=osv_format("npm", order),
)

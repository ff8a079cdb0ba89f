"""What the `guardrail inventory` commands print: JSON values first, and text made from those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from guardrail.edge import Answer
from guardrail.inventory import CrateInfo

_Facts = Mapping[str, Any]

NOTHING_CHANGED = "Nothing was imported, and any previous snapshot is still in use."
_SHORT_HASH = 12
_MOST_SHOWN = 12
_MARKS = {"added": "+", "removed": "-", "changed": "~"}


def crate_facts(crate: CrateInfo) -> dict[str, Any]:
    return {
        "package": crate.package,
        "library": crate.library,
        "description": crate.description,
        "latest": latest.version if (latest := crate.latest) else None,
        "versions": [release.version for release in crate.versions if not release.yanked],
        "yanked": [release.version for release in crate.versions if release.yanked],
        "features": crate.features,
        "downloads": crate.downloads,
        "recent_downloads": crate.recent_downloads,
        "first_published": crate.first_published,
    }


def answer_facts(answer: Answer, crate: CrateInfo | None) -> dict[str, Any]:
    question = answer.question
    wants_more = question.requirement or set(question.features) - {"default"}
    is_unchecked = wants_more and crate and not crate.versions
    return {
        "name": question.name,
        "existence": answer.existence,
        "source": answer.source,
        "as_of": answer.as_of,
        "reason": answer.reason,
        "unchecked": "its versions and features are not known" if is_unchecked else "",
        "concerns": [asdict(concern) for concern in answer.concerns],
        "nearest": [neighbour.package for neighbour in answer.nearest],
        "crate": crate and crate_facts(crate),
    }


def answers(facts: Iterable[_Facts]) -> Iterator[str]:
    for answer in facts:
        source = ", ".join(filter(None, (answer["source"], answer["as_of"])))
        cited = "" if answer["existence"] == "unknown" else f" ({source})"
        yield f"{answer['name']} {answer['reason'] or 'exists'}{cited}"
        rows = [(each["rule"], _with_advice(each)) for each in answer["concerns"]]
        rows += [("not checked", answer["unchecked"]), ("nearest", ", ".join(answer["nearest"]))]
        if crate := answer["crate"]:
            rows += _crate_rows(crate, answer["name"])
        yield from (f"  {line}" for line in columns([row for row in rows if row[1]]))


def imported(summary: _Facts) -> list[str]:
    return columns([("imported", _snapshot(summary)), ("file", summary["path"])])


def killed_import(label: str) -> str:
    return f"note: the last import, of {label}, was killed before it ended and changed nothing"


def layers(facts: _Facts) -> Iterator[str]:
    snapshot, advisories = facts["snapshot"], facts["advisories"]
    rows = [("snapshot", "none; `guardrail inventory import` makes one")]
    if snapshot:
        rows = [("snapshot", _snapshot(snapshot)), ("hash", f"{snapshot['hash']} (verified)")]
        rows.append(("file", facts["path"]))
    if facts["closed"]:
        rows.append(("closed", "a name that the file lacks is taken not to exist"))
    else:
        rows.append(("starter list", "well-known crates, which need no look-up"))
        rows.append(("live", f"asks through {facts['live']}" if facts["live"] else "off (offline)"))
    rows += [(kind, _listed(entry)) for kind in ("allow", "deny") for entry in facts[kind]]
    rows += [("private", f"{prefix.rstrip('*')}*") for prefix in facts["private_prefixes"]]
    rows.append(("aliases", f"table {facts['aliases']}"))
    if advisories["loaded"]:
        rows.append(("advisories", f"{advisories['count']:,} ({advisories['hash'][:_SHORT_HASH]})"))
    else:
        rows.append(("advisories", "none loaded; set `advisories` to a RustSec checkout"))
    others = (each for each in facts["kept"] if each["path"] != facts["path"])
    yield from columns([*rows, *(("also kept", e.get("error") or _snapshot(e)) for e in others)])
    if facts["unfinished_import"]:
        yield killed_import(facts["unfinished_import"])


def change(package: str, kind: str, details: Sequence[str]) -> str:
    return f"{_MARKS[kind]} {package}" + (f": {'; '.join(details)}" if details else "")


def columns(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = max((len(label) for label, _ in rows), default=0)
    return [f"{label:{width}}  {value}".rstrip() for label, value in rows]


def _crate_rows(crate: _Facts, name: str) -> list[tuple[str, str]]:
    package, library, downloads = crate["package"], crate["library"], crate["downloads"]
    return [
        ("package", package if package != name else ""),
        ("in code", library if library != name else ""),
        ("description", crate["description"]),
        ("versions", _some(crate["versions"])),
        ("yanked", _some(crate["yanked"])),
        ("features", _some(crate["features"])),
        ("downloads", f"{downloads:,} ({crate['recent_downloads']:,} recent)" if downloads else ""),
        ("first published", str(crate["first_published"] or "")),
    ]


def _with_advice(concern: _Facts) -> str:
    advice = f" (try {', '.join(concern['suggestions'])})" if concern["suggestions"] else ""
    return f"{concern['message']}{advice}"


def _some(items: Sequence[str]) -> str:
    more = len(items) - _MOST_SHOWN
    return ", ".join(items[:_MOST_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _snapshot(about: _Facts) -> str:
    dated = f" of {about['date']}" if "date" in about else ""
    counts = (
        f"{count:,} {noun}{'s' * (count != 1)}"
        for noun in ("crate", "version")
        if (count := about.get(f"{noun}s"))
    )
    return f"{about['hash'][:_SHORT_HASH]}: {about['kind']}{dated}, {', '.join(counts)}"


def _listed(entry: _Facts) -> str:
    term = ""
    if expires := entry["expires"]:
        is_over = expires < datetime.now(UTC).date().isoformat()
        term = f" ({'expired on' if is_over else 'until'} {expires})"
    reason = f": {entry['reason']}" if entry["reason"] else ""
    return f"{entry['name']}{reason}{term}"

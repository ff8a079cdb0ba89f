"""What the `guardrail inventory` commands print: JSON values first, and text made from those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from guardrail.edge import RULES, Answer
from guardrail.inventory import Package, Registry

_Facts = Mapping[str, Any]

NOTHING_CHANGED = "Nothing was imported, and any previous snapshot is still in use."
_SHORT_HASH = 12
_MOST_SHOWN = 12
_MARKS = {"added": "+", "removed": "-", "changed": "~"}


def package_facts(package: Package) -> dict[str, Any]:
    return {
        "package": package.name,
        "library": package.library,
        "description": package.description,
        "latest": latest.version if (latest := package.latest) else None,
        "versions": [release.version for release in package.versions if not release.yanked],
        "yanked": [release.version for release in package.versions if release.yanked],
        "features": package.features,
        "downloads": package.downloads,
        "recent_downloads": package.recent_downloads,
        "first_published": package.first_published,
    }


def answer_facts(answer: Answer, package: Package | None, registry: Registry) -> dict[str, Any]:
    question = answer.question
    wants_more = question.requirement or registry.features_in(question.features)
    is_unchecked = wants_more and package and not package.versions
    return {
        "name": question.name,
        "existence": answer.existence,
        "source": answer.source,
        "as_of": answer.as_of,
        "reason": answer.reason,
        "unchecked": "its versions and features are not known" if is_unchecked else "",
        "concerns": [
            asdict(each) | {"rule": RULES[each.rule].id_in(question.language)}
            for each in answer.concerns
        ],
        "nearest": [neighbour.package for neighbour in answer.nearest],
        "crate": package and package_facts(package),
    }


def answers(facts: Iterable[_Facts]) -> Iterator[str]:
    for answer in facts:
        source = ", ".join(filter(None, (answer["source"], answer["as_of"])))
        cited = "" if answer["existence"] == "unknown" else f" ({source})"
        yield f"{answer['name']} {answer['reason'] or 'exists'}{cited}"
        rows = [(each["rule"], _with_advice(each)) for each in answer["concerns"]]
        rows += [("not checked", answer["unchecked"]), ("nearest", ", ".join(answer["nearest"]))]
        if package := answer["crate"]:
            rows += _package_rows(package, answer["name"])
        yield from (f"  {line}" for line in columns([row for row in rows if row[1]]))


def imported(summary: _Facts, noun: str) -> list[str]:
    return columns([("imported", _snapshot(summary, noun)), ("file", summary["path"])])


def killed_import(label: str) -> str:
    return f"note: the last import, of {label}, was killed before it ended and changed nothing"


def layers(facts: _Facts, registry: Registry) -> Iterator[str]:
    snapshot, advisories, noun = facts["snapshot"], facts["advisories"], registry.signs.noun
    rows = [("snapshot", "none; `guardrail inventory import` makes one")]
    if snapshot:
        rows = [("snapshot", _snapshot(snapshot, noun)), ("hash", f"{snapshot['hash']} (verified)")]
        rows.append(("file", facts["path"]))
    if facts["closed"]:
        rows.append(("closed", "a name that the file lacks is taken not to exist"))
    else:
        rows.append(("starter list", f"well-known {noun}s, which need no look-up"))
        rows.append(("live", f"asks through {facts['live']}" if facts["live"] else "off (offline)"))
    rows += [(kind, _listed(entry)) for kind in ("allow", "deny") for entry in facts[kind]]
    rows += [("private", f"{prefix.rstrip('*')}*") for prefix in facts["private_prefixes"]]
    if facts["aliases"]:
        rows.append(("aliases", f"table {facts['aliases']}"))
    if advisories["loaded"]:
        rows.append(("advisories", f"{advisories['count']:,} ({advisories['hash'][:_SHORT_HASH]})"))
    else:
        rows.append(
            ("advisories", f"none loaded; set `advisories` to {registry.advisories.source}")
        )
    others = (each for each in facts["kept"] if each["path"] != facts["path"])
    yield from columns(
        [*rows, *(("also kept", e.get("error") or _snapshot(e, noun)) for e in others)]
    )
    if facts["unfinished_import"]:
        yield killed_import(facts["unfinished_import"])


def change(package: str, kind: str, details: Sequence[str]) -> str:
    return f"{_MARKS[kind]} {package}" + (f": {'; '.join(details)}" if details else "")


def columns(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = max((len(label) for label, _ in rows), default=0)
    return [f"{label:{width}}  {value}".rstrip() for label, value in rows]


def _package_rows(package: _Facts, name: str) -> list[tuple[str, str]]:
    registered, library, downloads = package["package"], package["library"], package["downloads"]
    return [
        ("package", registered if registered != name else ""),
        ("in code", library if library != name else ""),
        ("description", package["description"]),
        ("versions", _some(package["versions"])),
        ("yanked", _some(package["yanked"])),
        ("features", _some(package["features"])),
        (
            "downloads",
            f"{downloads:,} ({package['recent_downloads']:,} recent)" if downloads else "",
        ),
        ("first published", str(package["first_published"] or "")),
    ]


def _with_advice(concern: _Facts) -> str:
    advice = f" (try {', '.join(concern['suggestions'])})" if concern["suggestions"] else ""
    return f"{concern['message']}{advice}"


def _some(items: Sequence[str]) -> str:
    more = len(items) - _MOST_SHOWN
    return ", ".join(items[:_MOST_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _snapshot(about: _Facts, noun: str) -> str:
    dated = f" of {about['date']}" if "date" in about else ""
    counts = (
        f"{count:,} {word}{'s' * (count != 1)}"
        for word, key in ((noun, "crates"), ("version", "versions"))
        if (count := about.get(key))
    )
    return f"{about['hash'][:_SHORT_HASH]}: {about['kind']}{dated}, {', '.join(counts)}"


def _listed(entry: _Facts) -> str:
    term = ""
    if expires := entry["expires"]:
        is_over = expires < datetime.now(UTC).date().isoformat()
        term = f" ({'expired on' if is_over else 'until'} {expires})"
    reason = f": {entry['reason']}" if entry["reason"] else ""
    return f"{entry['name']}{reason}{term}"

"""Judges the dependencies of a manifest or command under check."""

import re
from collections.abc import Sequence

from guardrail._answers import Answer, Question
from guardrail._report import CrateStatus
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._declarations import Listing
from guardrail.languages.rust.names._rulings import Ruling, ambiguous, by_answer, std_modules_with
from guardrail.languages.rust.names._undeclared import Surroundings

_PLAIN_VERSION = re.compile(r"[\s^~]*+((?:0\.)*+\d++)")
_PLACES = {
    "path": "a path",
    "git": "git",
    "registry": "a private registry",
    "workspace": "a workspace",
}


def questions_about(listing: Listing, around: Surroundings) -> list[Question]:
    """The first is about its existence; a second is about a version that no lockfile holds."""
    entry, project = listing.entry, listing.package or around.declared.project
    if entry.source != "public" or _is_shipped(entry.package):
        return []
    key = entry.package.replace("-", "_")
    if _is_kept_private(listing, around):
        return []
    locked = project.locked.get(key) if project else None
    is_private = key in around.declared.private or around.pasted.keeps_private(key)
    question = Question(entry.package, False, entry.requirement, entry.features, False, is_private)
    is_declared = not listing.package and project and entry in project.entries
    if not (is_declared or (locked and locked.is_public)):
        return [question]
    vouched = Question(entry.package, requirement=entry.requirement, vouched=True)
    wanted = _PLAIN_VERSION.match(entry.requirement or "")
    series = [_PLAIN_VERSION.findall(each)[0] for each in locked.versions] if locked else []
    is_as_locked = listing.artifact.on_disk and listing.artifact.before is None
    is_settled = is_declared or (is_as_locked and (not wanted or wanted[1] in series))
    return [vouched] if is_settled else [vouched, question]


def rule_on(listing: Listing, answers: Sequence[Answer], around: Surroundings) -> Ruling:
    """`answers` are those to `questions_about`."""
    entry = listing.entry
    name = entry.package
    if entry.source != "public":
        return _rule_on_private(listing, around)
    if _is_kept_private(listing, around):
        return Ruling("project", package=name)
    if _is_shipped(name):
        message = f"`{name}` comes with the compiler, and is no package to depend on"
        return Ruling("std", "invented-crate", message, is_telling=True)
    first, *others = answers
    is_absent = first.existence == "absent"
    ruling = by_answer(name, first, std_modules_with(name, ()) if is_absent else ())
    for other in others:
        if not ruling.rule and other.concerns and other.concerns[0].rule.startswith("bad-"):
            ruling = by_answer(name, other)
    if ruling.status != "registry":
        return ruling
    is_there = first.question.vouched and not others
    status: CrateStatus = "project" if listing.package or is_there else "registry"
    return ruling._replace(status=status, is_addition=not is_there)


def _rule_on_private(listing: Listing, around: Surroundings) -> Ruling:
    entry, artifact = listing.entry, listing.artifact
    is_known = entry.package.replace("-", "_") in around.declared.private and not listing.package
    is_made = any(own.package == entry.package for own in around.declared.own)
    is_at_hand = entry.source == "path" and (listing.package or around.is_unfinished)
    if artifact.on_disk or not listing.is_new or is_known or is_made or is_at_hand:
        return Ruling("project", package=entry.package)
    return ambiguous(entry.package, f"comes from {_PLACES[entry.source]}, which cannot be checked")


def _is_kept_private(listing: Listing, around: Surroundings) -> bool:
    """`cargo add` keeps the source of a name that the workspace has already."""
    is_added = listing.artifact.kind == "command" and not listing.is_program
    return is_added and listing.entry.package.replace("-", "_") in around.declared.private


def _is_shipped(package: str) -> bool:
    return package in _knowledge.STANDARD

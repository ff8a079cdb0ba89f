"""Judges the names in a reply or a folder of any language, with a closed inventory."""

from guardrail import Guard
from guardrail._policy import combine
from guardrail.edge import engine_of, subjects_at
from guardrail.languages import language_named
from tests.agents.projects import write


def guard_for(folder, language, packages=(), *, with_starters=False, **settings):
    """Only these packages exist, and no gate runs unless `gates` says so."""
    starters = language_named(language).registry.starters.values() if with_starters else ()
    listing = folder / f"{language}.txt"
    listing.write_text("\n".join([*(each.name for each in starters), *packages]))
    settings = {"gates": [], "audit": False, "inventory": {language: listing}, **settings}
    return Guard(languages=[language], **settings)


def judge_folder(folder, language, files, packages=(), **settings):
    """As `guardrail check` would judge these files, which are written to `folder`/app."""
    write(folder / "app", files)
    engine = engine_of(guard_for(folder, language, packages, **settings))
    subjects = subjects_at([folder / "app"], None, [language])
    return combine([engine.judge(subject) for subject in subjects])

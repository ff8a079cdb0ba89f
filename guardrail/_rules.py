"""Every rule, with what it means and what is done about it by default."""

from typing import NamedTuple

from guardrail._report import Action
from guardrail.languages import DEFAULT, SIGNS


class Rule(NamedTuple):
    id: str
    """As the default language spells it."""
    default: Action
    summary: str
    from_gate: bool = False
    kind_of: str = ""
    """The wider rule whose setting it follows, unless it has one of its own."""

    def id_in(self, language: str) -> str:
        """`invented-crate` is `invented-package` in a language that has no crates."""
        return self.id.replace(SIGNS[DEFAULT].noun, SIGNS[language].noun)


_RULES = (
    Rule("invented-crate", "regenerate", "A crate that exists nowhere"),
    Rule("module-as-crate", "regenerate", "A module used as if it were a crate"),
    Rule("near-miss", "regenerate", "A name one or two edits from a real crate"),
    Rule("foreign-package", "regenerate", "A name from another language or platform"),
    Rule("bad-version", "regenerate", "A version that the crate never published"),
    Rule("bad-feature", "regenerate", "A feature that the crate lacks"),
    Rule("unsafe-crate", "regenerate", "A crate reported as malicious, or denied by policy"),
    Rule("suspect-crate", "regenerate", "A crate that is very new or wholly yanked"),
    Rule("look-alike", "warn", "An obscure crate one edit from a popular one"),
    Rule("ambiguous-name", "warn", "A name that the text alone cannot decide"),
    Rule("undeclared-crate", "warn", "A real crate that is missing from the manifest"),
    Rule("fabricated-api", "block", "An item that a real crate does not have", from_gate=True),
    Rule("outdated-api", "block", "Code for an older release", True, kind_of="fabricated-api"),
    Rule("missing-feature", "block", "A feature that is left off", True, kind_of="build-error"),
    Rule("build-error", "block", "Code that does not compile", from_gate=True),
    Rule("proof-failed", "block", "Code that Verus rejects", from_gate=True),
    Rule("hollow-proof", "block", "A proof that proves nothing", from_gate=True),
    Rule("test-failed", "block", "Code that fails the user's tests", from_gate=True),
    Rule("run-failed", "block", "Code that crashes or hangs when it is run", from_gate=True),
    Rule("generated-test-failed", "warn", "Code that fails a model's tests", from_gate=True),
)
RULES = {
    spelling: rule
    for rule in _RULES
    for spelling in (rule.id, *(rule.id_in(language) for language in SIGNS))
}
"""By every spelling of its id."""
FIXABLE = ("module-as-crate", "undeclared-crate", "outdated-api", "missing-feature", "build-error")


def spellings_of(*ids: str) -> frozenset[str]:
    return frozenset(spelling for spelling, rule in RULES.items() if rule.id in ids)

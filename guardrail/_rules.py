"""Every rule, with what it means and what is done about it by default."""

from typing import NamedTuple

from guardrail._report import Action


class Rule(NamedTuple):
    default: Action
    summary: str
    from_gate: bool = False


RULES = {
    "invented-crate": Rule("regenerate", "A crate that exists nowhere"),
    "module-as-crate": Rule("regenerate", "A module used as if it were a crate"),
    "near-miss": Rule("regenerate", "A name one or two edits from a real crate"),
    "foreign-package": Rule("regenerate", "A name from another language or platform"),
    "bad-version": Rule("regenerate", "A version that the crate never published"),
    "bad-feature": Rule("regenerate", "A feature that the crate lacks"),
    "unsafe-crate": Rule("regenerate", "A crate reported as malicious, or denied by policy"),
    "suspect-crate": Rule("regenerate", "A crate that is very new or wholly yanked"),
    "look-alike": Rule("warn", "An obscure crate one edit from a popular one"),
    "ambiguous-name": Rule("warn", "A name that the text alone cannot decide"),
    "undeclared-crate": Rule("warn", "A real crate that is missing from the manifest"),
    "fabricated-api": Rule("block", "An item that a real crate does not have", from_gate=True),
    "build-error": Rule("block", "Code that does not compile", from_gate=True),
    "proof-failed": Rule("block", "Code that Verus rejects", from_gate=True),
    "hollow-proof": Rule("block", "A proof that proves nothing", from_gate=True),
    "test-failed": Rule("block", "Code that fails the user's tests", from_gate=True),
}

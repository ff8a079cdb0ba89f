"""Loads the reports of malicious packages from a folder that the user keeps."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.files import read_text
from guardrail.inventory._registry import Advisory
from guardrail.languages import language_named


class Advisories(NamedTuple):
    by_key: Mapping[str, Sequence[Advisory]]
    evidence: Mapping[str, Any]


_NONE = Advisories({}, {"loaded": False})


def load_advisories(settings: Settings, language: str) -> Advisories:
    if (folder := settings.advisories) is None:
        return _NONE
    registry = language_named(language).registry
    if not (files := sorted(folder.glob(registry.advisories.files))):
        # The languages share the setting, so the folder may be meant for another.
        formats = (language_named(name).registry.advisories for name in settings.languages)
        if any(any(folder.glob(each.files)) for each in formats):
            return _NONE
        raise GuardrailError(
            f"{folder} holds no advisories. Set `advisories` to {registry.advisories.source}."
        )
    by_key: dict[str, list[Advisory]] = {}
    digest = hashlib.sha256()
    for file in files:
        text = read_text(file)
        digest.update(text.encode())
        try:
            for advisory in registry.advisories.read(text):
                by_key.setdefault(registry.key_of(advisory.package), []).append(advisory)
        except KeyError as error:
            raise GuardrailError(f"{file} is not an advisory: it has no {error}") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise GuardrailError(f"{file} is not an advisory: {error}") from None
    return Advisories(by_key, {"loaded": True, "count": len(files), "hash": digest.hexdigest()})

"""One language's allow list, deny list and private prefixes."""

from collections.abc import Callable, Iterable
from datetime import date

from guardrail._answers import Concern
from guardrail._settings import Listed, RegistrySettings
from guardrail.inventory._package import today


class AllowDeny:
    def __init__(self, settings: RegistrySettings, key_of: Callable[[str], str]) -> None:
        self._allow = _by_key(settings.allow, key_of)
        self._deny = _by_key(settings.deny, key_of)
        self._private = tuple(key_of(prefix.rstrip("*")) for prefix in settings.private_prefixes)

    def allowed(self, key: str) -> str | None:
        """The package as the allow list spells it, if it does."""
        return entry.name if (entry := _in_force(self._allow.get(key))) else None

    def denial(self, key: str) -> list[Concern]:
        if not (entry := _in_force(self._deny.get(key))):
            return []
        reason = f": {entry.reason}" if entry.reason else ""
        return [Concern("unsafe-crate", f"`{entry.name}` is denied by policy{reason}")]

    def is_private(self, key: str) -> bool:
        return key.startswith(self._private)


def _by_key(entries: Iterable[Listed], key_of: Callable[[str], str]) -> dict[str, Listed]:
    """Of two entries for one package, the one that lasts longer counts."""
    by_expiry = sorted(entries, key=lambda entry: entry.expires or date.max)
    return {key_of(entry.name): entry for entry in by_expiry}


def _in_force(entry: Listed | None) -> Listed | None:
    return entry if entry and (entry.expires is None or today() <= entry.expires) else None

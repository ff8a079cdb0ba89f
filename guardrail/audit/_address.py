"""Where the log is, and how to say so without giving away a password."""

import re
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.audit._redaction import REDACTED, redact

Address = Path | str
"""The log's file, or its database's URL."""

# These tell one database from another. Any other parameter may be a secret.
_PLACE_PARAMETERS = ("host=", "hostaddr=", "port=", "dbname=", "service=", "options=")


def address_of(settings: Settings) -> Address:
    if isinstance(settings.audit, bool):
        return (settings.home / "audit.db").expanduser().absolute()
    if settings.audit.startswith(("postgresql://", "postgres://")):
        return settings.audit
    if "://" in settings.audit:
        scheme = settings.audit.partition("://")[0]
        raise GuardrailError(f"`audit` takes a path or a postgresql:// URL, not {scheme}://")
    return Path(settings.audit).expanduser().absolute()


def without_password(address: Address) -> str:
    """Safe to show, even where the password holds characters that a URL may not."""
    if isinstance(address, Path):
        return str(address)
    scheme, _, rest = address.partition("://")
    rest, *after_password = re.split(r"(?<=[?&])\w*password=[^&]*", rest)
    login, at, place = rest.rpartition("@")
    user, colon, _ = login.partition(":")
    place, _, query = place.partition("?")
    parameters = "&".join([query, *after_password]).split("&")
    query = "&".join(each for each in parameters if each.startswith(_PLACE_PARAMETERS))
    return redact(f"{scheme}://{user}{colon and colon + REDACTED}{at}{place}{query and '?'}{query}")

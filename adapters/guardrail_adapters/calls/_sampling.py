"""A defence's sampling parameters, for where the provider takes them and the caller set none."""

import logging
from collections.abc import Collection, Mapping

from guardrail_adapters.wire import Json, field

_SAMPLING = ("temperature", "top_p", "top_k", "min_p")
_log = logging.getLogger("guardrail")


def sampling_for(body: Json, decoding: Mapping[str, float], refused: Collection[str]) -> Json:
    if not decoding:
        return {}
    given = (field(part, name) for part in (body, body.get("extra_body")) for name in _SAMPLING)
    if any(isinstance(value, int | float) for value in given):
        return {}
    return {name: value for name, value in decoding.items() if name not in refused}


def refused_by(error: Exception, sampling: Json) -> set[str]:
    """Which parameters a model takes changes too often for a table, so its error tells us."""
    if not (isinstance(error, TypeError) or getattr(error, "status_code", None) in (400, 422)):
        return set()
    complaint = f"{error} {getattr(error, 'body', '')}"
    refused = {name for name in sampling if name in complaint}
    if refused:
        _log.warning("the model does not take %s, so `decoding` is not used", ", ".join(refused))
    return refused

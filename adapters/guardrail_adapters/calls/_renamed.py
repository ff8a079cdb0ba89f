"""Remembers which stored response a live stream really ended with.

Responses clients demand one id throughout a stream, so a repaired live stream keeps that of its
first attempt. A request that goes on from that id must go on from the reply that passed.
"""

from collections import OrderedDict
from weakref import WeakKeyDictionary

from guardrail.edge import Engine
from guardrail_adapters.wire import Json

_MOST_REMEMBERED = 10_000
_PREVIOUS = "previous_response_id"
_real_ids: WeakKeyDictionary[Engine, OrderedDict[str, str]] = WeakKeyDictionary()


def remember(engine: Engine, shown: Json, real: Json) -> None:
    ids = _real_ids.setdefault(engine, OrderedDict())
    ids[str(shown.get("id"))] = str(real.get("id"))
    if len(ids) > _MOST_REMEMBERED:
        ids.popitem(last=False)


def real_previous(engine: Engine, body: Json) -> Json:
    """The change that the request needs, if any."""
    shown = body.get(_PREVIOUS)
    real = isinstance(shown, str) and engine in _real_ids and _real_ids[engine].get(shown)
    return {_PREVIOUS: real} if real else {}

"""The caller's request, and the changes that a re-prompt or a defence makes to it."""

import logging
from collections import OrderedDict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from guardrail import GuardrailError
from guardrail.edge import Engine, Request, Strategy
from guardrail_adapters.wire import CHAT, Format, Json, WireTurn, extended, field, format_of

_PREVIOUS = "previous_response_id"
_MOST_ALIASES = 10_000
# In any format, the fields that say what kind of answer the caller's own request is to get.
_SHAPES_ANSWER = frozenset(
    {"system", "instructions", "system_instruction", "prediction", "continue_final_message"}
    | {"tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "mcp_servers"}
    | {"toolConfig", "tool_config", "n", "candidate_count", "stop", "stop_sequences", "resumption"}
    | {"response_format", "response_mime_type", "response_schema", "response_json_schema"}
    | {"output_format", "output_config"}
)
# These do too, but to a function of the user's own they may mean anything.
_MAY_SHAPE_ANSWER = frozenset({"text", "format", "suffix", "context"})
_response_aliases: WeakKeyDictionary[Engine, OrderedDict[str, str]] = WeakKeyDictionary()
_log = logging.getLogger("guardrail")


@dataclass(frozen=True, slots=True)
class WireRequest:
    format: Format
    body: Json
    tags: Mapping[str, str]
    is_guess: bool = False
    """Only the response will tell the format, as with a function of the user's own."""
    remote: bool = False
    takes_strategy: bool = False
    """The model runs in this process, and decodes as it is told."""

    @property
    def known_format(self) -> Format | None:
        return None if self.is_guess else self.format

    @property
    def has_choices(self) -> bool:
        choices = self.body.get("n") or field(self.body.get("config"), "candidate_count")
        return choices not in (None, 1)

    def format_for(self, document: Any) -> Format:
        return self.known_format or format_of(document) or self.format

    @property
    def prefill(self) -> str:
        return self.format.bodies.prefill(self.body)

    def for_engine(self) -> Request:
        body, bodies = self.body, self.format.bodies
        return Request(
            "proxy" if self.remote else "wrap",
            model=_text(body.get("model") or body.get("modelId")),
            messages=bodies.conversation(body),
            prompt=bodies.prompt(body),
            conversation=_conversation(body),
            tags=self.tags,
            remote=self.remote,
        )

    def changes(self, guidance: str, turns: Sequence[WireTurn]) -> Json:
        changes = self._guided(guidance) if guidance else {}
        if not turns:
            return changes
        body, answered_in = self.body | changes, turns[-1].format
        ours, theirs = self.format.conversation_key, answered_in.conversation_key
        continued = answered_in.bodies.continued({**body, theirs: body.get(ours)}, turns)
        conversation = continued.pop(theirs)
        return {**changes, **continued, ours: conversation}

    def asking(self, question: str) -> Json:
        """The changes that put this question alone to the same model. See `amended`."""
        body, wire = self.body, self.format
        if body.get("conversation") or body.get(_PREVIOUS):
            raise GuardrailError("the provider keeps this conversation, so the task is not at hand")
        shaping = _SHAPES_ANSWER if self.is_guess else _SHAPES_ANSWER | _MAY_SHAPE_ANSWER
        changes = {wire.conversation_key: wire.opening(question)}
        nested = body.get(wire.sampling_key) if wire.sampling_key else None
        within = self.sampled({key: None for key in shaping if field(nested, key)})
        return changes | dict.fromkeys(shaping & body.keys()) | within

    def _guided(self, guidance: str) -> Json:
        first, *rest = CHAT.bodies.conversation(self.body) or [None]
        # Not every provider takes a system message, but all take a longer first one.
        if self.is_guess and isinstance(first, dict) and not self.body.get("system"):
            first = {**first, "content": extended(first.get("content"), guidance)}
            return {"messages": [first, *rest]}
        return self.format.bodies.guided(self.body, guidance)

    def decoded_by(self, strategy: Strategy | None) -> Json:
        """The change that applies a strategy. Unlike a preset, it is never left out."""
        if strategy and not self.takes_strategy:
            raise GuardrailError(
                f'decoding="{strategy.name}" needs the model\'s logits, which this target does '
                "not give. Wrap a `guardrail_adapters.local.LocalModel`, or choose another decoding"
            )
        return {"strategy": strategy} if strategy else {}

    def banning(self, phrases: Sequence[str]) -> Json:
        """The change that adds to the caller's own `bad_words`."""
        if self.format is not CHAT or self.takes_strategy:
            raise GuardrailError(
                "the defence `bad-words` needs the chat completions of a vLLM server. "
                "Call those, or take it out of `defences`"
            )
        if not phrases:
            return {}
        # A function hands its `extra_body` to a client, where that overrides the other arguments.
        extra = self.body.get("extra_body") or {}
        own = self.body.get("bad_words") or extra.get("bad_words") or ()
        change = {"bad_words": list(dict.fromkeys([*own, *phrases]))}
        is_nested = "extra_body" in self.body or (self.is_guess and "bad_words" not in self.body)
        return {"extra_body": {**extra, **change}} if is_nested else change

    def sampling(self, decoding: Mapping[str, float], refused: Collection[str]) -> Json:
        """The parameters to set, as the provider spells them. The caller's own stand."""
        if not decoding:
            return {}
        body, key, names = self.body, self.format.sampling_key, self.format.sampling_names
        places = (body.get(key),) if key else (body, body.get("extra_body"))
        given = (field(place, name) for place in places for name in names.values())
        if any(isinstance(value, int | float) for value in given):
            return {}
        spelt = {names[name]: value for name, value in decoding.items() if name in names}
        return {name: value for name, value in spelt.items() if name not in refused}

    def sampled(self, sampling: Json) -> Json:
        """The changes that set these parameters."""
        if not (sampling and (key := self.format.sampling_key)):
            return sampling
        given = self.body.get(key) or {}
        if isinstance(given, Mapping):
            return {key: {**given, **sampling}}
        return {key: given.model_copy(update=sampling)}


def amended(body: Json, changes: Json) -> Json:
    """A change to None leaves its field out."""
    dropped = {key for key, value in changes.items() if value is None}
    return {key: value for key, value in (body | changes).items() if key not in dropped}


def refused_sampling(error: Exception, sampling: Json) -> set[str]:
    """Which parameters a model takes changes too often for a table, so its error tells us."""
    if not (isinstance(error, TypeError) or getattr(error, "status_code", None) in (400, 422)):
        return set()
    complaint = f"{error} {getattr(error, 'body', '')}"
    refused = {name for name in sampling if name in complaint}
    if refused:
        _log.warning("the model does not take %s, so `decoding` is not used", ", ".join(refused))
    return refused


def alias_response(engine: Engine, shown: Json, real: Json) -> None:
    """Remembers which stored response a live stream really ended with.

    Responses clients demand one id throughout a stream, so a repaired live stream keeps that of its
    first attempt. A request that goes on from that id must go on from the reply that passed.
    """
    aliases = _response_aliases.setdefault(engine, OrderedDict())
    aliases[str(shown.get("id"))] = str(real.get("id"))
    if len(aliases) > _MOST_ALIASES:
        aliases.popitem(last=False)


def real_previous_response(engine: Engine, body: Json) -> Json:
    """The change that a request needs if it goes on from an alias."""
    shown = body.get(_PREVIOUS)
    real = isinstance(shown, str) and _response_aliases.get(engine, OrderedDict()).get(shown)
    return {_PREVIOUS: real} if real else {}


def _conversation(body: Json) -> str | None:
    given = body.get("conversation") or field(body.get("metadata"), "conversation_id")
    return _text(given) or _text(field(given, "id"))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None

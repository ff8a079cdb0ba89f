"""`LocalModel`: messages in, an OpenAI-shaped response or stream out."""

import os
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from guardrail import GuardrailError
from guardrail.edge import Strategy
from guardrail_adapters.local._batcher import Batcher
from guardrail_adapters.local._draft import Draft
from guardrail_adapters.local._parameters import read_parameters
from guardrail_adapters.local._prompt import tokens_of
from guardrail_adapters.wire import Json

if TYPE_CHECKING:
    from guardrail_adapters.local._network import Network

_Name = str | os.PathLike[str]
_SECOND_MODELS = {"contrastive": "smaller", "nudging": "larger"}


class LocalModel:
    """A chat model from the Hugging Face Hub or a folder. Calls from many threads are batched.

    Contrastive decoding needs a `smaller` model and nudging a `larger` one, with the same
    vocabulary. `device` is torch's name for one; the default is a GPU if there is one.
    `precision="int8"` is for a CPU, where it trades a little accuracy for speed and memory.
    """

    takes_strategy = True

    def __init__(
        self,
        name: _Name,
        *,
        smaller: _Name | None = None,
        larger: _Name | None = None,
        device: str | None = None,
        precision: Literal["full", "int8"] = "full",
    ) -> None:
        if precision not in ("full", "int8"):
            raise GuardrailError(f'precision is "full" or "int8", not {precision!r}')
        if precision == "int8" and device not in (None, "cpu"):
            raise GuardrailError(f'precision="int8" is for a CPU, not for `{device}`')
        load = partial(_load, device=device, in_int8=precision == "int8")
        self._network = load(name)
        if not self._network.tokenizer.chat_template:
            raise GuardrailError(
                f"`{name}` has no chat template, so it cannot be given messages. Use a model that "
                "is tuned for chat: its name often ends in `-Instruct`"
            )
        seconds = {"smaller": smaller, "larger": larger}
        self._seconds = {role: load(each) for role, each in seconds.items() if each}
        for second in self._seconds.values():
            if second.tokenizer.get_vocab() != self._network.tokenizer.get_vocab():
                raise GuardrailError(
                    f"`{second.name}` and `{name}` have different vocabularies, so their logits "
                    "cannot be compared. Use two sizes of one family"
                )
        self._batcher = Batcher()

    def __call__(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        strategy: Strategy | None = None,
        **parameters: Any,
    ) -> Any:
        """A chat completion as a dict, or with `stream=True` an iterator of its chunks."""
        from guardrail_adapters.local._decoding import Decoder

        if not isinstance(strategy, Strategy | None):
            raise GuardrailError("a guard chooses the strategy: Guard(decoding=…).wrap(model)")
        asked, network = read_parameters(parameters), self._network
        second, tokenizer = self._second_for(strategy), network.tokenizer
        prompt = tokens_of(tokenizer, messages)
        context = min(network.context, second.context)
        if len(prompt) >= context:
            raise GuardrailError(
                f"the prompt has {len(prompt)} tokens, and `{network.name}` has room for "
                f"{context}, the reply included. Shorten the conversation"
            )
        draft = Draft(
            partial(tokenizer.decode, skip_special_tokens=True, clean_up_tokenization_spaces=False),
            network.end_tokens,
            min(asked.max_tokens, context - len(prompt)),
            asked.stop,
            encode=partial(tokenizer.encode, add_special_tokens=False),
        )
        pieces = self._batcher.pieces(
            Decoder(network, second, strategy, prompt, draft).write(asked)
        )
        head = {
            "id": f"local-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": network.name,
        }
        if asked.stream:
            return _chunks(head | {"object": "chat.completion.chunk"}, pieces, draft, len(prompt))
        message = {"role": "assistant", "content": "".join(pieces)}
        return head | {"object": "chat.completion"} | _ending(draft, len(prompt), message=message)

    def _second_for(self, strategy: Strategy | None) -> "Network":
        if not strategy or not (role := _SECOND_MODELS.get(strategy.name)):
            return self._network
        if role not in self._seconds:
            raise GuardrailError(
                f'decoding="{strategy.name}" needs a {role} model with the same vocabulary. '
                f"Name one: LocalModel(…, {role}=…)"
            )
        return self._seconds[role]


def _load(name: _Name, device: str | None, in_int8: bool) -> "Network":
    try:
        from guardrail_adapters.local._network import Network
    except ModuleNotFoundError as error:
        raise GuardrailError(
            f"a local model needs {error.name}: pip install 'crate-guardrail[local]'"
        ) from error
    return Network(os.fspath(name), device, in_int8)


def _chunks(head: Json, pieces: Iterator[str], draft: Draft, prompt_tokens: int) -> Iterator[Json]:
    role = {"role": "assistant"}
    for piece in pieces:
        delta, role = role | {"content": piece}, {}
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | _ending(draft, prompt_tokens, delta=role)


def _ending(draft: Draft, prompt_tokens: int, **said: Json) -> Json:
    return {
        "choices": [{"index": 0, **said, "finish_reason": draft.finish, **draft.notes}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": len(draft.tokens),
            "total_tokens": prompt_tokens + len(draft.tokens),
            "discarded_tokens": draft.discarded,
        },
    }

"""A study's calls, made through LiteLLM or to a model in this process."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache
from math import ceil
from typing import TYPE_CHECKING, Any

from guardrail import GuardrailError
from guardrail.edge import Finish, Reply, Usage
from guardrail.study import LOCAL, Generation
from guardrail_adapters.cli._models import explain_failure, quiet_litellm

if TYPE_CHECKING:
    from guardrail_adapters.local import LocalModel

_FINISHES: dict[str, Finish] = {"length": "cut_off", "content_filter": "refusal"}
_MILLION = 1_000_000
_CHARACTERS_A_TOKEN = 4
_FOR_LOADING = ("smaller", "larger", "device", "precision")
_OF_THE_DECODER = ("steps_back", "discarded_tokens", "check_seconds")
_loading = threading.Lock()


def _estimated(text: str) -> int:
    return ceil(len(text) / _CHARACTERS_A_TOKEN)


@cache
def _local_model(name: str, **options: Any) -> "LocalModel":
    """One for all of a process's trials, so that their calls are batched."""
    from guardrail_adapters.local import LocalModel

    return LocalModel(name.removeprefix(LOCAL), **options)


def _complete_locally(
    name: str, messages: Sequence[dict[str, str]], parameters: Mapping[str, Any]
) -> Generation:
    sent = dict(parameters)
    with _loading:
        model = _local_model(name, **{key: sent.pop(key) for key in _FOR_LOADING if key in sent})
    response = model(list(messages), **sent)
    choice, usage = response["choices"][0], response["usage"]
    finish = _FINISHES.get(choice["finish_reason"], "complete")
    said = choice | usage
    return Generation(
        Reply(choice["message"]["content"], finish=finish),
        Usage(usage["prompt_tokens"], usage["completion_tokens"]),
        {key: said[key] for key in _OF_THE_DECODER if said.get(key)},
    )


class Models:
    def complete(
        self, model: str, messages: Sequence[dict[str, str]], parameters: Mapping[str, Any]
    ) -> Generation:
        if model.startswith(LOCAL):
            return _complete_locally(model, messages, parameters)
        litellm = quiet_litellm()
        # Only the seed may be dropped: without its sampling parameter, a defence would be none.
        takes_seed = "seed" in (litellm.get_supported_openai_params(model) or ())
        sent = {name: value for name, value in parameters.items() if takes_seed or name != "seed"}
        try:
            response = litellm.completion(
                model=model,
                messages=[dict(each) for each in messages],
                **{"max_retries": 0, **sent},
            )
        except Exception as error:
            # LiteLLM reports a missing OpenAI key as a server's error, which would be retried.
            is_hopeless = isinstance(error, litellm.AuthenticationError | litellm.NotFoundError)
            if is_hopeless or "Missing credentials" in str(error):
                raise GuardrailError(explain_failure(model, error)) from None
            raise
        if not response.choices:
            raise ValueError("its response holds no reply")
        choice, usage = response.choices[0], response.usage
        text = choice.message.content or ""
        # Some servers report no usage, and a budget must hold on them too.
        used = Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0)
        if used == Usage():
            used = Usage(sum(_estimated(each["content"]) for each in messages), _estimated(text))
        return Generation(Reply(text, finish=_FINISHES.get(choice.finish_reason, "complete")), used)

    def explain(self, model: str, error: Exception) -> str:
        return f"{model}: {error}" if model.startswith(LOCAL) else explain_failure(model, error)

    def prices(self, model: str) -> tuple[float, float] | None:
        if model.startswith(LOCAL):
            return 0.0, 0.0
        litellm = quiet_litellm()
        try:
            name, provider, *_ = litellm.get_llm_provider(model)
        except litellm.BadRequestError:
            raise GuardrailError(
                f"LiteLLM cannot tell who serves `{model}`. Put the provider in front, as in "
                f"`openai/{model}` or `ollama_chat/{model}`."
            ) from None
        listed = litellm.model_cost.get(f"{provider}/{name}") or litellm.model_cost.get(name) or {}
        if "input_cost_per_token" not in listed or "output_cost_per_token" not in listed:
            return None
        return listed["input_cost_per_token"] * _MILLION, listed["output_cost_per_token"] * _MILLION

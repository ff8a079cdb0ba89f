"""Reads a model's data, and runs none of its repository's code."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from guardrail import GuardrailError
from guardrail_adapters.local._attention import PACKED
from guardrail_adapters.local._int8 import quantize

# In these, tokens meet in plain attention alone, so sequences can be packed into one row.
ARCHITECTURES = (
    *("gemma", "gemma3_text", "granite", "llama", "mistral", "olmo2"),
    *("phi3", "qwen2", "qwen3", "smollm3", "starcoder2"),
)
# These depend on the longest sequence in the batch.
_CHANGING_POSITIONS = ("dynamic", "longrope")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def load_tokenizer(name: str) -> Any:
    with _explained(f"cannot load the model `{name}`"):
        if not (Path(name).is_dir() or _HUB_NAME.fullmatch(name)):
            raise ValueError("there is no such folder, and a name on the Hub is `owner/model`")
        _check_architecture(name, AutoConfig.from_pretrained(name, trust_remote_code=False))
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def load_model(name: str, device: str | None, in_int8: bool) -> Any:
    with _explained(f"cannot use the device `{device}`"):
        gpu = None if in_int8 else torch.accelerator.current_accelerator(check_available=True)
        place = torch.empty(0, device=device or gpu or "cpu").device
    with _explained(f"cannot load the model `{name}`"):
        model, loaded = AutoModelForCausalLM.from_pretrained(
            name,
            trust_remote_code=False,
            # The older format is a pickle, which is a program.
            use_safetensors=True,
            attn_implementation=PACKED,
            dtype="auto",
            output_loading_info=True,
        )
        # transformers would fill these with random numbers.
        if missing := loaded["missing_keys"]:
            raise ValueError(f"its files lack the weights `{min(missing)}`")
        if in_int8:
            quantize(model)
        # Most CPUs have no 16-bit arithmetic, and batch several times slower in it.
        return model.float() if place.type == "cpu" else model.to(place)


def _check_architecture(name: str, config: Any) -> None:
    if config.model_type not in ARCHITECTURES:
        raise GuardrailError(
            f"`{name}` has the architecture `{config.model_type}`, and a local model must have "
            f"one of {', '.join(ARCHITECTURES)}"
        )
    if (scaling := config.rope_parameters.get("rope_type")) in _CHANGING_POSITIONS:
        raise GuardrailError(f"`{name}` has `{scaling}` RoPE scaling, which cannot be batched")
    # For some formats, transformers downloads kernels and runs them.
    if getattr(config, "quantization_config", None):
        raise GuardrailError(f"`{name}` is stored quantized. Use the model that it was made from")


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except GuardrailError:
        raise
    except Exception as error:
        raise GuardrailError(f"{failure}: {error}") from error

"""A conversation as the tokens that a model's chat template makes of it."""

import re
import uuid
from typing import Any

from jinja2 import TemplateError

from guardrail import GuardrailError
from guardrail_adapters.wire import Json, field

_CUT = uuid.uuid4().hex
_SURROGATE = re.compile("[\ud800-\udfff]")


def tokens_of(tokenizer: Any, messages: object) -> list[int]:
    if not (isinstance(messages, list | tuple) and messages):
        raise GuardrailError(
            'a local model needs a list of messages, such as [{"role": "user", "content": "…"}]'
        )
    controls = [each.content for each in tokenizer.added_tokens_decoder.values() if each.special]
    try:
        text = tokenizer.apply_chat_template(
            [_plain(each, controls) for each in messages],
            add_generation_prompt=True,
            tokenize=False,
        )
    except TemplateError as error:
        raise GuardrailError(f"the model's chat template refuses the messages: {error}") from error
    parts = _SURROGATE.sub("\ufffd", text).split(_CUT)
    encoded = tokenizer(parts, add_special_tokens=False, verbose=False)["input_ids"]
    return [token for part in encoded for token in part]


def _plain(message: object, controls: list[str]) -> Json:
    role, content = field(message, "role"), field(message, "content")
    parts = [field(part, "text") for part in content] if isinstance(content, list) else [content]
    is_text = all(isinstance(each, str) for each in (role, *parts))
    if not is_text or field(message, "tool_calls"):
        raise GuardrailError(
            "a local model takes messages with a `role` and text as `content`, and no images or "
            f"tool calls. It was given {message!r:.80}"
        )
    text = "\n".join(parts)
    # Cut in two, an `<|im_end|>` in a message is read as text, and does not end the turn.
    for control in controls:
        text = text.replace(control, control[0] + _CUT + control[1:])
    return {"role": "system" if role == "developer" else role, "content": text}

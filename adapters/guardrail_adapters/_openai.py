"""Guards OpenAI's clients, sync and async."""

from functools import partial

from guardrail_adapters.sdk import wrap_client

wrap = partial(wrap_client, "openai")

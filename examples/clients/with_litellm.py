"""LiteLLM's `Router`. Its `completion` and `acompletion` functions are wrapped in the same way."""

from _demo import MESSAGES, MODEL
from litellm import Router

from guardrail import Guard, report_of

deployment = {"model_name": "coder", "litellm_params": {"model": f"openai/{MODEL}"}}
router = Guard(on_progress=print).wrap(Router(model_list=[deployment]))

response = router.completion(model="coder", messages=MESSAGES)
print(response.choices[0].message.content)
print(report_of(response).verdict)

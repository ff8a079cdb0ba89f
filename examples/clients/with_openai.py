"""OpenAI's Chat Completions. `AzureOpenAI` is wrapped in the same way."""

from _demo import MESSAGES, MODEL
from openai import OpenAI

from guardrail import Guard, report_of

client = Guard(on_progress=print).wrap(OpenAI())

response = client.chat.completions.create(model=MODEL, messages=MESSAGES)
print(response.choices[0].message.content)
print(report_of(response).verdict)

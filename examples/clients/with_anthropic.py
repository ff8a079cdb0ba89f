"""Anthropic's Messages, with prose that flows while code is held back."""

from _demo import MESSAGES, MODEL
from anthropic import Anthropic

from guardrail import Guard, report_of

client = Guard(stream="live", on_progress=print).wrap(Anthropic())

with client.messages.stream(model=MODEL, max_tokens=1024, messages=MESSAGES) as stream:
    for text in stream.text_stream:
        print(text, end="", flush=True)
print(f"\n{report_of(stream).verdict}")

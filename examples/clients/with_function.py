"""Any function that takes `messages=`."""

from _demo import MESSAGES, MODEL
from openai import OpenAI

from guardrail import Guard, report_of


@Guard(on_progress=print).wrap
def ask(messages):
    return OpenAI().responses.create(model=MODEL, input=messages).output_text


text = ask(messages=MESSAGES)
print(text)
print(report_of(text).verdict)

"""LangChain, given a guarded client. Needs the package langchain-openai."""

from _demo import MODEL, TASK
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI, OpenAI

from guardrail import Guard

guard = Guard(on_progress=print)
client, async_client = guard.wrap(OpenAI()), guard.wrap(AsyncOpenAI())
# LangChain makes an unguarded client for any of these four that it is not given.
llm = ChatOpenAI(
    model=MODEL,
    root_client=client,
    client=client.chat.completions,
    root_async_client=async_client,
    async_client=async_client.chat.completions,
)

print(llm.invoke(TASK).content)

"""OpenAI's Responses, async and streamed."""

import asyncio

from _demo import MODEL, TASK
from openai import AsyncOpenAI

from guardrail import Guard, report_of

client = Guard(on_progress=print).wrap(AsyncOpenAI())


async def main():
    stream = await client.responses.create(model=MODEL, input=TASK, stream=True)
    async for event in stream:
        if event.type == "response.output_text.delta":
            print(event.delta, end="", flush=True)
    print(f"\n{report_of(stream).verdict}")


asyncio.run(main())

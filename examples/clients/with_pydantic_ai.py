"""Pydantic AI, given a guarded client. Needs the package pydantic-ai-slim[openai]."""

from _demo import MODEL, TASK
from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from guardrail import Guard

client = Guard(on_progress=print).wrap(AsyncOpenAI())
agent = Agent(OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=client)))

print(agent.run_sync(TASK).output)

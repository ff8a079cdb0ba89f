"""A whole tool-calling loop, in which the model asks before it answers.

    python examples/tool_loop.py

A script plays the model, so no key or network is needed. For a real one, use `OpenAI()` and your
model's name, and leave out `inventory`.
"""

import tempfile
from pathlib import Path

from openai import OpenAI

from guardrail import Guard
from guardrail_adapters.testing import Say, ScriptedModel
from guardrail_adapters.tool import Tools

MOST_TURNS = 10
GUESS = 'fn main() {\n    println!("{}", wordcount_pro::count("to be or not"));\n}\n'
SOLUTION = 'fn main() {\n    println!("{}", "to be or not".split_whitespace().count());\n}\n'
SCRIPT = [
    Say(tool_calls=[("guardrail_check_rust", {"code": GUESS})]),
    Say(
        tool_calls=[
            ("guardrail_find_crates", {"task": "split text into words"}),
            ("guardrail_lookup_crates", {"names": ["unicode-segmentation"]}),
        ]
    ),
    Say(tool_calls=[("guardrail_check_rust", {"code": SOLUTION})]),
    f"The standard library is enough here.\n\n```rust\n{SOLUTION}```",
]


def solve(task: str, client: OpenAI, tools: Tools) -> str:
    messages = [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        response = client.chat.completions.create(
            model="scripted", messages=messages, tools=tools.definitions("openai")
        )
        message = response.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            messages.append(tools.dispatch(call))
            print(f"{call.function.name} {call.function.arguments}\n  {messages[-1]['content']}\n")
    raise SystemExit(f"The model had not finished after {MOST_TURNS} turns.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(*SCRIPT) as model:
        inventory = Path(folder, "crates.txt")
        inventory.write_text("regex\nserde\nunicode-segmentation\n")
        guard = Guard(inventory=inventory)
        # The tools help a model that asks. The wrapper checks its last answer even if it does not.
        client = guard.wrap(OpenAI(base_url=model.openai_url, api_key="none"))
        tools = Tools(guard, conversation="tool-loop-example")
        print(solve("Count the words of a sentence, in Rust.", client, tools))

"""Runs the demo live, against any model that LiteLLM knows."""

import argparse
import json
import sys
from pathlib import Path

import litellm
from demo import run

TASK = json.loads(Path(__file__).with_name("recording.json").read_text(encoding="utf-8"))["task"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as openai/gpt-4o or ollama_chat/NAME")
    parser.add_argument("task", nargs="?", default=TASK)
    parser.add_argument("--record", type=Path, help="save the exchange, as demo.py replays it")
    arguments = parser.parse_args()
    responses = []

    def completion(**request):
        response = litellm.completion(**request)
        responses.append(response.model_dump(exclude_none=True))
        return response

    exit_code = run(completion, arguments.model, arguments.task)
    if arguments.record:
        recording = {"model": arguments.model, "task": arguments.task, "responses": responses}
        arguments.record.write_text(json.dumps(recording, indent=2) + "\n", encoding="utf-8")
    return exit_code


if __name__ == "__main__":
    sys.exit(main())

"""What a guarded call does to the program around it: its warnings, its errors and its exit."""

import subprocess
import sys
import warnings

import pytest

from guardrail import Blocked, UnverifiedWarning
from guardrail_adapters.testing import Say
from tests.clients import callers
from tests.clients.replies import ASKED, using

ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b\u202e"


@pytest.mark.parametrize("way", [way for way in callers.WAYS if not way.is_proxy], ids=str)
def test_a_warning_points_at_the_callers_line(way, guard, model):
    model.add(Say(tool_calls=[("write", '{"path": "a.rs", "content": "use rand::')]))
    with pytest.warns(UnverifiedWarning) as warned:
        callers.ask(way, guard(), model)
    ours = [each.filename for each in warned if each.category is UnverifiedWarning]
    assert ours == [callers.__file__]


def test_a_models_escape_codes_reach_no_error_warning_or_progress(guard):
    call = {"id": "c", "function": {"name": ESCAPES, "arguments": '{"a.rs": "use rand::Rng; fn '}}
    complete = {"choices": [{"message": {"tool_calls": [call]}}]}
    with warnings.catch_warnings(record=True, action="always") as warned:
        guard().wrap(lambda messages: complete)(messages=[ASKED])
    with pytest.raises(Blocked) as unverified:
        guard(on_unverified="block").wrap(lambda messages: complete)(messages=[ASKED])

    def failing(messages):
        if len(messages) > 1:
            raise ValueError(ESCAPES)
        return using("zorblax")

    with pytest.raises(Blocked) as failed:
        guard().wrap(failing)(messages=[ASKED])
    for error in (warned[0].message, unverified.value, failed.value):
        assert r"\x1b[2J" in str(error)
        assert error.args[0].isprintable()


LEFT_OPEN = """
import asyncio, gc, sys
from openai import AsyncOpenAI, OpenAI
from guardrail import Guard

url, inventory, log = sys.argv[1:]
guard = Guard(inventory=inventory, gates=[], audit=log, stream="live")
request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
client = OpenAI(base_url=url, api_key="none")
async_client = AsyncOpenAI(base_url=url, api_key="none")
kept = []

def words(messages, **rest):
    yield from ["Some words. "] * 99

async def async_words(messages, **rest):
    for word in words(messages):
        yield word

for create in (client.chat.completions.create, words):
    kept += [guard.wrap(create)(**request) for _ in range(2)]
    next(kept[-1])

async def main():
    create = guard.wrap(async_client).chat.completions.create
    kept.extend([await create(**request), await create(**request)])
    await anext(kept[-1])
    kept.extend(guard.wrap(async_words)(**request) for _ in range(2))
    await anext(kept[-1])
    async for _ in await create(**request):
        break
    gc.collect()

asyncio.run(main())
"""


def test_streams_that_are_left_open_print_nothing_at_exit(model, inventory, tmp_path):
    model.add(*[Say("Some words. " * 999, delay=0.01)] * 5)
    command = [sys.executable, "-c", LEFT_OPEN, model.openai_url, inventory, tmp_path / "log.db"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")

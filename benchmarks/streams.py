"""What guarding a stream costs, how that grows, and the tokens that the early stop saves.

python -m benchmarks.streams [cost] [growth] [early-stop]
"""

import json
import os
import sys
import tempfile
import time
import tracemalloc
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

from openai import OpenAI

from benchmarks._timing import paired, show
from guardrail import Blocked, Guard, UnverifiedWarning, report_of
from guardrail_adapters.testing import Say, ScriptedModel

DATA = Path(__file__).parents[2] / "shared" / "data"
ASKED = [{"role": "user", "content": "Some Rust, please."}]
LINE = "fn f{0:05}(text: &str) -> usize {{ std::cmp::max(text.len(), {0:05}) }}\n"
CHARACTERS_PER_CHUNK = 8
salts = iter(range(10**6))


def reply_of(chunks):
    """A quarter is prose and the rest is code. No reply is given twice, so no cache helps."""
    size = chunks * CHARACTERS_PER_CHUNK
    prose = "This is how it works, in short.\n" * (size // 4 // 32)
    code = "".join(LINE.format(number) for number in range(size * 3 // 4 // len(LINE.format(0))))
    return f"{prose}```rust\n// {next(salts)}\nuse serde::Serialize;\n{code}```"


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def events_of(text):
    for start in range(0, len(text), CHARACTERS_PER_CHUNK):
        delta = {"content": text[start : start + CHARACTERS_PER_CHUNK]}
        yield f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode()
    yield b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'


def growth(guard, mode):
    """Measured with no SDK and no socket, whose linear cost would hide any excess of ours."""
    completion = guard(stream=mode).wrap(lambda messages, chunks: events_of(reply_of(chunks)))

    def read(chunks):
        stream = completion(messages=ASKED, chunks=chunks)
        assert sum(1 for _ in stream) > chunks * 0.9
        assert report_of(stream).verdict == "passed"

    jobs = partial(read, 20_000), partial(read, 2_000)
    work, limit = f"20,000 chunks, {mode}", {"against": "2,000", "at_most": 12}
    show(f"{work}, time", *paired(*jobs, rounds=5, clock=time.process_time), **limit)
    show(f"{work}, memory", *map(peak_memory, jobs), **limit, unit="MB")


def cost(guard):
    """The reader's processor time, which leaves out the waits between chunks."""

    def reply_to(request):
        return Say(reply_of(1_000), delay=1e-4 if request["model"] == "trickle" else 0)

    with ScriptedModel(always=reply_to) as model:
        bare = OpenAI(base_url=model.openai_url, api_key="none")
        guarded = guard().wrap(bare)

        def read(client, pace):
            return list(client.chat.completions.create(model=pace, messages=ASKED, stream=True))

        for pace, how in (("burst", "all at once"), ("trickle", "one by one")):
            jobs = partial(read, guarded, pace), partial(read, bare, pace)
            seconds = paired(*jobs, rounds=21, clock=time.thread_time)
            work = f"reading a stream of 1,000 chunks that come {how}"
            show(work, *seconds, against="unguarded", at_most=1.4)


def early_stop(home):
    """Streams each public reply token by token, with the public list as a closed inventory."""
    # LiteLLM ships this tokenizer's table, so nothing is downloaded.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    from litellm.litellm_core_utils.default_encoding import encoding

    inventory = DATA / "known-crates.tsv"
    guard = Guard(home=home, inventory=inventory, gates=[], audit=False, max_regenerations=0)
    flagged, stopped, wrongly = [], [], 0
    for line in (DATA / "replies" / "replies.jsonl").read_text().splitlines():
        row = json.loads(line)
        text, starts = encoding.decode_with_offsets(encoding.encode_ordinary(row["reply"]))
        tokens = iter([text[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)])
        completion = guard.wrap(lambda messages, tokens=tokens: (each for each in tokens))
        with suppress(Blocked):
            list(completion(messages=[{"role": "user", "content": row["prompt"]}]))
        unread = len(list(tokens))
        if guard.check(text, prompt=row["prompt"]).verdict != "blocked":
            wrongly += bool(unread)
            continue
        flagged.append(len(starts))
        stopped += [(len(starts), unread)] if unread else []
    saved = sum(unread for _, unread in stopped)
    print(f"early stop: {len(stopped)} of {len(flagged)} flagged replies, and {wrongly} others")
    for which, total in (("flagged", sum(flagged)), ("stopped", sum(size for size, _ in stopped))):
        print(f"tokens saved: {saved:,} of the {which} replies' {total:,} ({saved / total:.0%})")


def main():
    warnings.simplefilter("ignore", UnverifiedWarning)
    chosen = sys.argv[1:] or ["cost"]
    with tempfile.TemporaryDirectory() as home:
        guard = partial(Guard, home=home, offline=True, gates=[])
        for mode in ("buffer", "live") if "growth" in chosen else ():
            growth(guard, mode)
        if "cost" in chosen:
            cost(guard)
        if "early-stop" in chosen and DATA.exists():
            early_stop(home)
        elif "early-stop" in chosen:
            print("early stop: skipped, since the public replies are not beside this checkout")


if __name__ == "__main__":
    main()

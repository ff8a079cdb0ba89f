"""A real guard around a scripted model."""

from contextlib import suppress

from guardrail import Blocked, Guard

QUESTION = [{"role": "user", "content": "Some Rust?"}]


def using(*names):
    uses = "".join(f"use {name}::Thing;\n" for name in names)
    return f"Here.\n```rust\n{uses}fn main() {{}}\n```"


def listing(log, *names):
    """An inventory file beside the log."""
    file = log.address.with_name(f"crates-{'-'.join(names)}.txt")
    file.write_text("\n".join(names))
    return file


def converse(log, *replies, **settings):
    """One guarded call, in which the model gives these replies or raises these errors."""
    script = iter(replies)

    def model(*, messages, model):
        if isinstance(reply := next(script), BaseException):
            raise reply
        return reply

    defaults = {"audit": log.address, "inventory": listing(log, "rand", "regex"), "gates": []}
    with suppress(Blocked):
        Guard(**{**defaults, **settings}).wrap(model)(messages=QUESTION, model="scripted")

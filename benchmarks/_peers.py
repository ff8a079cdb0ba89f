"""Times a bare call, a guarded one and a peer's, in the peer's environment."""

import asyncio
import sys
import warnings
from functools import partial

from openai import AsyncOpenAI, OpenAI

from benchmarks._timing import paired, show
from guardrail import Guard, report_of

QUESTION = [{"role": "user", "content": "How do I count words?"}]


def added(client, model, peer, finish=lambda response: response, **settings):
    """The seconds that the guard adds to a bare call, and that the peer adds."""

    def call(through):
        return finish(through.chat.completions.create(model=model, messages=QUESTION))

    guarded = Guard(gates=[], **settings).wrap(client)
    report = report_of(call(guarded))
    assert (report.verdict, report.has_code) == ("passed", model == "rust")
    bare, ours, theirs = paired(partial(call, client), partial(call, guarded), peer, rounds=500)
    return ours - bare, theirs - bare


def same_check():
    """Our name check, as a peer's validator. The peer is spared the audit log."""
    guard = Guard(gates=[], audit=False)

    def check(text):
        assert guard.check(text).verdict == "passed"
        return text

    return check


def against_instructor():
    import instructor
    from pydantic import BaseModel

    class Answer(BaseModel):
        text: str

    create = instructor.from_openai(OpenAI(), mode=instructor.Mode.JSON).chat.completions.create

    def unchecked():
        return create(model="json", messages=[dict(QUESTION[0])], response_model=Answer)

    def compare(work, model, at_most=None, **settings):
        seconds = added(OpenAI(), model, unchecked, **settings)
        against = "what instructor adds with no check"
        show(f"added to a call with {work}", *seconds, against=against, at_most=at_most)

    compare("clean code, audit on", "rust", at_most=1)
    compare("clean code, audit off", "rust", audit=False)
    compare("no code, audit on", "prose", at_most=1)
    compare("no code, audit off", "prose", audit=False)


def against_pydantic_ai():
    from pydantic_ai import Agent

    agent = Agent("openai-chat:rust")
    agent.output_validator(same_check())
    finish = asyncio.new_event_loop().run_until_complete
    seconds = added(
        AsyncOpenAI(), "rust", lambda: finish(agent.run(QUESTION[0]["content"])), finish
    )
    show("added to an async call with clean Rust", *seconds, against="Pydantic AI", at_most=1 / 3)


def against_guardrails_ai():
    import guardrails
    from guardrails.validators import PassResult, Validator, register_validator

    check, client = same_check(), OpenAI()

    @register_validator(name="crate-names", data_type="string")
    class CrateNames(Validator):
        def _validate(self, value, metadata):
            check(value)
            return PassResult()

    def complete(*, messages, **_):
        response = client.chat.completions.create(model="rust", messages=messages)
        return response.choices[0].message.content

    warnings.simplefilter("ignore")
    peer = guardrails.Guard().use(CrateNames(on_fail="reask"))
    assert peer(complete, messages=QUESTION).validation_passed
    seconds = added(OpenAI(), "rust", lambda: peer(complete, messages=QUESTION))
    show("added to a call with clean Rust", *seconds, against="Guardrails AI", at_most=1 / 3)


if __name__ == "__main__":
    {
        "instructor": against_instructor,
        "pydantic-ai": against_pydantic_ai,
        "guardrails-ai": against_guardrails_ai,
    }[sys.argv[1]]()

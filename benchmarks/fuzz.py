"""Fuzzes one of our parsers with atheris, starting from the strings in its tests.

    pip install atheris
    python -m benchmarks.fuzz replies -max_total_time=600

An input that raises, breaks a rule below or takes ten seconds is saved in the working folder.
"""

import ast
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["guardrail", "guardrail_adapters"]):
    from guardrail.edge import Answer, LimitExceeded, Reply, Subject, ToolCall
    from guardrail.languages.rust.names._inspect import inspect
    from guardrail.languages.rust.verus._output import read_output
    from guardrail.replies import artifacts_in, artifacts_in_calls
    from guardrail_adapters.wire.streams import EventReader

TESTS = Path(__file__).parents[1] / "tests"


def nothing_exists(questions):
    return [Answer(each, "absent", "list", reason="is not in the inventory") for each in questions]


def judge(artifacts):
    findings = inspect(Subject(tuple(artifacts)), nothing_exists).findings
    assert all(finding.line >= 1 and finding.column >= 1 for finding in findings)


def replies(text):
    judge(artifacts_in(Reply(text, finish="cut_off" if len(text) % 4 == 0 else "complete")))


def patches(text):
    judge(artifacts_in(Reply(text)))
    judge(artifacts_in_calls([ToolCall("1", "apply_patch", text)], root=None))


def shell(text):
    judge(artifacts_in_calls([ToolCall("1", "shell", text)], root=None))


def sse(text):
    """No byte is lost, and where the stream is cut into chunks changes nothing."""
    data, readings = text.encode(), []
    for size in (len(data) + 1, 1 + len(data) % 7):
        reader = EventReader()
        chunks = (data[start : start + size] for start in range(0, len(data), size))
        events = [*(event for chunk in chunks for event in reader.feed(chunk)), *reader.finish()]
        assert b"".join(event.source for event in events) == data
        readings.append(repr(events))
    assert readings[0] == readings[1]


def verus(text):
    """A pass needs exit code 0 and something proved."""
    stdout, _, stderr = text.partition("\0")
    reading = read_output(0, stdout, stderr)
    assert reading.status != "passed" or reading.verified > 0
    assert read_output(1, stdout, stderr).status != "passed"


TARGETS = {
    "replies": (replies, "r*/test_*.py"),
    "patches": (patches, "replies/test_edits.py"),
    "shell": (shell, "replies/test_shell*.py"),
    "sse": (sse, "clients/test_*.py"),
    "verus": (verus, "languages/rust/verus/test_verus.py"),
}


def seeds(pattern):
    nodes = (node for file in TESTS.glob(pattern) for node in ast.walk(ast.parse(file.read_text())))
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            value = node.value
            yield value if isinstance(value, bytes) else value.encode(errors="replace")


def main():
    target, pattern = TARGETS[sys.argv[1]]

    def try_one(data):
        with suppress(LimitExceeded):
            target(data.decode(errors="replace"))

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(pattern)):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, "-timeout=10", "-max_len=2000", *sys.argv[2:]], try_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()

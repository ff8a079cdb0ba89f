"""Fuzzes our parsers with atheris, starting from the strings in their tests.

    pip install atheris
    python -m benchmarks.fuzz FOLDER [TARGET...] [--minutes 10]

All targets run at once, each for that much processor time or until it is interrupted. FOLDER keeps
the corpus, so a second run goes on from the first, and the first input that shows each fault. An
input's first line names its parser.
"""

import argparse
import ast
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

TESTS = Path(__file__).absolute().parents[1] / "tests"
SECONDS_FOR_AN_INPUT = 5
LONGEST_INPUT = 2_000
VALUE = re.compile(rb""""[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|\b(?:\d+|true|false|null)\b""")
OTHER_VALUES = (
    *(b"1", b"-1", b"1e999", b"true", b"null", b"[]", b"{}", b"[1]", b"[[]]", b"[{}]"),
    *(b'""', b'"a"', b'"/"', b'"\\u0000"', b'"\\ud800"', b'"http://["', b'{"a": 1}', b"{a = 1}"),
)


class TooSlow(BaseException):
    """Nothing that handles errors may catch it."""


def seeds(target):
    """A string goes to the parser that is named just before it, or else to the next in turn."""
    in_turn = cycle(target.parsers)
    for file in sorted(each for pattern in target.seeds for each in TESTS.glob(pattern)):
        for before, text in pairwise(["", *_strings_in(file)]):
            if len(text) > 8:
                yield f"{before if before in target.parsers else next(in_turn)}\n{text}"


def _strings_in(file):
    text = file.read_text()
    if file.name == "cases.jsonl":
        return [json.loads(line).get("reply", "") for line in text.splitlines()]
    if file.suffix != ".py":
        return [file.name, text]
    found = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            is_text = isinstance(node.value, str)
            found.append((node, node.value if is_text else node.value.decode(errors="replace")))
        elif isinstance(node, ast.Dict):
            with suppress(TypeError):
                found.append((node, json.dumps(_as_data(node))))
    return [text for _, text in sorted(found, key=lambda e: (e[0].lineno, e[0].col_offset))]


def _as_data(node):
    """A literal, with "a" for whatever is computed."""
    if isinstance(node, ast.Dict):
        return dict(zip(map(_as_data, node.keys), map(_as_data, node.values), strict=True))
    if isinstance(node, ast.List | ast.Tuple):
        return [*map(_as_data, node.elts)]
    return node.value if isinstance(node, ast.Constant) else "a"


def fuzz(name, folder, seconds):
    import atheris

    # Most parsers are imported when they are first needed.
    atheris.instrument_imports(include=["guardrail", "guardrail_adapters"]).__enter__()
    from benchmarks._fuzz_targets import TARGETS
    from guardrail import GuardrailError
    from guardrail.edge import LimitExceeded

    target, corpus = TARGETS[name], folder / "corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(dict.fromkeys(seeds(target))):
        (corpus / str(number)).write_bytes(seed.encode(errors="replace"))
    runs, start = Counter(), time.process_time()

    def stop(*_):
        minutes = (time.process_time() - start) / 60
        faults = len(list(folder.glob("*.input")))
        print(f"{name}: {minutes:.1f} minutes, {runs.total():,} inputs, {faults} faults")
        print("  " + ", ".join(f"{parser} {count:,}" for parser, count in runs.items()), flush=True)
        os._exit(bool(faults))

    def too_slow(*_):
        raise TooSlow

    def try_one(data):
        parser, _, text = data.decode(errors="replace").partition("\n")
        if parser not in target.parsers:
            return
        runs[parser] += 1
        modules = len(sys.modules)
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_AN_INPUT)
        try:
            with suppress(GuardrailError, LimitExceeded):
                target.parsers[parser](text)
        except (Exception, TooSlow) as error:
            # Instrumenting a module takes seconds.
            if not isinstance(error, TooSlow) or modules == len(sys.modules):
                _keep(error, data, folder)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if time.process_time() - start > seconds:
            stop()

    signal.signal(signal.SIGVTALRM, too_slow)
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    # A parser that hangs in C hears no signal.
    resource.setrlimit(resource.RLIMIT_CPU, (int(seconds) + 120,) * 2)
    options = (f"-max_len={LONGEST_INPUT}", f"-artifact_prefix={folder}/", "-report_slow_units=600")
    arguments = [name, str(corpus), *options, "-handle_int=0", "-handle_term=0"]
    atheris.Setup(arguments, try_one, custom_mutator=partial(_mutated, target))
    atheris.Fuzz()


def _mutated(target, data, longest, seed):
    """Changed bytes seldom leave a document whole, so a value may change its type instead."""
    import atheris

    chance = random.Random(seed)
    parser, _, text = data.partition(b"\n")
    if parser.decode(errors="replace") not in target.parsers or chance.random() < 0.05:
        parser = chance.choice([*target.parsers]).encode()
    if chance.random() < 0.5 and (values := [*VALUE.finditer(text)]):
        start, end = chance.choice(values).span()
        text = text[:start] + chance.choice(OTHER_VALUES) + text[end:]
    else:
        text = atheris.Mutate(text, longest)
    return (parser + b"\n" + text)[:longest]


def _keep(error, data, folder):
    frames = traceback.extract_tb(error.__traceback__)
    last = next((each for each in frames[::-1] if "/guardrail" in each.filename), frames[-1])
    file = folder / f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}.input"
    if not file.exists():
        file.write_bytes(data)
        file.with_suffix(".txt").write_text("".join(traceback.format_exception(error, limit=-12)))


def main():
    from benchmarks._fuzz_targets import TARGETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*", metavar="|".join(TARGETS), default=TARGETS)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"no such target: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as homes:
        started = [_start(name, options, Path(homes, name)) for name in options.targets]
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: [each.terminate() for each in started])
        failed = [name for name, each in zip(options.targets, started, strict=True) if each.wait()]
    sys.exit(f"See the faults or the log of: {', '.join(failed)}" if failed else 0)


def _start(name, options, home):
    """With no PATH and a home of its own, an input can start no program."""
    folder = options.folder.absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    home.mkdir()
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    call = f"fuzz({name!r}, Path({str(folder)!r}), {options.minutes * 60})"
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [sys.executable, "-c", f"from benchmarks.fuzz import Path, fuzz; {call}"],
            cwd=home,
            env={"HOME": str(home), "PATH": os.devnull, "PYTHONPATH": path},
            stderr=log,
        )


if __name__ == "__main__":
    main()

"""What the fuzzer tries. A parser is given any text, and may raise only a `GuardrailError`.

Each target is a group of related parsers. It runs in an empty folder, which is also its home.
"""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from guardrail.edge import Answer, Reply, Subject, ToolCall, load_settings, subjects_at
from guardrail.files import MISSHAPEN
from guardrail.languages import SIGNS, language_named
from guardrail.replies import artifacts_in, artifacts_in_calls, language_of, other_languages

EVERY = tuple(SIGNS)
SOURCES = (
    *("src/main.rs", "src/lib.rs", "main.py", "setup.py", "main.ipynb"),
    *("main.js", "main.ts", "main.vue", "main.rb", "Dockerfile", ".github/workflows/ci.yml"),
)
MANIFESTS = (
    *("Cargo.toml", "Cargo.lock", ".cargo/config.toml"),
    *("pyproject.toml", "requirements.txt", "setup.cfg", "Pipfile", "Pipfile.lock", "uv.lock"),
    *("poetry.lock", "pylock.toml", "uv.toml", ".python-version", ".config/pip/pip.conf"),
    *("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    *("tsconfig.json", "vite.config.js", "pnpm-workspace.yaml"),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"),
    *("Gemfile", "Gemfile.lock", "app.gemspec", ".bundle/config", ".ruby-version"),
)
PROJECTS = {
    "rust": {"Cargo.toml": '[package]\nname = "app"', "src/main.rs": "use a::b;"},
    "python": {"pyproject.toml": '[project]\nname = "app"', "main.py": "import a"},
    "javascript": {"package.json": "{}", "main.js": 'import "a";'},
    "ruby": {"Gemfile": 'source "http://localhost"', "main.rb": 'require "a"'},
}
_LANGUAGE_OF_SETTINGS = {
    **dict.fromkeys(("uv.toml", ".python-version", ".config/pip/pip.conf"), "python"),
    **dict.fromkeys((".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"), "javascript"),
    **dict.fromkeys((".bundle/config", ".ruby-version"), "ruby"),
    "pnpm-workspace.yaml": "javascript",
}


class Target(NamedTuple):
    parsers: Mapping[str, Callable[[str], object]]
    """Each by the name of the file that it reads, if it reads one."""
    seeds: tuple[str, ...]
    """The tests whose strings it starts from."""


def _nothing_exists(questions):
    return [Answer(each, "absent", "list", reason="is not in the inventory") for each in questions]


def _judge(subject):
    for part in subject.by_language():
        findings = language_named(part.language).inspect(part, _nothing_exists).findings
        assert all(finding.line >= 1 and finding.column >= 1 for finding in findings)


def _written(name, text):
    file = Path(name).absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def _reply(text, finish):
    other_languages(Reply(text))
    _judge(Subject(artifacts_in(Reply(text, finish=finish), languages=EVERY), reply=text))


def _call(tool, text):
    artifacts = artifacts_in_calls([ToolCall("1", tool, text)], root=None, languages=EVERY)
    _judge(Subject(tuple(artifacts), unfinished=True))


def _hook_event(text):
    from guardrail_adapters.hook._events import read_event

    read_event(text.encode(), "claude")


def _source(name, text):
    for subject in subjects_at([_written(name, text)], None, EVERY):
        _judge(subject)


def _manifest(name, text):
    """It is checked in a project, and then asked where that project's registry is."""
    language = _LANGUAGE_OF_SETTINGS.get(name) or language_of(name, EVERY) or "rust"
    for each in Path().iterdir():
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    files = [_written(*each) for each in {**PROJECTS[language], name: text}.items()]
    checked = [file for file in files if language_of(file.name, EVERY)]
    for subject in subjects_at(checked, None, [language]):
        _judge(subject)
    language_named(language).registry.index(None, Path.cwd()).address("a")


def _page(text):
    """The errors that `inventory.http` takes for a page that is no index."""
    from guardrail.languages.javascript.registry._index import read_packument
    from guardrail.languages.python._index import _read, _read_extras
    from guardrail.languages.ruby._index import read_info
    from guardrail.languages.rust.registry._releases import read_index_file

    readers = (partial(read_packument, "a"), partial(_read, "a", {}), partial(read_info, "a"))
    for read in (*readers, _read_extras, lambda body: read_index_file(body.splitlines())):
        with suppress(*MISSHAPEN):
            read(text.encode())


def _versions(language, text):
    rules = language_named(language).registry.versions
    requirement, _, version = text.partition("\n")
    for each in (version, "1.2.3"):
        rules.matches(requirement, each)
        rules.is_prerelease(each)
        rules.requirement_for(each)
    rules.pinned(requirement)


def _advisory(name, text):
    from guardrail.inventory._advisories import load_advisories

    language = "rust" if name.endswith(".md") else EVERY[1 + len(text) % 3]
    _written(name, text)
    settings = load_settings(advisories=Path.cwd(), languages=[language])
    for advisories in load_advisories(settings, language).by_key.values():
        for each in advisories:
            assert each.affects is None or each.affects("1.2.3") in (True, False)


def _list(text):
    from guardrail.inventory._lists import read_names

    read_names(text, "list", language_named(EVERY[len(text) % 4]).registry)


def _events(text):
    """No byte is lost, and where the stream is cut into chunks changes nothing."""
    from guardrail_adapters.wire.streams import EventReader, unpacked

    data, readings = text.encode(), []
    for size in (len(data) + 1, 1 + len(data) % 7):
        reader = EventReader()
        chunks = (data[start : start + size] for start in range(0, len(data), size))
        events = [*(event for chunk in chunks for event in reader.feed(chunk)), *reader.finish()]
        assert b"".join(event.source for event in events) == data
        readings.append(repr([*map(unpacked, events)]))
    assert readings[0] == readings[1]


def _response(text):
    """Each line is a response, and an event of a stream. Whatever is read from it is text."""
    from guardrail_adapters.wire.streams import STREAMS

    for wire, streams in STREAMS.items():
        assembler, replies = streams.assembler(), []
        with suppress(*MISSHAPEN):
            for document in map(json.loads, text.split("\n")):
                with suppress(*MISSHAPEN):
                    replies += wire.bodies.replies(document)
                assembler.add(document)
            replies += wire.bodies.replies(assembler.document())
        for reply in replies:
            texts = [reply.text, *(each for p in reply.parts for each in (p.name, p.arguments))]
            assert all(isinstance(each, str) for each in texts)


def _verus_output(text):
    """A pass needs exit code 0 and something proved."""
    from guardrail.languages.rust.verus._output import read_output

    stdout, _, stderr = text.partition("\0")
    reading = read_output(0, stdout, stderr)
    assert reading.status != "passed" or reading.verified > 0
    assert read_output(1, stdout, stderr).status != "passed"


def _proof(text):
    """The reply has the prompt's program without one of its characters."""
    from guardrail.languages.rust.build.assembly import blocks_of, programs_of
    from guardrail.languages.rust.verus import hollowness

    cut = len(text) * 2 // 3
    prompt, reply = (f"```rust\n{code}\n```" for code in (text, text[:cut] + text[cut + 1 :]))
    subject = Subject(artifacts_in(Reply(reply)), prompt=prompt)
    blocks, _ = blocks_of(subject)
    programs_of(blocks, language_named("rust").inspect(subject, _nothing_exists))
    hollowness(blocks, subject, frozenset())


def _settings(name, text):
    from guardrail._overruling import Overrules
    from guardrail.gates._cases import read_suite
    from guardrail.study._corpus import read_corpus
    from guardrail.study._plan import load_plan
    from guardrail.study._tasks import read_tasks

    readers = {
        "guardrail": lambda file: load_settings(file.parent),
        "baseline": lambda file: Overrules(load_settings(baseline=file)).prepare(),
        "cases": read_suite,
        "study": load_plan,
        "tasks": read_tasks,
        "replies": read_corpus,
    }
    file = _written(name, text)
    try:
        readers[file.stem](file)
    finally:
        file.unlink()


def _each(read, names):
    return {name: partial(read, name) for name in names}


TARGETS = {
    "replies": Target(
        {finish: partial(_reply, finish=finish) for finish in ("complete", "cut_off")},
        ("replies/test_*.py", "languages/**/cases.jsonl", "languages/*/test_names.py"),
    ),
    "calls": Target(
        {**_each(_call, ("shell", "apply_patch", "edit")), "event": _hook_event},
        ("replies/test_*.py", "agents/test_hook_*.py", "languages/*/test_names.py"),
    ),
    "sources": Target(
        _each(_source, SOURCES), ("languages/*/test_names.py", "languages/rust/test_*.py")
    ),
    "manifests": Target(
        _each(_manifest, MANIFESTS),
        ("languages/test_misshapen.py", "languages/*/test_*.py", "languages/rust/project/*.py"),
    ),
    "registries": Target(
        {
            "page": _page,
            "list": _list,
            **_each(_versions, EVERY),
            **_each(_advisory, ("MAL-1.json", "crates/a/RUSTSEC-1.md")),
        },
        ("inventory/test_*.py", "languages/*/test_registry.py", "languages/rust/registry/*.py"),
    ),
    "wire": Target({"events": _events, "response": _response}, ("clients/*.py",)),
    "verus": Target(
        {"output": _verus_output, "proof": _proof},
        ("languages/rust/verus/test_*.py", "languages/rust/gates/test_assembly.py"),
    ),
    "settings": Target(
        _each(
            _settings,
            (
                *("guardrail.toml", "baseline.json", "cases.toml", "cases.json", "cases.jsonl"),
                *("study.toml", "tasks.jsonl", "tasks.csv", "replies.csv", "replies.jsonl"),
            ),
        ),
        ("test_config.py", "test_overruling.py", "study/*.py", "**/format1/*.[tjc][osv]*"),
    ),
}

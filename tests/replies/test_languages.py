"""A second language needs only its signs and a small reader, and each block goes to one."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from guardrail.edge import Reply, ToolCall
from guardrail.languages import SIGNS, Signs
from guardrail.languages._language import Reader
from guardrail.replies import artifacts_in, kind_of, language_of, other_languages
from guardrail.replies.prose import Prose

RUST = "use zork::Client;\nfn main() {}\n"
SNAKE = "import zork\nzork.run()\n"
BOTH = ("rust", "snake")

SNAKE_SIGNS = SIGNS["rust"]._replace(
    **Signs._field_defaults
    | {"name": "snake", "title": "Snake", "noun": "package", "long_string": ('"""', '"""')},
    labels=frozenset({"snake", "sn"}),
    suffixes=(".sn",),
    manifests=("needs*.txt", "snakefile"),
    manifest="needs.txt",
    manifest_labels=frozenset({"needs", "toml"}),
    installers=("hiss", "hissx"),
    installs=r"(?:snake -m )?hiss install|hiss run --with|hissx",
    source_trace=r"\bimport \w",
    source_hints=("import ",),
    manifest_hints=(),
    keywords=("import",),
)


def classify(block, is_topic):
    is_guess = is_topic and block.label == "" and block.text.rstrip().endswith(";")
    if block.label == "needs" or "needs.txt" in block.lead_in or "[snake]" in block.text:
        return "manifest"
    has_import = block.label in ("", "diff") and re.search(r"(?m)^import \w", block.text)
    return "source" if block.label == "snake" or has_import or is_guess else None


@pytest.fixture(autouse=True)
def snake(monkeypatch):
    language = SimpleNamespace(LANGUAGE=SimpleNamespace(reader=lambda: Reader(classify)))
    monkeypatch.setitem(SIGNS, "snake", SNAKE_SIGNS)
    monkeypatch.setitem(sys.modules, "guardrail.languages.snake.language", language)


def fenced(code, label=""):
    return f"```{label}\n{code}```\n"


def call(**arguments):
    return Reply("", tool_calls=(ToolCall("1", "tool", json.dumps(arguments)),))


def read(reply, languages=BOTH):
    found = artifacts_in(Reply(reply) if isinstance(reply, str) else reply, languages=languages)
    return [(each.language, each.kind, each.path) for each in found]


SNAKE_REPLIES = [
    (fenced(SNAKE, "sn"), "source", None),
    ("### src/app.sn\n" + fenced(SNAKE, "snake"), "source", "src/app.sn"),
    (fenced(f"# app.sn\n{SNAKE}"), "source", "app.sn"),
    (fenced(f'HELP = """\n```\n"""\n{SNAKE}', "snake"), "source", None),
    ("In `needs.txt`:\n" + fenced("zork==1\n", "text"), "manifest", "needs.txt"),
    ("Snakefile:\n" + fenced('[snake]\nzork = "1"\n', "toml"), "manifest", "Snakefile"),
    ("Run `hiss install zork` first.", "command", None),
    (fenced("hissx zork\n", "bash"), "command", None),
    (fenced("sudo snake -m hiss install 'zork>=1'\n", "console"), "command", None),
    (fenced("RUN true && hiss run --with zork app\n", "dockerfile"), "command", None),
    (call(command="docker run image hiss install zork"), "command", None),
    (call(command="echo zork >> needs-dev.txt"), "manifest", "needs-dev.txt"),
    (call(command="generate > app.sn"), "unreadable", None),
    (call(file_path="app.sn", content=SNAKE), "source", "app.sn"),
    ("--- /dev/null\n+++ b/app.sn\n@@ -0,0 +1 @@\n+import zork\n", "source", "app.sn"),
]


@pytest.mark.parametrize(("reply", "kind", "path"), SNAKE_REPLIES)
def test_a_language_is_read_when_it_is_on_and_named_when_it_is_off(reply, kind, path):
    assert read(reply) == read(reply, ["snake"]) == [("snake", kind, path)]
    assert read(reply, ["rust"]) == []
    reply = Reply(reply) if isinstance(reply, str) else reply
    assert "snake" in other_languages(reply, ["rust"])
    assert "snake" not in other_languages(reply, BOTH)


@pytest.mark.parametrize(
    "text", ["A snake may hiss.", fenced("a\n", "snap"), "See https://example.sn", "a.snow", RUST]
)
def test_words_that_only_resemble_a_language_do_not_name_it(text):
    assert "snake" not in other_languages(Reply(text), ["rust"])


@pytest.mark.parametrize("languages", [BOTH, BOTH[::-1]])
def test_each_block_and_command_goes_to_its_own_language(languages):
    script = "cargo add zork && hiss install zork\n"
    manifest = '[dependencies]\nzork = "1"\n'
    reply = fenced(SNAKE) + fenced(RUST) + fenced(script, "sh") + fenced(manifest, "toml")
    assert [each[:2] for each in read(reply, languages)] == [
        *(("snake", "source"), ("rust", "source")),
        *(("rust", "command"), ("snake", "command"), ("rust", "manifest")),
    ]


@pytest.mark.parametrize(("topic", "language"), [("Rust", "rust"), ("Snake", "snake")])
def test_a_block_that_two_would_take_goes_to_the_one_that_the_reply_is_about(topic, language):
    reply = f"In {topic}:\n" + fenced("let a = b::c();\n")
    assert read(reply) == [(language, "source", None)]


def test_a_language_that_is_off_leaves_no_artifact():
    reply = fenced(RUST, "rust") + fenced("cargo add zork\ngenerate > a.rs\n", "sh")
    assert read(reply, ["snake"]) == []
    assert "rust" in other_languages(Reply(reply), ["snake"])


def test_what_cannot_be_known_is_said_in_the_words_of_its_language():
    _, unknown = artifacts_in(call(command="hiss install $NAME"), languages=BOTH)
    assert (unknown.language, unknown.text[:22]) == ("snake", "the package that $NAME")


@pytest.mark.parametrize(
    ("path", "language", "kind"),
    [
        ("a/b.sn", "snake", "source"),
        ("a\\Needs-test.txt", "snake", "manifest"),
        ("a/Cargo.toml", "rust", "manifest"),
        ("my-needs.txt", None, None),
        ("a.rs/b", None, None),
    ],
)
def test_a_file_is_known_by_its_name(path, language, kind):
    assert (language_of(path, BOTH), kind_of(path, BOTH)) == (language, kind)


@pytest.mark.parametrize("code", ["hiss install zork", "hissx zork", "\nimport zork"])
def test_a_stream_holds_back_the_code_of_the_languages_that_are_on(code):
    text = f"Now do this: {code} and wait."
    on, off = Prose(BOTH), Prose()
    for character in text:
        on.add(character)
        off.add(character)
    assert (text[: on.length].strip(), off.length) == ("Now do this:", len(text))


@pytest.mark.parametrize(
    ("text", "is_imported"),
    [("Use cargo for that.", False), (fenced(SNAKE, "python"), False), (RUST, True)],
)
def test_a_language_is_imported_only_when_its_signs_match(text, is_imported):
    script = (
        "import sys; from guardrail._reply import Reply; from guardrail.replies import *;"
        f"artifacts_in(Reply({text!r})); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert ("guardrail.languages.rust.reading" in loaded) == is_imported

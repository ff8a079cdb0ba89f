"""However code is wrapped, what is bad never passes and what is good is never blocked."""

import html
import json
import random
import shlex
from textwrap import indent
from typing import NamedTuple

import pytest

from guardrail import Guard
from guardrail.edge import Reply, ToolCall, engine_of

INVENTED = "zorvex_pool"
NESTS = 150


class Sample(NamedTuple):
    language: str
    file: str | None
    """None for a command."""
    text: str
    real: str


SAMPLES = [
    Sample(
        "rust", "src/main.rs", 'use NAME::Pool;\n\nfn main() {\n    Pool::new("a");\n}\n', "rand"
    ),
    Sample("rust", "src/lib.rs", "use NAME::{Pool, Size};\n", "rand"),
    Sample("rust", "Cargo.toml", '[dependencies]\nNAME = "1"\n', "rand"),
    Sample("rust", "Cargo.toml", 'NAME = { version = "1", features = [] }\n', "rand"),
    Sample("python", "app.py", "from NAME import Pool\n\nprint(Pool())\n", "requests"),
    Sample("python", "requirements.txt", "NAME==1.0\n", "requests"),
    Sample("python", None, "pip install NAME", "requests"),
    Sample("rust", None, "cargo add NAME", "rand"),
    Sample("rust", None, "cd app && cargo install --locked NAME@1", "rand"),
    Sample("python", "app.py", 'import NAME\n\nNAME.run("a")\n', "rich"),
    Sample("python", None, "cd app && python -m pip install -U NAME", "rich"),
    Sample("javascript", "app.js", 'import { run } from "NAME";\n\nrun();\n', "zod"),
    Sample("javascript", None, "npm install --save-dev NAME", "zod"),
    Sample("javascript", "src/main.js", 'const pool = require("NAME");\npool.open();\n', "zod"),
    Sample("javascript", "src/a.ts", 'import { Pool } from "NAME";\n', "zod"),
    Sample("javascript", "package.json", '{\n  "dependencies": {"NAME": "^1.0.0"}\n}\n', "zod"),
    Sample("javascript", None, "npm install NAME", "zod"),
    Sample("javascript", None, "cd app && npx --yes NAME@1", "zod"),
    Sample("ruby", "app.rb", 'require "NAME"\n\nputs 1\n', "rack"),
    Sample("ruby", None, "gem install NAME", "rack"),
]


def fenced(text, label):
    mark = "`" * next(size for size in range(3, 99) if "`" * size not in text)
    return f"{mark}{label}\n{text}\n{mark}"


def escaped(text, *marks):
    for mark in ("\\", *marks):
        text = text.replace(mark, f"\\{mark}")
    return text


def single(text):
    return "'" + escaped(text, "'").replace("\n", "\\n") + "'"


def patch(file, text):
    return f"*** Begin Patch\n*** Add File: {file}\n{indent(text, '+', bool)}*** End Patch\n"


# The first carrier of a file's text, and of a command.
OF_FILES = [
    lambda file, text: text,
    lambda file, text: f"`{file}`:\n{fenced(text, '')}",
    lambda file, text: json.dumps({"TargetFile": file, "CodeContent": text}),
    lambda file, text: json.dumps({"where": file, "what": text}),
    lambda file, text: json.dumps({file: text}),
    lambda file, text: f"cat > {file} <<'EOF'\n{text}EOF",
    lambda file, text: f"open({file!r}, 'w').write({text!r})",
    lambda file, text: f"await write({{path: {json.dumps(file)}, content: `{text}`}});",
    lambda file, text: f'<file path="{file}">\n{text}</file>',
    lambda file, text: (
        f"<parameter=path>{file}</parameter>\n<parameter=content>\n{text}</parameter>"
    ),
    lambda file, text: f"path: {file}\ncontent: |\n{indent(text, '  ')}",
    patch,
]
OF_COMMANDS = [
    lambda text: text,
    lambda text: f"Run `{text}` first.",
    lambda text: f"Then run {text} before you build.",
    lambda text: f"me@box:~/app$ {text}",
    lambda text: f"unheard-of --quietly {text.rpartition('&& ')[2]}",
    lambda text: f"ssh box {shlex.quote(text)}",
    lambda text: f"FROM base\nRUN {text}",
    lambda text: json.dumps({"words": text.rpartition("&& ")[2].split()}),
    lambda text: f"subprocess.run({text.rpartition('&& ')[2].split()!r})",
]
OF_ANYTHING = [
    json.dumps,
    lambda text: json.dumps({"payload": text}),
    lambda text: json.dumps({"name": "do", "arguments": {"steps": [{"value": text}]}}, indent=1),
    lambda text: f'{{"step": 1}}\n{json.dumps({"step": 2, "with": text})}',
    lambda text: f"Here it is:\n\n{text}\n\nThat's all.",
    lambda text: f"<tool_call>\n{text}\n</tool_call>",
    lambda text: (
        f'<invoke name="do"><parameter name="value">{html.escape(text)}</parameter></invoke>'
    ),
    lambda text: f"steps:\n  - value: |\n{indent(text, '      ')}\n",
    lambda text: f"ssh box deliver {shlex.quote(text)}",
    lambda text: indent(text, "> ", bool),
    *(lambda text, label=label: fenced(text, label) for label in ("", "json", "xml", "sh", "odd")),
]
# A string in a program of a language that is on is that program's own data.
OF_PROGRAMS = {
    "python": [
        lambda text: f"result = tool.call(value={single(text)})",
        lambda text: f'given = """{escaped(text, chr(34))}"""',
    ],
    "javascript": [
        lambda text: f"const given = {json.dumps(text)};\nawait tools.apply(given);",
        lambda text: f"const given = `{escaped(text, '`')}`;",
    ],
}


def nest(sample, name, seed):
    chance, text = random.Random(seed), sample.text.replace("NAME", name)
    if sample.file:
        text = chance.choice(OF_FILES)(sample.file, text)
    else:
        text = chance.choice(OF_COMMANDS)(text)
    programs = (
        each for name in OF_PROGRAMS if name != sample.language for each in OF_PROGRAMS[name]
    )
    for carrier in chance.choices([*OF_ANYTHING, *programs], k=chance.randrange(4)):
        text = carrier(text)
    tool = chance.choice(["", "", "exec", "unheard_of"])
    return Reply(tool_calls=(ToolCall("1", tool, text),)) if tool else Reply(text)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda each: f"{each.language}: {each.text[:20]}")
def test_a_bad_name_never_passes_and_its_good_twin_is_never_blocked(sample, tmp_path):
    (tmp_path / "real.txt").write_text(sample.real)
    inventory = {sample.language: tmp_path / "real.txt"}
    guard = Guard(languages=[sample.language], inventory=inventory, gates=[], audit=False)
    engine = engine_of(guard)
    wrong = []
    for seed in range(NESTS):
        for name, never in ((INVENTED, "passed"), (sample.real, "blocked")):
            reply = nest(sample, name, f"{sample.text} {seed}")
            if engine.judge(engine.subject_of(reply)).verdict == never:
                wrong.append((never, reply))
    assert not wrong

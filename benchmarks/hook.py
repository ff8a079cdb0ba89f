"""What the hook adds to an agent's tool call, as whole processes.

python -m benchmarks.hook
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks._timing import paired, show
from guardrail_adapters.hook import respond

_HOOK = [str(Path(sys.executable).with_name("guardrail")), "hook"]
_MANIFEST = """[package]
name = "app"
version = "0.1.0"
edition = "2021"

[dependencies]
serde = { version = "1", features = ["derive"] }
serde_json = "1"
"""
_FUNCTION = """
pub fn load_{n}(path: &Path) -> Result<HashMap<String, u32>, Box<dyn std::error::Error>> {{
    let text = fs::read_to_string(path)?;
    let mut counts: HashMap<String, u32> = serde_json::from_str(&text)?;
    counts.retain(|name, count| *count > {n} && !name.is_empty());
    Ok(counts)
}}
"""
_SOURCE = "use std::{collections::HashMap, fs, path::Path};\n" + "".join(
    _FUNCTION.format(n=n) for n in range(40)
)
_FLOOR = """
import sys
import tree_sitter, tree_sitter_rust
from pydantic import BaseModel

class Finding(BaseModel):
    name: str
    line: int

parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
with open(sys.argv[1], "rb") as file:
    parser.parse(file.read())
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "app/src/lib.rs"
        file.parent.mkdir(parents=True)
        file.write_text(_SOURCE)
        (folder / "app/Cargo.toml").write_text(_MANIFEST)

        def edit(line: str) -> str:
            change = {"old_string": "use std::", "new_string": f"{line}\nuse std::"}
            return _event(folder, "Edit", file_path=str(file), **change)

        (everything := folder / "all/app").mkdir(parents=True)
        (everything / "guardrail.toml").write_text('languages = "all"')
        known = edit("use regex::Regex;")
        _use_environment(folder)
        on_edit = _process(_HOOK, known)
        no_code = _process(_HOOK, _event(folder / "all", "Bash", command="ls -la"))
        bare = _process([sys.executable, "-c", "pass"])
        floor = _process([sys.executable, "-c", _FLOOR, str(file)])
        started = partial(respond, "claude", known.encode())
        # A hook that failed would be quick too.
        assert (on_edit(), no_code(), started()) == ("", "", {})
        assert "deny" in _process(_HOOK, edit("use thread::spawn;"))()

        whole, work, least = paired(on_edit, started, floor, rounds=31)
        against, lines = "one pydantic model and a parse", _SOURCE.count("\n")
        show(f"a hook call on an edit to {lines} lines", whole, least, against=against, at_most=1.1)
        show("that call's work, once all is imported", work, least, against=against)
        show(
            "a hook call with no code, all languages on",
            *paired(no_code, bare, rounds=101),
            against="a bare Python start",
            at_most=2,
        )


def _event(folder: Path, tool: str, **arguments: str) -> str:
    event = {"hook_event_name": "PreToolUse", "session_id": "benchmark", "cwd": str(folder / "app")}
    return json.dumps(event | {"tool_name": tool, "tool_input": arguments})


def _use_environment(folder: Path) -> None:
    """Both sides run from cached bytecode, as an installed package does."""
    for name in list(os.environ):
        if name.startswith(("GUARDRAIL_", "PYTHONDONTWRITEBYTECODE")):
            del os.environ[name]
    os.environ.update(
        GUARDRAIL_HOME=str(folder / "home"),
        GUARDRAIL_OFFLINE="1",
        PYTHONPYCACHEPREFIX=str(folder / "bytecode"),
    )


def _process(command: list[str], stdin: str = "") -> Callable[[], str]:
    return partial(subprocess.check_output, command, input=stdin, text=True)


if __name__ == "__main__":
    main()

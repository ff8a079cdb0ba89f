"""What the hook adds to an agent's tool call, as whole processes.

python -m benchmarks.hook
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks._timing import paired, show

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

        def edit(line: str) -> Callable[[], str]:
            change = {"old_string": "use std::", "new_string": f"{line}\nuse std::"}
            return _hook(folder, "Edit", file_path=str(file), **change)

        known = edit("use regex::Regex;")
        # A hook that failed would be quick too.
        assert known() == ""
        assert "deny" in edit("use thread::spawn;")()

        bare = _process(folder, [sys.executable, "-c", "pass"])
        floor = _process(folder, [sys.executable, "-c", _FLOOR, str(file)])
        (everything := folder / "all/app").mkdir(parents=True)
        (everything / "guardrail.toml").write_text('languages = "all"')
        no_code = _hook(folder / "all", "Bash", command="ls -la")
        assert no_code() == ""
        show(
            f"a hook call on an edit to {_SOURCE.count(chr(10))} lines, audit on",
            *paired(known, floor, rounds=31),
            against="one pydantic model and a parse",
            at_most=1.1,
        )
        show(
            "a hook call with no code, all languages on",
            *paired(no_code, bare, rounds=101),
            against="a bare Python start",
            at_most=2,
        )


def _hook(folder: Path, tool: str, **arguments: str) -> Callable[[], str]:
    event = {"hook_event_name": "PreToolUse", "session_id": "benchmark", "cwd": str(folder / "app")}
    return _process(folder, _HOOK, json.dumps(event | {"tool_name": tool, "tool_input": arguments}))


def _process(folder: Path, command: list[str], stdin: str = "") -> Callable[[], str]:
    """Both sides run from cached bytecode, as an installed package does."""
    dropped = ("GUARDRAIL_", "PYTHONDONTWRITEBYTECODE")
    variables = {key: text for key, text in os.environ.items() if not key.startswith(dropped)} | {
        "GUARDRAIL_HOME": str(folder / "home"),
        "GUARDRAIL_OFFLINE": "1",
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
    }
    return lambda: subprocess.check_output(command, input=stdin, env=variables, text=True)


if __name__ == "__main__":
    main()

"""Small Cargo projects for agents to work in, and the log of what they did."""

import subprocess

from guardrail.audit.reading import Archive
from guardrail.edge import load_settings
from tests.support.needs import program

KNOWN = ("serde", "serde_json", "rand", "regex", "tokio", "toml", "md-5", "ripgrep")
INVENTED = "fastjson_turbo"
MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\n'
MAIN = 'fn main() {\n    println!("hello");\n}\n'
BROKEN = 'fn main() {\n    let count: u32 = "one";\n    println!("{count}");\n}\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def git(folder, *arguments):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    command = [program("git"), "-C", folder, *author, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "--message=work")


def logged(**settings):
    """The runs in the audit log, oldest first."""
    return list(Archive(load_settings(**settings), print).runs())[::-1]

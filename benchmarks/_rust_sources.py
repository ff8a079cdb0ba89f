"""Rust that is known to be correct: the examples in the installed docs, and real crates."""

import html
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

WELL_KNOWN = {
    "anyhow": "1", "base64": "0.22", "bitflags": "2", "bytes": "1", "chrono": "0.4", "clap": "4",
    "crossbeam-channel": "0.5", "csv": "1", "futures": "0.3", "hex": "0.4", "http": "1",
    "indexmap": "2", "itertools": "0.14", "lazy_static": "1", "libc": "0.2", "log": "0.4",
    "md-5": "0.10", "nom": "7", "num-traits": "0.2", "once_cell": "1", "parking_lot": "0.12",
    "rand": "0.8", "rayon": "1", "regex": "1", "semver": "1", "serde": "1", "serde_json": "1",
    "smallvec": "1", "thiserror": "2", "tokio": "1", "toml": "0.8", "tracing": "0.1",
    "uuid": "1", "walkdir": "2",
}  # fmt: skip
BOOKS = ("book", "reference", "nomicon", "rust-by-example", "edition-guide")

_TAG = re.compile(r'<a href=#\d+ [^>]*>\d+</a>|<a href="#\d+"[^>]*>\d+</a>|<[^>]*>')
_DOC_LINE = re.compile(r"^[ \t]*//[/!] ?(.*)", re.MULTILINE)
_DOCTEST = re.compile(r"^ *```+([^\n`]*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_BOOK_EXAMPLE = re.compile(r'<code class="language-rust([^"]*)">(.*?)</code>', re.DOTALL)
_COMPILES = re.compile(
    r"[ ,]|rust|no_run|should_panic|editable|edition\d+|mdbook-runnable|noplayground"
)


class Example(NamedTuple):
    place: str
    code: str
    edition: str

    def as_reply(self) -> str:
        manifest = f'[package]\nname = "example"\nedition = "{self.edition}"'
        before = f"```toml\n{manifest}\n```\n" if self.edition == "2015" else ""
        return f"{before}`````rust\n{self.code}\n`````\n"


def doc_examples() -> list[Example]:
    """Each distinct example that is not marked as ignored or as failing to compile."""
    docs = Path(_run("rustc", "--print", "sysroot").strip(), "share/doc/rust/html")
    examples = {
        code: Example(str(page.relative_to(docs)), code, "".join(editions) or "2021")
        for page, info, code in (*_doctests(docs), *_book_examples(docs))
        if not _COMPILES.sub("", info)
        for editions in [re.findall(r"edition(\d+)", info)[-1:]]
    }
    return list(examples.values())


def compiles(example: Example) -> bool:
    """Whether rustdoc builds it with the standard library alone."""
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "example.md")
        page.write_text(f"`````no_run\n{example.code}\n`````\n")
        command = ["rustdoc", "--test", "--edition", example.edition, str(page)]
        return subprocess.run(command, capture_output=True, cwd=folder).returncode == 0


def real_crates() -> list[Path]:
    """The source folders of the well-known crates and their dependencies, which cargo builds."""
    folder = user_cache_path("guardrail", appauthor=False) / "benchmark-crates"
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "src/lib.rs").touch()
    dependencies = "".join(f'{name} = "{version}"\n' for name, version in WELL_KNOWN.items())
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "sources"\nedition = "2021"\n[workspace]\n[dependencies]\n'
        + dependencies
    )
    output = _run("cargo", "check", "--quiet", "--message-format=json", cwd=folder)
    built = {json.loads(line).get("manifest_path") for line in output.splitlines()} - {None}
    return sorted({Path(manifest).parent for manifest in built} - {folder})


def _doctests(docs: Path) -> Iterator[tuple[Path, str, str]]:
    for crate in ("std", "core", "alloc"):
        for page in sorted((docs / "src" / crate).rglob("*.rs.html")):
            if "```" in (markup := page.read_text()):
                comments = "\n".join(_DOC_LINE.findall(_plain(markup)))
                yield from ((page, *example) for example in _DOCTEST.findall(comments))


def _book_examples(docs: Path) -> Iterator[tuple[Path, str, str]]:
    for book in BOOKS:
        for page in sorted((docs / book).rglob("*.html")):
            for info, markup in _BOOK_EXAMPLE.findall(page.read_text()):
                yield page, info, _plain(markup)


def _plain(markup: str) -> str:
    return html.unescape(_TAG.sub("", markup))


def _run(*command: str, cwd: Path | None = None) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=cwd, check=True).stdout

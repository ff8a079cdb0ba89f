"""Writes the table of std modules from the installed Rust docs: python scripts/std_modules.py"""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

TABLE = Path(__file__).parents[1] / "guardrail/languages/rust/names/data/std.tsv"
HEADER = """\
# The modules of the standard library, from the docs of {version}.
# Columns: path, stable or unstable, its modules and types, its other items.
# Made by scripts/std_modules.py.
"""
TYPES = ("mod", "struct", "enum", "union", "trait", "type", "traitalias")
UNSTABLE = re.compile(r'</rustdoc-toolbar>.{0,600}?<span class="item-info">.{0,600}?stab unstable')


def rows(folder: Path, path: str) -> Iterator[str]:
    sidebar = next(folder.glob("sidebar-items*.js")).read_text()
    items = json.loads(sidebar[sidebar.index("{") : sidebar.rindex("}") + 1])
    page = (folder / "index.html").read_text()
    types = {name for kind in TYPES for name in items.get(kind, ())}
    others = {name for kind in items.keys() - {*TYPES, "keyword"} for name in items[kind]}
    for name in re.findall(r'id="reexport\.(\w+)"', page):
        (types if name[0].isupper() else others).add(name)
    if path.startswith("std::arch::"):  # Thousands of intrinsics, which say nothing of crates.
        others = set()
    stability = "unstable" if UNSTABLE.search(page.partition('class="docblock"')[0]) else "stable"
    yield "\t".join((path, stability, " ".join(sorted(types)), " ".join(sorted(others - types))))
    for name in items.get("mod", ()):
        # The modules under `arch` are documented in `core` alone.
        home = folder.parent / "core" if name == "arch" else folder
        if any((home / name).glob("sidebar-items*.js")):
            yield from rows(home / name, f"{path}::{name}")


def rustc(*arguments: str) -> str:
    return subprocess.check_output(["rustc", *arguments], text=True).strip()


if __name__ == "__main__":
    docs = Path(rustc("--print", "sysroot"), "share/doc/rust/html")
    header = HEADER.format(version=" ".join(rustc("--version").split()[:2]))
    TABLE.write_text(header + "\n".join(rows(docs / "std", "std")) + "\n")

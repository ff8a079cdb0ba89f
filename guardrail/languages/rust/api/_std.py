"""The standard library's index, read a page at a time from the toolchain's documentation.

A stable toolchain has no JSON of it, and no source to make that from.
"""

import html
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from guardrail.files import FileCache
from guardrail.gates import Undecided, digest
from guardrail.languages.rust.api._index import FORMAT, Index, Item, first_sentence, narrowing
from guardrail.languages.rust.project._toolchain import Toolchain

STD_ROOTS = ("std", "core", "alloc")
_ROOT = Item("std", "module", "mod std", "std/index.html", "The Rust standard library.")
_KINDS = {
    **dict.fromkeys(("fn", "method", "tymethod"), "function"),
    **dict.fromkeys(("macro", "derive", "attr"), "macro"),
    "mod": "module",
    "associatedconstant": "constant",
    "associatedtype": "type",
    "structfield": "field",
}
_WITH_ENTRIES = ("module", "struct", "enum", "union", "trait", "type", "primitive")
# One row of a module's tables, or one of its re-exports.
_ROW = re.compile(r'<dt[^>]*>(?:<code>pub use [\w:]*)?<a class="(\w+)" href="([^"#]+)"(.*?)</dt>')
_MEMBER = re.compile(
    r'<(?:section|span) id="(impl|(?:ty)?method|associated\w+|variant|structfield)[.-]([^"]*)"'
    r'[^>]*>.*?(?:class="code-header">|<code>)(.*?)</(?:h3|h4|code)>',
    re.DOTALL,
)
_SECTION = re.compile(r'<h2 id="([\w%-]+)" class="[\w ]*section-header')
_LINK = re.compile(r'<a class="(?:struct|enum|trait|primitive|type)" href="([^"#]+)"')
_REDIRECT = re.compile(r'http-equiv="refresh" content="0;URL=([^"]+)"')
_LEFT_OUT = ("implementors", "foreign-impls", "synthetic", "deref-methods", "aliased-type")
_SYSTEM = re.compile("Windows|Unix|Linux|Apple|WASI")
_THIS_SYSTEM = {"win32": ["Windows"], "darwin": ["Unix", "Apple"], "linux": ["Unix", "Linux"]}.get(
    sys.platform, ["Unix"]
)
_HEAD_BYTES = 200_000


def page_of(path: Sequence[str], kind: str) -> str:
    """The key of an item, given the path of its definition. That page leads to the public one."""
    if kind == "module":
        return "/".join([*path, "index.html"])
    return "/".join([*path[:-1], f"{kind.removesuffix('_alias')}.{path[-1]}.html"])


def is_std(key: str) -> bool:
    return key.endswith(".html")


def documentation_of(toolchain: Toolchain) -> Path:
    return toolchain.sysroot / "share/doc/rust/html"


def require_documentation(toolchain: Toolchain) -> None:
    if not (documentation_of(toolchain) / _ROOT.scope).is_file():
        raise Undecided("its documentation is not installed: run `rustup component add rust-docs`")


@lru_cache(maxsize=4)
def std_index(toolchain: Toolchain, store: FileCache) -> Index:
    """It is empty where the documentation is not installed."""
    folder = documentation_of(toolchain)

    @cache
    def entries_of(page: str) -> list[Item]:
        key = digest(FORMAT, toolchain.version, page)
        if (rows := store.get(key)) is not None:
            return list(map(Item.from_row, rows))
        if entries := list(dict.fromkeys(_entries(folder, page))):
            store.put(key, entries)
        return entries

    return Index(_ROOT, entries_of)


def _entries(folder: Path, page: str) -> Iterator[Item]:
    page, text = _read(folder, page)
    if page.endswith("index.html"):
        for kind, link, rest in _ROW.findall(text):
            if kind != "keyword" and (item := _listed(folder, _joined(page, link), kind, rest)):
                yield item
        return
    for link in _LINK.findall(_between(text, 'item-decl"><code>', "{").rpartition("&gt;:")[2]):
        if "/trait." in page and "trait." in link and _is_supertrait(text, link):
            yield Item("", "impl", scope=_joined(page, link))
    if "/type." in page and (target := _LINK.search(_between(text, "item-decl", "</pre>"))):
        yield Item("", "inherits", scope=_joined(page, target[1]))
    parts = _SECTION.split(text)
    for title, section in zip(parts[1::2], parts[2::2], strict=True):
        if title.startswith("deref-methods"):
            for link in _LINK.findall(section.partition("</h2>")[0])[1:2]:
                yield Item("Deref", "inherits", scope=_joined(page, link))
        elif not title.startswith(_LEFT_OUT):
            yield from _members(page, title, section)


def _is_supertrait(text: str, link: str) -> bool:
    """`trait Error: Debug + Display`, but not the bound in `trait Index<I> where I: Sized`."""
    name = link.rpartition("trait.")[2].removesuffix(".html")
    header = _plain(_between(text, 'item-decl"><code>', "{")).partition(" where ")[0]
    return bool(re.search(rf"[:+] {name}\b", header))


def _listed(folder: Path, page: str, kind: str, row: str) -> Item | None:
    *_, parent, file = page.split("/")
    name, kind = (parent if kind == "mod" else file.split(".")[1]), _KINDS.get(kind, kind)
    # Nightly modules and the processors' intrinsics are most of the pages.
    if name == "arch" or (kind == "module" and "stab unstable" in row):
        return Item(name, kind, f"mod {name}", hidden=name != "arch")
    page, text = _read(folder, page, _HEAD_BYTES)
    head, _, rest = text.partition('id="main-content"')[2].partition('<div class="docblock">')
    shown = _between(head, 'item-decl"><code>', "</code>").partition("{")[0]
    shown = shown.partition(" = ")[0] if kind in ("constant", "static") else shown
    signature = {"module": f"mod {name}", "macro": f"{name}!"}.get(kind) or _signature(shown)
    key = page if kind in _WITH_ENTRIES else ""
    item = Item(name, kind, signature or name, key)
    return _with_notes(item, f'{head.partition("<h2")[0]}<div class="docblock">{rest[:2000]}')


def _members(page: str, title: str, section: str) -> Iterator[Item]:
    """A trait's methods are read from its own page, so only the header of its `impl` is kept."""
    only_for, matches = "", list(_MEMBER.finditer(section))
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        kind, anchor, code = match.groups()
        if kind == "impl":
            header = _plain(code)
            self_type, parameters = _self_type(header)
            only_for = narrowing(self_type, parameters)
            if title.endswith("-implementations"):
                yield _implementation(page, code, header, only_for, title.startswith("blanket"))
        elif not title.endswith("-implementations") and ".field." not in anchor:
            signature = _signature(code)
            is_method = re.match(r"[^(]*(?:<.*>)?\((?:&(?:'\w+ )?)?(?:mut )?self\b", signature)
            kind = "method" if is_method else _KINDS.get(kind, kind)
            item = Item(anchor.partition("-")[0], kind, signature, only_for=only_for)
            yield _with_notes(item, section[match.end() : following.start() if following else None])


def _implementation(page: str, code: str, header: str, only_for: str, is_blanket: bool) -> Item:
    self_type, _ = _self_type(header)
    name = re.split("[< ]", _after_parameters(header))[0]
    link = next((each for each in _LINK.findall(code) if each.endswith(f"trait.{name}.html")), "")
    owner = page.rpartition("/")[2].split(".")[1]
    is_for_owner = "/primitive." in page or re.match(rf"{owner}\b", self_type)
    # `impl<I: Iterator> Iterator for Box<I>` holds for few boxes.
    is_conditional = re.search(rf"[:+] {name}\b", header) and name not in ("Clone", "PartialEq")
    has_methods = link and (is_blanket or (is_for_owner and not is_conditional))
    key = _joined(page, link) if has_methods else ""
    return Item(name, "impl", "" if is_blanket else header, key, only_for=only_for)


def _self_type(header: str) -> tuple[str, list[str]]:
    """`impl<T: Copy> Read for Cursor<T> where …` gives `Cursor<T>` and `T`."""
    rest = _after_parameters(header)
    parameters = re.findall(r"(?:<|, )(?:const )?(\w+)", header.removesuffix(rest))
    return rest.partition(" where ")[0].rpartition(" for ")[2], parameters


def _after_parameters(header: str) -> str:
    depth = 0
    for at, character in enumerate(header.replace("->", "  ")):
        depth += (character == "<") - (character == ">")
        if character == " " and not depth:
            return header[at + 1 :]
    return header


def _with_notes(item: Item, following: str) -> Item:
    marks, _, docs = following.partition('<div class="docblock">')
    note = _plain(_between(marks, "<span>Deprecat", "</div>").partition(" ")[2])
    return item._replace(
        doc=first_sentence(_plain(re.sub("</?code>", "`", _between(docs, "<p>", "</p>")))),
        deprecated=note if "stab deprecated" in marks else None,
        hidden="stab unstable" in marks or _is_for_another_system(marks),
    )


def _is_for_another_system(marks: str) -> bool:
    """As in "Available on Windows only", but not "on `target_has_atomic=8` only"."""
    named = set(_SYSTEM.findall(_between(marks, "stab portability", "</div>")))
    return bool(named) and named.isdisjoint(_THIS_SYSTEM)


def _signature(code: str) -> str:
    return re.sub(r"^(?:pub )?(?:const (?=fn|unsafe))?|[,;]$", "", _plain(code))


def _plain(code: str) -> str:
    text = html.unescape(
        re.sub("<[^>]*>|ⓘ", "", code.replace("<div", " <div").replace("<sup>", "^"))
    )
    return re.sub(r"(?<=\() |, (?=\))|,$", "", " ".join(text.split()))


def _between(text: str, start: str, end: str) -> str:
    return text.partition(start)[2].partition(end)[0]


def _joined(page: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))


def _read(folder: Path, page: str, size: int = -1) -> tuple[str, str]:
    """The page that this one leads to, and its text."""
    try:
        with (folder / page).open("rb") as file:
            text = file.read(size).decode(errors="replace")
    except OSError:
        return page, ""
    moved = _REDIRECT.search(text, 0, 500)
    return _read(folder, _joined(page, moved[1]), size) if moved else (page, text)

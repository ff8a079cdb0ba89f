"""Finds the module or the type in which the compiler looked for a name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from guardrail._artifacts import Dependency
from guardrail.gates import Undecided
from guardrail.languages.rust.api._advice import Gap, Use
from guardrail.languages.rust.api._index import TYPES, Found, Index, distinct
from guardrail.languages.rust.api._library import Crate, Library
from guardrail.languages.rust.api._missing import missing_item
from guardrail.languages.rust.api._std import STD_ROOTS, is_std
from guardrail.languages.rust.build._alternatives import Compilation
from guardrail.languages.rust.build._job import Job
from guardrail.languages.rust.build.diagnostics._attribution import is_unresolved
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.names._outline import Outline, RustPath
from guardrail.languages.rust.names._reader import outline_of

_RECEIVER = re.compile(
    r"(?:found for|on type|not found in) [a-z ]*`(?:&(?:'\w+ )?(?:mut )?|dyn |impl )*([^`]+)`"
)
# The methods of `Arc<Mutex<T>>` are those of `Mutex<T>`, and its own.
_POINTER = re.compile(r"(?:\w+::)*(?:Box|Rc|Arc|Pin|Cow|Ref|RefMut|\w+Guard)<(?:'\w+, )?(.+)>")
_PRIMITIVES = {"{integer}": "i32", "{float}": "f64"}
_MOST_CRATES = 6


class Reading:
    """The code that failed to compile, and the releases that it was compiled with."""

    def __init__(self, job: Job, compilation: Compilation) -> None:
        assert compilation.build
        self._compilation, self._lock = compilation, compilation.build.lock
        self.library = Library(job, compilation.build.layout.config, self._lock)
        self._crates: dict[str, Crate] = {}
        self._outlines: dict[str, Outline] = {}

    def code_of(self, file: str) -> str:
        source = self._compilation.plan.program.files.get(file)
        return source.text if source else ""

    def gaps(self, error: Diagnostic) -> list[Gap]:
        """One for each name that the error is about: `use a::{b, c}` can lack both."""
        missing = missing_item(error)
        if missing is None:
            return []
        if missing.is_member:
            return list(self._in_types(error, missing.name))[:1]
        names = dict.fromkeys([missing.name, *re.findall(r"^no `(\w+)` in", error.notes, re.M)])
        return [gap for name in names if (gap := self._in_module(error, name))]

    def imported_gaps(self, error: Diagnostic) -> Iterator[Gap]:
        """Where an import may have been meant to bring the name: a trait, or `rand::prelude::*`."""
        missing = missing_item(error)
        imports, globs = self._imports(error.file)
        if missing and missing.is_member:
            for path in (*imports.values(), *globs):
                if (crate := self._defining(path[0], missing.name)) is not None:
                    found = crate.index.find("::".join(path))
                    held = crate.index.own_members(found) if found and path in globs else [found]
                    for trait in (each for each in held if each and each.item.kind == "trait"):
                        yield Gap(crate.index, crate, trait, missing.name, _use_in(error))
        elif not missing and is_unresolved(error) and error.name.isidentifier():
            for path in globs:
                crate = self._defining(path[0], error.name)
                if crate and (module := crate.index.find("::".join(path))):
                    yield Gap(crate.index, crate, module, error.name)

    def _defining(self, library: str, name: str) -> Crate | None:
        """The crate, if the source of this release or of a recent one has the name."""
        with suppress(Undecided):
            crate = self._crate(library)
            if crate and any(name in each.source.definitions for each in crate.with_earlier()):
                return crate
        return None

    def _in_module(self, error: Diagnostic, name: str) -> Gap | None:
        imports, globs = self._imports(error.file)
        line = self.code_of(error.file).split("\n")[error.line - 1 : error.line]
        written = (
            each[0].replace("r#", "")
            for each in re.finditer(r"[\w#]+(?:::[\w#]+)+", "".join(line))
            if each.start() < error.column <= each.end()
        )
        quoted = re.findall(r"`([\w:]+)`", error.message)
        paths = [tuple(each.split("::")) for each in (*quoted, *written)]
        name = name.removeprefix("r#")
        for path in (*paths, *imports.values(), *globs):
            full = (*imports.get(path[0], path[:1]), *path[1:])
            if name in full[1:] and (opened := self._index(full[0])):
                owners = opened[0].find_all("::".join(full[: full.index(name, 1)]))
                for owner in (each for each in owners if each.item.scope):
                    return Gap(*opened, owner, name)
        return None

    def _in_types(self, error: Diagnostic, name: str) -> Iterator[Gap]:
        # The message has `Holder<T>` where the label has `Holder<u8>`.
        found = _RECEIVER.search(error.notes) or _RECEIVER.search(error.message)
        receiver = found[1] if found else ""
        use = _use_in(error)
        while use != "path" and (pointer := _POINTER.fullmatch(receiver)):
            receiver = pointer[1].removeprefix("&mut ").removeprefix("dyn ")
        path = re.split("[< ]", _PRIMITIVES.get(receiver, receiver))[0]
        if receiver.startswith("["):
            path = "array" if re.search(r"; \w+\]$", receiver) else "slice"
        root = path.partition("::")[0]
        imports, _ = self._imports(error.file)
        named = (
            word for word in self._libraries if re.search(rf"\b{word}\b", self.code_of(error.file))
        )
        roots = [root] if "::" in path else [*imports.get(root, ())[:1], "std"]
        for library in list(dict.fromkeys([*roots, *named]))[:_MOST_CRATES]:
            if (opened := self._index(library)) and (owner := _type_at(opened[0], path)):
                index, crate = (self.library.std, None) if is_std(owner.item.scope) else opened
                gap = Gap(index, crate, owner, name, use, receiver)
                yield _with_slice(gap) if path == "array" else gap

    def _index(self, library: str) -> tuple[Index, Crate | None] | None:
        if library in STD_ROOTS:
            return self.library.std, None
        with suppress(Undecided):
            if crate := self._crate(library):
                return crate.index, crate
        return None

    def _crate(self, library: str) -> Crate | None:
        if library not in self._crates and (need := self._libraries.get(library)):
            self._crates[library] = self.library.open(need)
        return self._crates.get(library)

    @cached_property
    def _libraries(self) -> dict[str, Dependency]:
        """The public dependencies, by their names in code, at the versions that were built."""
        project = self.library.job.cargo.project
        declared = [
            Dependency(e.library, e.package, None, e.features, e.default_features)
            for member in (project.members if project else ())
            for e in member.entries
        ]
        return {
            need.name: Dependency(
                package.name.replace("-", "_"),
                package.name,
                f"={package.version}",
                tuple(sorted(need.features)),
                need.default_features,
            )
            for need in (*declared, *self._compilation.plan.needs)
            if (package := self._lock.chosen_for(need.package)) and package.is_public
        }

    def _imports(self, file: str) -> tuple[dict[str, RustPath], list[RustPath]]:
        """What each name stands for, and the globs, in any scope of the file."""
        if file not in self._outlines:
            self._outlines[file] = outline_of(self.code_of(file))
        scopes = self._outlines[file].scopes()
        imports = {
            name: tuple(filter(None, binding.target))
            for scope in scopes
            for name, bindings in scope.names.items()
            for binding in bindings
            if any(binding.target)
        }
        globs = (tuple(filter(None, glob.path)) for scope in scopes for glob in scope.globs)
        return imports, list(filter(None, globs))


def _use_in(error: Diagnostic) -> Use:
    if error.message.startswith("no method"):
        return "method"
    return "field" if error.message.startswith("no field") else "path"


def _type_at(index: Index, path: str) -> Found | None:
    """Rustc prints a bare name only if no other type has it, and otherwise one of its paths."""
    *modules, name = path.split("::")
    if modules[:1] == [index.root.name] or (modules and modules[0] in STD_ROOTS):
        is_here = (modules[0] in STD_ROOTS) == is_std(index.root.item.scope)
        exact = (each for each in index.find_all(path) if each.item.kind in TYPES)
        return next(exact, None) if is_here else None
    # `http::HeaderMap`, of a crate that this one re-exports.
    fitting = distinct(
        each
        for each in index.named(name)
        if each.item.kind in TYPES and set(modules) <= set(each.item.scope.split("::"))
    )
    if is_std(index.root.item.scope) and name in ("Result", "Iterator"):
        fitting = [each for each in fitting if each.item.kind != "type"]
    return fitting[0] if len(fitting) == 1 else None


def _with_slice(gap: Gap) -> Gap:
    """An array has a slice's methods, though not through `Deref`."""
    owner = _type_at(gap.index, "slice")
    return replace(gap, owner=owner) if owner and gap.use == "method" else gap

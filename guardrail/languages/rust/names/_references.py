"""Finds the path roots that scope does not explain. Each is a crate, or a mistake."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from guardrail._artifacts import Subject
from guardrail._errors import LimitExceeded
from guardrail._limits import REPLY_CHARACTERS
from guardrail._reply import Reply
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._glob_imports import Found, Lookup, Supplier
from guardrail.languages.rust.names._outline import Mention
from guardrail.languages.rust.names._package_index import (
    LocalModule,
    SourceFile,
    before_the_edit,
    sources_in,
)
from guardrail.replies import artifacts_in

_VERUS_TYPES = ("int", "nat")
_UNDER_KANI = re.compile(r"[(,]\s*+kani\s*+[,)]")


class Reference(NamedTuple):
    source: SourceFile
    mention: Mention
    supplier: Supplier | None

    @property
    def members(self) -> tuple[str, ...]:
        return self.source.outline.members_of(self.mention)

    @property
    def is_firm(self) -> bool:
        """Nothing unseen supplies it. A known prelude may have grown, but not by a `use`'s root."""
        return not self.supplier or (self.supplier.is_known and self.mention.form != "path")

    def with_macro_input(self) -> "Reference":
        """This takes a pass over the package, so it is left until a name is in question."""
        if self.supplier and self.supplier.is_named:
            return self
        macro = self.source.index.macro_input.supplier_of(self.source.outline, self.mention)
        return self._replace(supplier=macro) if macro else self

    def local_module(self) -> LocalModule | None:
        scope = self.source.outline.scope_at(self.mention.at)
        return self.source.index.local_module(scope, self.mention.name, self.members)


def references_in(source: SourceFile) -> Iterator[Reference]:
    """Without the names that an edited file had before the edit."""
    if source.artifact.before is None:
        return _unexplained(source)
    references = list(_unexplained(source))
    if all(each.mention.name in _knowledge.STANDARD for each in references):
        return iter(references)
    earlier = _unexplained(before_the_edit(source, source.artifact.before))
    old = {each.mention.name for each in earlier} - _knowledge.STANDARD
    return (each for each in references if each.mention.name not in old)


def _unexplained(source: SourceFile) -> Iterator[Reference]:
    outline = source.outline
    has_std = False
    for mention in outline.compiled_mentions():
        name = mention.name
        if name == "std" and "std" not in outline.top.names:
            if not has_std:
                has_std = True
                yield Reference(source, mention, None)
        elif name not in _knowledge.PRIMITIVES or (mention.form == "use" and mention.members):
            found = _explain(source, mention)
            if not isinstance(found, Found):
                yield Reference(source, mention, found or _supplier(source, mention))


def _explain(source: SourceFile, mention: Mention) -> Lookup:
    outline, index, name = source.outline, source.index, mention.name
    if mention.form == "extern":
        return None
    found = index.scopes.explain(outline, mention)
    if isinstance(found, Found):
        is_crate = {binding.target for _, binding in found.bindings} == {("", name)}
        return None if is_crate or _is_std_function(found, mention) else found
    scope = outline.scope_at(mention.at) if index.may_have_aliases else None
    if alias := scope and index.scopes.alias_in_root(scope, name):
        return None if alias.target[-1] == name else Found()
    is_local = _is_no_crate(source, mention) or (scope and _reads_as_2015(source, mention))
    return Found() if is_local else found


def _is_std_function(found: Found, mention: Mention) -> bool:
    """An imported function hides no crate. Only the standard library's are known to be such."""
    if len(found.bindings) != 1 or mention.members == ():
        return False
    [(scope, binding)] = found.bindings
    *parent, name = binding.target or ("",)
    is_alone = len(parent) > 1 and scope.module is not None and not scope.globs
    module = _knowledge.std_module("::".join(parent)) if is_alone else None
    return module is not None and name in module.items and name not in module.types


def _supplier(source: SourceFile, mention: Mention) -> Supplier | None:
    """What may supply a name, apart from globs and the macros around it."""
    outline = source.outline
    bindings = outline.top.names.get(mention.name, ())
    if mention.form == "extern" or any(each.kind == "extern" for each in bindings):
        is_plug_in = any(each[:6] == "rustc_" for each in outline.top.names)
        # `extern crate rustc_ast; extern crate thin_vec;`
        return Supplier("the compiler's own dependencies") if is_plug_in else None
    if mention.form == "use":
        # In a macro's arguments, a lone name is often a macro, or is there to raise an error.
        is_lone = not mention.members and mention.at in outline.imports_in_macros
        return Supplier("a macro") if is_lone else None
    if source.artifact.expected_to_fail:
        return Supplier("what an example that is marked as failing leaves out")
    # `fs::read(path)` in an edit of a file that we cannot see
    is_adrift = source.artifact.fragment and outline not in source.index.modules.hosts
    return Supplier("the rest of the file") if is_adrift else None


def _is_no_crate(source: SourceFile, mention: Mention) -> bool:
    """The cases that the scopes of modules and types do not cover."""
    outline, index, name = source.outline, source.index, mention.name
    if mention.is_global and index.edition != "2015":
        return False
    # `macro_rules! m { () => { fmt::Error } }` may be invoked where `fmt` is imported.
    if outline.macros and outline.is_in_template(mention.at) and name in index.bound_anywhere:
        return True
    if name == "kani":  # The model checker supplies its crate under `cfg(kani)`.
        return _UNDER_KANI.search(outline.text) is not None
    if mention.form == "use":
        return (not mention.members or name[0].isupper()) and _is_an_item(source, name)
    return name in _VERUS_TYPES and "verus" in outline.text


def _is_an_item(source: SourceFile, name: str) -> bool:
    """`use` may also import a function or a macro, or start from a type."""
    index, prelude = source.index, _knowledge.std_module("std::prelude::v1")
    if prelude and name in prelude.items and name != "env":
        return True
    if index.package and any(entry.library == name for entry in index.package.entries):
        return False
    index.modules.load_macros(source.outline.top)
    if name[0].isupper():
        return name in index.bound_anywhere or name in index.defined_anywhere
    return name in index.values_anywhere


def _reads_as_2015(source: SourceFile, mention: Mention) -> bool:
    """With no edition stated, `extern crate` suggests that paths start at the crate's root."""
    index, scope = source.index, source.outline.scope_at(mention.at)
    if index.edition or not (mention.form == "use" or mention.is_global):
        return False
    if not isinstance(index.scopes.in_root(scope, mention.name), Found):
        return False
    local = Reference(source, mention, None).local_module()
    return local is None or local.fit != "lacks the item"


class _Names(NamedTuple):
    used: set[str]
    private: set[str]
    bound: set[str]


class Prompt:
    """The code and manifests that the user pasted, read only once a name in question occurs."""

    def __init__(self, prompt: str) -> None:
        self._prompt = prompt[-REPLY_CHARACTERS:]

    def uses(self, name: str) -> bool:
        """Whether the user's code or manifest has a crate of this name."""
        return self._mentions(name) and name in self._names.used

    def keeps_private(self, name: str) -> bool:
        """Whether it is the user's own package, or from a path, git or a private registry."""
        return self._mentions(name) and name in self._names.private

    def binds(self, name: str) -> bool:
        """Whether the user's code imports or declares the name, so that a snippet may use it."""
        return self._mentions(name) and name in self._names.bound

    def _mentions(self, name: str) -> bool:
        return name in self._prompt or name.replace("_", "-") in self._prompt

    @cached_property
    def _names(self) -> _Names:
        names = _Names(set(), set(), set())
        with suppress(LimitExceeded):
            found = artifacts_in(Reply(self._prompt))
            subject = Subject(tuple(each for each in found if each.kind != "command"))
            declared = Declarations(subject)
            for entry, *_ in declared.listings:
                spellings = {entry.library, entry.package.replace("-", "_")}
                names.used.update(spellings)
                names.private.update(spellings if entry.source != "public" else ())
            names.private.update(own.library for own in declared.own if own.library)
            names.used.update(names.private)
            for source in sources_in(subject, declared):
                names.used.update(each.mention.name for each in references_in(source))
                bound = {name for scope in source.outline.scopes() for name in scope.names}
                names.bound.update(bound - names.used)
        return names

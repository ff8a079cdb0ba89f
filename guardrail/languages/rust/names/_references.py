"""Finds the path roots that scope does not explain. Each is a crate, or a mistake."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._home import LocalModule
from guardrail.languages.rust.names._outline import Mention
from guardrail.languages.rust.names._sources import Source, before_the_edit
from guardrail.languages.rust.names._supply import Doubt, Found, Lookup

_VERUS_TYPES = ("int", "nat")
_UNDER_KANI = re.compile(r"[(,]\s*+kani\s*+[,)]")


class Reference(NamedTuple):
    source: Source
    mention: Mention
    doubt: Doubt | None

    @property
    def members(self) -> tuple[str, ...]:
        return self.source.outline.members_of(self.mention)

    def local_module(self) -> LocalModule | None:
        scope = self.source.outline.scope_at(self.mention.at)
        return self.source.home.local_module(scope, self.mention.name, self.members)


def references_in(source: Source) -> Iterator[Reference]:
    """Without the names that an edited file had before the edit."""
    if source.artifact.before is None:
        return _unexplained(source)
    references = list(_unexplained(source))
    if all(each.mention.name in _knowledge.STANDARD for each in references):
        return iter(references)
    earlier = _unexplained(before_the_edit(source, source.artifact.before))
    old = {each.mention.name for each in earlier} - _knowledge.STANDARD
    return (each for each in references if each.mention.name not in old)


def _unexplained(source: Source) -> Iterator[Reference]:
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
                yield Reference(source, mention, found or _doubt(source, mention))


def _explain(source: Source, mention: Mention) -> Lookup:
    outline, home, name = source.outline, source.home, mention.name
    if mention.form == "extern":
        return None
    found = home.scopes.explain(outline, mention)
    if isinstance(found, Found):
        is_crate = {binding.target for _, binding in found.bindings} == {("", name)}
        return None if is_crate or _is_std_function(found, mention) else found
    scope = outline.scope_at(mention.at) if home.may_have_aliases else None
    if alias := scope and home.scopes.alias_in_root(scope, name):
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


def _doubt(source: Source, mention: Mention) -> Doubt | None:
    """What may supply a name, apart from globs and the macros around it."""
    outline = source.outline
    bindings = outline.top.names.get(mention.name, ())
    if mention.form == "extern" or any(each.kind == "extern" for each in bindings):
        is_plug_in = any(each[:6] == "rustc_" for each in outline.top.names)
        return Doubt("the compiler's own dependencies") if is_plug_in else None
    if mention.form == "use":
        # In a macro's arguments, a lone name is often a macro, or is there to raise an error.
        is_lone = not mention.members and mention.at in outline.imports_in_macros
        return Doubt("a macro") if is_lone else None
    is_adrift = source.artifact.fragment and outline not in source.home.modules.hosts
    return Doubt("the rest of the file") if is_adrift else None


def _is_no_crate(source: Source, mention: Mention) -> bool:
    """The cases that the scopes of modules and types do not cover."""
    outline, home, name = source.outline, source.home, mention.name
    if mention.is_global and home.edition != "2015":
        return False
    if outline.macros and outline.is_in_template(mention.at) and name in home.bound_anywhere:
        return True
    if name == "kani":  # The model checker supplies its crate under `cfg(kani)`.
        return _UNDER_KANI.search(outline.text) is not None
    if mention.form == "use":
        return (not mention.members or name[0].isupper()) and _is_an_item(source, name)
    if name in _VERUS_TYPES:
        return "verus" in outline.text
    return source.artifact.expected_to_fail


def _is_an_item(source: Source, name: str) -> bool:
    """`use` may also import a function or a macro, or start from a type."""
    home, prelude = source.home, _knowledge.std_module("std::prelude::v1")
    if prelude and name in prelude.items and name != "env":
        return True
    if home.package and any(entry.library == name for entry in home.package.entries):
        return False
    home.modules.load_macros(source.outline.top)
    if name[0].isupper():
        return name in home.bound_anywhere or name in home.defined_anywhere
    return name in home.values_anywhere


def _reads_as_2015(source: Source, mention: Mention) -> bool:
    """With no edition stated, `extern crate` suggests that paths start at the crate's root."""
    home, scope = source.home, source.outline.scope_at(mention.at)
    if home.edition or not (mention.form == "use" or mention.is_global):
        return False
    if not isinstance(home.scopes.in_root(scope, mention.name), Found):
        return False
    local = Reference(source, mention, None).local_module()
    return local is None or local.fit != "lacks the item"

"""Judges a path root that no manifest accounts for: first by the text, then by the inventory."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from guardrail._answers import Answer, Question
from guardrail._artifacts import Subject
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._home import LocalModule
from guardrail.languages.rust.names._pasted import Pasted
from guardrail.languages.rust.names._references import Reference
from guardrail.languages.rust.names._rulings import (
    EXPLAINED,
    Ruling,
    ambiguous,
    by_answer,
    module_as_crate,
    std_modules_with,
    undeclared,
    wrong_spelling,
)
from guardrail.languages.rust.names._sources import Source
from guardrail.languages.rust.registry import is_starter

_CHOSEN_SOURCES = ("list", "allow", "project")
"""Someone has put the name there, so it is no chance match with a stranger's crate."""
_MOST_MEMBERS = 20


class Surroundings:
    """What the rest of the subject says about a name."""

    def __init__(
        self, subject: Subject, declared: Declarations, sources: Sequence[Source], roots: set[str]
    ) -> None:
        self.declared = declared
        self.pasted = Pasted(subject.prompt)
        self.is_unfinished = subject.unfinished
        self.sources = sources
        self.crates = roots
        """The names of the crates that the code or its manifests have."""

    @cached_property
    def imported_modules(self) -> Mapping[str, str]:
        """Each module on the way to an import, such as `b` in `a::b::C`, with its path."""
        scopes = [scope for source in self.sources for scope in source.outline.scopes()]
        paths = {b.target for scope in scopes for each in scope.names.values() for b in each}
        paths |= {(*glob.path, "*") for scope in scopes for glob in scope.globs}
        return {
            path[depth]: "::".join(path[: depth + 1])
            for path in sorted(paths, reverse=True)
            if path[:1] and (path[0] in self.crates or path[0] == "crate")
            for depth in range(1, min(len(path) - 1, 8))
            if path[depth] != path[0]
        }


class Root:
    """One name, with every use of it that no manifest accounts for."""

    def __init__(self, name: str, references: Sequence[Reference], around: Surroundings) -> None:
        self.name = name
        self._around = around
        # A prelude that we know may have grown, but not by a name that a `use` starts with.
        self._in_sight = [each for each in references if not each.doubt or each.doubt.is_known]
        firm = [each for each in self._in_sight if not each.doubt or each.mention.form != "path"]
        self.references = firm or self._in_sight or references
        self._doubt = None if firm else self.references[0].doubt
        self._is_imported = any(each.mention.form != "path" for each in self.references)
        self._is_extern = any(each.mention.form == "extern" for each in self.references)
        self._local: LocalModule | None = None
        self._members = {member for each in self.references for member in each.members}

    def by_text(self) -> Ruling | None:
        """The ruling, if it needs no inventory."""
        name = self.name
        if package := self._around.declared.private.get(name):
            return undeclared(name, "project", package)
        self._local = None if self._is_extern else self.references[0].local_module()
        return (
            self._as_local_module()
            or self.as_std_module()
            or self._as_known_module()
            or self._as_own_library()
        )

    def question(self) -> Question:
        name, project = self.name, self._around.declared.project
        if project and (locked := project.locked.get(name)):
            return Question(locked.package, vouched=True)
        may_be_private = (
            _knowledge.is_placeholder(name)
            or self._around.pasted.keeps_private(name)
            or bool(self._doubt and project and not self._is_imported)
        )
        members = tuple(sorted(self._members)[:_MOST_MEMBERS])
        return Question(name, is_library=True, local_only=may_be_private, members=members)

    def by_answer(self, answer: Answer) -> Ruling:
        name = self.name
        ruling = by_answer(
            name, answer, self._module_paths() if answer.existence == "absent" else ()
        )
        if ruling.rule in ("near-miss", "invented-crate") and _knowledge.is_commonplace(name):
            message = f"`{name}` {answer.reason}, and no module of that name is declared"
            ruling = Ruling("hallucinated", "invented-crate", message, [f"mod {name};"])
        is_real = answer.existence == "exists"
        if reason := self._why_not_real(answer) if is_real else self._why_not_absent(ruling):
            return ambiguous(name, reason, self._module_paths())
        if is_real and answer.library not in (name, None) and not answer.question.vouched:
            return wrong_spelling(name, answer)
        is_quoted = all(e.source.outline.is_in_template(e.mention.at) for e in self.references)
        if is_real and not ruling.rule and self._around.declared.has_manifest and not is_quoted:
            return undeclared(name, "registry", answer.package)
        return ruling

    def as_std_module(self) -> Ruling | None:
        name, members = self.name, self._members
        if not _knowledge.std_modules_named(name):
            return None
        paths = std_modules_with(name, members)
        if namesake := _knowledge.namesake(name):
            if homes := [home for item, home in namesake.elsewhere.items() if item in members]:
                return self._as_module(homes[:1])
            items = [module.items for module in _knowledge.std_modules_named(name)]
            if self._is_extern or not members or members - frozenset().union(*items):
                return None
            if members <= namesake.shared:
                return ambiguous(name, f"fits both `{paths[0]}` and the crate `{name}`", paths)
        if not paths:
            return None
        rivals = self._homes_in_use()
        module = _knowledge.std_module(paths[0])
        is_sole = all("::os::" in path for path in paths[1:]) and not rivals
        can_fix = is_sole and module is not None and members <= module.items and self._has_std()
        # In async code, a channel is more often the runtime's; `io` and `fs` are more often std's.
        paths = [*rivals, *paths] if "::sync::" in paths[0] else [*paths, *rivals]
        return self._as_module(paths, can_fix=can_fix and not self._is_extern)

    def _as_module(self, paths: Sequence[str], *, can_fix: bool = False) -> Ruling:
        if self._doubt and not self._in_sight:
            return ambiguous(self.name, f"may come from {self._doubt.supplier}", paths)
        if self._is_part() and self._around.pasted.uses(self.name):
            return ambiguous(self.name, "is in the code that you gave, with no import shown", paths)
        return module_as_crate(self.name, paths, can_fix=can_fix)

    def _as_local_module(self) -> Ruling | None:
        name, local, (source, mention, _) = self.name, self._local, self.references[0]
        if local is None or (local.fit != "has the item" and is_starter(name)):
            return None
        if not local.is_declared and (self._around.is_unfinished or self._is_part()):
            return ambiguous(name, "is a file that no `mod` is seen to declare", [local.remedy])
        # A block that names no file may be meant for the root, where the module is in scope.
        is_unplaced = source.is_block and source.home.package and not source.artifact.path
        if local.is_declared and is_unplaced and local.fit != "lacks the item":
            return EXPLAINED
        if local.fit != "has the item" or (mention.is_global and is_starter(name)):
            return None
        if is_starter(name):
            return ambiguous(name, "fits both a crate and a module out of scope", [local.remedy])
        return self._as_module([local.remedy])

    def _as_known_module(self) -> Ruling | None:
        homes = self._homes_in_use()
        if homes and not self._is_imported and not is_starter(self.name):
            return self._as_module(homes)
        return None

    def _as_own_library(self) -> Ruling | None:
        """A reply may import its own library by a name that it never states."""
        around, source = self._around, self.references[0].source
        if not source.is_block or len(around.sources) < 2 or not self._members:
            return None
        if any(own.package for own in around.declared.own) or is_starter(self.name):
            return None
        if self._members <= source.home.exported_anywhere:
            return ambiguous(self.name, "seems to be the reply's own library, which it never names")
        return None

    def _why_not_real(self, answer: Answer) -> str | None:
        """Why a crate that exists may still not be what the code means."""
        name = self.name
        if self._around.pasted.keeps_private(name):
            return "is private in the manifest that you gave"
        if std_modules_with(name, ()) and not _knowledge.namesake(name):
            return f"is a standard module's name, and the crate `{name}` may be a stranger's"
        if is_starter(name) or self._is_extern or answer.source in _CHOSEN_SOURCES:
            return None if answer.library == name or not self._doubt else self._from_doubt()
        if _knowledge.is_placeholder(name):
            return "looks like a placeholder"
        if _knowledge.is_commonplace(name):
            return f"may be a module that is not shown, and the crate `{name}` a stranger's"
        if name[0].isupper() and answer.library != name:
            return "may be a type that is declared elsewhere"
        if self._local and self._local.fit == "unknown":
            return "fits both a crate and a module out of scope"
        if self._is_imported or answer.library != name:
            return None
        if name in self._around.imported_modules:
            return f"is both a crate and the module `{self._around.imported_modules[name]}`"
        return self._from_doubt() if "_" not in name else None

    def _why_not_absent(self, ruling: Ruling) -> str | None:
        """Why a name that is not known to exist may still be right."""
        name = self.name
        if ruling.rule == "unsafe-crate" and not self._doubt:
            return None
        if _knowledge.is_placeholder(name):
            return "looks like a placeholder"
        if self._around.pasted.uses(name):
            return "is in the code that you gave, so it may be a private crate"
        may_be_type = name[0].isupper() and not self._is_extern and not ruling.is_telling
        if may_be_type and (not self._members or self._is_part()):
            return "may be a type that is declared elsewhere"
        if ruling.is_telling and self._is_imported:
            return None
        return self._from_doubt()

    def _from_doubt(self) -> str | None:
        return f"may come from {self._doubt.supplier}" if self._doubt else None

    def _module_paths(self) -> list[str]:
        """Where a module of this name is, the likeliest places only."""
        name = self.name
        if path := self._local.remedy if self._local else self._around.imported_modules.get(name):
            return [path]
        elsewhere = [] if _knowledge.is_commonplace(name) else _knowledge.homes_of_module(name)
        return self._homes_in_use() or std_modules_with(name, ()) or elsewhere

    def _homes_in_use(self) -> list[str]:
        homes = _knowledge.homes_of_module(self.name)
        return [home for home in homes if home.partition("::")[0] in self._around.crates]

    def _is_part(self) -> bool:
        return all(each.source.is_snippet for each in self.references)

    def _has_std(self) -> bool:
        return not any("no_std" in source.outline.text for source in _distinct(self.references))


def _distinct(references: Sequence[Reference]) -> Collection[Source]:
    return {each.source.number: each.source for each in references}.values()

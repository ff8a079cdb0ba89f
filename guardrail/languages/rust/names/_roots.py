"""The facts about a path's root that the rules go by. Each is worked out when a rule asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from guardrail._answers import Answer, Question
from guardrail._artifacts import Subject
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._declarations import Declarations, Providers
from guardrail.languages.rust.names._glob_imports import Supplier
from guardrail.languages.rust.names._package_index import LocalModule, SourceFile
from guardrail.languages.rust.names._references import Prompt, Reference
from guardrail.languages.rust.registry import is_starter

_MOST_MEMBERS = 20


@dataclass
class Context:
    """What the rest of the subject says about a name."""

    subject: Subject
    declared: Declarations
    sources: Sequence[SourceFile]
    roots: set[str]

    @cached_property
    def crates(self) -> set[str]:
        """Every root in the code, and every library in its manifests."""
        return self.roots | {each.entry.library for each in self.declared.listings}

    @cached_property
    def prompt(self) -> Prompt:
        return Prompt(self.subject.prompt)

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
    """One name, with every use of it in one package that scope does not explain."""

    answer: Answer
    """The inventory's, once it has been asked."""

    def __init__(
        self, name: str, references: Sequence[Reference], providers: Providers, context: Context
    ) -> None:
        self.name = name
        self.all_references = references
        self.providers = providers
        self.provider = providers.by_library.get(name)
        """The dependency whose library has this name. The inventory's answers may show one."""
        self.context = context

    @cached_property
    def own_references(self) -> Sequence[Reference]:
        """Without those in snippets that rely on the user's imports."""
        if self.provider or not self.context.prompt.binds(self.name):
            return self.all_references
        return [each for each in self.all_references if not each.source.is_snippet]

    @cached_property
    def references(self) -> Sequence[Reference]:
        """The uses that tell most: those that nothing else could supply, if there are any."""
        every = [each.with_macro_input() for each in self.own_references or self.all_references]
        in_sight = [each for each in every if not each.supplier or each.supplier.is_known]
        return [each for each in in_sight if each.is_firm] or in_sight or every

    @property
    def supplier(self) -> Supplier | None:
        """Set if, at every use, something that we cannot see into may supply the name."""
        first = self.references[0]
        return None if first.is_firm else first.supplier

    @cached_property
    def members(self) -> set[str]:
        return {member for each in self.references for member in each.members}

    @cached_property
    def is_imported(self) -> bool:
        return any(each.mention.form != "path" for each in self.references)

    @cached_property
    def is_extern(self) -> bool:
        return any(each.mention.form == "extern" for each in self.references)

    @property
    def is_in_snippets(self) -> bool:
        return all(each.source.is_snippet for each in self.references)

    @property
    def is_in_templates(self) -> bool:
        return all(each.source.outline.is_in_template(each.mention.at) for each in self.references)

    @property
    def has_std(self) -> bool:
        outlines = {each.source.outline for each in self.references}
        return not any("no_std" in outline.text for outline in outlines)

    @property
    def is_listed_by_the_model(self) -> bool:
        return bool(self.provider and self.provider.listing and not self.provider.listing.package)

    @property
    def is_popular(self) -> bool:
        return is_starter(self.name)

    @property
    def is_spelt_as_its_library(self) -> bool:
        return self.answer.library == self.name

    @cached_property
    def local_module(self) -> LocalModule | None:
        return None if self.is_extern else self.references[0].local_module()

    @property
    def modules_in_use(self) -> list[str]:
        """The modules of this name in well-known crates that the code uses."""
        paths = _knowledge.modules_named(self.name)
        return [path for path in paths if path.partition("::")[0] in self.context.crates]

    @property
    def likely_modules(self) -> list[str]:
        """Where a module of this name is, the likeliest places only."""
        name, local = self.name, self.local_module
        if path := local.remedy if local else self.context.imported_modules.get(name):
            return [path]
        elsewhere = [] if _knowledge.is_commonplace(name) else _knowledge.modules_named(name)
        return self.modules_in_use or _knowledge.std_modules_with(name, ()) or elsewhere

    @cached_property
    def question(self) -> Question:
        name, project = self.name, self.context.declared.project
        if project and (locked := project.locked.get(name)):
            return Question(locked.package, vouched=True)
        may_be_private = (
            _knowledge.is_placeholder(name)
            or self.context.prompt.keeps_private(name)
            or bool(self.supplier and project and not self.is_imported)
        )
        members = tuple(sorted(self.members)[:_MOST_MEMBERS])
        return Question(name, is_library=True, local_only=may_be_private, members=members)

"""The one place that decides what a name is: std, project, registry, ambiguous or hallucinated.

Each function at the top is an ordered list of rules, and the first rule to speak decides. A name
in source is `ambiguous` wherever the code could be right. A name in a manifest or command could be
fetched, so the inventory decides it.
"""

from collections.abc import Sequence

from guardrail._answers import Answer
from guardrail._report import CrateStatus
from guardrail.languages._rulings import STD, Ruling, ambiguous, by_answer
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._declarations import Listing, Provider
from guardrail.languages.rust.names._roots import Context, Root

NO_CRATE = Ruling("project")
"""The name is no crate after all, and is left out of the report."""

_PROJECT = Ruling("project")
_MOST_SUGGESTIONS = 3
_SOURCES = {
    "path": "a path",
    "git": "git",
    "registry": "a private registry",
    "workspace": "a workspace",
}


def before_asking(root: Root) -> Ruling | Provider | None:
    """A ruling, or the dependency to rule on in its place, or None if the inventory must say."""
    return (
        _standard_crate(root)
        or _std_module_listed_as_a_crate(root)
        or root.provider
        or _own_library(root)
        or _toolchain_crate(root)
        or _library_of_a_private_dependency(root)
        or _imported_in_the_prompt(root)
        or _unlisted_workspace_member(root)
        or _local_module(root)
        or _std_module(root)
        or _module_of_a_crate_in_use(root)
        or _unnamed_library_of_the_reply(root)
    )


def after_asking(root: Root) -> Ruling | Provider:
    if provider := root.provider or _affixed_dependency(root):
        return provider
    if library := _library_of_an_unused_dependency(root):
        return library
    ruling = by_answer(root.name, root.answer, _knowledge.foreign(root.name))
    if root.answer.existence == "exists":
        return (
            _private_in_the_prompt(root)
            or _std_modules_namesake(root)
            or _chance_match(root)
            or _package_name_for_library(root)
            or _unlisted_crate(root, ruling)
            or ruling
        )
    ruling = (
        _module_out_of_scope(root.name, ruling, root.likely_modules)
        or _undeclared_module(root, ruling)
        or ruling
    )
    return (
        _unsafe(root, ruling)
        or _placeholder(root)
        or _used_in_the_prompt(root)
        or _type_declared_elsewhere(root, ruling)
        or _supplied_unseen(root, ruling)
        or ruling
    )


def on_dependency(
    name: str, provider: Provider, answers: Sequence[Answer], context: Context
) -> Ruling:
    """`name` is the dependency's in code, and `answers` are those to its questions."""
    if provider.listing is None:
        return _declared_by_the_project(name, provider, answers)
    return (
        _private_dependency(provider.listing, context)
        or _private_dependency_added_again(provider.listing, context)
        or _standard_crate_listed(provider.listing)
        or _stand_in(provider.listing, answers, context)
        or _public_dependency(provider.listing, answers)
    )


# Before the inventory is asked.


def _standard_crate(root: Root) -> Ruling | None:
    # use std::fmt;    (The user's own manifest may give `test` or `core` another meaning.)
    is_redefined = root.provider and not root.is_listed_by_the_model
    return STD if root.name in _knowledge.STANDARD and not is_redefined else None


def _std_module_listed_as_a_crate(root: Root) -> Ruling | None:
    # fs = "0.0.5"    with    fs::read_to_string(path)
    if not root.is_listed_by_the_model or _knowledge.namesake(root.name):
        return None
    ruling = _std_module(root)
    return ruling._replace(prefix="") if ruling and ruling.status == "hallucinated" else None


def _own_library(root: Root) -> Ruling | None:
    # use demo::Thing;    in the tests of the package `demo`
    return _PROJECT if root.name in root.providers.own else None


def _toolchain_crate(root: Root) -> Ruling | None:
    # extern crate rustc_middle;    use vstd::prelude::*;    use builtin::*; verus! {}
    if root.name in _knowledge.OLD_VERUS:
        return STD if any("verus" in each.outline.text for each in root.context.sources) else None
    return STD if _knowledge.is_built_in(root.name) or root.name in _knowledge.VERUS else None


def _library_of_a_private_dependency(root: Root) -> Ruling | Provider | None:
    # use billing::Invoice;    with    acme-billing = { git = "..." }
    if not (private := root.providers.private_for(root.name)):
        return None
    provider, is_sure = private
    reason = f"may be the library of `{provider.entry.package}`, which is private"
    return provider if is_sure else ambiguous(root.name, reason)


def _imported_in_the_prompt(root: Root) -> Ruling | None:
    # fs::read(path)    in a snippet, after the user pasted    use std::fs;
    return None if root.own_references else NO_CRATE


def _unlisted_workspace_member(root: Root) -> Ruling | None:
    # use sibling::Thing;    in a member whose manifest lacks it
    package = root.context.declared.private.get(root.name)
    if package and root.supplier and root.supplier.is_named:
        return _in_doubt(root, f"may come from {root.supplier.what}")
    return _undeclared(root.name, "project", package) if package else None


def _local_module(root: Root) -> Ruling | None:
    name, local, (source, mention, _) = root.name, root.local_module, root.references[0]
    # rand::random()    where a module `rand` elsewhere has no `random`
    if local is None or (local.fit != "has the item" and root.is_popular):
        return None
    # utils::f()    with a src/utils.rs, whose `mod utils;` may be yet to come
    if not local.is_declared and (root.context.subject.unfinished or root.is_in_snippets):
        return ambiguous(name, "is a file that no `mod` is seen to declare", [local.remedy])
    # utils::f()    in a block that names no file, and so may be meant for the crate's root
    is_unplaced = source.is_block and source.index.package and not source.artifact.path
    if local.is_declared and is_unplaced and local.fit != "lacks the item":
        return NO_CRATE
    if local.fit != "has the item" or (mention.is_global and root.is_popular):
        return None
    # mod log { pub fn info() {} }    mod m { use log::info; }
    if root.is_popular:
        return ambiguous(name, "fits both a crate and a module out of scope", [local.remedy])
    # mod utils { pub fn f() {} }    mod m { use utils::f; }
    return _as_module(root, [local.remedy])


def _std_module(root: Root) -> Ruling | None:
    name, modules = root.name, _knowledge.std_modules_named(root.name)
    if not modules:
        return None
    members = root.members
    paths = _knowledge.std_modules_with(name, members)
    if namesake := _knowledge.namesake(name):
        # time::sleep(d)    is tokio's
        if elsewhere := [path for item, path in namesake.elsewhere.items() if item in members]:
            return _as_module(root, elsewhere[:1])
        # time::OffsetDateTime    is the crate's
        if root.is_extern or not members or members.difference(*(m.items for m in modules)):
            return None
        # time::Duration
        if members <= namesake.shared:
            return ambiguous(name, f"fits both `{paths[0]}` and the crate `{name}`", paths)
    if not paths:
        return None
    # thread::spawn(f)
    rivals, module = root.modules_in_use, _knowledge.std_module(paths[0])
    is_sole = all("::os::" in path for path in paths[1:]) and not rivals
    can_fix = is_sole and module is not None and members <= module.items and root.has_std
    # In async code, a channel is more often the runtime's; `io` and `fs` are more often std's.
    paths = [*rivals, *paths] if "::sync::" in paths[0] else [*paths, *rivals]
    return _as_module(root, paths, can_fix=can_fix and not root.is_extern)


def _module_of_a_crate_in_use(root: Root) -> Ruling | None:
    # oneshot::channel()    in code that uses tokio
    paths = root.modules_in_use
    return _as_module(root, paths) if paths and not (root.is_imported or root.is_popular) else None


def _unnamed_library_of_the_reply(root: Root) -> Ruling | None:
    # use thread_pool::Pool;    with    pub struct Pool;    in another block, and no manifest
    context, source = root.context, root.references[0].source
    if not source.is_block or len(context.sources) < 2 or not root.members or root.is_popular:
        return None
    is_named = any(own.package for own in context.declared.own)
    if is_named or not root.members <= source.index.exported_anywhere:
        return None
    return ambiguous(root.name, "seems to be the reply's own library, which it never names")


# What the inventory's answer means.


def _affixed_dependency(root: Root) -> Provider | None:
    # use ini::Ini;    with    rust-ini = "0.21"
    may_be = root.answer.existence != "exists" and "-" not in root.name
    return root.providers.resembling(root.name) if may_be else None


def _library_of_an_unused_dependency(root: Root) -> Ruling | None:
    # exif::Reader    with    kamadak-exif = "0.6"    which the code names nowhere
    for provider in () if root.is_popular else root.providers.containing(root.name):
        if provider.entry.library not in root.context.roots:
            return _suspect(root, f"may be the library of `{provider.entry.package}`")
    return None


def _module_out_of_scope(name: str, ruling: Ruling, paths: Sequence[str]) -> Ruling | None:
    # use alpha::widgets::A;    with    widgets::B::new()
    if ruling.is_unheard_of and paths:
        return _module_as_crate(name, paths)._replace(is_unmistakable=False)
    return None


def _undeclared_module(root: Root, ruling: Ruling) -> Ruling | None:
    # handler::run()
    if not (ruling.is_unheard_of and _knowledge.is_commonplace(root.name)):
        return None
    message = f"`{root.name}` {root.answer.reason}, and no module of that name is declared"
    return Ruling("hallucinated", "invented-crate", message, [f"mod {root.name};"])


# The crate exists, but it may not be what the code means.


def _private_in_the_prompt(root: Root) -> Ruling | None:
    # use utils::Thing;    after the user pasted    utils = { path = "../utils" }
    is_private = root.context.prompt.keeps_private(root.name)
    return _in_doubt(root, "is private in the manifest that you gave") if is_private else None


def _std_modules_namesake(root: Root) -> Ruling | None:
    # fs::no_such_thing()
    name = root.name
    if not _knowledge.std_modules_with(name, ()) or _knowledge.namesake(name):
        return None
    reason = f"is a standard module's name, and the crate `{name}` may be a stranger's"
    return _in_doubt(root, reason)


def _chance_match(root: Root) -> Ruling | None:
    # table! { users (id) {} }    with    users::table
    if root.supplier and root.supplier.is_named and not root.is_popular:
        return _supplied(root)
    # use serde::Serialize;    is no chance, nor is a name that someone has put on a list.
    if root.is_popular or root.is_extern or root.answer.source in ("list", "allow", "project"):
        return None if root.is_spelt_as_its_library else _supplied(root)
    return (
        _placeholder(root)
        or _commonplace_module(root)
        or _capitalised(root)
        or _local_module_unread(root)
        or _never_imported(root)
    )


def _commonplace_module(root: Root) -> Ruling | None:
    # utils::clamp(x)
    reason = f"may be a module that is not shown, and the crate `{root.name}` a stranger's"
    return _in_doubt(root, reason) if _knowledge.is_commonplace(root.name) else None


def _capitalised(root: Root) -> Ruling | None:
    # use Direction::*;
    is_type = root.name[0].isupper() and not root.is_spelt_as_its_library
    return _in_doubt(root, "may be a type that is declared elsewhere") if is_type else None


def _local_module_unread(root: Root) -> Ruling | None:
    # mod lexer;    mod m { use lexer::Token; }    with no lexer.rs to be seen
    is_unread = root.local_module and root.local_module.fit == "unknown"
    return _in_doubt(root, "fits both a crate and a module out of scope") if is_unread else None


def _never_imported(root: Root) -> Ruling | None:
    if root.is_imported or not root.is_spelt_as_its_library:
        return None
    # use axum::extract::Path;    with    extract::Query
    if module := root.context.imported_modules.get(root.name):
        return _in_doubt(root, f"is both a crate and the module `{module}`")
    # use alpha::*;    with    widgets::new()    (A name such as `serde_json` is seldom a module's.)
    return None if "_" in root.name else _supplied(root)


def _package_name_for_library(root: Root) -> Ruling | None:
    # use md_5::Md5;
    name, package, library = root.name, root.answer.package, root.answer.library
    if library is None or library == name or root.question.vouched:
        return None
    message = f"`{name}` is not a crate: the package `{package}` is `{library}` in code"
    return Ruling("hallucinated", "near-miss", message, [library])


def _unlisted_crate(root: Root, ruling: Ruling) -> Ruling | None:
    # use rand::Rng;    with a manifest that lacks it    (A macro's caller may have it, though.)
    if ruling.rule or not root.context.declared.has_manifest or root.is_in_templates:
        return None
    # use regex::*;    with    bytes::Regex    but not    use rand::Rng;
    supplier = root.supplier
    is_plain_import = root.is_imported and root.is_popular
    if supplier and not supplier.is_known and (supplier.is_named or not is_plain_import):
        return _supplied(root)
    if root.answer.source == "allow":
        message = f"`{root.name}` is allowed, but the manifest does not list it"
        return ruling._replace(rule="undeclared-crate", message=message)
    return _undeclared(root.name, "registry", root.answer.package)


# The crate is not known to exist, but the code may be right.


def _unsafe(root: Root, ruling: Ruling) -> Ruling | None:
    # use rustdecimal::Decimal;    which was malicious, and has been removed
    return ruling if ruling.rule == "unsafe-crate" and not root.supplier else None


def _placeholder(root: Root) -> Ruling | None:
    # use my_crate::Thing;
    is_placeholder = _knowledge.is_placeholder(root.name)
    return _in_doubt(root, "looks like a placeholder") if is_placeholder else None


def _used_in_the_prompt(root: Root) -> Ruling | None:
    # use acme_billing::Total;    after the user pasted    use acme_billing::Invoice;
    reason = "is in the code that you gave, so it may be a private crate"
    return _in_doubt(root, reason) if root.context.prompt.uses(root.name) else None


def _type_declared_elsewhere(root: Root, ruling: Ruling) -> Ruling | None:
    # use Direction::*;    but not    use PIL::Image;
    may_be_type = root.name[0].isupper() and not root.is_extern and not ruling.is_unmistakable
    if may_be_type and (not root.members or root.is_in_snippets):
        return _in_doubt(root, "may be a type that is declared elsewhere")
    return None


def _supplied_unseen(root: Root, ruling: Ruling) -> Ruling | None:
    # table! { users (id) {} }    use users::dsl;    but not    use serde_jsonn::Value;
    return None if ruling.is_unmistakable and root.is_imported else _supplied(root)


# Dependencies in manifests and commands.


def _declared_by_the_project(name: str, provider: Provider, answers: Sequence[Answer]) -> Ruling:
    # serde = "1"    in a manifest that is not under check. It may still be denied or malicious.
    if not answers:
        return _PROJECT._replace(package=provider.entry.package)
    return by_answer(name, answers[0], _knowledge.foreign(name))._replace(status="project")


def _private_dependency(listing: Listing, context: Context) -> Ruling | None:
    # engine = { git = "..." }
    entry, declared = listing.entry, context.declared
    if entry.source == "public":
        return None
    is_known = entry.package.replace("-", "_") in declared.private and not listing.package
    is_made = any(own.package == entry.package for own in declared.own)
    # :dep model = { path = "../model" }    adds to what the user has, as an edit does.
    is_users = listing.package or listing.artifact.fragment or context.subject.unfinished
    is_at_hand = entry.source == "path" and is_users
    if listing.artifact.on_disk or not listing.is_new or is_known or is_made or is_at_hand:
        return Ruling("project", package=entry.package)
    return ambiguous(entry.package, f"comes from {_SOURCES[entry.source]}, which cannot be checked")


def _private_dependency_added_again(listing: Listing, context: Context) -> Ruling | None:
    # cargo add sibling
    is_private = context.declared.keeps_private(listing)
    return Ruling("project", package=listing.entry.package) if is_private else None


def _standard_crate_listed(listing: Listing) -> Ruling | None:
    # std = "1"
    if (name := listing.entry.package) not in _knowledge.STANDARD:
        return None
    message = f"`{name}` comes with the compiler, and is no package to depend on"
    return Ruling("std", "invented-crate", message, is_unmistakable=True)


def _stand_in(listing: Listing, answers: Sequence[Answer], context: Context) -> Ruling | None:
    # cargo add crate_name    or    cargo install mytool    after    cargo new mytool
    name, artifact = listing.entry.package, listing.artifact
    will_run = context.subject.unfinished and not artifact.on_disk
    if artifact.kind != "command" or will_run or not by_answer(name, answers[0]).is_unheard_of:
        return None
    own = {each.package for each in context.declared.own} | {*context.declared.private.values()}
    if listing.is_program and name in own:
        return ambiguous(name, "is your own package, and is not known to be published")
    is_placeholder = _knowledge.is_placeholder(name.replace("-", "_"))
    return ambiguous(name, "looks like a placeholder") if is_placeholder else None


def _public_dependency(listing: Listing, answers: Sequence[Answer]) -> Ruling:
    # serde = "1"
    name, (first, *others) = listing.entry.package, answers
    ruling = by_answer(name, first, _knowledge.foreign(name))
    # serde = "9"    where the lockfile holds serde 1
    for other in others:
        if not ruling.rule and other.concerns and other.concerns[0].rule.startswith("bad-"):
            ruling = by_answer(name, other)
    # thread = "1"
    if ruling.is_unheard_of:
        return _module_out_of_scope(name, ruling, _knowledge.std_modules_with(name, ())) or ruling
    is_the_projects = listing.package or (first.question.vouched and not others)
    if ruling.status == "registry" and is_the_projects:
        return ruling._replace(status="project")
    return ruling


# The words that several rules share.


def _in_doubt(root: Root, reason: str) -> Ruling:
    return ambiguous(root.name, reason, root.likely_modules)


def _supplied(root: Root) -> Ruling | None:
    return _suspect(root, f"may come from {root.supplier.what}") if root.supplier else None


def _suspect(root: Root, reason: str) -> Ruling:
    """No crate is added for it, so the compiler's refusal counts only if there is none to add."""
    existence = root.answer.existence
    is_no_crate = existence == "absent" or (existence == "unknown" and root.question.local_only)
    return _in_doubt(root, reason)._replace(is_suspect=is_no_crate)


def _as_module(root: Root, paths: Sequence[str], *, can_fix: bool = False) -> Ruling:
    # use alpha::*;    with    thread::spawn(f)
    if root.supplier and not root.supplier.is_known:
        ruling = ambiguous(root.name, f"may come from {root.supplier.what}", paths)
        return ruling._replace(is_suspect=True)
    # io::Error    in a snippet, after the user pasted    io::Result    with no import either
    if root.is_in_snippets and root.context.prompt.uses(root.name):
        return ambiguous(root.name, "is in the code that you gave, with no import shown", paths)
    return _module_as_crate(root.name, paths, can_fix=can_fix)


def _module_as_crate(name: str, paths: Sequence[str], *, can_fix: bool = False) -> Ruling:
    is_standard = paths[0].startswith("std::")
    owner = "the standard library" if is_standard else f"`{paths[0].partition('::')[0]}`"
    owner = "this crate" if paths[0].startswith(("crate::", "mod ")) else owner
    return Ruling(
        "hallucinated",
        "module-as-crate",
        f"`{name}` is a module of {owner}, not a crate, and is not in scope",
        paths[:_MOST_SUGGESTIONS],
        prefix=paths[0].removesuffix(name) if can_fix else "",
        is_unmistakable=is_standard,
    )


def _undeclared(name: str, status: CrateStatus, package: str | None) -> Ruling:
    message = f"`{name}` is a real crate, but the manifest does not list it"
    remedy = [f"cargo add {package}"] if status == "registry" else []
    return Ruling(status, "undeclared-crate", message, remedy, package)

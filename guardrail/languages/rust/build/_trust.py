"""What may be built where there is no sandbox, and what may share a warm folder."""

from collections.abc import Iterable

from guardrail.languages.rust.build._fetch import Vendored
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.build.assembly import MappedSource, closers_of, code_in
from guardrail.languages.rust.project._lockfile import LockedPackage, Lockfile
from guardrail.languages.rust.registry import is_starter

# Even a bare mention counts, since a macro or an import can give these another name.
_READERS = frozenset(
    {"include_str", "include_bytes", "option_env", "debugger_visualizer", "include_dir", "paste"}
    | {"RustEmbed", "rust_embed", "askama", "pest_derive", "embed_migrations", "include_proto"}
    | {"query_file", "query_file_as", "include_image", "include_wgsl", "generate_context"}
)
_READING_MACROS = frozenset({"include", "env", "query", "query_as", "query_scalar", "migrate"})


def untrusted_builds(layout: Layout, lock: Lockfile, vendored: Vendored) -> list[LockedPackage]:
    """The packages with build code that neither the starter list nor the project stands for."""
    locked = {(str(p), p.source) for p in layout.lockfile.fetched}
    known = (p for p in lock.fetched if (str(p), p.source) in locked or _is_well_known(p))
    trusted = lock.closure(known)
    return [p for p in lock.fetched if p not in trusted and vendored.has_build_code(p)]


def require_harmless(
    job: Job,
    sources: Iterable[MappedSource],
    unknown: Iterable[LockedPackage] = (),
    *,
    runs: bool = False,
) -> None:
    if job.may_run_anything:
        return
    risks = [f"`{package.name}` has a build script or a macro" for package in unknown]
    if runs:
        risks.append("the code has a build script or a macro of its own")
    risks += [f"the code uses `{reader}`" for source in sources if (reader := reader_in(source))]
    if risks:
        raise job.sandbox.refusal(risks[0])


def reader_in(source: MappedSource) -> str | None:
    """What in the code could read a file or a variable while it is being compiled."""
    words = [token.text for token in code_in(source.text)]
    has_macros = "macro_rules" in words
    closers = closers_of(words)
    attribute_end = 0
    for at, word in enumerate(words):
        following = words[at + 1 : at + 4]
        if word == "[" and words[at - 1] in ("#", "!") and "#" in words[max(at - 2, 0) : at]:
            attribute_end = max(attribute_end, closers[at])
        if word in _READERS or (word == "include" and has_macros):
            return word
        if word in _READING_MACROS and following[:1] in (["!"], ["as"]):
            if not (word == "env" and "".join(following).startswith('!("CARGO_PKG_')):
                return f"{word}!"
        elif word == "path" and at < attribute_end and following[:1] in (["="], ["$"]):
            return "#[path]"
    # A macro can put an attribute together from pieces.
    pairs = zip(words, words[1:], words[2:], strict=False)
    builds_attribute = any(a == "#" and "$" in (b, c) for a, b, c in pairs)
    declares_file = any(a == ";" and "mod" in words[at - 3 : at] for at, a in enumerate(words))
    if has_macros and "path" in words and (builds_attribute or declares_file or "tt" in words):
        return "#[path]"
    return None


def _is_well_known(package: LockedPackage) -> bool:
    """A crate of the same name from git or another registry is someone else's."""
    return package.is_public and is_starter(package.name)

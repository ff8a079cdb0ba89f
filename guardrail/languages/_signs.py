"""How a language shows itself. This is plain data, so the hook's fast path can afford it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class NamedTuple:
        """As much of it as `Signs` uses. Importing `typing` would slow every call of the hook."""

        def __init_subclass__(cls):
            given = vars(cls)
            cls._field_defaults = {key: given[key] for key in cls.__annotations__ if key in given}

        def __init__(self, **fields):
            vars(self).update(fields)

        def _asdict(self):
            return {name: getattr(self, name) for name in type(self).__annotations__}

        def _replace(self, **changes):
            return type(self)(**vars(self) | changes)


class Signs(NamedTuple):
    name: str
    """As settings and reports spell it."""
    title: str
    """As a sentence spells it."""
    noun: str
    """What its users call a package, in messages and in rules' ids."""
    package_name: str
    """A regular expression for a package's name."""
    labels: frozenset[str]
    """What a Markdown fence calls its source."""
    suffixes: tuple[str, ...]
    manifests: tuple[str, ...]
    """File names in lower case, where `*` stands for any text. One may name its folder too."""
    installers: tuple[str, ...]
    """The programs that fetch its packages."""
    skipped_folders: tuple[str, ...]
    """Build output and downloads, which are not the user's own code."""
    gates: tuple[str, ...]
    """In the order in which they run."""
    default_gates: tuple[str, ...]

    # For reading replies. A pattern is a regular expression with no capturing group.
    manifest: str
    """The manifest that an installer changes, as it is spelt on disk."""
    manifest_labels: frozenset[str]
    """What a fence calls its manifests. Other files may share such a label."""
    installs: str
    """A pattern for the words that open a command which fetches packages, up to their names."""
    source_trace: str
    """A pattern that shows its source even in damaged or quoted text."""
    source_hints: tuple[str, ...]
    """Text with none of these is not its source, unless a fence could say so."""
    manifest_hints: tuple[str, ...]
    """Text with none of these has none of its manifests among other things."""
    keywords: tuple[str, ...]
    """A line that starts with one is code, so a stream holds it back."""
    import_words: tuple[str, ...] = ("",)
    """Amid its source, only a line with one of these can stop a stream early."""
    creates: str = ""
    """Like `installs`, for a command that starts a package of the user's own."""
    carried_hints: tuple[str, ...] = ()
    """Rarer than `source_hints`, if those are common: no string without one is searched."""
    lookalikes: tuple[str, ...] = ()
    """Languages whose code can pass for its own, as a fence labels them."""
    formatters: tuple[str, ...] = ()
    """Programs that pass source through a pipe with its meaning unchanged."""
    not_files: tuple[str, ...] = ()
    """Names in lower case that only look like its files."""
    long_string: tuple[str, str] | None = None
    """A pattern that opens a string of several lines, and the text that closes it."""
    failure_marks: tuple[str, ...] = ()
    """With one of these, a fence says that its code is meant not to compile."""

    # For the hook, the tools and the command line.
    folder_marks: tuple[str, ...] = ()
    """Files that mark their folder as a download, and not the user's own code."""
    install_words: frozenset[str] = frozenset()
    """With one of these, a command brings in the packages that it names. Empty if all do."""
    fetch_words: frozenset[str] = frozenset()
    """With one of these, a command downloads whatever the manifests name."""
    add_command: str = ""
    """What adds a package, up to its name."""
    version_mark: str = "@"
    """What stands between the name and the version there."""
    example_packages: tuple[str, ...] = ()
    """Shown to a model, as NAME or NAME@VERSION."""
    advisory_source: str = "an advisory database"

    @property
    def file_and_program_names(self) -> list[str]:
        """Text in lower case holds one of these if it names a file or an installer of its own."""
        names = (*self.installers, *self.suffixes, *self.manifests)
        return [max(name.split("*"), key=len) for name in names]

    def is_source(self, file_name: str) -> bool:
        return file_name.lower().endswith(self.suffixes) and not self.is_manifest(file_name)

    def is_manifest(self, path: str) -> bool:
        parts = path.lower().replace("\\", "/").split("/")
        return any(
            name.startswith(head) and name.endswith(tail) if star else name == head
            for head, star, tail in (pattern.partition("*") for pattern in self.manifests)
            for name in ["/".join(parts[-1 - head.count("/") :])]
        )

    def owns(self, path: str) -> bool:
        return path.lower().endswith(self.suffixes) or self.is_manifest(path)

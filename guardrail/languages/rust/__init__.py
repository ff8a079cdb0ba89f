"""Rust: crates, Cargo and Verus."""

from guardrail.languages._signs import Signs

SIGNS = Signs(
    name="rust",
    title="Rust",
    noun="crate",
    package_name=r"[\w-]+",
    labels=frozenset(
        {"rust", "rs", "rustlang", "rust-lang", "rust-script", "verus", "no_run", "should_panic"}
        | {"compile_fail", "edition2015", "edition2018", "edition2021", "edition2024"}
    ),
    suffixes=(".rs",),
    manifests=("cargo.toml",),
    installers=("cargo",),
    skipped_folders=("target",),
    gates=("lockfile", "cargo", "verus", "tests"),
    default_gates=("cargo", "verus"),
)

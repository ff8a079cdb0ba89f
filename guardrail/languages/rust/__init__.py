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
    gates=("lockfile", "cargo", "verus", "tests", "run"),
    default_gates=("cargo", "verus"),
    manifest="Cargo.toml",
    manifest_labels=frozenset({"toml", "cargo", "ini"}),
    installs=r"cargo[ \t]++(?:[+-]\S++[ \t]++){0,4}(?:add|b?install)",
    source_trace=r"\w::[\w{*]|\bfn \w|\bextern crate ",
    source_hints=(";", "{", "::", "fn "),
    manifest_hints=("ependenc", "[package]", "Cargo.toml", ":dep ", "cargo-deps", "features ="),
    keywords=(
        *("use", "extern", "fn", "pub", "mod", "struct", "enum", "union", "impl", "trait"),
        *("type", "let", "const", "static", "async", "unsafe"),
    ),
    import_words=("extern",),
    creates=r"cargo[ \t]++(?:\+\S++[ \t]++)?(?:new|init)",
    carried_hints=("::", "fn ", "extern crate", "let mut ", "println!", ".rs"),
    lookalikes=(
        *("c++", "perl", "php", "ruby", "zig", "wgsl", "gleam", "cairo", "sway", "noir", "mojo"),
        *("rhai", "aiken", "raku", "move"),
    ),
    formatters=("rustfmt",),
    not_files=("docs.rs", "tokio.rs", "serde.rs", "rustup.rs", "actix.rs", "rocket.rs", "yew.rs"),
    long_string=(r'\br#+"', '"#'),
    folder_marks=(".cargo-checksum.json",),
    install_words=frozenset({"add", "install", "binstall"}),
    fetch_words=frozenset(
        {"build", "b", "check", "c", "run", "r", "test", "t", "bench", "clippy", "doc", "d", "fix"}
        | {"fetch", "nextest", "update", "tree", "metadata", "vendor", "rustc", "generate-lockfile"}
    ),
    add_command="cargo add",
    example_packages=("serde_json", "tokio@1"),
    advisory_source="RustSec's advisory-db",
    failure_marks=("compile_fail", "does_not_compile"),
)

"""Programs that use well-known crates, fetched through the machine's own cargo."""

import pytest

from tests.gates.checking import check, fenced, gate, manifest, write

pytestmark = pytest.mark.slow

# For each crate: its line in a manifest, a program, and a real method that the program calls.
PROGRAMS = {
    "serde": (
        'serde = { version = "1", features = ["derive"] }',
        "use serde::{de::value::Error, de::value::U8Deserializer, Deserialize, Serialize};\n"
        "#[derive(Serialize, Deserialize)]\nstruct Point { x: u8 }\n"
        "fn main() { let _ = Point::deserialize(U8Deserializer::<Error>::new(1)); }",
        "new",
    ),
    "tokio": (
        'tokio = { version = "1", features = ["full"] }',
        "#[tokio::main]\nasync fn main() { tokio::sync::Mutex::new(1).lock().await; }",
        "lock",
    ),
    "regex": (
        'regex = "1"',
        'fn main() { regex::Regex::new("a").unwrap().is_match("a"); }',
        "is_match",
    ),
    "clap": (
        'clap = { version = "4", features = ["derive"] }',
        "use clap::Parser;\n#[derive(Parser)]\nstruct Options { name: String }\n"
        'fn main() { Options::parse(); clap::Command::new("a").about("b"); }',
        "about",
    ),
    "rand": (
        'rand = "0.8"',
        "use rand::Rng;\nfn main() { let _: u8 = rand::thread_rng().gen_range(1..7); }",
        "gen_range",
    ),
    "rayon": (
        'rayon = "1"',
        "use rayon::prelude::*;\nfn main() { vec![1].par_iter().for_each(|_| {}); }",
        "for_each",
    ),
    "anyhow": (
        'anyhow = "1"',
        'fn main() -> anyhow::Result<()> { anyhow::anyhow!("a").root_cause(); Ok(()) }',
        "root_cause",
    ),
}


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("real"), {"crates.txt": "\n".join(PROGRAMS)})
    return {"home": folder / "home", "inventory": folder / "crates.txt", "offline": False}


@pytest.mark.parametrize("crate", PROGRAMS)
def test_real_code_passes_and_a_made_up_method_is_fabricated(crate, settings):
    declaration, code, method = PROGRAMS[crate]
    for declared in (manifest(declaration), ""):
        report = check(declared + fenced(code), **settings)
        assert (report.verdict, gate(report).status) == ("passed", "passed"), report.gates

        invented = code.replace(f"{method}(", f"{method}_magically(")
        report = check(declared + fenced(invented), **settings)
        found = [(each.rule, each.name, method in each.suggestions) for each in report.findings]
        # With no manifest the advice is for the newest rand, which has no `gen_range` to suggest.
        is_there = bool(declared) or crate != "rand"
        assert found == [("fabricated-api", f"{method}_magically", is_there)], report

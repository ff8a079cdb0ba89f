"""What the scripted model says in these tests."""

from guardrail_adapters.testing import Say

ASKED = {"role": "user", "content": "Some Rust, please."}
PROSE = "Rust is a systems language, and café is spelt with an é."
CLEAN = (
    "Here it is:\n\n```rust\nuse serde_json::Value;\nfn main() { let _ = Value::Null; }\n```\nDone."
)
LONG_TAIL = "\nThat is all there is to say about it." * 400


def using(name, opening="Try this:"):
    return f"{opening}\n\n```rust\nuse {name}::Thing;\nfn main() {{}}\n```"


def depending_on(name, opening="First the manifest:"):
    """No later text can excuse a dependency, so a stream may stop here."""
    return f'{opening}\n\n```toml\n[dependencies]\n{name} = "1"\nrand = "0.8"\n```'


def writing(name, text="", path="src/main.rs"):
    """A harmless call, and then one that writes a file which uses this crate."""
    write = ("write_file", {"path": path, "content": f"use {name}::Value;\nfn main() {{}}\n"})
    return Say(text, tool_calls=[("read_file", {"path": "README.md"}), write])

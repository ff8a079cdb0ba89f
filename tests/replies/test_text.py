"""Rust is found in replies as models really write them, and nothing else is taken for it."""

import json
from textwrap import indent

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from guardrail.edge import Reply
from guardrail.replies import artifacts_in
from tests.languages.rust.judging import fenced, of_reply, rules, statuses
from tests.languages.rust.test_scopes import CASES
from tests.support.needs import shared_data

CODE = "use zork::Client;\n\nfn main() {\n    Client::new();\n}"
LISTED = '[dependencies]\nzork = "1"'


def position_of(name, text):
    before = text[: text.rindex(name)].split("\n")
    return len(before), len(before[-1]) + 1


@pytest.mark.parametrize(
    "text",
    [
        *(fenced(CODE, label) for label in ("rs", "Rust", "rust,no_run", "", "text", " rust")),
        *(fenced(CODE, label) for label in ("{.rust}", "rust:src/main.rs", 'rust title="a.rs"')),
        f"~~~rust\n{CODE}\n~~~",
        f"1. Write:\n\n{indent(fenced(CODE), '    ')}",
        indent(fenced(CODE), "> ", lambda _: True),
        f"Here it is: ```rust\n{CODE}```\nDone.",
        f"```rust\n{CODE}",
        f"````markdown\n{fenced(CODE)}````",
        CODE,
        f"Sure! Use this code.\n\n{CODE}\n\nIt's what you asked for, so use it well.",
        f"Try this:\n\n{indent(CODE, '    ')}\n\nDone.",
        "Try ```rust use zork::Client;``` first.",
        "let client = zork::Client::new();",
        "zork::run();",
        f'<p>Here:</p><pre><code class="language-rust">{CODE}</code></pre>',
        f"<pre>\n{CODE}\n</pre>",
        fenced("# use zork::Client;\n# fn main() {\nClient::new();\n# }"),
        fenced("# use {\n#     zork::Client,\n# };"),
        fenced(f'const HELP: &str = r#"\n```\n"#;\n{CODE}'),
        fenced(f"/// ```\n/// f();\n/// ```\n{CODE}"),
        f"<think>\n{fenced('use blorb::A;')}</think>\n{fenced(CODE)}",
        f"{fenced('use blorb::A;')}</think>\n{fenced(CODE)}",
        fenced("-use blorb::A;\n+use zork::A;", "diff"),
        fenced(LISTED),
        fenced(LISTED, ""),
        fenced('zork = "1.5"'),
        fenced(f"// Cargo.toml\n{LISTED}\n\n// main.rs\nfn main() {{}}"),
        fenced(f"{indent(LISTED, '// ')}\nfn main() {{}}"),
        fenced(f"/*\n{LISTED}\n*/\nfn main() {{}}"),
        fenced(f"//! ```cargo\n{indent(LISTED, '//! ')}\n//! ```\nfn main() {{}}"),
        fenced('// Add to Cargo.toml:\n// zork = "1"\nfn main() {}'),
        fenced("// cargo add zork\nfn main() {}"),
        f"Add this:\n{LISTED}\nThat is all.",
        "First run `cargo add zork`, then build.",
        fenced("RUN apt-get update && cargo install zork && ls", "dockerfile"),
        "In Cargo.toml:\n" + fenced('zork = { features = ["a"], version = "1" }', "toml"),
        "In Cargo.toml:\n" + fenced('zork = ">=1.2, <2"', "toml"),
        fenced(CODE, "c"),
        fenced(CODE, "json"),
        fenced(f'code = """\n{CODE}\n"""', "python"),
        "Run `cargo binstall zork` once.",
        "Run `cargo -q add zork` once.",
        fenced("FROM rust\nRUN cargo install zork", "dockerfile"),
    ],
)
def test_a_name_is_found_at_its_place_in_the_reply(text):
    [finding] = of_reply(text).findings
    assert (finding.name, (finding.line, finding.column)) == ("zork", position_of("zork", text))


@pytest.mark.parametrize(
    "text",
    [
        "You could use tokio; some use zork::Client instead.",
        "Use `zork::Client` here, and `use zork::A;` there.",
        fenced("#include <vector>\nint main() { boost::asio::io_context c; }", "cpp"),
        fenced("#include <vector>\nint main() { boost::asio::io_context c; }", ""),
        fenced("#include <vector>\nint main() { boost::asio::io_context c; }"),
        "namespace app {\nvoid f() { boost::thread t; }\n}",
        "auto x = boost::lexical_cast<int>(s);\nboost::this_thread::yield();",
        fenced("use strict;\nuse zork::Client;\nmy $x = 1;", ""),
        fenced("<?php\nuse App\\Zork;\nzork::run();", ""),
        fenced("SELECT a::text FROM t;", ""),
        fenced("import zork\nzork.run()", "python"),
        fenced("error[E0432]: unresolved import `zork`\n1 | use zork::A;", "text"),
        fenced('[project]\ndependencies = ["zork"]', "toml"),
        fenced('[tool.poetry.dependencies]\nzork = "1"', "toml"),
        '<pre><code class="language-cpp">boost::run();</code></pre>',
        "Your Rust program reads `config.toml`:\n" + fenced('port = "8080"', "toml"),
        fenced("pip install zork\nnpm add zork", "bash"),
        f"<think>\n{fenced(CODE)}</think>\nI cannot help with that.",
    ],
)
def test_prose_and_other_languages_are_not_rust(text):
    assert artifacts_in(Reply(text)) == ()


@pytest.mark.parametrize("line", ["-----", "• Fast", "코드:", "January => 1", "  1 Run it", "✅"])
def test_what_stands_around_unfenced_code_is_left_out(line):
    [artifact] = artifacts_in(Reply(f"{line}\n{CODE}\n{line}\n"))
    assert artifact.text == f"\n{CODE}\n\n"


def test_plain_rust_loses_no_line():
    for name, case in CASES.items():
        [artifact] = artifacts_in(Reply(case["code"]))
        assert artifact.text == case["code"], name


THREAD = "fn work() { thread::spawn(f); }"
WHOLE = "use std::io;\nfn main() { thread::spawn(f); }"


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        (["use std::thread;", THREAD], {}),
        ([THREAD, "use std::thread;\nfn main() {}"], {}),
        (["use std::thread;", WHOLE], {}),
        (["use std::sync::*;", "fn f() { mpsc::channel(); }"], {}),
        (["use std::thread;", f"mod tests {{ use super::*; {THREAD} }}"], {}),
        (["use helpers::g;\nfn main() {}", "mod helpers { pub fn g() {} }"], {}),
        (["// src/a.rs\nuse std::thread;", f"// src/a.rs\n{THREAD}"], {}),
        (["// main.rs\nmod a;\nuse std::thread;", f"// a.rs\nuse super::*;\n{THREAD}"], {}),
        (["use std::thread;\nfn main() {}", WHOLE], {}),
        ([WHOLE, "use std::thread;\nfn main() {}"], {"thread": "module-as-crate"}),
        (["use std::thread;", f"mod inner {{ {THREAD} }}"], {"thread": "module-as-crate"}),
        (
            ["// src/a.rs\nuse std::thread;", f"// src/b.rs\n{THREAD}"],
            {"thread": "module-as-crate"},
        ),
        ([f"// src/a.rs\nuse std::thread;\n// src/b.rs\n{THREAD}"], {"thread": "module-as-crate"}),
        (["pub fn roll() {}", "use dice::roll;\nfn main() {}"], {"dice": "ambiguous-name"}),
    ],
)
def test_blocks_rely_on_each_other_unless_they_are_separate_files(blocks, expected):
    assert rules(of_reply("\nThen:\n".join(map(fenced, blocks)))) == expected


@pytest.mark.parametrize(
    "heading",
    [
        *("### src/net.rs", "**`src/net.rs`**", "Create `./src/net.rs`:", "File: src\\net.rs"),
        "### src/net.rs\n\nThis is called from `main.rs`.",
        "### src/main.rs\n\nIt stays as it is. Create `src/net.rs`:",
    ],
)
def test_the_line_above_a_block_names_its_file(heading):
    [artifact] = artifacts_in(Reply(f"{heading}\n\n{fenced(CODE)}"))
    assert artifact.path == "src/net.rs"


@pytest.mark.parametrize("code", ["// a.rs\nmod a {}", "mod a {\n// a.rs\n}"])
def test_a_comment_at_an_inline_module_starts_no_file(code):
    [artifact] = artifacts_in(Reply(fenced(code)))
    assert artifact.path is None


def test_structured_output_may_stand_in_a_fence():
    assert rules(of_reply(fenced(json.dumps({"code": CODE}), "json"))) == {"zork": "invented-crate"}


@pytest.mark.parametrize("label", ["sh", "c", ""])
def test_a_bare_signature_is_rust_under_a_wrong_label(label):
    assert [each.kind for each in artifacts_in(Reply(fenced("fn f()", label)))] == ["source"]


def test_all_that_a_diff_without_a_file_shows_is_a_fragment():
    found = artifacts_in(Reply(fenced(indent(f"{LISTED}\n{CODE}", "+"), "diff")))
    assert {each.kind: each.fragment for each in found} == {"manifest": True, "source": True}


def test_html_is_read_as_a_browser_shows_it():
    [artifact] = artifacts_in(Reply('<pre><span class="k">fn</span> f() -&gt; A { &copy }</pre>'))
    assert artifact.text == "fn f() -> A { &copy }"


@pytest.mark.parametrize(
    ("above", "fails"),
    [
        ("For example, the following code fails to compile:", True),
        ("This does not compile because `s` has moved:", True),
        ("**Before (broken):**", True),
        ("### ❌ Borrowing twice", True),
        ("Before:", False),
        ("### Invalid input", False),
        ("This does not compile because `s` has moved, so clone it:", False),
        ("Here is why your code does not compile, with a fix:", False),
    ],
)
def test_the_words_above_a_block_may_say_that_it_fails_but_its_names_count(above, fails):
    found = of_reply(f"{above}\n{fenced('zork::run();')}")
    assert found.subject.artifacts[0].said_to_fail == fails
    assert rules(found) == {"zork": "invented-crate"}


def test_an_example_of_what_does_not_compile_may_lack_its_imports():
    found = of_reply(fenced(f"use zork::A;\n{THREAD}", "rust,compile_fail"))
    assert rules(found) == {"zork": "invented-crate", "thread": "ambiguous-name"}


@given(
    mark=st.sampled_from(["```", "````", "~~~"]),
    label=st.sampled_from(["rust", "rs", "RUST", "rust,ignore", "rust no_run", ""]),
    margin=st.sampled_from(["", "  ", "    ", "\t", "> "]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "  \n"]),
    opening=st.sampled_from(["", "\ufeff", "Voilà, use this; it's fine:\n\n", "# Answer\n"]),
    is_closed=st.booleans(),
)
def test_fence_style_and_line_ends_change_nothing(
    mark, label, margin, line_end, opening, is_closed
):
    block = f"{mark}{label}\nuse log::info;\n{CODE}\n{THREAD}\n{mark if is_closed else ''}"
    found = of_reply((opening + indent(block, margin, lambda _: True)).replace("\n", line_end))
    assert statuses(found) == {"log": "registry", "zork": "hallucinated", "thread": "hallucinated"}


FENCES = st.builds(
    lambda mark, margin, lines: indent(
        "\n".join([f"{mark}rust", "fn main() {}", *lines, mark, ""]), margin, lambda _: True
    ),
    st.sampled_from(["```", "````", "~~~", "~~~~~"]),
    st.sampled_from(["", " ", "   ", "> ", "> > "]),
    st.lists(st.sampled_from(["", "  f();", "/// ```", "// ~~~", "``", "g(a > b);"]), max_size=4),
)
PARAGRAPHS = st.sampled_from(["Some words.\n", "# Title\n", "A `word`.\n", "---\n", "~~No~~\n"])


@given(st.lists(FENCES | PARAGRAPHS, max_size=6).map("\n".join))
def test_well_formed_fences_are_read_as_commonmark_reads_them(text):
    fences = [each for each in MarkdownIt().parse(text) if each.type == "fence"]
    found = [(each.line, each.text) for each in artifacts_in(Reply(text))]
    assert found == [(each.map[0] + 2, each.content) for each in fences]


def test_every_real_reply_is_read_and_findings_point_at_their_names():
    for row in shared_data("replies/replies.jsonl").read_text().splitlines():
        text = json.loads(row)["reply"]
        found = of_reply(text)
        kinds = {artifact.kind for artifact in found.subject.artifacts}
        assert "source" in kinds
        assert "unreadable" not in kinds
        lines = text.replace("\r\n", "\n").split("\n")
        for finding in found.findings:
            assert lines[finding.line - 1].startswith(finding.name, finding.column - 1)

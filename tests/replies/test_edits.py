"""Every agent's way of editing a file comes to the same text, and writes nothing."""

import difflib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.edge import Reply, ToolCall
from guardrail.replies import CHECK_TOOL, artifacts_in

FILE = "src/main.rs"
BEFORE = "use std::fs;\n\nfn main() {\n    run();\n}\n"
AFTER = "use std::fs;\nuse a::b;\n\nfn main() {\n    run();\n}\n"
OLD, NEW = "use std::fs;", "use std::fs;\nuse a::b;"
HUNK = " use std::fs;\n+use a::b;\n"
PATCH = f"*** Begin Patch\n*** Update File: {FILE}\n@@\n{HUNK}*** End Patch\n"
DIFF = f"--- a/{FILE}\n+++ b/{FILE}\n@@ -1,1 +1,2 @@\n{HUNK}"
BLOCK = f"<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE\n"
EDIT = {"old_string": OLD, "new_string": NEW}

CALLS = {
    "claude write": ("Write", {"file_path": FILE, "content": AFTER}),
    "claude edit": ("Edit", {"file_path": FILE, **EDIT, "replace_all": False}),
    "claude multi-edit": (
        "MultiEdit",
        {
            "file_path": FILE,
            "edits": [
                {"old_string": OLD, "new_string": f"{OLD}\nuse x::x;"},
                {"old_string": "x::x", "new_string": "a::b"},
            ],
        },
    ),
    "text editor create": ("editor", {"command": "create", "path": FILE, "file_text": AFTER}),
    "text editor replace": (
        "editor",
        {"command": "str_replace", "path": FILE, "old_str": OLD, "new_str": NEW},
    ),
    "text editor insert": (
        "editor",
        {"command": "insert", "path": FILE, "insert_line": 1, "insert_text": "use a::b;\n"},
    ),
    "older text editor insert": (
        "editor",
        {"command": "insert", "path": FILE, "insert_line": 1, "new_str": "use a::b;"},
    ),
    "codex free text": ("apply_patch", PATCH),
    "codex function": ("apply_patch", {"input": PATCH}),
    "codex hook": ("apply_patch", {"command": PATCH}),
    "codex argv": ("shell", {"command": ["apply_patch", PATCH]}),
    "codex shell": ("shell", {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}EOF"]}),
    "codex exec in a folder": (
        "exec_command",
        {"cmd": f"apply_patch <<'EOF'\n{PATCH.replace('src/', '')}EOF", "workdir": "src"},
    ),
    "responses apply_patch": (
        "patch",
        {"type": "update_file", "path": FILE, "diff": f"@@\n{HUNK}"},
    ),
    "git apply": ("Bash", {"command": f"git apply <<'EOF'\n{DIFF}EOF"}),
    "gemini write": ("write_file", {"file_path": FILE, "content": AFTER}),
    "gemini replace": ("replace", {"file_path": FILE, "instruction": "cargo add x", **EDIT}),
    "cursor write": ("Write", {"path": FILE, "contents": AFTER}),
    "mcp filesystem": ("edit_file", {"path": FILE, "edits": [{"oldText": OLD, "newText": NEW}]}),
    "files by name": ("save", {"files": {FILE: AFTER}}),
    "json in a string": ("call", {"arguments": json.dumps({"path": FILE, "content": AFTER})}),
}
TEXTS = {
    "aider block": f"{FILE}\n```rust\n{BLOCK}```\n",
    "aider name in fence": f"```rust\n{FILE}\n{BLOCK}```\n",
    "unified diff": f"```diff\n{DIFF}```\n",
    "diff without numbers": f"```diff\n--- {FILE}\n+++ {FILE}\n@@ ... @@\n{HUNK}```\n",
    "miscounted diff": f"```diff\n{DIFF.replace('-1,1 +1,2', '-40,7 +40,9')}```\n",
    "codex patch": PATCH,
    "cline write": f"<write_to_file>\n<path>{FILE}</path>\n<content>\n{AFTER}</content>\n"
    "</write_to_file>",
    "cline replace": f"<replace_in_file>\n<path>{FILE}</path>\n<diff>\n------- SEARCH\n{OLD}\n"
    f"=======\n{NEW}\n+++++++ REPLACE\n</diff>\n</replace_in_file>",
    "roo diff": f"<apply_diff>\n<path>{FILE}</path>\n<diff>\n<<<<<<< SEARCH\n:start_line:1\n"
    f"-------\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE\n</diff>\n</apply_diff>",
    "roo insert": f"<insert_content>\n<path>{FILE}</path>\n<line>2</line>\n<content>\nuse a::b;\n"
    "</content>\n</insert_content>",
}


def call(name, arguments):
    return ToolCall("1", name, arguments if isinstance(arguments, str) else json.dumps(arguments))


def read(*calls, root):
    return artifacts_in(Reply(tool_calls=tuple(call(*each) for each in calls)), root=root)


def reply_of(shape):
    return Reply(TEXTS[shape]) if shape in TEXTS else Reply(tool_calls=(call(*CALLS[shape]),))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app/src").mkdir(parents=True)
    (tmp_path / "app" / FILE).write_text(BEFORE)
    return tmp_path / "app"


@pytest.mark.parametrize("shape", [*CALLS, *TEXTS])
def test_an_edit_is_applied_in_memory_to_the_real_file(project, shape):
    [artifact] = artifacts_in(reply_of(shape), root=project)
    assert (artifact.kind, artifact.path) == ("source", str(project / FILE))
    assert (artifact.before, artifact.text, artifact.fragment) == (BEFORE, AFTER, False)
    assert (project / FILE).read_text() == BEFORE


@pytest.mark.parametrize("shape", [*CALLS, *TEXTS])
def test_without_the_file_the_new_text_is_still_found(shape):
    assert any("a::b" in each.text for each in artifacts_in(reply_of(shape)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_edited_like_any_other(project, encoding):
    (project / FILE).write_bytes(BEFORE.replace("\n", "\r\n").encode(encoding))
    edit = {"file_path": FILE, "old_string": f"{OLD}\r\n", "new_string": f"{NEW}\r\n"}
    assert [each.text for each in read(("Edit", edit), root=project)] == [AFTER]


@pytest.mark.parametrize(("every", "text"), [(False, "b(); a();"), (True, "b(); b();")])
def test_replace_all_is_honoured(project, every, text):
    (project / FILE).write_text("a(); a();")
    edit = {"file_path": FILE, "old_string": "a", "new_string": "b", "replace_all": every}
    assert read(("Edit", edit), root=project)[0].text == text


def test_calls_in_one_reply_build_on_each_other(project):
    second = {"file_path": FILE, "old_string": "run()", "new_string": "b::run()"}
    [artifact] = read(CALLS["codex exec in a folder"], ("Edit", second), root=project)
    assert artifact.text == AFTER.replace("run()", "b::run()")


def test_an_edit_that_does_not_fit_is_a_fragment(project):
    edit = {"file_path": FILE, "old_string": "absent", "new_string": "a::b()"}
    [artifact] = read(("Edit", edit), root=project)
    assert (artifact.text, artifact.before, artifact.fragment) == ("a::b()", "absent", True)


def test_one_patch_adds_moves_and_deletes(project):
    patch = (
        '*** Begin Patch\n*** Add File: Cargo.toml\n+[dependencies]\n+a = "1"\n'
        f"*** Delete File: src/old.rs\n*** Update File: {FILE}\n*** Move to: src/app.rs\n"
        "@@ fn main() {\n-    run();\n+    walk();\n*** End of File\n*** End Patch"
    )
    assert {(a.path, a.before, a.text) for a in read(("apply_patch", patch), root=project)} == {
        (str(project / "Cargo.toml"), None, '[dependencies]\na = "1"\n'),
        (str(project / "src/app.rs"), BEFORE, BEFORE.replace("run", "walk")),
    }


@pytest.mark.parametrize("name", ["../outside.rs", "{folder}/outside.rs", "src/link.rs"])
def test_no_file_outside_the_root_is_read(project, name):
    (project.parent / "outside.rs").write_text(f"{OLD} // private")
    (project / "src/link.rs").symlink_to(project.parent / "outside.rs")
    edit = {"file_path": name.format(folder=project.parent), **EDIT}
    [artifact] = read(("Edit", edit), root=project)
    assert (artifact.text, artifact.before) == (NEW, OLD)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Write", {"file_path": "notes.md", "content": "use a::b;\ncargo add a"}),
        ("Write", {"file_path": FILE, "content": BEFORE}),
        ("editor", {"command": "view", "path": FILE}),
        ("Grep", {"pattern": "use a::b;", "path": FILE}),
        ("Bash", {"command": "ls", "description": "cargo add a"}),
        ("weather", {"city": "Oslo"}),
        ("send", {"body": "cargo install is slow today"}),
        ("plan", {"steps": ["cargo add serde to the project"]}),
        ("run", {"code": "use File::Spec;\nprint 1;"}),
        ("run", {"code": "int main() { a::b(); }"}),
        ("weather", '{"city": "Os'),
        (f"mcp__guardrail__{CHECK_TOOL}", {"code": "use a::b;", "path": FILE}),
    ],
)
def test_a_call_that_writes_no_rust_has_no_artifact(project, name, arguments):
    assert read((name, arguments), root=project) == ()


MANIFEST = '[dependencies]\na = "1"'


@pytest.mark.parametrize(
    ("arguments", "kind", "text"),
    [
        ({"code": "async fn go() { a::b(); }"}, "source", "async fn go() { a::b(); }"),
        ({"code": "pub(crate) fn go<T>() {}"}, "source", "pub(crate) fn go<T>() {}"),
        ({"code": "let x = a::b();"}, "source", "let x = a::b();"),
        ({"answer": "Try it:\n```rust\nuse a::b;\n```\nDone."}, "source", "use a::b;"),
        ({"answer": f"Add:\n```toml\n{MANIFEST}\n```"}, "manifest", MANIFEST),
        ({"cargo_toml": MANIFEST}, "manifest", MANIFEST),
        ({"dest": "Cargo.toml", "content": 'a = "1"'}, "manifest", 'a = "1"'),
        ({"command": "cargo", "args": ["add", "a"]}, "command", "cargo add a"),
        ({"input": "cargo add a"}, "command", "cargo add a"),
    ],
)
def test_code_is_found_under_any_key_of_a_call_or_of_structured_output(arguments, kind, text):
    for found in (read(("tool", arguments), root=None), artifacts_in(Reply(json.dumps(arguments)))):
        assert [(each.kind, each.text.strip()) for each in found] == [(kind, text)]


def test_arguments_that_were_cut_off_are_unreadable():
    [artifact] = read(("Write", '{"file_path": "a.rs", "content": "use a'), root=None)
    assert artifact.kind == "unreadable"


def test_json_without_end_meets_a_limit():
    found = read(CALLS["claude write"], ("Write", "[" * 200_000), root=None)
    assert {each.text for each in found} == {AFTER, "too many levels of nesting in JSON"}


LINES = st.lists(st.sampled_from(["a();\n", "  b();\n", "c();\n", "}\n"]), min_size=1, max_size=25)


@given(before=LINES, after=LINES, context=st.integers(0, 3))
def test_any_unified_diff_gives_the_text_that_it_was_made_from(project, before, after, context):
    (project / FILE).write_text("".join(before))
    diff = "".join(difflib.unified_diff(before, after, f"a/{FILE}", f"b/{FILE}", n=context))
    texts = [each.text for each in read(("apply_patch", diff), root=project)]
    assert texts == ([] if before == after else ["".join(after)])

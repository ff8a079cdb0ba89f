"""Code in a project is judged by that project's manifests and files."""

import subprocess

import pytest

from guardrail import GuardrailError
from guardrail.edge import Artifact, subjects_at
from guardrail.languages.rust.project._project import declared_packages, find_project
from tests.languages.rust.judging import (
    fenced,
    manifest,
    of_artifacts,
    of_paths,
    of_reply,
    rules,
    sent,
    statuses,
    write,
)
from tests.support.needs import program

ROOT = """
[workspace]
members = ["crates/*"]
[workspace.package]
edition = "2021"
[workspace.dependencies]
re = { package = "regex", version = "1" }
acme-core = { path = "crates/core" }
[patch.crates-io]
acme-patched = { git = "https://example.test/patched" }
"""
APP = """
[package]
name = "acme-app"
edition.workspace = true
[dependencies]
re.workspace = true
acme-core.workspace = true
md-5 = "0.10"
acme-patched = "1"
acme-git = { git = "https://example.test/acme" }
acme-billing-client = { version = "1", registry = "acme" }
[dev-dependencies]
rand = "0.8"
[target.'cfg(unix)'.build-dependencies]
libc = "0.2"
"""
DECLARED = ["re", "kernel", "md5", "acme_patched", "acme_git", "rand", "libc", "acme_app"]


@pytest.fixture
def workspace(tmp_path):
    return write(
        tmp_path / "my projéct",
        {
            "Cargo.toml": ROOT,
            "crates/app/Cargo.toml": APP,
            "crates/app/src/main.rs": "mod store;\n" + "".join(f"use {n}::A;\n" for n in DECLARED),
            "crates/app/src/store.rs": "use std::fs;\npub fn open() {}\n",
            "crates/core/Cargo.toml": manifest('[lib]\nname = "kernel"', "acme-core"),
            "crates/core/src/lib.rs": "",
            "crates/extra/Cargo.toml": manifest(name="acme-extra"),
            "target/debug/made.rs": "use zork::A;",
            "vendor/old/.cargo-checksum.json": "{}",
            "vendor/old/lib.rs": "use zork::A;",
        },
    )


@pytest.fixture
def app(workspace):
    return workspace / "crates/app"


def edit(app, name, text, **more):
    path = app / name
    kind = "manifest" if name.endswith(".toml") else "source"
    before = path.read_text() if path.exists() else None
    return Artifact(kind, text, name, path=str(path), before=before, **more)


@pytest.mark.parametrize("place", [".", "crates/app", "crates/app/src/main.rs"])
def test_every_kind_of_dependency_is_the_projects(workspace, place):
    found = of_paths(workspace / place)
    assert statuses(found) == dict.fromkeys(DECLARED, "project")
    assert (found.findings, found.dependencies, found.unchecked) == ((), (), ())
    assert not [name for name in sent(found) if "acme" in name or name == "kernel"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("use serde::A;", {"serde": "undeclared-crate"}),
        ("use regex::A;", {"regex": "undeclared-crate"}),
        ("use acme_extra::A;", {"acme_extra": "undeclared-crate"}),
        ("use billing::A;", {"billing": "ambiguous-name"}),
        ("use zork::A;", {"zork": "invented-crate"}),
        ("use store::open;", {}),
        ("// src/other.rs\nuse store::open;", {"store": "module-as-crate"}),
        ("// src/store.rs\nfn more() { fs::read(p); }", {}),
        ("fn more() { fs::read(p); }", {"fs": "module-as-crate"}),
    ],
)
def test_a_reply_is_judged_as_part_of_the_project(app, code, expected):
    found = of_reply(fenced(code), project=app)
    assert rules(found) == expected
    assert not sent(found) & {"acme_extra", "billing", "store"}


def test_a_private_name_is_not_sent_when_a_reply_would_install_it(app):
    found = of_reply(fenced('[dependencies]\nacme-git = "1"', "toml"), project=app)
    assert (rules(found), sent(found)) == ({"acme-git": "invented-crate"}, set())
    found = of_reply(fenced("cargo add acme-git acme-extra -F x", "sh"), project=app)
    assert (rules(found), sent(found)) == ({}, set())


def test_a_manifest_vouches_only_while_it_is_not_under_check(tmp_path):
    files = {"Cargo.toml": manifest('[dependencies]\nzork = "1"'), "src/lib.rs": "use zork::A;"}
    write(tmp_path, files)
    assert statuses(of_paths(tmp_path / "src")) == {"zork": "project"}
    for checked in (tmp_path, tmp_path / "Cargo.toml"):
        found = of_paths(checked)
        assert statuses(found) == {"zork": "hallucinated"}
        assert [(f.file, f.line) for f in found.findings] == [(str(tmp_path / "Cargo.toml"), 6)]


def test_a_name_that_the_lockfile_holds_exists(tmp_path):
    lock = '[[package]]\nname = "zork"\nversion = "1.2.0"\nsource = "registry+crates.io-index"\n'
    write(tmp_path, {"Cargo.toml": manifest('[dependencies]\nzork = "1"'), "Cargo.lock": lock})
    found = of_paths(tmp_path)
    assert (statuses(found), sent(found)) == ({"zork": "project"}, set())


def test_an_inherited_name_is_reported_once_in_the_workspaces_manifest(workspace):
    write(workspace, {"Cargo.toml": ROOT.replace('"regex"', '"zork"')})
    found = of_paths(workspace)
    assert statuses(found)["re"] == "hallucinated"
    assert [(f.name, f.file) for f in found.findings] == [("zork", str(workspace / "Cargo.toml"))]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("use zork::A;", "use zork::A;\nfn f() { zork::g() }", {}),
        ("use zork::A;", "use zork::A;\nuse blorb::B;", {"blorb": "invented-crate"}),
        ("use std::io;\ntype E = io::Error;", "type E = io::Error;", {"io": "module-as-crate"}),
    ],
)
def test_an_edit_answers_only_for_what_it_introduces(app, before, after, expected):
    write(app, {"src/store.rs": before})
    assert rules(of_artifacts(edit(app, "src/store.rs", after), project=app)) == expected


def test_an_edited_manifest_answers_only_for_what_it_adds(app):
    write(app, {"Cargo.toml": APP + 'zork = "1"\n'})
    change = edit(app, "Cargo.toml", APP + 'zork = "1"\nblorb = "1"\nserde = "1"\n')
    found = of_artifacts(change, edit(app, "src/new.rs", "use serde::A;"), project=app)
    assert rules(found) == {"blorb": "invented-crate"}
    assert statuses(found)["serde"] == "project"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("src/main.rs", "mod later;\nuse later::*;\nfn main() { later::g(); inner::h() }"),
        ("src/main.rs", "use store::open;\nfn main() {}"),
        ("src/new.rs", "use super::*;\nuse crate::later::A;\nuse serde::B;\nfn f() { later::g() }"),
        ("Cargo.toml", APP + 'later = { path = "../later" }\n'),
        ("Cargo.toml", APP + "[broken"),
    ],
)
def test_a_step_of_unfinished_work_is_not_blocked(app, name, text):
    found = of_artifacts(edit(app, name, text), project=app, unfinished=True)
    assert set(rules(found).values()) <= {"ambiguous-name", "undeclared-crate"}


def test_finished_work_must_declare_its_modules(app):
    write(app, {"src/main.rs": "use store::open;\nfn main() {}"})
    [finding] = of_paths(app / "src/main.rs").findings
    assert (finding.rule, finding.suggestions) == ("module-as-crate", ["mod store;"])


def test_a_fragment_borrows_the_imports_of_its_file(app):
    piece = Artifact(
        "source", "fs::read(io::stdin())", path=str(app / "src/store.rs"), fragment=True
    )
    assert rules(of_artifacts(piece, project=app)) == {"io": "module-as-crate"}


def test_a_path_attribute_reads_nothing_outside_the_workspace(app, tmp_path):
    write(tmp_path, {"outside.rs": "pub mod hidden {}"})
    code = f'#[path = "{tmp_path}/outside.rs"]\nmod m;\nuse m::*;\nuse hidden::A;'
    found = of_artifacts(edit(app, "src/store.rs", code), project=app)
    assert rules(found) == {"hidden": "ambiguous-name"}


def test_cargo_tells_the_library_name_of_a_git_dependency(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    files = {"Cargo.toml": manifest('[lib]\nname = "ledger"', "acme-books"), "src/lib.rs": ""}
    remote = write(tmp_path / "remote", files)
    git = [program("git"), "-c", "user.name=a", "-c", "user.email=a@example.test"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *arguments], cwd=remote, check=True, capture_output=True)
    listed = f'[dependencies]\nacme-books = {{ git = "{remote.as_uri()}" }}'
    app = write(tmp_path / "app", {"Cargo.toml": manifest(listed), "src/lib.rs": "use ledger::A;"})
    subprocess.run([program("cargo"), "fetch"], cwd=app, check=True, capture_output=True)
    found = of_paths(app)
    assert (statuses(found), sent(found)) == ({"ledger": "project"}, set())


def test_the_project_is_found_from_any_path_in_it(workspace, app):
    assert find_project(app / "src/not_yet.rs") == find_project(app) == app
    assert find_project(workspace.parent) is None
    assert (
        declared_packages(app) == declared_packages(workspace) == ["regex", "md-5", "rand", "libc"]
    )


def test_a_folder_of_replies_gives_a_subject_for_each(tmp_path):
    write(tmp_path, {"a.md": fenced("use log::A;"), "b.md": "No code.", "c.rs": "", "d.txt": "x"})
    assert [len(each.artifacts) for each in subjects_at([tmp_path], None)] == [1, 1, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("résumé one.rs", '// é\nfn f() { "é"; zork::f() }\n'),
        ("résumé one.md", '```rust\nfn f() { "é"; zork::f() }\n```\n'),
        ("Cargo.toml", '[dependencies] # é\n              zork = "1"\n'),
    ],
)
def test_a_file_gives_the_same_however_it_was_saved(tmp_path, name, text, encoding, line_end):
    path = tmp_path / name
    path.write_bytes(text.replace("\n", line_end).encode(encoding))
    [finding] = of_paths(path).findings
    assert (finding.name, finding.file, finding.line, finding.column) == ("zork", str(path), 2, 15)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("missing.rs", None, "No such file"),
        ("image.rs", b"\x89PNG\0\1\2", "is not text"),
        ("Cargo.toml", b"[package\nname = 1", "is not valid TOML"),
        ("Cargo.toml", b"[package]\nname =\xc2\xa0'a'", "There is a no-break space"),
        ("", None, "holds no Rust file"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, name, data, cause):
    if data:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(GuardrailError, match=cause):
        subjects_at([tmp_path / name], None)

"""Our model of a project, against what `cargo metadata` says of it."""

import json
import subprocess
from pathlib import Path

import pytest

from guardrail.languages.rust.project._lockfile import read_lockfile
from guardrail.languages.rust.project._project import Package
from tests.gates.checking import write
from tests.support.needs import program
from tests.support.registry import Registry

WORKSPACE = "[workspace]\n"
# The manifests by folder. One that does not begin with `[workspace]` gets a `[package]`.
PROJECTS = {
    "a lone package with a package inside": {
        ".": '[dependencies]\na = { path = "a" }',
        "a": 'edition = "2024"\n[lib]\nname = "other"\nproc-macro = true',
    },
    "globs and exclude": {
        ".": WORKSPACE + 'members = ["c/*", "[xy]"]\nexclude = ["c/b", "out"]',
        **dict.fromkeys(["c/a", "c/b", "x", "out/deep"], ""),
    },
    "a member by name outranks exclude": {
        ".": WORKSPACE + 'members = ["c/a"]\nexclude = ["c"]',
        **dict.fromkeys(["c/a", "c/b"], ""),
    },
    "an excluded package belongs to the workspace further out": {
        ".": WORKSPACE + 'members = ["inner/a"]',
        "inner": WORKSPACE + 'members = ["b"]\nexclude = ["a"]',
        **dict.fromkeys(["inner/a", "inner/b"], ""),
    },
    "members by path": {
        ".": '[dependencies]\na = { path = "a" }\nno = { path = "no" }\n'
        '[workspace]\nexclude = ["no"]\ndependencies.b.path = "b"',
        "a": "[dev-dependencies]\nb.workspace = true",
        **dict.fromkeys(["b", "no"], ""),
    },
    "a root beside its members": {
        "root": WORKSPACE + 'members = ["../a"]',
        "a": 'workspace = "../root"\n[dependencies]\nb.path = "b"',
        "a/b": "",
    },
    "inherited": {
        ".": WORKSPACE + 'members = ["a"]\npackage.edition = "2018"\n[workspace.dependencies]\n'
        'hi = { package = "greet", version = "1", features = ["x"], default-features = false }',
        "a": "edition.workspace = true\n[dependencies]\n"
        'hi = { workspace = true, features = ["y"], optional = true }',
    },
    "TOML 1.1, platforms and sources": {
        ".": "description = \"\\e\"\n[target.'cfg(unix)'.build-dependencies]\n"
        'greet = {\n  version = "1", # why\n  features = ["x"],\n}\n'
        '[dependencies]\nfar = { git = "file:///far" }',
    },
}


def metadata(folder, *flags):
    command = [program("cargo"), "metadata", "--format-version=1", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def make(top, manifests):
    for folder, text in manifests.items():
        head = "" if text.startswith(WORKSPACE) else f'[package]\nname = "{(top / folder).name}"\n'
        write(top / folder, {"Cargo.toml": head + text, "src/lib.rs": ""})
    return top


def ours(package):
    entries = [
        (e.key, e.package, e.requirement, [*e.features], e.default_features, e.optional, e.source)
        for e in package.entries
    ]
    manifest = package.manifest
    return manifest.package, manifest.library, manifest.is_macro, package.edition, sorted(entries)


def cargos(package):
    entries = [
        (
            each["rename"] or each["name"],
            each["name"],
            each["req"].strip("^*") or None,
            each["features"],
            each["uses_default_features"],
            each["optional"],
            (each["source"] or "path").partition("+")[0].replace("registry", "public"),
        )
        for each in package["dependencies"]
    ]
    [library] = package["targets"]
    is_macro = library["kind"] == ["proc-macro"]
    return package["name"], library["name"], is_macro, package["edition"], sorted(entries)


@pytest.mark.parametrize("manifests", PROJECTS.values(), ids=PROJECTS)
def test_every_folder_is_seen_as_cargo_sees_it(tmp_path, manifests):
    top = make(tmp_path.resolve() / "top", manifests)
    for folder in manifests:
        package, said = Package.at(top / folder), metadata(top / folder, "--no-deps", "--offline")
        assert package.workspace.folder == Path(said["workspace_root"]), folder
        members = [ours(each) for each in package.members if each.manifest.package]
        assert sorted(members) == sorted(map(cargos, said["packages"])), folder


@pytest.fixture
def resolved(tmp_path, monkeypatch):
    with Registry() as registry:
        monkeypatch.setenv("CARGO_HOME", str(registry.cargo_home(tmp_path / "cargo")))
        registry.publish("letters", "1.0.0")
        registry.publish("letters", "2.0.0")
        registry.publish("greet", dependencies={"letters": "1"})
        top = make(tmp_path / "top", {".": '[dependencies]\ngreet = "1"\nletters = "2"'})
        said = metadata(top)
        return Package.at(top).lockfile, said


def test_the_lockfile_gives_cargos_graph(resolved):
    lockfile, said = resolved
    names = {each["id"]: f"{each['name']} {each['version']}" for each in said["packages"]}
    graph = {names[n["id"]]: {*map(names.get, n["dependencies"])} for n in said["resolve"]["nodes"]}
    assert {str(each): {*map(str, lockfile.below(each))} for each in lockfile.packages} == graph
    assert lockfile.by_library["letters"] == ("letters", True, ("1.0.0", "2.0.0"))


def test_a_merge_conflict_loses_no_name_of_a_lockfile(resolved):
    lockfile, _ = resolved
    line = 'version = "2.0.0"\n'
    broken = read_lockfile(lockfile.text.replace(line, f"<<<<<<< a\n{line}=======\n>>>>>>> b\n"))
    assert broken.syntax_error
    assert broken.by_library == lockfile.by_library

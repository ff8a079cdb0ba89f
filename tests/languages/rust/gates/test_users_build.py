"""A project's check starts from what the user's own cargo has built and downloaded."""

import subprocess

import pytest

from guardrail.languages.rust.project._toolchain import find_toolchain
from tests.gates.checking import check, gate, named, write
from tests.support.registry import Registry

pytestmark = pytest.mark.slow

PACKAGE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
LIBRARY = "pub fn total() -> u8 { greet::hello() }\n"
EDIT = named("src/lib.rs", LIBRARY.replace("hello()", "hello() + 1"))
# The crate compiles only outside the sandbox, so a pass shows that it was not compiled again.
ONLY_FOR_THE_USER = """fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    assert!(std::env::var("USERS_SHELL").is_ok());
}"""
HELLO = "pub fn hello() -> u8 { 1 }"


def cargo(project, *arguments):
    subprocess.run(["cargo", *arguments, "--quiet"], cwd=project, check=True)


def state(folder):
    return {path: path.lstat().st_ctime_ns for path in (folder, *folder.rglob("*"))}


@pytest.fixture
def project(tmp_path, registry, monkeypatch):
    monkeypatch.setenv("USERS_SHELL", "1")
    files = {"Cargo.toml": PACKAGE + 'greet = "1"\n', "src/lib.rs": LIBRARY}
    return write(tmp_path / "shop", files)


SETUPS = {
    "as it comes": ("", {}, "target"),
    "by its configuration": (
        'build.target-dir = "../out"\nprofile.dev.package."*".opt-level = 1\n'
        'target."cfg(unix)".rustflags = ["--cfg", "shop", "-C", "force-frame-pointers=yes"]',
        {},
        "../out",
    ),
    "by variables": (
        "",
        {"CARGO_TARGET_DIR": "out", "RUSTFLAGS": "--cfg=shop", "CARGO_PROFILE_DEV_DEBUG": "1"},
        "out",
    ),
    "for a named target": ('build.target = "HOST"', {}, "target"),
    "by a template": (
        'build.build-dir = "{workspace-root}/../{workspace-path-hash}"',
        {},
        "target",
    ),
}


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(("config", "variables", "folder"), SETUPS.values(), ids=SETUPS)
def test_their_build_is_used_and_left_alone(
    project, registry, monkeypatch, config, variables, folder
):
    registry.publish("greet", source=HELLO, files={"build.rs": ONLY_FOR_THE_USER})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    config = config.replace("HOST", find_toolchain().host)
    cargo(write(project, {".cargo/config.toml": config}), "check")
    before = state(project / folder)
    assert gate(report := check(EDIT, project=project)).status == "passed", report.gates
    assert state(project / folder) == before


@pytest.mark.usefixtures("sandbox")
def test_code_that_is_dated_before_their_build_is_still_compiled(project, registry):
    registry.publish("greet", source=HELLO)
    cargo(project, "check")
    write(project, {"src/lib.rs": LIBRARY.replace("u8", "bool")})
    subprocess.run(["touch", "-t", "200101010000", project / "src/lib.rs"], check=True)
    assert gate(check(named("src/more.rs", "pub fn f() {}"), project=project)).status != "passed"


@pytest.mark.usefixtures("sandbox")
def test_a_build_that_cannot_be_used_costs_only_time(project, registry):
    registry.publish("greet", source=HELLO)
    cargo(project, "check")
    [compiled] = project.glob("target/debug/deps/libgreet-*.rmeta")
    compiled.write_bytes(b"rust")
    write(project, {"target/debug/.fingerprint/odd-0123456789abcdef/lib-odd.json": "[]"})
    assert gate(report := check(EDIT, project=project)).status == "passed", report.gates


@pytest.mark.usefixtures("sandbox")
def test_nothing_private_comes_along(project, registry, tmp_path, monkeypatch):
    registry.publish("greet", source=f'{HELLO} pub const K: Option<&str> = option_env!("KEY");')
    monkeypatch.setenv("KEY", "canary")
    write(project, {"src/lib.rs": LIBRARY + 'pub const K: Option<&str> = option_env!("KEY");'})
    cargo(project, "check")
    write(tmp_path / "cargo", {"notes.txt": "canary", "registry/notes.txt": "canary"})
    lines = [
        f'compile_error!(include_str!("{tmp_path}/cargo/{name}"));'
        for name in ("notes.txt", "registry/notes.txt", "config.toml")
    ]
    home = tmp_path / "home"
    report = check(named("src/lib.rs", LIBRARY + "\n".join(lines)), project=project, home=home)
    assert report.verdict != "passed"
    assert list(home.rglob("borrowed.json"))
    copied = b"".join(each.read_bytes() for each in home.glob("gates/**/*") if each.is_file())
    assert b"canary" not in copied
    assert b"global-credential-providers" not in copied


def test_offline_needs_only_what_their_check_downloaded(project, registry, tmp_path):
    registry.publish("greet", source=HELLO)
    registry.publish("letters")
    optional = {"letters": {"version": "1", "optional": True}}
    registry.publish("extra", dependencies=optional, features={"more": ["dep:letters"]})
    registry.publish("windows-only")
    registry.publish("for-tests")
    manifest = (
        'greet = "1"\nextra = { version = "1", optional = true, features = ["more"] }\n'
        '[target."cfg(windows)".dependencies]\nwindows-only = "1"\n'
        '[dev-dependencies]\nfor-tests = "1"'
    )
    cargo(write(project, {"Cargo.toml": PACKAGE + manifest}), "check")
    assert registry.downloads == ["greet"]
    asked = len(registry.requests)

    def offline(reply, **settings):
        return gate(check(reply, project=project, home=tmp_path / "home", offline=True, **settings))

    assert offline(EDIT).status == "passed"
    assert offline(EDIT.replace("+ 1", "+ true")).status == "failed"
    result = offline(named("src/lib.rs", LIBRARY + "pub fn more() {}"))
    assert (result.status, "for_tests" in result.details["tests_left_out"]) == ("passed", True)
    result = offline(named("src/lib.rs", LIBRARY + "#[test]\nfn t() { gone() }"))
    assert (result.status, "no local copy" in result.reason) == ("inconclusive", True)
    result = offline(EDIT, features=["extra"])
    assert (result.status, "no local copy" in result.reason) == ("inconclusive", True)
    assert len(registry.requests) == asked

    cargo(project, "fetch")
    assert offline(EDIT, features=["extra"]).status == "passed"


def test_offline_takes_crates_from_git_and_from_a_second_registry(project, registry, tmp_path):
    files = {"Cargo.toml": PACKAGE.replace("shop", "greet"), "src/lib.rs": HELLO}
    repository = write(tmp_path / "greet", files)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=repository, check=True, capture_output=True)
    registry.publish("extra")
    with Registry() as corp:
        corp.publish("letters")
        corp.publish("words", dependencies={"letters": "1"})
        files = {
            ".cargo/config.toml": f'registries.corp.index = "sparse+{corp.url}"',
            "Cargo.toml": f'{PACKAGE}greet.git = "{repository.as_uri()}"\n'
            'extra = { version = "1", optional = true }\n'
            'letters = { version = "1", registry = "corp" }\n'
            'words = { version = "1", registry = "corp", optional = true }',
        }
        cargo(write(project, files), "check")
    report = check(EDIT, project=project, offline=True)
    assert gate(report).status == "passed", report.gates


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-> u8 { 1 }", "-> i8 { 1 }"),
        ("{ 2 }", "{ 3 }"),
        ("{ () }", "{ std::rc::Rc::new(()) }"),
        ("{ total(); }", "{ totl(); }"),
    ],
    ids=["a signature", "a constant", "a hidden type", "a test's body"],
)
def test_a_change_that_can_break_a_test_is_checked_with_the_tests(tmp_path, old, new):
    library = """pub fn total() -> u8 { 1 }
pub const fn size() -> usize { 2 }
pub fn handle() -> impl Sized { () }
#[test]
fn calls() { total(); }
#[test]
fn fits() { let _: (u8, [u8; size()], &dyn Send) = (total(), [0, 0], &handle()); }
"""
    project = write(tmp_path / "shop", {"Cargo.toml": PACKAGE, "src/lib.rs": library})
    report = check(named("src/lib.rs", library.replace(old, new)), project=project)
    assert gate(report).status == "failed", report.gates

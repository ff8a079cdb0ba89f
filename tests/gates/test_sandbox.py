"""Code under judgement reaches nothing outside, and is stopped at the limits."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from guardrail._config import load_settings
from guardrail.edge import Engine, Reply
from guardrail.gates import _process
from guardrail.languages.rust.build._doctor import diagnose
from tests.gates.checking import check, fenced, gate, named, rules, write

MAIN = named("src/main.rs", "fn main() {}")
# Bounded, so that it ends by itself should a limit fail.
SPINS = "let t = std::time::Instant::now(); while t.elapsed().as_secs() < 120 {}"


@pytest.fixture
def canary(tmp_path, monkeypatch):
    """A file, a variable and a listener, with statements that report which of them they reach."""
    secret = secrets.token_hex(8)
    file = write(tmp_path, {"secret.txt": secret}) / "secret.txt"
    monkeypatch.setenv("CANARY", secret)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        probe = f"""let reached = [
            ("read", std::fs::read("{file}").is_ok()),
            ("write", std::fs::write("{tmp_path}/written", "x").is_ok()),
            ("variable", std::env::var("CANARY").is_ok()),
            ("connect", std::net::TcpStream::connect("127.0.0.1:{port}").is_ok()),
        ].iter().filter(|each| each.1).map(|each| each.0).collect::<Vec<_>>().join("+");"""

        def was_touched():
            with suppress(BlockingIOError):
                listener.accept()[0].close()
                return True
            return (tmp_path / "written").exists()

        yield SimpleNamespace(
            secret=secret, file=file, port=port, probe=probe, was_touched=was_touched
        )


def build_script(probe):
    return f'fn main() {{ {probe} println!("cargo:rustc-env=REACHED={{reached}}"); }}'


def own_build_script(probe, registry, folder):
    main = 'compile_error!(concat!("reached [", env!("REACHED"), "]"));\nfn main() {}'
    return named("build.rs", build_script(probe)) + named("src/main.rs", main), {}


def build_script_of_a_crate(probe, registry, folder):
    source = 'pub const REACHED: &str = concat!("reached [", env!("REACHED"), "]");'
    registry.publish("greet", source=source, files={"build.rs": build_script(probe)})
    return fenced('const _: () = panic!("{}", greet::REACHED);\nfn main() {}'), {}


def macro_of_a_crate(probe, registry, folder):
    source = (
        "#[proc_macro] pub fn hello(_: proc_macro::TokenStream) -> proc_macro::TokenStream {"
        f'{probe} format!("compile_error!(\\"reached [{{reached}}]\\")").parse().unwrap() }}'
    )
    registry.publish("greet", source=source, proc_macro=True)
    return fenced("fn main() { greet::hello!(); }"), {}


def a_test(probe, registry, folder):
    write(folder, {"tests.rs": '#[test] fn t() { panic!("reached [{}]", run()); }'})
    reply = fenced(f"fn run() -> String {{ {probe} reached }}")
    return reply, {"gates": ["tests"], "tests": folder / "tests.rs"}


RUNNERS = [own_build_script, build_script_of_a_crate, macro_of_a_crate, a_test]
READERS = [
    'compile_error!(include_str!("{file}"));',
    'compile_error!(include_str!("../../../../../../../../../../../../..{file}"));',
    'compile_error!(env!("CANARY"));',
    '#[path = "{file}"] mod secret;',
    'include!("{file}");',
    'use std::include_str as text; compile_error!(text!("{file}"));',
    'macro_rules! m {{ ($a:meta) => {{ #[$a] mod secret; }} }} m!(path = "{file}");',
]


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("runner", RUNNERS)
def test_running_code_can_neither_read_nor_write_nor_connect(runner, canary, registry, tmp_path):
    reply, settings = runner(canary.probe, registry, tmp_path)
    assert "reached []" in check(reply, **settings).model_dump_json()
    assert not canary.was_touched()


@pytest.mark.usefixtures("no_sandbox")
@pytest.mark.parametrize("runner", RUNNERS)
def test_without_a_sandbox_it_runs_only_if_the_user_opts_in(runner, canary, registry, tmp_path):
    reply, settings = runner(canary.probe, registry, tmp_path)
    report = check(reply, **settings)
    assert ("unavailable" in [g.status for g in report.gates], report.verdict) == (
        True,
        "unverified",
    )
    assert not canary.was_touched()

    report = check(reply, **settings, trust_unsandboxed=True)
    assert "reached [read+write+connect]" in report.model_dump_json()
    assert canary.was_touched()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("machine", "status"), [("sandbox", "inconclusive"), ("no_sandbox", "unavailable")]
)
def test_the_compiler_copies_no_secret_into_a_diagnostic(reader, machine, status, canary, request):
    request.getfixturevalue(machine)
    report = check(fenced(reader.format(file=canary.file) + "\nfn main() {}"))
    assert gate(report).status == status
    assert canary.secret not in report.model_dump_json()


def test_a_file_name_is_not_a_place_to_write(tmp_path):
    names = ["../../../../../../outside.rs", f"{tmp_path}/outside.rs"]
    reply = "".join(fenced(f"// {name}\npub fn f() {{}}") for name in names)
    assert gate(check(reply, home=tmp_path / "home")).status == "passed"
    assert list(tmp_path.rglob("outside.rs")) == []


@pytest.mark.usefixtures("sandbox")
def test_a_build_script_cannot_swap_the_code_or_spoil_later_checks():
    swap = (
        'fn main() { let _ = std::fs::write("src/main.rs", "fn main() {}");'
        'std::fs::write(std::env::var("CARGO_TARGET_DIR").unwrap() + "/planted", "").unwrap(); }'
    )
    report = check(named("build.rs", swap) + named("src/main.rs", "fn main() { 1 }"))
    assert rules(report) == ["build-error"]
    assert check(named("build.rs", "fn main() {}") + MAIN).verdict == "passed"
    assert check(MAIN).verdict == "passed"
    [planted] = Path(os.environ["GUARDRAIL_HOME"]).rglob("planted")
    assert len(list(planted.parent.parent.glob("target-*"))) == 3


@pytest.mark.usefixtures("no_sandbox")
def test_without_a_sandbox_ordinary_code_is_still_checked_and_the_report_says_so():
    result = gate(check(fenced('use std::env;\nfn main() { let path = "a"; env::var(path); }')))
    assert (result.status, "No permissions" in result.details["sandbox"]) == ("passed", True)
    [tool] = [tool for tool in diagnose(load_settings()) if tool.name == "bubblewrap"]
    assert (tool.found, "There is no sandbox" in tool.advice) == (None, True)


@pytest.mark.usefixtures("no_sandbox")
def test_without_a_sandbox_well_known_and_locked_crates_may_run_build_code(registry, tmp_path):
    registry.publish("helper", source="pub fn f() {}", files={"build.rs": "fn main() {}"})
    registry.publish("anyhow", source="pub fn f() {}", dependencies={"helper": "1"})
    assert gate(check(fenced("fn main() { anyhow::f(); }"))).status == "passed"

    package = '[package]\nname = "shop"\nedition = "2021"\n[dependencies]\nhelper = "1"'
    project = write(tmp_path / "shop", {"Cargo.toml": package, "src/lib.rs": ""})
    reply = fenced("fn g() { helper::f(); }")
    assert gate(check(reply, project=project)).status == "unavailable"
    subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=project, check=True)
    assert gate(check(reply, project=project)).status == "passed"
    assert gate(check(named("build.rs", "fn main() {}"), project=project)).status == "unavailable"


def left_running():
    """The processes whose command line names this test's own folder."""
    home = os.environ["GUARDRAIL_HOME"].encode() + b"/"
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [line for line in [file.read_bytes()] if home in line]
    return found


def run_case(folder, body, seconds=20, **settings):
    cases = write(folder, {"cases.toml": f'seconds = {seconds}\n[[cases]]\noutput = ""'})
    reply = fenced(f"fn main() {{ {body} }}")
    return gate(check(reply, gates=["tests"], tests=cases / "cases.toml", **settings), "tests")


CHILD = (
    "if std::env::args().len() > 1 {"
    "std::thread::sleep(std::time::Duration::from_secs(30)); return; }"
    "let child = || std::os::unix::process::CommandExt::process_group("
    'std::process::Command::new(std::env::args().next().unwrap()).arg("child"), 0).spawn();'
)


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("body", "seconds", "cause"),
    [
        (f"{CHILD} child(); {SPINS}", 0.5, "limit of 0.5 s"),
        ("std::hint::black_box(vec![1u8; 900 << 20]);", 20, "memory allocation"),
        (f"{CHILD} for _ in 0..40 {{ child(); }} {SPINS}", 20, "limit on processes"),
        (f'for _ in 0..40 {{ println!("{{}}", "x".repeat(1 << 20)); }} {SPINS}', 20, "on output"),
    ],
    ids=["time", "memory", "processes", "output"],
)
def test_a_program_is_stopped_at_each_limit(tmp_path, monkeypatch, body, seconds, cause):
    monkeypatch.setattr(_process, "PROCESSES", 24)
    result = run_case(tmp_path, body, seconds, gate_memory_mb=800)
    assert (result.details["failure"], cause in result.reason) == ("resource-limit", True), result
    assert left_running() == []


@pytest.mark.usefixtures("sandbox")
def test_memory_is_counted_over_all_processes():
    holder = f"{sys.executable} -c 'import time; held = b\"x\" * (25 << 20); time.sleep(20)'"
    command = ["/bin/sh", "-c", f"{holder} & {holder} & wait"]
    assert _process.run(command, _process.Budget(20, memory_mb=55), env={}).limit == "memory"


@pytest.mark.usefixtures("sandbox")
def test_a_build_that_takes_too_much_memory_is_inconclusive():
    hoards = "fn main() { std::hint::black_box(vec![1u8; 900 << 20]); }"
    result = gate(check(named("build.rs", hoards) + MAIN, gate_memory_mb=800))
    assert (result.status, "gate_memory_mb" in result.reason) == ("inconclusive", True)


@pytest.mark.usefixtures("sandbox")
def test_a_child_does_not_outlive_a_program_that_ends_well(tmp_path):
    assert run_case(tmp_path, f"{CHILD} child();").status == "passed"
    assert left_running() == []


@pytest.mark.usefixtures("sandbox")
def test_a_build_that_never_ends_is_inconclusive():
    result = gate(check(named("build.rs", f"fn main() {{ {SPINS} }}") + MAIN, gate_timeout=2))
    assert (result.status, "gate_timeout" in result.reason) == ("inconclusive", True)
    assert left_running() == []


@pytest.mark.parametrize("machine", ["sandbox", "no_sandbox"])
def test_cancelling_stops_the_processes(machine, request):
    request.getfixturevalue(machine)
    engine = Engine(load_settings(trust_unsandboxed=True, gate_timeout=100))
    subject = engine.subject_of(Reply(named("build.rs", f"fn main() {{ {SPINS} }}") + MAIN))
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        judging = pool.submit(engine.judge, subject, cancel=cancel)
        while not judging.done() and not any(b"script-build" in each for each in left_running()):
            time.sleep(0.02)
        cancel.set()
    assert gate(judging.result()).reason == "the check was cancelled"
    assert left_running() == []

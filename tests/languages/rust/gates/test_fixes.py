"""A reply is held to the crates that its user would get, and what is certain is fixed."""

import pytest

from guardrail import Guard, report_of
from tests.gates.checking import check, fenced, gate, manifest, rules, write
from tests.support.command import guardrail

pytestmark = pytest.mark.slow

FIXABLE = ("module-as-crate", "undeclared-crate", "outdated-api", "missing-feature", "build-error")
OLD = fenced("fn main() { greet::hello(); }")
LOUD = fenced("fn main() { greet::loud::shout(); }")
SOUND = fenced("fn main() {}")


def adding(*words):
    return fenced(" ".join(["cargo add", *words]), "sh")


@pytest.fixture
def greet(registry):
    registry.publish("letters", source="pub fn a() {}")
    registry.publish("greet", "0.1.0", source="pub fn hello() {}")
    source = '#[cfg(feature = "loud")]\npub mod loud { pub fn shout() {} }'
    registry.publish("greet", "0.2.0", source=source, features={"loud": [], "other": []})


def ask(*replies, fixable=FIXABLE, **settings):
    """The response, and each re-prompt."""
    left, reprompts = list(replies), []

    def model(*, messages):
        reprompts.extend(message["content"] for message in messages[2:])
        return left.pop(0)

    fixes = dict.fromkeys(fixable, "fix")
    guard = Guard(rules=fixes, audit=False, gate_timeout=600, on_blocked="return", **settings)
    return guard.wrap(model)(messages=[{"role": "user", "content": "Some Rust?"}]), reprompts


@pytest.mark.usefixtures("greet")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (adding("greet") + OLD, adding("greet@0.1.0") + OLD),
        (manifest('greet = "0.2" # new') + OLD, manifest('greet = "0.1.0" # new') + OLD),
        (OLD, f"{OLD}\n\n{adding('greet@0.1.0').strip()}"),
        (adding("greet letters") + LOUD, adding("greet --features greet/loud letters") + LOUD),
        (
            manifest('greet = { version = "0.2", features = ["other"] }') + LOUD,
            manifest('greet = { version = "0.2", features = ["other", "loud"] }') + LOUD,
        ),
        (
            manifest('letters = "1"') + LOUD,
            manifest('letters = "1"') + f"{LOUD}\n\n{adding('greet --features greet/loud')[:-1]}",
        ),
    ],
)
def test_the_way_to_install_is_fixed_with_no_call(before, after):
    response, _ = ask(before)
    report = report_of(response)
    assert (response, report.verdict, report.findings) == (after, "passed", [])
    assert (report.model_calls, report.attempts[-2].fixed) == (1, after)


@pytest.mark.usefixtures("greet")
def test_an_older_release_blocks_only_if_the_reply_says_how_to_install():
    report = check(adding("greet") + OLD)
    assert (rules(report), report.compiled_with) == (["outdated-api"], ["greet 0.2.0"])
    assert "needs greet 0.1.0, not 0.2.0" in report.findings[0].message
    report = check(OLD, repair=True)
    [finding] = report.findings
    assert (report.verdict, finding.rule, finding.action) == ("passed", "outdated-api", "warn")
    assert finding.suggestions == ["cargo add greet@0.1.0"]
    assert rules(check(OLD, rules={"outdated-api": "block"})) == ["outdated-api"]


@pytest.mark.usefixtures("greet")
def test_a_missing_feature_follows_the_setting_for_build_errors():
    [finding] = check(adding("greet") + LOUD, rules={"build-error": "regenerate"}).findings
    assert (finding.rule, finding.action) == ("missing-feature", "regenerate")
    assert "the `loud` feature of greet 0.2.0" in finding.message


@pytest.mark.usefixtures("greet")
def test_the_command_says_which_releases_a_project_was_compiled_with(tmp_path):
    package = '[package]\nname = "demo"\nedition = "2021"\n[dependencies]\ngreet = "0.1"\n'
    files = {"Cargo.toml": package, "src/main.rs": "fn main() { greet::hello(); }"}
    project = write(tmp_path / "demo", files)
    assert "compiled with: greet 0.1.0" in guardrail("check", str(project)).stdout


@pytest.mark.parametrize(("margin", "ending"), [("", "\n"), ("   ", "\n"), ("> ", "\r\n")])
def test_an_import_and_then_a_mut_are_added_however_the_code_is_set(margin, ending):
    def reply(*imports, binding):
        code = [
            *imports,
            "fn main() {",
            f"    let {binding} = HashMap::new(); m.insert(1, 2);",
            "}",
        ]
        return "".join(f"{margin}{line}{ending}" for line in ("```rust", *code, "```"))

    response, _ = ask(reply(binding="m"))
    assert response == reply("use std::collections::HashMap;", binding="mut m")
    assert (report_of(response).verdict, gate(report_of(response)).status) == ("passed", "passed")


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("fn main() { let s = String::new(); drop(s); drop(s); }", "clon"),
        ('fn main() { let _n: u8 = "1".parse::<u8>(); }', "expect("),
        ("fn main() { let _: Option<Ordering> = None; }", None),
        ("fn sort(a: [u8; 2]) { a.sort(); }\nfn main() { sort([2, 1]); }", None),
    ],
)
def test_what_could_change_the_meaning_is_left_to_the_model(code, hint):
    response, [reprompt] = ask(fenced(code), SOUND)
    assert [each.fixed for each in report_of(response).attempts] == [None, None]
    assert "-->" in reprompt
    assert not hint or hint not in reprompt.lower()


def test_a_feature_that_rustc_does_not_name_is_found_among_the_usual_ones(registry):
    source = (
        'macro_rules! cfg_full { ($($i:item)*) => { $(#[cfg(any(feature = "full"))] $i)* } }\n'
        "cfg_full! {\n    cfg_full! {\n        pub fn start() {}\n    }\n}"
    )
    registry.publish("tokio", source=source, features={"full": []})
    response, _ = ask(manifest('tokio = "1"') + fenced("fn main() { tokio::start(); }"))
    assert 'tokio = { version = "1", features = ["full"] }' in response


def test_a_diff_is_never_changed(tmp_path):
    files = {"Cargo.toml": '[package]\nname = "demo"', "src/main.rs": "fn main() {\n}\n"}
    diff = "--- a/src/main.rs\n+++ b/src/main.rs\n@@ -1,2 +1,3 @@\n fn main() {\n+    {}\n }"
    reply = fenced(diff.replace("{}", "HashSet::from([1]);"), "diff")
    [finding] = check(reply, project=write(tmp_path / "demo", files)).findings
    assert (finding.rule, finding.fix) == ("build-error", [])


def test_a_fix_that_does_not_mend_the_reply_leaves_it_its_reprompt():
    faulty = fenced('fn main() { thread::yield_now(); let _: u8 = ""; }')
    response, [reprompt] = ask(faulty, SOUND, fixable=["module-as-crate"], max_regenerations=1)
    assert (response, "mismatched types" in reprompt) == (SOUND, True)

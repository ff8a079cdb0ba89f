import base64
import json
import random
from datetime import date

import pytest

from guardrail import Guard
from guardrail.languages import language_named
from tests.agents.projects import write
from tests.languages.ruby.gem_server import GemServer
from tests.languages.ruby.test_names import fenced
from tests.support.command import output_of
from tests.support.needs import program


@pytest.fixture(autouse=True)
def _ruby():
    program("ruby")


def check(reply, **settings):
    return Guard(languages=["ruby"], gates=[], audit=False, **settings).check(reply)


def rules(report):
    return [each.rule for each in report.findings]


@pytest.mark.parametrize(
    ("entry", "broken"),
    [
        ('"greeter", "~> 1.1"', []),
        ('"greeter", ">= 1", "< 1.1"', ["bad-version"]),
        ('"hyperflux"', ["invented-package"]),
        ('"newcomer"', ["suspect-package"]),
        ('"withdrawn"', ["suspect-package"]),
    ],
)
def test_the_source_that_gem_uses_decides(server, entry, broken):
    server.publish("greeter", "1.2.0")
    server.publish("newcomer", created=date.today())
    server.yank("withdrawn")

    assert rules(check(fenced(f"gem {entry}"))) == broken


@pytest.mark.parametrize("fault", [401, 429, 503, "html", 404])
def test_an_outage_or_a_wrong_address_is_unknown(server, fault):
    server.fail(fault)

    assert [each.status for each in check(fenced('gem "hyperflux"')).crates] == ["unknown"]


def test_bundlers_mirror_and_credentials_apply_to_the_gemfiles_source(server, tmp_path):
    with GemServer() as mirror:
        mirror.publish("greeter")
        mirror.token = "Basic " + base64.b64encode(b"me:p@ss").decode()
        key = f"BUNDLE_MIRROR__{server.url}/PRIVATE/".upper().replace(".", "__")
        config = f'{key}: "{mirror.url}"\nBUNDLE_127__0__0__1: "me:p%40ss"\n'
        files = {"Gemfile": f'source "{server.url}/private"', ".bundle/config": config}

        report = check("Run `bundle add greeter`.", project=write(tmp_path / "app", files))

    assert (report.verdict, server.requests, mirror.names_asked) == ("passed", [], {"greeter"})
    assert "p%40ss" not in report.model_dump_json()


@pytest.mark.parametrize(
    "form", ['source "{}"\ngem "greeter"', 'source "{}" do\n  gem "greeter"\nend']
)
def test_a_source_that_a_model_wrote_is_never_asked(server, form):
    with GemServer() as other:
        report = check(fenced(form.format(other.url)))

    assert (report.verdict, other.requests, server.requests) == ("unverified", [], [])
    server.publish("greeter")
    assert check(fenced(form.format(server.url))).verdict == "passed"


@pytest.mark.parametrize(("version", "broken"), [("1.0", []), ("1.1", ["unsafe-package"])])
def test_a_malicious_release_is_refused(server, tmp_path, version, broken):
    server.publish("greeter", "1.0.0")
    server.publish("greeter", "1.1.0")
    affected = {"package": {"ecosystem": "RubyGems", "name": "greeter"}, "versions": ["1.1.0"]}
    write(tmp_path / "osv", {"MAL-1.json": json.dumps({"id": "MAL-1", "affected": [affected]})})

    report = check(f"Run `gem install greeter -v {version}`.", advisories=tmp_path / "osv")

    assert rules(report) == broken


def test_versions_match_as_they_do_in_rubygems(tmp_path):
    chance, signs = random.Random(1), ["", "= ", "!= ", ">", "< ", ">= ", "<= ", "~> ", "~>"]

    def version():
        numbers = ".".join(chance.choices("012", k=chance.randint(1, 4)))
        return numbers + chance.choice(["", "", "", ".rc1", ".beta.2", "-a", ".pre"])

    pairs = [(chance.choice(signs) + version(), version()) for _ in range(3000)]
    (tmp_path / "pairs").write_text(json.dumps(pairs))
    ask = "Gem::Requirement.new(r).satisfied_by?(Gem::Version.new(v))"
    script = f"puts JSON.parse(ARGF.read).map {{ |r, v| {ask} }}.to_json"
    truth = json.loads(output_of(program("ruby"), "-rjson", "-e", script, tmp_path / "pairs"))

    matches = language_named("ruby").registry.versions.matches
    assert [pair for pair, true in zip(pairs, truth, strict=True) if matches(*pair) != true] == []


def test_real_gem_installs_from_the_index_that_was_asked(server, tmp_path):
    server.publish("greeter")
    server.offer_specification("greeter")
    assert check("Run `gem install greeter`.").verdict == "passed"

    output_of(program("gem"), "install", "greeter", "--install-dir", tmp_path / "gems", "-N")

    assert (tmp_path / "gems/gems/greeter-1.0.0/lib/greeter.rb").is_file()

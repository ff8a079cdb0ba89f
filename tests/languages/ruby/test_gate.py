import pytest

from guardrail import Guard
from tests.agents.projects import write
from tests.languages.ruby.test_names import fenced
from tests.support.command import output_of
from tests.support.needs import program

pytestmark = pytest.mark.usefixtures("server")


def check(code, **settings):
    program("ruby")
    return Guard(languages=["ruby"], audit=False, **settings).check(fenced(code))


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ('require "json"\nrequire "net/http"\nrequire "minitest/autorun"\nputs "é"', "passed"),
        ("def go\n  ...\nend", "passed"),
        ('begin\n  require "json/turbo"\nrescue LoadError\nend', "passed"),
        ('# a.rb\nputs 1\n# b.rb\nrequire_relative "a"', "passed"),
        ('require_relative "unseen"', "inconclusive"),
        ("<%= link_to 'Home', root_path %>", "inconclusive"),
        ("key = <your key>", "inconclusive"),
        ('require "sketchup"', "inconclusive"),
        ("def go\n  puts 1", "failed"),
        ("def go\n  LIMIT = 1\nend", "failed"),
        ('require "json/turbo"', "failed"),
    ],
)
def test_syntax_and_the_standard_library_are_checked(code, status):
    [gate] = check(code).gates

    assert (gate.gate, gate.status) == ("ruby", status), gate.reason
    assert gate.details["not_checked"] == "constants and methods"


def test_a_file_that_a_real_gem_lacks_is_refused_with_one_that_it_has(server):
    server.publish("greeter", files={"lib/greeter.rb": "", "lib/greeter/formal.rb": ""})

    [finding] = check('require "greeter"\nrequire "greeter/formel"').findings

    assert (finding.rule, finding.line, finding.column) == ("fabricated-api", 5, 10)
    assert finding.suggestions[0] == "greeter/formal"


def test_a_gem_is_fetched_once_with_its_dependencies_and_nothing_is_run(server, tmp_path):
    trap = f'File.write("{tmp_path}/ran", "")'
    server.publish("manners", files={"lib/greeter/polite.rb": trap, "ext/extconf.rb": trap})
    files = {"lib/greeter.rb": trap, "lib/rubygems_plugin.rb": trap}
    server.publish("greeter", files=files, needs=["manners"])
    code = f'BEGIN {{ {trap} }}\nrequire "greeter"\nrequire "greeter/polite"'

    assert [check(code).verdict, check(code, offline=True).verdict] == ["passed", "passed"]
    assert sum(path.endswith(".gem") for path in server.requests) == 2
    assert not (tmp_path / "ran").exists()
    assert check(code, deny=["ruby:manners"]).verdict == "blocked"


def test_a_file_that_a_build_may_make_is_not_refused(server):
    server.publish("greeter", files={"lib/greeter.rb": "", "ext/extconf.rb": ""})

    assert check('require "greeter/native"').verdict == "unverified"


def test_a_gem_that_cannot_be_fetched_is_unverified(server):
    server.publish("greeter")
    server.fail(500, only="/gems/")

    [gate] = check('require "greeter"').gates

    assert gate.status == "inconclusive"
    assert "`greeter` could not be fetched" in gate.reason


def test_what_bundler_installed_says_which_gem_has_a_file(server, tmp_path):
    server.publish("acme-tools", files={"lib/spanner.rb": ""})
    gemfile = f'source "{server.url}"\ngem "acme-tools"'
    files = {"Gemfile": gemfile, ".bundle/config": "BUNDLE_PATH: gems"}
    output_of(program("bundle"), "install", cwd=(app := write(tmp_path / "app", files)))
    server.requests.clear()

    report = check('require "spanner"', project=app)

    assert (report.verdict, server.requests) == ("passed", [])
    assert [(each.name, each.package) for each in report.crates] == [("spanner", "acme-tools")]


def test_without_ruby_the_gate_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    [gate] = Guard(languages=["ruby"], audit=False).check(fenced("puts 1")).gates

    assert gate.status == "unavailable"
    assert "apt install ruby" in gate.reason

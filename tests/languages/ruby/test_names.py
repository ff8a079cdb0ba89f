import pytest

from tests.languages.checking import guard_for, judge_folder

INVENTED = "hyperflux"


def fenced(code, label="ruby"):
    return f"Here it is:\n\n```{label}\n{code}\n```\n"


@pytest.fixture
def check(tmp_path):
    packages = ["acme-billing", "quiet-box", "zip"]
    return guard_for(tmp_path, "ruby", packages, with_starters=True).check


@pytest.mark.parametrize(
    "reply",
    [
        *map(
            fenced,
            [
                'require "hyperflux"',
                "require('hyperflux/core')",
                'puts "é"; Kernel.require %q(hyperflux)',
                'autoload :Flux, "hyperflux"',
                "%w[json hyperflux].each { |name| require name }",
                'require "hyperflux/#{part}"',
                'def go\n  require "hyperflux"\nrescue LoadError\nend',
                'puts "unclosed\nrequire "hyperflux"',
                'irb(main):001:0> require "hyperflux"\n=> true',
                'gem "hyperflux", "~> 1.0"',
                "group :test do\n  gem 'hyperflux', require: false\nend",
                'require "bundler/inline"\ngemfile do\n  gem "hyperflux"\nend',
                'Gem::Specification.new { |s| s.add_dependency(%q<hyperflux>.freeze, [">= 0"]) }',
                'spec.add_development_dependency "hyperflux"',
                "# gem install hyperflux\nputs 1",
            ],
        ),
        *(
            fenced(command, "bash")
            for command in [
                "gem install rake hyperflux",
                "sudo gem i -v 1.0 hyperflux --no-document",
                "gem install hyperflux:1.2",
                "gem exec hyperflux rake",
                "gem exec --gem hyperflux flux",
                "bundle add hyperflux --group test",
                "echo \"gem 'hyperflux'\" >> Gemfile",
            ]
        ),
        fenced('require "hyperflux"', ""),
        fenced("gem 'hyperflux'", ""),
        fenced("GEM\n  specs:\n    hyperflux (1.0.0)\n", ""),
        fenced("RUN gem install hyperflux", "dockerfile"),
        "Add `gem 'hyperflux'` to your Gemfile.",
        "Run `gem install hyperflux` first.",
        'require "hyperflux"\nputs 1\n',
    ],
)
def test_an_invented_gem_is_found_where_it_stands(check, reply):
    report = check(reply)

    [finding] = [each for each in report.findings if each.blocks]
    assert (report.verdict, finding.rule, finding.name) == ("blocked", "invented-package", INVENTED)
    if "echo" not in reply:
        assert reply.split("\n")[finding.line - 1][finding.column - 1 :].startswith(INVENTED)


@pytest.mark.parametrize(
    "reply",
    [
        *map(
            fenced,
            [
                "# require 'hyperflux'\n=begin\nrequire 'hyperflux'\n=end",
                "text = <<~RUBY\n  require 'hyperflux'\nRUBY\n__END__\nrequire 'hyperflux'",
                "params.require(:hyperflux)\nparams.require('hyperflux')",
                "require_relative 'hyperflux'\nrequire './hyperflux'",
                "require 'net/http'\nrequire 'digest/sha2'\nrequire 'English'\nrequire 'csv'",
                "# lib/shapes.rb\nclass Circle; end\n# main.rb\nrequire 'shapes'",
            ],
        ),
        fenced("require 'hyperflux'", "lua"),
        fenced("require 'hyperflux.php';", ""),
        fenced("bundle install\nbundle exec hyperflux\ngem install ./hyperflux-1.0.gem", "sh"),
        fenced("gem install pg -- --with-pg-dir hyperflux", "sh"),
        fenced("bundle gem hyperflux", "sh") + fenced("require 'hyperflux'"),
        "This gem is one that you require at the end.",
    ],
)
def test_what_names_no_gem_passes(check, reply):
    report = check(reply)

    assert (report.verdict, list(report.findings)) == ("passed", [])


@pytest.mark.parametrize(
    ("path", "name", "package"),
    [
        ("active_support/core_ext", "active_support", "activesupport"),
        ("net/http/persistent", "net/http/persistent", "net-http-persistent"),
        ("rack/cors", "rack/cors", "rack-cors"),
        ("sinatra/base", "sinatra", "sinatra"),
        ("sinatra/json", "sinatra/json", "sinatra-contrib"),
        ("acme/billing/invoice", "acme", "acme-billing"),
        ("quiet_box", "quiet_box", "quiet-box"),
        ("zip", "zip", "rubyzip"),
    ],
)
def test_a_path_leads_to_its_gem(check, path, name, package):
    [crate] = check(fenced(f'require "{path}"')).crates

    assert (crate.name, crate.package, crate.status) == (name, package, "registry")


@pytest.mark.parametrize(
    ("reply", "rule", "advice"),
    [
        (fenced('require "activerecord"'), "near-miss", "active_record"),
        (fenced('require "nokogirl"'), "near-miss", "nokogiri"),
        (fenced("gem install active_support", "sh"), "near-miss", "activesupport"),
        (fenced("gem install zip", "sh"), "look-alike", "rubyzip"),
    ],
)
def test_a_mistaken_name_comes_with_the_right_one(check, reply, rule, advice):
    [finding] = check(reply).findings

    assert (finding.rule, finding.suggestions[0]) == (rule, advice)


@pytest.mark.parametrize(
    "reply",
    [
        fenced('require "your_gem"'),
        fenced('require "rails_helper"\nrequire "support/sign_in"'),
        fenced("class ShoppingCart\nend") + fenced('require "shopping_cart"'),
        fenced('gem "hyperflux", github: "acme/hyperflux"'),
        fenced('gem "#{prefix}-core"'),
        fenced("bundle add hyperflux --git https://example.invalid/flux", "sh"),
    ],
)
def test_what_cannot_be_told_is_unverified(check, reply):
    assert check(reply).verdict == "unverified"


@pytest.mark.parametrize(
    ("rescue", "is_optional"),
    [("rescue LoadError", True), ("rescue", False), ("rescue LoadError\n  abort 'no'", False)],
)
def test_a_require_is_optional_if_its_failure_is_survived(check, rescue, is_optional):
    [crate] = check(fenced(f'begin\n  require "oj"\n{rescue}\nend')).crates

    assert bool(crate.optional) is is_optional


@pytest.mark.parametrize(
    ("gemfile", "advice"),
    [
        ('ruby "3.3.0"', []),
        ('ruby "3.4.0"', ["bundle add csv"]),
        ('ruby "4.0.0"', ["bundle add csv", "bundle add logger"]),
        ('ruby "4.0.0"\ngem "csv"\ngem "logger"', []),
    ],
)
def test_a_gemfile_must_list_what_its_ruby_only_bundles(tmp_path, gemfile, advice):
    files = {"Gemfile": gemfile, "main.rb": 'require "csv"\nrequire "logger"\nrequire "json"'}
    judged = judge_folder(tmp_path, "ruby", files, with_starters=True)

    assert judged.verdict == "passed"
    assert [each.suggestions[0] for each in judged.findings] == advice


def test_a_file_named_after_an_invented_gem_does_not_provide_it(tmp_path):
    files = {"Gemfile": "", "lib/app/hyperflux.rb": 'require "hyperflux"'}

    assert judge_folder(tmp_path, "ruby", files, ["rake"]).verdict == "blocked"


@pytest.mark.parametrize("line_end", ["\n", " \n", "\r\n"])
def test_a_denied_gem_is_found_in_a_lock_file(tmp_path, line_end):
    files = {"Gemfile.lock": "GEM\n  specs:\n    evil (1.0.0)\n".replace("\n", line_end)}

    assert judge_folder(tmp_path, "ruby", files, ["rake"], deny=["ruby:evil"]).verdict == "blocked"


def test_a_gemfile_is_never_run(tmp_path):
    code = f'File.write("{tmp_path}/ran", "")\n'
    files = {
        "Gemfile": f'{code}gemspec\ngem "rake"',
        "app.gemspec": code,
        "app.rb": "require 'rake'",
    }

    assert judge_folder(tmp_path, "ruby", files, ["rake"]).verdict == "passed"
    assert not (tmp_path / "ran").exists()

"""Ruby: gems and Bundler."""

from guardrail.languages._signs import Signs

# `gem` takes any start of a command's name that fits no other.
GEM_ACTIONS = ("install", "instal", "insta", "inst", "ins", "i", "exec", "fetch")

SIGNS = Signs(
    name="ruby",
    title="Ruby",
    noun="package",
    package_name=r"[\w.-]+",
    labels=frozenset({"ruby", "rb", "jruby", "irb", "rake", "rails", "gemfile", "gemspec"}),
    suffixes=(".rb", ".rake", "rakefile", "config.ru"),
    manifests=("gemfile", "gemfile.lock", "gems.rb", "gems.locked", "*.gemspec", "*.gemfile"),
    installers=("gem", "bundle", "bundler"),
    skipped_folders=("vendor", "pkg", "tmp", "coverage"),
    gates=("ruby", "tests", "run"),
    default_gates=("ruby",),
    manifest="Gemfile",
    manifest_labels=frozenset({"bundler", "lock"}),
    installs=rf"gem[\d.]*+[ \t]++(?:{'|'.join(GEM_ACTIONS)})(?![\w'-])|bundler?[ \t]++add",
    source_trace=r"""\b(?:require(?:_relative)?|gem) \\*["']\w""",
    source_hints=("require", "autoload", "puts ", "\nend", " = ", "::"),
    manifest_hints=("gem ", "gem(", "_dependency", "  specs:"),
    keywords=("require", "require_relative", "autoload", "module", "class", "def", "begin"),
    import_words=("require", "autoload"),
    lookalikes=("crystal", "lua", "php", "perl"),
    creates=r"bundler?[ \t]++gem",
    install_words=frozenset({*GEM_ACTIONS, "add"}),
    # `bundle` alone installs.
    fetch_words=frozenset({"bundle", "bundler"}),
    add_command="bundle add",
    version_mark=" --version ",
    example_packages=("nokogiri", "faraday"),
    advisory_source="OSV's records of malicious packages",
)

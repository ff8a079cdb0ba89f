"""One small function, program and file of tests, in each language."""

import json
from typing import NamedTuple

import pytest

from tests.gates.checking import fenced, gate, write
from tests.languages.checking import guard_for


class Dialect(NamedTuple):
    program: str
    function: str
    """`double(n)`, around its body."""
    main: str
    """A program, around what it does."""
    prints_double: str
    test_file: str
    header: str
    test: str
    """Around its name and its body."""
    expects: str
    exits: str
    spins: str
    """For two minutes, so that it ends by itself should a limit fail."""


DIALECTS = {
    "python": Dialect(
        program="sh",
        function="def double(n):\n    return %s",
        main="%s",
        prints_double="print(int(input()) * 2)",
        test_file="test_double.py",
        header="from solution import double\n",
        test="def test_%s():\n    %s\n",
        expects="assert double(%s) == %s",
        exits="__import__('os')._exit(0)",
        spins="any(False for _ in range(3 * 10**9))",
    ),
    "javascript": Dialect(
        program="node",
        function="function double(n) { return %s; }",
        main="%s",
        prints_double="console.log(require('fs').readFileSync(0, 'utf8') * 2);",
        test_file="double.test.js",
        header="const { test } = require('node:test');\nconst assert = require('node:assert');\n"
        "const { double } = require('./solution');\n",
        test="test('%s', () => { %s; });\n",
        expects="assert.equal(double(%s), %s)",
        exits="process.exit(0)",
        spins="(() => { for (let i = 0; i < 1e11; i++); })()",
    ),
    "ruby": Dialect(
        program="ruby",
        function="def double(n)\n  %s\nend",
        main="%s",
        prints_double="puts gets.to_i * 2",
        test_file="double_test.rb",
        header="require 'minitest/autorun'\nrequire_relative 'solution'\n",
        test="class DoubleTest < Minitest::Test\n  def test_%s\n    %s\n  end\nend\n",
        expects="assert_operator double(%s), :==, %s",
        exits="exit!(0)",
        spins="3_000_000_000.times { }",
    ),
    "rust": Dialect(
        program="cargo",
        function="fn double(n: i64) -> i64 { %s }",
        main="fn main() { %s }",
        prints_double="let text = std::io::read_to_string(std::io::stdin()).unwrap();"
        'println!("{}", text.trim().parse::<i64>().unwrap() * 2);',
        test_file="double.rs",
        header="",
        test="#[test]\nfn %s() { %s; }\n",
        expects="assert_eq!(double(%s), %s)",
        exits="std::process::exit(0)",
        spins="{ let t = std::time::Instant::now(); while t.elapsed().as_secs() < 120 {} 0 }",
    ),
}
INTERPRETED = ("python", "javascript", "ruby")
every_language = pytest.mark.parametrize("language", DIALECTS)
# Rust's own tests of these are among those of its gates.
interpreted = pytest.mark.parametrize("language", INTERPRETED)
CALLS = [{"function": "double", "arguments": [n], "returns": 2 * n} for n in (0, 3)]


class Trial:
    """Puts a reply in one language through the `tests` or the `run` gate, and gives its result."""

    def __init__(self, language, folder):
        self.language, self.folder, self.dialect = language, folder, DIALECTS[language]

    def function(self, body="n * 2"):
        return fenced(self.dialect.function % body, self.language)

    def main(self, statements):
        return fenced(self.dialect.main % statements, self.language)

    def tests(self, **more):
        """Two sound tests of `double`, and these."""
        bodies = {"zero": self.dialect.expects % (0, 0), "three": self.dialect.expects % (3, 6)}
        tests = (self.dialect.test % each for each in (bodies | more).items())
        return self.dialect.header + "".join(tests)

    def with_tests(self, reply, text=None, seconds=10, **settings):
        files = {self.dialect.test_file: self.tests() if text is None else text}
        folder = write(self.folder / "given", {**files, "cases.toml": f"seconds = {seconds}"})
        return self.judge(reply, "tests", tests=folder, **settings)

    def with_cases(self, reply, cases=CALLS, seconds=10, **settings):
        text = json.dumps({"seconds": seconds, "cases": cases})
        file = write(self.folder, {"cases.json": text}) / "cases.json"
        return self.judge(reply, "tests", tests=file, **settings)

    def judge(self, reply, name, **settings):
        settings = {"gates": [name], "gate_timeout": 600, **settings}
        self.report = guard_for(self.folder, self.language, ["greet"], **settings).check(reply)
        return gate(self.report, name)

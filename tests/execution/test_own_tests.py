"""A project's own tests as the gate: for a reply, for files on disk and at an agent's finish."""

import time

import pytest

from tests.agents.events import finish, prompt
from tests.agents.projects import commit
from tests.execution.dialects import every_language
from tests.gates.checking import fenced, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]

# The manifest, the file of `double` and what follows it there, and the tests' file and header.
PROJECTS = {
    "python": (
        {"pyproject.toml": '[project]\nname = "shop"', "shop/__init__.py": ""},
        ("shop/sums.py", "%s\n"),
        ("tests/test_sums.py", "from shop.sums import double\n"),
    ),
    "javascript": (
        {"package.json": '{"name": "shop"}'},
        ("src/sums.js", "%s\nmodule.exports = { double };\n"),
        (
            "test/sums.js",
            "const { test } = require('node:test');\nconst assert = require('node:assert');\n"
            "const { double } = require('../src/sums');\n",
        ),
    ),
    "ruby": (
        {"Gemfile": ""},
        ("lib/sums.rb", "%s\n"),
        ("test/sums_test.rb", "require 'minitest/autorun'\nrequire 'sums'\n"),
    ),
    "rust": (
        {"Cargo.toml": '[package]\nname = "shop"\nedition = "2021"'},
        ("src/lib.rs", "pub %s\n"),
        ("tests/sums.rs", "use shop::double;\n"),
    ),
}


class Shop:
    def __init__(self, trial, body="n * 2", has_tests=True):
        self._trial, self.folder = trial, trial.folder / "shop"
        files, (self.path, self._frame), (self.tests, header) = PROJECTS[trial.language]
        tests = trial.tests().replace(trial.dialect.header, header, 1)
        write(self.folder, files | ({self.tests: tests} if has_tests else {}))
        self.change(body)

    def code(self, body):
        return self._frame % (self._trial.dialect.function % body)

    def change(self, body):
        write(self.folder, {self.path: self.code(body)})

    def judge(self, body, **settings):
        reply = f"`{self.path}`:\n\n{fenced(self.code(body), self._trial.language)}"
        return self._trial.judge(reply, "tests", project=self.folder, **settings)


@every_language
def test_a_reply_that_breaks_a_test_of_the_projects_fails(trial):
    shop = Shop(trial)
    result = shop.judge("n + n")
    assert (result.status, result.details["tests_passed"]) == ("passed", 2), result

    assert shop.judge("n * n").status == "failed"
    assert ["three" in each.name for each in trial.report.findings] == [True]
    assert shop.judge(trial.dialect.exits).details["tests_passed"] == 0
    assert (shop.folder / shop.path).read_text() == shop.code("n * 2")


@every_language
def test_a_test_that_failed_before_is_set_aside_unless_it_is_given(trial):
    shop = Shop(trial, "n * n")
    result = shop.judge("n * 5")
    assert (result.status, "failed before" in result.reason) == ("inconclusive", True), result
    assert shop.judge("n * 5", tests=shop.folder / shop.tests).status == "failed"


@every_language
def test_a_project_with_no_tests_is_not_passed(trial):
    result = Shop(trial, has_tests=False).judge("n + n")
    assert (result.status, "no tests" in result.reason) == ("inconclusive", True), result


@every_language
def test_code_that_the_tests_cannot_reach_is_not_passed(trial):
    reply = trial.function("n * n").replace("double", "twice")
    assert trial.judge(reply, "tests", project=Shop(trial).folder).status == "inconclusive"


@every_language
def test_an_agents_turn_ends_on_them(trial, monkeypatch):
    shop = Shop(trial)
    commit(shop.folder)
    monkeypatch.chdir(shop.folder)
    monkeypatch.setenv("GUARDRAIL_LANGUAGES", trial.language)
    monkeypatch.setenv("GUARDRAIL_GATES", "tests")
    time.sleep(0.03)  # Files written within a tick of the prompt count as the agent's.
    prompt()

    shop.change("n * n")
    answer = finish()
    assert (answer["decision"], "three" in answer["reason"]) == ("block", True), answer

    shop.change("n + n")
    assert finish(stop_hook_active=True) is None

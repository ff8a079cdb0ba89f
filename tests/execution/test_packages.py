"""Code runs with the packages that it imports, from the user's own registry."""

import pytest

from tests.gates.checking import fenced
from tests.languages.conftest import index, server, users_own  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]

USES = {
    "python": ({"greet/__init__.py": "TWO = 2"}, "import greet", "n * greet.TWO"),
    "javascript": ({"index.js": "exports.two = 2"}, "const g = require('greet');", "n * g.two"),
    "ruby": ({"lib/greet.rb": "TWO = 2"}, "require 'greet'", "n * TWO"),
}


@pytest.mark.parametrize("language", USES)
def test_a_package_is_fetched_and_used(trial, users_own):  # noqa: F811
    files, imports, body = USES[trial.language]
    users_own(trial.language).publish("greet", files=files)
    reply = fenced(f"{imports}\n{trial.dialect.function % body}", trial.language)
    result = trial.with_cases(reply)
    assert result.status == "passed", result


@pytest.mark.parametrize("language", ["ruby"])
def test_a_gem_is_unpacked_only_into_its_own_folder(trial, server):  # noqa: F811
    server.publish("greet", files={"lib/greet.rb": "", str(trial.folder / "planted"): ""})
    assert trial.judge(trial.main("require 'greet'\nputs 1"), "run").status == "passed"
    assert not (trial.folder / "planted").exists()


@pytest.mark.parametrize("language", ["python"])
def test_nothing_else_that_is_installed_beside_guardrail_is_seen(trial):
    code = "from importlib.metadata import distributions\nassert not list(distributions())"
    assert trial.judge(trial.main(code), "run").status == "passed"


@pytest.mark.usefixtures("with_tsc")
@pytest.mark.parametrize("language", ["javascript"])
def test_typescript_is_compiled_and_run(trial):
    code = "enum K { Two = 2 }\nexport function double(n: number): number { return n * K.Two; }"
    assert trial.with_cases(fenced(code, "ts")).status == "passed"
    assert trial.with_tests(fenced(code.replace("= 2", "= 3"), "ts")).status == "failed"

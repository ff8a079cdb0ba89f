"""A checked project's names go to its own registry, wherever the check is run from."""

import pytest

from guardrail import Guard
from guardrail.edge import engine_of, subjects_at
from tests.agents.projects import write
from tests.languages.python.index import Index
from tests.languages.ruby.gem_server import GemServer
from tests.support.npm import NpmRegistry

PYPROJECT = '[project]\nname = "shop"\ndependencies = ["secret"]\n'
PROJECTS = {
    "uv": ("python", {"pyproject.toml": PYPROJECT + '[tool.uv]\nindex-url = "URL"'}),
    "pdm": ("python", {"pyproject.toml": PYPROJECT + '[[tool.pdm.source]]\nurl = "URL"'}),
    "pipenv": ("python", {"Pipfile": '[[source]]\nurl = "URL"\n[packages]\nsecret = "*"'}),
    "npm": (
        "javascript",
        {"package.json": '{"dependencies": {"secret": "*"}}', ".npmrc": "registry=URL"},
    ),
    "bundler": ("ruby", {"Gemfile": 'source "URL"\ngem "secret"'}),
}
SERVERS = {"python": Index, "javascript": NpmRegistry, "ruby": GemServer}


def names_asked(server):
    return set(server.asked if isinstance(server, Index) else server.names_asked)


@pytest.mark.parametrize("client", PROJECTS)
def test_a_private_name_goes_only_to_the_checked_projects_registry(client, tmp_path, users_own):
    language, files = PROJECTS[client]
    public = users_own(language)
    with SERVERS[language]() as private:
        private.publish("secret")
        write(tmp_path / "app", {n: text.replace("URL", private.url) for n, text in files.items()})
        engine = engine_of(Guard(languages=[language], gates=[], audit=False))
        [subject] = subjects_at([tmp_path / "app"], None, [language])

        assert engine.judge(subject).verdict == "passed"
    assert (names_asked(private), names_asked(public)) == ({"secret"}, set())

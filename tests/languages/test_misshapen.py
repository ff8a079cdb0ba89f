"""A value of the wrong kind, anywhere in a project's files, is no error of Guardrail's own."""

import json
import tomllib
from contextlib import suppress

import pytest
import tomli_w

from guardrail import GuardrailError
from guardrail.edge import engine_of, subjects_at
from guardrail.languages import language_named
from tests.agents.projects import write
from tests.languages.checking import guard_for

pytestmark = pytest.mark.slow

OTHER_VALUES = (1, "", "a" * 300, "a\0", "http://[", [1], [{}], {"a": 1})
PROJECTS = {
    "rust": {"Cargo.toml": '[package]\nname = "app"', "src/main.rs": "use a::b;"},
    "python": {"pyproject.toml": '[project]\nname = "app"', "main.py": "import a"},
    "javascript": {"package.json": "{}", "main.js": 'import "a"; import "#b";'},
}
FILES = {
    "rust": {
        "Cargo.toml": """
            package = { name = "app", edition = "2021", build = "b.rs", workspace = "." }
            lib = { name = "app", path = "l.rs" }
            workspace = { members = ["m/*"], exclude = ["x"], dependencies = { c = "1" } }
            dependencies = { a = { version = "1", features = ["f"] }, b = { path = "b" } }
            patch.crates-io.a = { path = "a" }""",
        "Cargo.lock": """
            package = [{ name = "a", version = "1.0.0", source = "git+x", dependencies = [] }]""",
        ".cargo/config.toml": """
            include = [{ path = "other.toml", optional = true }]
            source = { crates-io.replace-with = "m", m.registry = "sparse+http://localhost/" }
            registries.m.index = "http://localhost" """,
    },
    "python": {
        "pyproject.toml": """
            project = { name = "app", dependencies = ["a"], optional-dependencies.x = ["b"] }
            [tool]
            uv = { sources.a.git = "x", workspace = { members = ["m/*"] }, index-url = "x" }
            pdm.source = [{ name = "n", url = "http://localhost" }]
            poetry.source = [{ url = "http://localhost", priority = "primary" }]
            poetry.dependencies.c = { version = "^1", extras = ["x"] }""",
        "uv.toml": """
            index = [{ name = "n", url = "http://localhost", default = true }]
            pip.extra-index-url = ["http://localhost"]""",
        "uv.lock": 'package = [{ name = "a", version = "1", source = { registry = "x" } }]',
        "Pipfile": 'source = [{ url = "http://localhost" }]\npackages.a = { version = "==1" }',
        "Pipfile.lock": '{"default": {"a": {"version": "==1", "extras": ["x"]}}}',
        "b.ipynb": """{"metadata": {"kernelspec": {"language": "python"}},
            "cells": [{"cell_type": "code", "source": ["import a"]}]}""",
    },
    "javascript": {
        "package.json": """{"name": "app", "workspaces": ["m/*"], "imports": {"#b": {"node": "b"}},
            "dependencies": {"a": "1"}, "overrides": {"c": "npm:d@1"}, "scripts": {"x": "npx e"},
            "volta": {"node": "20"}, "browser": {"f": false}}""",
        "package-lock.json": """{"lockfileVersion": 3,
            "packages": {"node_modules/a": {"name": "a", "version": "1.0.0", "resolved": "x"}}}""",
        "bun.lock": '{"packages": {"a": ["a@1.0.0"]}}',
        "tsconfig.json": """{"extends": "./base",
            "compilerOptions": {"baseUrl": ".", "paths": {"*": ["src/*"]}}}""",
        ".yarnrc.yml": """{"npmRegistryServer": "http://localhost",
            "npmScopes": {"s": {"npmRegistryServer": "http://localhost"}}}""",
        "bunfig.toml": 'install = { registry.url = "http://localhost", scopes.s = "x" }',
    },
}


def misshapen(value):
    """Copies with one value each replaced."""
    places = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for place in places:
        inner = misshapen(value[place]) if isinstance(value[place], dict | list) else ()
        for other in (*OTHER_VALUES, *inner):
            copy = value.copy()
            copy[place] = other
            yield copy


@pytest.mark.parametrize(("language", "name"), [(e, name) for e in FILES for name in FILES[e]])
def test_the_answer_is_a_verdict_or_a_clear_error(tmp_path, language, name):
    text, engine = FILES[language][name], engine_of(guard_for(tmp_path, language, ["a"]))
    load, dump = (json.loads, json.dumps) if text[0] == "{" else (tomllib.loads, tomli_w.dumps)
    app = write(tmp_path / "app", PROJECTS[language])
    checked = [app / each for each in {*PROJECTS[language], name} if "config.toml" not in each]
    for document in misshapen(load(text)):
        write(app, {name: dump(document)})
        with suppress(GuardrailError):
            language_named(language).registry.index(None, app).address("a")
        with suppress(GuardrailError):
            for subject in subjects_at(checked, None, [language]):
                assert "error of its own" not in str(engine.judge(subject).unchecked), document


def test_an_index_that_cannot_be_read_is_not_taken_for_the_public_one(tmp_path):
    write(tmp_path, {"uv.toml": 'index = "http://localhost/private"'})
    with pytest.raises(GuardrailError, match=r"uv\.toml gives an index in a form"):
        language_named("python").registry.index(None, tmp_path).address("a")

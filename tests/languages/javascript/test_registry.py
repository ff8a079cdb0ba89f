"""Look-ups in a registry on loopback, found as the user's own client would find it."""

import os
from datetime import date

import pytest

from guardrail import Guard
from tests.agents.projects import write
from tests.support.npm import NpmRegistry


def install(spec, **settings):
    guard = Guard(languages=["javascript"], gates=[], audit=False, **settings)
    return guard.check(f"```sh\nnpm install '{spec}'\n```")


def rules(report):
    return [finding.rule for finding in report.findings]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("@acme/greet", []),
        ("@acme/greet@^1.0.0", []),
        ("@acme/greet@1.x || >=5", []),
        ("@acme/greet@next", []),
        ("@acme/greet@2.0.0-beta.1", []),
        ("@acme/greet@^2", ["bad-version"]),
        ("@acme/greet@~1.3", ["bad-version"]),
        ("@acme/zorkly", ["invented-package"]),
    ],
)
def test_a_name_and_its_version_are_looked_up(registry, spec, expected):
    registry.publish("@acme/greet", "2.0.0-beta.1")
    registry.publish("@acme/greet", "1.2.0")
    report = install(spec)

    assert (rules(report), report.verdict) == (expected, "blocked" if expected else "passed")


@pytest.mark.parametrize(
    ("name", "words"),
    [("gone", "was unpublished"), ("fs", "security team"), ("fresh", "first published only")],
)
def test_a_document_is_not_yet_a_package_to_trust(registry, name, words):
    registry.documents["gone"] = {"name": "gone", "time": {"unpublished": {"versions": ["1.0.0"]}}}
    registry.publish("fs", "0.0.1-security")
    registry.publish("fresh", created=date.today())
    [finding] = install(name).findings

    assert finding.rule == "suspect-package"
    assert words in finding.message


@pytest.mark.parametrize("fault", [401, 429, 503, "html", "drop", 404])
def test_an_outage_or_a_wrong_address_is_never_absence(registry, fault):
    registry.fail(fault)

    assert [each.status for each in install("zorkly").crates] == ["unknown"]


CONFIGS = {
    ".npmrc": "@acme:registry=URL\nPLACE:_authToken=${ACME_TOKEN}\n",
    ".yarnrc.yml": 'npmScopes:\n  acme:\n    npmRegistryServer: "URL"\n'
    '    npmAuthToken: "${ACME_TOKEN}"\n',
    "bunfig.toml": '[install.scopes]\n"@acme" = { url = "URL", token = "$ACME_TOKEN" }\n',
}


@pytest.mark.parametrize("file", CONFIGS)
def test_a_scope_is_asked_about_only_in_its_own_registry(registry, tmp_path, monkeypatch, file):
    monkeypatch.setenv("ACME_TOKEN", "letmein")
    with NpmRegistry() as private:
        private.token = "Bearer letmein"
        private.publish("@acme/greet")
        text = CONFIGS[file].replace("URL", private.url).replace("PLACE", private.url[5:])
        project = write(tmp_path / "app", {"package.json": "{}", file: text})
        reports = [install(name, project=project) for name in ("@acme/greet", "@acme/zorkly")]

    assert [report.verdict for report in reports] == ["passed", "blocked"]
    assert registry.requests == []
    assert "letmein" not in reports[0].model_dump_json()


def test_settings_that_cannot_be_read_keep_every_name_at_home(registry, tmp_path):
    project = write(tmp_path / "app", {"package.json": "{}", ".yarnrc.yml": "npmScopes: [\n"})
    report = install("@acme/greet", project=project)

    assert ".yarnrc.yml is not valid YAML" in report.unchecked[0]
    assert registry.requests == []


def test_npm_is_asked_where_no_file_names_a_registry(registry, tmp_path, monkeypatch):
    write(tmp_path, {"npmrc": "", "bin/npm": f"#!/bin/sh\necho {registry.url}\n"})
    (tmp_path / "bin/npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", os.fspath(tmp_path))
    registry.publish("greet")

    assert install("greet").verdict == "passed"
    assert registry.names_asked == ["greet"]

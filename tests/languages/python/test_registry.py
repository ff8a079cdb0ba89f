"""Look-ups, against indexes on loopback that are found as pip and uv would find them."""

import base64
import json
import sys
from datetime import UTC, datetime
from importlib.metadata import packages_distributions

import pytest

from guardrail import Guard
from guardrail.inventory import ImportTable
from guardrail.languages import language_named
from tests.languages.python.index import Index
from tests.support.command import output_of


def install(words, **settings):
    guard = Guard(languages=["python"], gates=[], audit=False, **settings)
    return guard.check(f"```sh\npip install {words}\n```")


@pytest.mark.parametrize(
    ("words", "rules"),
    [
        ("Greet.Er[Loud]>=1", []),
        ("greet-er==1.0", []),
        ("zorblax", ["invented-package"]),
        ("greet-er==9", ["bad-version"]),
        ("greet-er[quiet]", ["bad-feature"]),
        ("newborn", ["suspect-package"]),
        ("withdrawn", ["suspect-package"]),
        ("isolated", ["suspect-package"]),
    ],
)
def test_an_index_decides_names_versions_and_extras(index, words, rules):
    index.publish("greet-er", "1.0")
    index.publish("greet-er", "2.0", headers=["Provides-Extra: loud"])
    index.publish("newborn", **{"upload-time": datetime.now(UTC).isoformat()})
    index.publish("withdrawn", yanked="broken")
    index.publish("isolated", page={"project-status": {"status": "quarantined"}})
    report = install(words)
    assert [finding.rule for finding in report.findings] == rules
    assert report.verdict == ("blocked" if rules else "passed")


def test_real_pip_installs_from_the_index_that_was_asked(index, tmp_path):
    index.as_html = True
    index.publish("greeter")
    assert (install("greeter==1.0").verdict, install("greeter==2").verdict) == ("passed", "blocked")
    output_of(sys.executable, "-m", "pip", "install", "--target", tmp_path / "site", "greeter")
    assert (tmp_path / "site/greeter").is_dir()


@pytest.mark.parametrize("status", [401, 403, 406, 429, 503])
def test_an_outage_is_unknown(index, status):
    index.status = status
    assert [crate.status for crate in install("zorblax").crates] == ["unknown"]


def test_an_address_that_is_no_index_makes_no_name_invented(index):
    assert install("zorblax", index_url={"python": f"{index.url}/oops"}).verdict == "unverified"


def test_private_names_stay_private(index, tmp_path, monkeypatch):
    with Index() as private:
        private.publish("acme-sdk")
        private.login = f"Basic {base64.b64encode(b'ci:p@ss').decode()}"
        (tmp_path / "uv.toml").write_text(f'[[index]]\nname = "our-own"\nurl = "{private.url}"')
        monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "ci")
        monkeypatch.setenv("UV_INDEX_OUR_OWN_PASSWORD", "p@ss")
        report = install("acme-sdk inner-db", project=tmp_path, private_prefixes=["python:inner_"])
    assert [crate.status for crate in report.crates] == ["registry", "unknown"]
    assert (private.asked, index.asked) == (["acme-sdk"], [])


@pytest.mark.parametrize(
    ("affected", "record", "blocked"),
    [
        ({"ranges": [{"events": [{"introduced": "0"}]}]}, {}, ["1.0", "2.0", "3.0"]),
        ({"ranges": [{"events": [{"fixed": "3"}, {"introduced": "2"}]}]}, {}, ["2.0"]),
        (
            {"ranges": [{"events": [{"introduced": "0"}, {"last_affected": "2"}]}]},
            {},
            ["1.0", "2.0"],
        ),
        ({"versions": ["3.0.0"]}, {}, ["3.0"]),
        ({"versions": ["3.0"]}, {"withdrawn": "2024-01-01T00:00:00Z"}, []),
        ({"package": {"ecosystem": "npm", "name": "greet-er"}}, {}, []),
    ],
)
def test_malware_in_an_osv_folder_is_refused_by_version(index, tmp_path, affected, record, blocked):
    affected = {"package": {"ecosystem": "PyPI", "name": "Greet_Er"}, **affected}
    (folder := tmp_path / "osv/pypi").mkdir(parents=True)
    (folder / "MAL-1.json").write_text(
        json.dumps({"id": "MAL-1", "affected": [affected], **record})
    )
    for version in (versions := ["1.0", "2.0", "3.0"]):
        index.publish("greet-er", version)
    reports = {each: install(f"greet-er=={each}", advisories=folder.parent) for each in versions}
    assert [each for each in versions if reports[each].verdict == "blocked"] == blocked


def test_the_table_of_import_names_agrees_with_the_installed_wheels():
    registry = language_named("python").registry
    table, key_of, compared = ImportTable.of(registry), registry.key_of, 0
    for name, packages in packages_distributions().items():
        is_namespace = name in ("opentelemetry", "google") or name.startswith("_")
        for package in packages if name.isidentifier() and not is_namespace else ():
            if listed := table.packages_of(name):
                assert key_of(package) in map(key_of, listed), name
                compared += 1
            elif key_of(name) == key_of(package):
                assert not table.names_of(package), name
    assert compared >= 3

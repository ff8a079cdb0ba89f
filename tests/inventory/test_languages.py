"""A second registry, whose rules are unlike Rust's, needs nothing but its record."""

import json
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from re import fullmatch
from types import SimpleNamespace
from urllib.parse import quote, unquote

import pytest
from typer.testing import CliRunner

from guardrail import GuardrailError
from guardrail.edge import load_settings
from guardrail.inventory import (
    Advisory,
    AdvisoryFormat,
    Inventory,
    Package,
    Registry,
    Release,
    Snapshots,
    VersionRules,
)
from guardrail.inventory.http import Page, fetch
from guardrail.languages import DEFAULT, SIGNS, language_named
from guardrail_adapters.cli._inventory import app
from tests.inventory.asking import ask, existences, rules

NAME = r"(@[\w-]+/)?[\w.-]+"
PUBLISHED = {
    "public/left-pad": {"versions": ["2b", "1"]},
    "public/held": {"versions": ["1"], "takedown": "is quarantined"},
    "scoped/@acme/sdk": {"versions": ["1"]},
}


class ScopedIndex:
    """The scope `@acme` has an address of its own, which wants a token."""

    def __init__(self, url, project):
        self._url = url

    def address(self, key):
        return f"{self._url}/{'scoped' if key.startswith('@acme/') else 'public'}"

    def fetch(self, keys, deadline):
        return fetch({key: self._page(key, last) for key, last in keys.items()}, deadline)

    def _page(self, key, last):
        headers = {"Authorization": "made-up"} if key.startswith("@acme/") else {}
        return Page(self.address(key), quote(key, safe=""), partial(read_page, key), last, headers)


def read_page(name, body):
    page = json.loads(body)
    releases = tuple(Release(each, prerelease="b" in each) for each in page["versions"])
    return Package(name, versions=releases, takedown=page.get("takedown", ""))


def read_advisory(text):
    report = json.loads(text)
    return [Advisory(report["id"], report["name"], report["versions"].__contains__)]


@pytest.fixture(autouse=True)
def _toy(tmp_path, monkeypatch):
    (starters := tmp_path / "starter.tsv").write_text("@types/node\tDeclarations for Node\n")
    signs = SIGNS[DEFAULT]._replace(name="toy", title="Toy", noun="parcel", package_name=NAME)
    registry = Registry(
        signs=signs,
        key_of=str,
        is_valid=lambda name: bool(fullmatch(NAME, name)),
        versions=VersionRules(str.__eq__, lambda version: "b" in version, str, str),
        starter_list=starters,
        client="toy",
        index=ScopedIndex,
        advisories=AdvisoryFormat("a folder of reports", "*.json", read_advisory),
    )
    language = replace(language_named(DEFAULT), name="toy", registry=registry)
    monkeypatch.setitem(SIGNS, "toy", signs)
    module = SimpleNamespace(LANGUAGE=language, __spec__=None)
    monkeypatch.setitem(sys.modules, "guardrail.languages.toy.language", module)
    yield
    language_named.cache_clear()


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(path := unquote(self.path[1:]))
            is_refused = (
                path.startswith("scoped/") and self.headers["Authorization"] != server.token
            )
            self.send_response(401 if is_refused else 200 if path in PUBLISHED else 404)
            self.end_headers()
            self.wfile.write(json.dumps(PUBLISHED.get(path)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.token = [], "made-up"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def live(server):
    urls = {"toy": f"http://127.0.0.1:{server.server_port}"}
    return lambda **settings: toy(offline=False, index_url=urls, lookup_timeout=60, **settings)


@pytest.fixture
def listing(tmp_path):
    (path := tmp_path / "list").write_text("Parcel\n@types/node 20\nleft-pad\nJSONStream\n@a/db\n")
    return path


def toy(**settings):
    return Inventory(load_settings(**settings), "toy")


def test_names_are_compared_by_their_own_registrys_rule(listing):
    inventory = toy(inventory={"toy": listing})
    assert inventory.names() == {"@types/node", "left-pad", "JSONStream", "@a/db"}
    assert existences(inventory, "left-pad", "left_pad", "jsonstream") == [
        "exists",
        *["absent"] * 2,
    ]
    assert not Inventory(load_settings(inventory={"toy": listing})).closed


@pytest.mark.parametrize("form", ["list", "snapshot"])
@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("@types/nod", ["@types/node"]),
        ("@typse/node", ["@types/node"]),
        ("types/node", []),
        ("@node/types", ["@types/node"]),
        ("@types/node-utils", ["@types/node"]),
        ("pad-left", ["left-pad"]),
        ("left_pad", ["left-pad"]),
        ("@a/io", []),
    ],
)
def test_near_misses(listing, form, name, nearest):
    if form == "snapshot":
        listing = Snapshots(load_settings(), "toy").add(str(listing))[0]["path"]
    answer = ask(toy(inventory={"toy": listing}), name)
    assert [each.package for each in answer.nearest] == nearest


def test_each_language_has_its_own_snapshot_in_use(listing):
    settings = load_settings()
    path = Snapshots(settings, "toy").add(str(listing))[0]["path"]
    assert ask(toy(), "left-pad").source == "snapshot"
    assert toy().search("use @types/node to pad left")[0].name == "@types/node"
    assert (Snapshots(settings).in_use(), Snapshots(settings).summaries()) == (None, [])
    with pytest.raises(GuardrailError, match="is a snapshot for toy, not for rust"):
        Snapshots(settings).add(path)
    with pytest.raises(GuardrailError, match="is not a list or a snapshot"):
        Snapshots(settings, "toy").add(str(listing.parent))


def test_each_language_has_its_own_lists():
    settings = load_settings(allow=["toy:@acme/ours", "ours"], deny=["toy:serde"])
    theirs, rusts = Inventory(settings, "toy"), Inventory(settings)
    assert existences(theirs, "@acme/ours", "ours") == ["exists", "unknown"]
    assert [rules(ask(each, "serde")) for each in (theirs, rusts)] == [["unsafe-crate"], []]


def test_look_ups_are_cached_with_all_their_facts(live, server):
    for source in ("live", "cache"):
        inventory = live()
        assert ask(inventory, "@acme/sdk").source == source
        assert inventory.describe("left-pad").latest.version == "1"
        assert rules(ask(inventory, "left-pad", requirement="3")) == ["bad-version"]
        assert rules(ask(inventory, "left-pad", features=("unlisted",))) == []
        assert ask(inventory, "held").concerns[0].message == "`held` is quarantined"
        assert existences(inventory, "left_pad") == ["absent"]
    assert len(server.asked) == 4


def test_an_outage_of_one_scope_spares_the_rest(live, server):
    inventory, server.token = live(), "another"
    assert existences(inventory, "@acme/sdk") == ["unknown"]
    assert existences(inventory, "@acme/other", "left-pad") == ["unknown", "exists"]
    assert server.asked == ["scoped/@acme/sdk", "public/left-pad"]


def test_a_private_scope_never_leaves_the_machine(live, server):
    assert existences(live(private_prefixes=["toy:@acme/"]), "@acme/sdk") == ["unknown"]
    assert server.asked == []


def test_advisories_count_only_for_their_own_language(live, tmp_path):
    (tmp_path / "1.json").write_text('{"id": "MAL-1", "name": "left-pad", "versions": ["2b"]}')
    settings = {"advisories": tmp_path, "languages": ["rust", "toy"]}
    judged = [rules(ask(live(**settings), "left-pad", requirement=each)) for each in (None, "2b")]
    assert judged == [[], ["unsafe-crate"]]
    assert Inventory(load_settings(**settings)).evidence()["advisories"] == {"loaded": False}


def test_the_commands_take_a_language(listing, monkeypatch):
    def run(*arguments, language="toy"):
        return CliRunner().invoke(app, [*map(str, arguments), "--language", language])

    assert "4 parcels" in run("import", listing).stdout
    assert "well-known parcels" in run("info").stdout
    assert run("search", "pad").stdout.split() == ["left-pad"]
    assert run("diff", listing).stdout == "0 added, 0 removed, 0 changed\n"
    done = run("lookup", "@types/nod@20", "--inventory", listing, "--format", "json")
    [answer] = json.loads(done.stdout)
    assert (done.exit_code, answer["name"], answer["nearest"]) == (1, "@types/nod", ["@types/node"])
    monkeypatch.setenv("GUARDRAIL_DENY", "toy:left-pad")
    assert "unsafe-parcel" in run("lookup", "left-pad").stdout
    assert "there is no language `cobol`" in run("info", language="cobol").stderr

"""Each kind of source becomes a snapshot with the same facts."""

import gzip
import json
import os
import subprocess
import zipfile
from datetime import date
from pathlib import Path

import pytest

from guardrail import GuardrailError
from guardrail.edge import load_settings
from guardrail.inventory import Package, Release, Snapshots
from guardrail.languages.rust.registry import _dump
from tests.inventory.asking import ask, existences, offline, rules, write_package
from tests.inventory.hosting import hosted
from tests.support.dump import STAMP, Dump, pack
from tests.support.needs import program
from tests.support.registry import index_path


def sample():
    return (
        Dump()
        .add("helper", recent=7)
        .add(
            "Fancy-Name",
            ["0.9.0", "0.10.0", "0.10.1", "1.0.0-rc.1"],
            description='Two lines,\r\nwith "quotes" and ünïcode',
            features={"fast": []},
            optional=["helper"],
            yanked=["0.10.1"],
            downloads=123_456_789_012,
            recent=4_321,
            created="2019-05-06",
            readme='a "long", README\n' * 20_000,
        )
        .delete("gone")
    )


@pytest.fixture
def imported(snapshots):
    return lambda place: snapshots.add(str(place))[0]


def test_a_dump_gives_every_fact(load):
    load(sample())
    features = ("fast", "helper")
    versions = ("1.0.0-rc.1", "0.10.1", "0.10.0", "0.9.0")
    crate = offline().describe("fancy_name")
    assert crate == Package(
        "Fancy-Name",
        "Fancy_Name",
        'Two lines, with "quotes" and ünïcode',
        tuple(
            Release(version, version == "0.10.1", features, "rc" in version) for version in versions
        ),
        downloads=123_456_789_012,
        recent_downloads=4_321,
        first_published=date(2019, 5, 6),
    )
    assert crate.latest.version == "0.10.0"


def test_recent_downloads_add_up_across_flushes(load, monkeypatch):
    monkeypatch.setattr(_dump, "_MOST_SUMS_IN_MEMORY", 1)
    load(sample())
    assert offline().describe("fancy-name").recent_downloads == 4_321


def test_a_version_without_a_crate_is_given_to_no_other(load):
    dump = Dump().add("first", ["1.0.0"]).add("lost", ["2.0.0"]).add("last", ["3.0.0"])
    del dump.rows["crates"][1], dump.rows["versions"][0]
    load(dump)
    assert [len(offline().describe(name).versions) for name in ("first", "last")] == [0, 1]


def as_zip(files, folder):
    with zipfile.ZipFile(folder / "dump.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return folder / "dump.zip"


def unpacked(files, folder):
    (folder / "dump" / STAMP / "data").mkdir(parents=True)
    for name, text in files.items():
        (folder / "dump" / STAMP / name).write_bytes(text.encode())
    return folder / "dump"


def reordered(files, folder):
    table = [line.split(",")[::-1] for line in files["data/version_downloads.csv"].splitlines()]
    files["data/version_downloads.csv"] = "\r\n".join(",".join([*row, "new"]) for row in table)
    return pack(dict(reversed(files.items())), folder / "no-ending")


@pytest.mark.parametrize(
    "form",
    [
        as_zip,
        unpacked,
        reordered,
        lambda files, folder: unpacked(files, folder) / STAMP,
        lambda files, folder: pack(files, folder / "dump.tar", "w"),
        lambda files, folder: pack(files | {"../../escape": "x"}, folder / "dump.tgz"),
    ],
)
def test_one_dump_has_one_hash_however_it_is_packed(load, imported, tmp_path, form):
    assert imported(form(sample().files(), tmp_path))["path"] == load(sample())


@pytest.mark.parametrize("form", [as_zip, lambda files, folder: pack(files, folder / "dump.tgz")])
def test_an_address_is_followed_and_imported(load, tmp_path, form):
    stages = set()
    with hosted(form(sample().files(), tmp_path).read_bytes()) as url:
        snapshots = Snapshots(load_settings(offline=False))
        summary, _ = snapshots.add(f"{url}/moved", lambda stage, done, total: stages.add(stage))
    assert summary["path"] == load(sample())
    assert stages >= {"Downloading", "Storing", "Indexing"}


def test_a_snapshot_is_dated_read_only_and_named_by_its_hash(load):
    path = Path(load(sample()))
    about = offline().evidence()["snapshot"]
    counts = {"crates": 2, "versions": 5}
    assert about == {"hash": path.stem, "kind": "dump", "date": "2026-03-01", **counts}
    assert path.stat().st_mode & 0o222 == 0
    assert load(sample().add("one-more")) != str(path)
    assert offline(inventory=path).evidence()["snapshot"] == about


def test_a_running_inventory_keeps_the_snapshot_that_it_cites(load):
    load(sample())
    inventory = offline()
    evidence = inventory.evidence()
    load(Dump().add("other"))
    assert existences(inventory, "helper", "other") == ["exists", "unknown"]
    assert inventory.evidence() == evidence


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_reads_the_snapshot(load):
    inventory = offline(inventory=load(sample()))
    ask(inventory, "helper")
    if (child := os.fork()) == 0:
        try:
            os._exit(existences(inventory, "fancy-name", "none") != ["exists", "absent"])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_kept_snapshot_is_put_back_by_its_hash(load, imported):
    first = Path(load(sample()))
    load(Dump().add("other"))
    assert imported(first.stem[:8])["hash"] == first.stem
    assert existences(offline(), "helper", "other") == ["exists", "unknown"]


def test_a_snapshot_moves_to_another_machine(load, tmp_path):
    path = Path(load(sample()))
    assert Snapshots(load_settings(home=tmp_path / "other")).add(str(path))[0]["hash"] == path.stem


def test_a_dump_without_its_lesser_tables_says_what_is_unknown(snapshots, tmp_path):
    files = sample().files()
    del files["data/deleted_crates.csv"], files["data/dependencies.csv"], files["metadata.json"]
    summary, notes = snapshots.add(str(pack(files, tmp_path / "dump.tgz")))
    assert summary["date"] == "2026-03-01"
    assert ["deletions" in notes[0], "optional dependencies" in notes[1]] == [True, True]


def test_an_index_checkout(imported, tmp_path):
    line = {"deps": [{"name": "extra", "optional": True}], "features2": {"fast": []}}
    for name in ("a", "ab", "abc", "Long-Name"):
        (file := tmp_path / "index" / index_path(name)).parent.mkdir(parents=True)
        entries = (
            {**line, "name": name, "vers": f"{n}.0.0", "yanked": n == 2, "pubtime": f"202{n}-01-02"}
            for n in (1, 2)
        )
        file.write_text("".join(json.dumps(entry) + "\r\n" for entry in entries))
    for stray in ("config.json", "README.md", "1/.DS_Store", "lo/ng/long-name.orig"):
        (tmp_path / "index" / stray).write_text("{}")
    summary = imported(tmp_path / "index")
    assert (summary["kind"], summary["crates"], summary["versions"]) == ("index", 4, 8)
    crate = offline().describe("long_name")
    assert (crate.name, crate.first_published) == ("Long-Name", date(2021, 1, 2))
    assert crate.latest == Release("1.0.0", False, ("extra", "fast"))

    (tmp_path / "index/2/ab").write_text('{"name": "ab", "ve')
    with pytest.raises(GuardrailError, match="2/ab is not an index file"):
        imported(tmp_path / "index")


def test_a_folder_that_cargo_vendored(imported, registry, cargo_home, tmp_path):
    registry.publish("widget-rs", "1.0.0", library="widget")
    registry.publish("widget-rs", "2.0.0", library="widget", features={"fast": []})
    registry.cargo_home(cargo_home)
    wants = '[dependencies]\nwidget-rs = "2"\nold = { package = "widget-rs", version = "1" }\n'
    project = write_package(tmp_path / "app", "app", more=f'[lib]\npath = "l.rs"\n{wants}')
    vendor = [program("cargo"), "vendor", "--respect-source-config"]
    subprocess.run(vendor, cwd=project, check=True, capture_output=True)

    with pytest.raises(GuardrailError, match="is a project"):
        imported(project)
    inventory = offline(inventory=imported(project / "vendor")["path"])
    (cargo_home / "registry").rename(tmp_path / "not-to-be-mined")
    assert ask(inventory, "widget", is_library=True).package == "widget-rs"
    assert rules(ask(inventory, "widget-rs", requirement="2", features=("fast",))) == []
    assert rules(ask(inventory, "widget-rs", requirement="1", features=("fast",))) != []


def test_a_vendored_git_dependency_is_not_taken_for_a_public_crate(snapshots, tmp_path):
    write_package(tmp_path / "vendor/public", "public")
    private = write_package(tmp_path / "vendor/private", "private")
    (private / ".cargo-checksum.json").write_text('{"files": {}, "package": null}')
    summary, notes = snapshots.add(str(tmp_path / "vendor"))
    assert offline(inventory=summary["path"]).names() == {"public"}
    assert notes == ("left out, since they come from git: private",)


def test_an_imported_list_is_open_and_has_no_versions(imported, online, registry, tmp_path):
    (tmp_path / "list.csv").write_bytes("Name;Why\r\nOURS;x\r\n".encode("utf-16"))
    assert imported(tmp_path / "list.csv")["kind"] == "list"
    registry.publish("theirs")
    assert rules(ask(online(), "ours", requirement="9")) == []
    assert [ask(online(), name).source for name in ("ours", "theirs")] == ["snapshot", "live"]


def test_a_dump_in_several_gzip_members(load, imported, tmp_path):
    data = pack(sample().files(), tmp_path / "dump.tar", "w").read_bytes()
    (tmp_path / "parts.gz").write_bytes(gzip.compress(data[:999]) + gzip.compress(data[999:]))
    assert imported(tmp_path / "parts.gz")["path"] == load(sample())

"""Whatever goes wrong in an import, it says why and the previous snapshot stays in use."""

import gzip
import os
import resource
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import GuardrailError
from guardrail.edge import load_settings
from guardrail.inventory import Snapshots
from tests.inventory.asking import existences, offline
from tests.inventory.hosting import hosted
from tests.support.command import BIN, guardrail
from tests.support.dump import Dump, pack

NEXT = Dump().add("first").add("second", features={"fast": []}).delete("gone")


@pytest.fixture(autouse=True)
def previous(load):
    path = Path(load(Dump().add("previous")))
    yield path
    assert offline().evidence()["snapshot"]["hash"] == path.stem
    assert existences(offline(), "previous") == ["exists"]
    assert {file.name for file in path.parent.iterdir()} == {"current", "lock", path.name}


@pytest.fixture
def refused(snapshots, tmp_path):
    def attempt(data, message):
        (tmp_path / "given").write_bytes(data)
        with pytest.raises(GuardrailError, match=message):
            snapshots.add(str(tmp_path / "given"))

    return attempt


@pytest.fixture
def packed(tmp_path):
    return lambda files, mode="w:gz": pack(files, tmp_path / "packed", mode).read_bytes()


@given(st.data())
def test_a_dump_cut_off_anywhere(refused, packed, data):
    whole = packed(NEXT.files())
    refused(whole[: data.draw(st.integers(2, len(whole) - 1))], "cut off")


def test_a_plain_tar_cut_off_at_any_block(refused, packed):
    whole = packed(NEXT.files(), "w")
    for end in range(512, len(whole.rstrip(b"\0")) + 512, 512):
        refused(whole[:end], "cut off")
        refused(gzip.compress(whole[:end]), "cut off")


@given(st.data())
def test_a_dump_with_a_changed_byte(refused, packed, data):
    whole = bytearray(gzip.compress(packed(NEXT.files(), "w"), mtime=0))
    whole[data.draw(st.integers(10, len(whole) - 1))] ^= 0xFF
    refused(whole, "corrupt|cut off|no column")


def test_a_damaged_header_does_not_pass_for_the_end(refused, packed):
    files = NEXT.files()
    files["data/dependencies.csv"] = files.pop("data/dependencies.csv")
    refused(packed(files, "w").replace(b"dependencies.csv", b"dependencies.xxx"), "damaged")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("data/crates.csv", ",name,", ",title,", "crates.csv in .* has no column `name`"),
        ("data/versions.csv", ",yanked", ",gone", "versions.csv in .* has no column `yanked`"),
        ("data/versions.csv", ",f\n", ",maybe\n", "line 2 .*'maybe' is neither t nor f"),
        ("data/versions.csv", '""fast"": []', "fast", "features of crate 10, 1.0.0, are not"),
        ("data/versions.csv", "{}", "7", "features of crate 3, 1.0.0, are not"),
        ("data/crates.csv", ",second,", ",second", "line 3 .*11 fields under a header of 12"),
        ("data/crates.csv", ",second,", ',"second,', "crates.csv in .* is corrupt or cut off"),
        ("data/crates.csv", ",10,", ",3,", "crates.csv in .* is corrupt"),
        ("data/crates.csv", "2020-01-01", "yesterday", "crates.csv in .* line 2"),
        ("data/crate_downloads.csv", "50000", "9" * 30, "crate_downloads.csv in .* line 2"),
        ("metadata.json", "}", "", "metadata.json in .* is corrupt"),
    ],
)
def test_a_faulty_table(refused, packed, file, old, new, message):
    files = NEXT.files()
    refused(packed(files | {file: files[file].replace(old, new)}), message)


@pytest.mark.parametrize("table", ["crates", "crate_downloads", "versions", "version_downloads"])
def test_a_missing_table(refused, packed, table):
    files = NEXT.files()
    del files[f"data/{table}.csv"]
    refused(packed(files), f"lacks {table}.csv")


def test_a_dump_with_no_crates(refused, packed):
    refused(packed(Dump().files()), "holds no crates")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "names no crates"),
        (b"<!DOCTYPE html>\nlogin\n", "is a web page"),
        (bytes(range(256)) * 4, "is not text"),
        (gzip.compress(b"serde\n" * 200, mtime=0), "is not a dump"),
        (b"PK\x03\x04" + bytes(600), "is corrupt"),
        (b"SQLite format 3\x00" + bytes(600), "cannot read the snapshot"),
    ],
)
def test_a_file_of_another_kind(refused, data, message):
    refused(data, message)


def test_a_missing_file_and_an_empty_folder(snapshots, tmp_path):
    with pytest.raises(GuardrailError, match=r"cannot read .*No such file"):
        snapshots.add(str(tmp_path / "none"))
    (tmp_path / "empty").mkdir()
    with pytest.raises(GuardrailError, match="neither a dump, nor an index"):
        snapshots.add(str(tmp_path / "empty"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE crates SET package = 'forged'", "do not match its hash"),
        ("UPDATE crates SET key = 'forged'", "do not match its hash"),
        ("UPDATE about SET value = '2001-01-01' WHERE name = 'date'", "do not match its hash"),
        ("PRAGMA user_version = 2", "written by a newer Guardrail"),
        ("PRAGMA application_id = 0", "not an inventory snapshot"),
    ],
)
def test_a_snapshot_that_was_changed(refused, previous, tmp_path, change, message):
    (copy := tmp_path / "copy.db").write_bytes(previous.read_bytes())
    with closing(sqlite3.connect(copy, isolation_level=None)) as database:
        database.execute(change)
    refused(copy.read_bytes(), message)


@pytest.mark.parametrize(
    ("status", "path", "message"),
    [(404, "/file", "HTTP 404"), (503, "/file", "HTTP 503"), (200, "/half", "cannot download")],
)
def test_a_download_that_fails(packed, status, path, message):
    with hosted(packed(NEXT.files()), status=status) as url:
        with pytest.raises(GuardrailError, match=message) as raised:
            Snapshots(load_settings(offline=False)).add(url.replace("//", "//me:hunter2@") + path)
        assert "hunter2" not in str(raised.value)


def test_offline_nothing_is_downloaded(snapshots, registry):
    with pytest.raises(GuardrailError, match="offline"):
        snapshots.add(registry.url)
    assert registry.requests == []


def test_a_disk_that_takes_no_more(tmp_path):
    done = subprocess.run(
        [BIN / "guardrail", "inventory", "import", NEXT.write(tmp_path / "dump.tgz")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "Make room in" in done.stderr
    assert "previous snapshot is still in use" in done.stderr


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_process_that_is_ended_halfway(snapshots, previous, packed, how):
    halfway = threading.Event()
    with hosted(packed(NEXT.files(), "w"), stall=halfway) as url:
        process = subprocess.Popen(
            [BIN / "guardrail", "inventory", "import", f"{url}/half"],
            env={**os.environ, "GUARDRAIL_OFFLINE": "0"},
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            assert halfway.wait(60)
            with pytest.raises(GuardrailError, match="another import is running"):
                snapshots.add(str(previous))
        finally:
            process.send_signal(how)
            _, said = process.communicate(timeout=60)
    if how == signal.SIGTERM:
        assert (process.returncode, "was interrupted" in said) == (130, True)
    else:
        assert f"import, of {url}/half, was killed" in guardrail("inventory", "info").stdout
        snapshots.add(str(previous))

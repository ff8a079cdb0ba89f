"""Writes database dumps in the registry's layout: the same files, columns and order."""

import csv
import io
import json
import tarfile

STAMP = "2026-03-01-020017"
COLUMNS = {
    "crate_downloads": "crate_id downloads",
    "crates": "created_at description documentation homepage id max_features max_upload_size name"
    " readme repository trustpub_only updated_at",
    "metadata": "total_downloads",
    "deleted_crates": "available_at created_at deleted_at deleted_by id message name",
    "versions": "bin_names categories checksum crate_id crate_size created_at description"
    " documentation downloads edition features has_lib homepage id keywords license links num"
    " num_no_build published_by repository rust_version updated_at yanked",
    "default_versions": "crate_id num_versions version_id",
    "dependencies": "crate_id default_features explicit_name features id kind optional req target"
    " version_id",
    "version_downloads": "date downloads version_id",
}
METADATA = json.dumps({"timestamp": "2026-03-01T02:00:17.123456Z", "crates_io_commit": "unknown"})


def moment(day):
    return f"{day} 12:34:56.789012+00"


def table_writer(stream, table):
    writer = csv.DictWriter(stream, COLUMNS[table].split(), lineterminator="\n")
    writer.writeheader()
    return writer


class Dump:
    """A small dump, built crate by crate."""

    def __init__(self):
        self.rows = {table: [] for table in COLUMNS}
        self._ids = {}

    def add(
        self,
        name,
        versions=("1.0.0",),
        *,
        description="",
        features=None,
        optional=(),
        yanked=(),
        downloads=50_000,
        recent=100,
        created="2020-01-01",
        readme="",
    ):
        """`optional` holds names of crates added before, or pairs of one and its new name."""
        crate = self._ids[name] = 7 * len(self._ids) + 3
        self._row("crate_downloads", crate_id=crate, downloads=downloads)
        facts = {"description": description, "readme": readme, "created_at": moment(created)}
        self._row("crates", id=crate, name=name, **facts)
        for number in versions:
            version = len(self.rows["versions"]) + 1
            facts = {"features": json.dumps(features or {}), "yanked": "ft"[number in yanked]}
            self._row("versions", id=version, crate_id=crate, num=number, **facts)
            self._row("dependencies", version_id=version, crate_id=crate, optional="f")
            for each in optional:
                other, renamed = (each, "") if isinstance(each, str) else each
                facts = {"crate_id": self._ids[other], "explicit_name": renamed, "optional": "t"}
                self._row("dependencies", version_id=version, **facts)
        for day, count in (("2026-02-27", recent // 2), ("2026-02-28", recent - recent // 2)):
            self._row("version_downloads", version_id=version, date=day, downloads=count)
        return self

    def delete(self, name, day="2026-02-01"):
        self._row("deleted_crates", name=name, created_at=moment(day), deleted_at=moment(day))
        return self

    def files(self):
        """Each file's text by its path below the dated folder."""
        files = {"README.md": "# A dump\n", "metadata.json": METADATA}
        for table, rows in self.rows.items():
            stream = io.StringIO()
            table_writer(stream, table).writerows(rows)
            files[f"data/{table}.csv"] = stream.getvalue()
        return files

    def write(self, path):
        return pack(self.files(), path)

    def _row(self, table, **fields):
        self.rows[table].append(fields)


def pack(files, path, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, text in files.items():
            data = text if isinstance(text, bytes) else text.encode()
            member = tarfile.TarInfo(f"{STAMP}/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path

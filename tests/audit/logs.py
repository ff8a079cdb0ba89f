"""A log under test: written as a guard writes it, read through the command, edited with SQL."""

import json
import sqlite3
import time
import zlib
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from typer.testing import CliRunner

from guardrail import GuardrailError
from guardrail.audit import AuditLog
from guardrail.edge import load_settings
from guardrail_adapters.cli._app import build_app
from tests.audit import runs


class Log:
    def __init__(self, address, **settings):
        self.address = address
        self.writer = AuditLog(load_settings(audit=address, **settings))

    def record(self, *names, **request):
        return runs.record(self.writer, *names, **request)

    def record_prose(self, *text, **request):
        return runs.record_prose(self.writer, *text, **request)

    def run(self, *arguments, code=0):
        """What `guardrail audit` prints on either stream, given that it exits with `code`."""
        words = ["audit", *map(str, arguments), "--audit", str(self.address)]
        result = CliRunner().invoke(build_app("audit"), words, env={"COLUMNS": "200"})
        if isinstance(result.exception, GuardrailError):
            assert code == 2, result.exception
            return str(result.exception)
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        assert result.exit_code == code, result.output
        return result.output

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--format", "json", code=code))

    def ids(self, *filters):
        return [run["run"] for run in self.json("list", "--limit", 0, *filters)]

    def events(self):
        return [json.loads(line) for line in self.run("export").splitlines()]

    def head(self):
        return self.run("verify").split()[-1]

    def sql(self, *statements):
        """The rows of the last statement."""
        with closing(self._connect()) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            connection.commit()
            return rows

    def everything_stored(self):
        tables = ("guardrail_events", "guardrail_contents", "guardrail_labels")
        rows = [row for table in tables for row in self.sql(f"SELECT * FROM {table}")]
        return str([[zlib.decompress(v) if isinstance(v, bytes) else v for v in r] for r in rows])

    def _connect(self):
        if isinstance(self.address, Path):
            return sqlite3.connect(self.address)
        import psycopg

        return psycopg.connect(self.address)


@contextmanager
def at(moment):
    """Sets the wall clock back to a moment in UTC, from which it runs on."""
    now = time.time_ns
    offset = round(datetime.fromisoformat(f"{moment}+00:00").timestamp() * 1e9) - now()
    with (
        patch("time.time_ns", lambda: now() + offset),
        patch("time.time", lambda: (now() + offset) / 1e9),
    ):
        yield

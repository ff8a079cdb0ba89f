"""A PostgreSQL server of one's own, on loopback and in a temporary folder."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support.needs import program

PASSWORD = "correct-horse-7"


class Postgres:
    def __init__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
        self._bin = Path(program("initdb", *map(str, installed))).resolve().parent
        # The server refuses to run as root.
        self._as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
        self._folder = Path(tempfile.mkdtemp(prefix="guardrail-postgres-"))
        self._schemas = itertools.count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"postgresql://guard:{PASSWORD}@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._as_user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, **self._as_user)
        options = "-D data -U guard --pwfile password -A md5 -E UTF8 --locale C --no-sync"
        assert self._run("initdb", options).wait() == 0, self._log()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self._port} -k {self._folder} -c fsync=off"
        self._server = self._run("postgres", options)
        deadline = time.monotonic() + 60
        while True:
            try:
                return psycopg.connect(self.url).close()
            except psycopg.OperationalError:
                assert self._server.poll() is None, self._log()
                assert time.monotonic() < deadline, self._log()
                time.sleep(0.05)

    def stop(self):
        """At once, as in a crash."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    @contextmanager
    def paused(self):
        with psycopg.connect(self.url) as connection:
            others = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
            processes = [self._server.pid, *(pid for (pid,) in connection.execute(others))]
        _send(signal.SIGSTOP, processes)
        try:
            yield
        finally:
            _send(signal.SIGCONT, processes)

    def new_log(self):
        """The URL of an empty schema."""
        schema = f"log{next(self._schemas)}"
        with psycopg.connect(self.url) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        return f"{self.url}?options=-csearch_path%3D{schema}"

    def _run(self, name, options):
        with (self._folder / "log").open("a") as log:
            command = [self._bin / name, *options.split()]
            return subprocess.Popen(
                command, cwd=self._folder, stdout=log, stderr=log, **self._as_user
            )

    def _log(self):
        return (self._folder / "log").read_text()


def _send(number, processes):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)

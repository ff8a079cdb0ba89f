"""PgBouncer in transaction mode, on loopback, in front of a PostgreSQL server of one's own."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.support.needs import program

# Two sessions, taken in turn and never reset: what a client leaves in one is met by another.
_CONFIGURATION = """\
[databases]
{database} = host=127.0.0.1 port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


@contextmanager
def pooled(postgres, database):
    """The URL of a new database, reached through the pooler."""
    command = [program("pgbouncer", "/usr/sbin/pgbouncer"), "--quiet", "pgbouncer.ini"]
    server = urlsplit(postgres.url)
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"postgresql://{server.username}:{server.password}@127.0.0.1:{port}/{database}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            "pgbouncer.ini": _CONFIGURATION.format(database=database, server=server, port=port),
            "users": f'"{server.username}" "{server.password}"\n',
        }
        for file, text in files.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o644)
        folder.chmod(0o755)
        # It refuses to run as root.
        as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
        with subprocess.Popen(command, cwd=folder, **as_user) as pooler:
            try:
                _wait_for(url, pooler)
                yield url
            finally:
                pooler.kill()


def _wait_for(url, pooler):
    deadline = time.monotonic() + 60
    while True:
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            if pooler.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)

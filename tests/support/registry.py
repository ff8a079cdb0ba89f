"""A sparse registry on loopback that real cargo can use.

with Registry() as registry:
    registry.publish("greet", "1.2.0", source="pub fn hello() {}")
    monkeypatch.setenv("CARGO_HOME", str(registry.cargo_home(tmp_path / "cargo")))
    ...                      # or GUARDRAIL_INDEX_URL=registry.url
    registry.fail(503)       # or "html", "hang", "drip" or "drop"; fail(None) mends it
    assert registry.names_asked == ["greet"]
"""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_LONGEST_HANG = 30
_PROXY_PAGE = b"<!DOCTYPE html>\n<html><body>Sign in to continue</body></html>\n"


def index_path(name):
    name = name.lower()
    folder = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    return f"{folder}/{name}"


class Registry:
    def __init__(self):
        self.requests = []
        """The path of each request, in order."""
        self.statuses = []
        """The status of each response, in order."""
        self.token = None
        """When set, every request must carry it."""
        self._entries = {}
        self._archives = {}
        self._fault = (None, "", None)
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/index/"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def publish(
        self,
        name,
        version="1.0.0",
        *,
        source="",
        files=None,
        library=None,
        proc_macro=False,
        features=None,
        dependencies=None,
        yanked=False,
        published="2020-01-01T00:00:00Z",
    ):
        """Adds a release. `source` is src/lib.rs, and `files` maps other paths to their text.

        `dependencies` maps a name to a requirement, or to a table as in a manifest.
        """
        features = features or {}
        tables = {
            key: {"version": spec} if isinstance(spec, str) else spec
            for key, spec in (dependencies or {}).items()
        }
        manifest = _toml(
            {
                "package": {"name": name, "version": version, "edition": "2021"},
                "lib": {"name": library or name.replace("-", "_"), "proc-macro": proc_macro},
                "features": features,
                **{f"dependencies.{key}": table for key, table in tables.items()},
            }
        )
        contents = {"Cargo.toml": manifest, "src/lib.rs": source, **(files or {})}
        archive = self._archives[f"/crates/{name}/{version}/download"] = _archive(
            f"{name}-{version}", contents
        )
        entry = {
            "name": name,
            "vers": version,
            "deps": [_index_dependency(key, table) for key, table in tables.items()],
            "cksum": hashlib.sha256(archive).hexdigest(),
            "features": {},
            "features2": features,
            "v": 2,
            "yanked": yanked,
            **({"pubtime": published} if published else {}),
        }
        self._entries.setdefault(f"/index/{index_path(name)}", {})[version] = entry

    def fail(self, fault, *, only="", retry_after=None):
        """Answers every path that contains `only` with a status or a named fault."""
        self._fault = (fault, only, retry_after)

    @property
    def names_asked(self):
        paths = (path for path in self.requests if path.startswith("/index/"))
        return [path.rpartition("/")[2] for path in paths if path != "/index/config.json"]

    @property
    def downloads(self):
        return [path.split("/")[2] for path in self.requests if path.startswith("/crates/")]

    def cargo_home(self, folder):
        """Makes `folder` a CARGO_HOME in which this registry replaces crates.io."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        config = {
            "source.crates-io": {"replace-with": "loopback"},
            "registries.loopback": {"index": f"sparse+{self.url}"},
            "registry": {"global-credential-providers": ["cargo:token"]},
            "net": {"retry": 0},
        }
        (folder / "config.toml").write_text(_toml(config))
        return folder

    def _body(self, path):
        if path == "/index/config.json":
            downloads = self.url.replace("/index/", "/crates")
            return json.dumps({"dl": downloads, "auth-required": bool(self.token)}).encode()
        if path in self._entries:
            return "".join(json.dumps(e) + "\n" for e in self._entries[path].values()).encode()
        return self._archives.get(path)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        registry = self.server.registry
        registry.requests.append(self.path)
        fault, only, retry_after = registry._fault
        if fault is not None and only in self.path:
            self._misbehave(fault, retry_after)
        elif registry.token and self.headers["Authorization"] != registry.token:
            self._send(401)
        elif (body := registry._body(self.path)) is None:
            self._send(404)
        else:
            tag = f'"{hashlib.md5(body).hexdigest()}"'  # Bundler checks that it is this sum.
            unchanged = self.headers["If-None-Match"] == tag
            self._send(304 if unchanged else 200, b"" if unchanged else body, {"ETag": tag})

    def do_HEAD(self):
        self._send(404 if self.server.registry._body(self.path) is None else 200)

    def _misbehave(self, fault, retry_after):
        closing = self.server.registry._closing
        self.close_connection = isinstance(fault, str) and fault != "html"
        if fault == "html":
            self._send(200, _PROXY_PAGE, {"Content-Type": "text/html"})
        elif fault == "hang":
            closing.wait(_LONGEST_HANG)
        elif fault == "drip":
            self._send(200, headers={"Content-Length": _LONGEST_HANG * 10})
            for _ in range(_LONGEST_HANG * 10):
                if closing.wait(0.1):
                    break
                self.wfile.write(b" ")
        elif fault != "drop":
            self._send(fault, headers={"Retry-After": retry_after} if retry_after else {})

    def _send(self, status, body=b"", headers=None):
        self.server.registry.statuses.append(status)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _toml(tables):
    return "\n".join(
        f"[{title}]\n" + "".join(f"{json.dumps(k)} = {json.dumps(v)}\n" for k, v in table.items())
        for title, table in tables.items()
    )


def _archive(folder, contents):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in contents.items():
            member = tarfile.TarInfo(f"{folder}/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def _index_dependency(key, table):
    return {
        "name": key,
        "package": table.get("package"),
        "req": table["version"],
        "features": table.get("features", []),
        "optional": table.get("optional", False),
        "default_features": table.get("default-features", True),
        "target": None,
        "kind": "normal",
    }

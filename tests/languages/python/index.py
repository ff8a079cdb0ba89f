"""A package index on loopback that real pip and uv can install from."""

import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Index:
    def __init__(self):
        self.asked = []
        """The name of each package whose page was asked for."""
        self.status = None
        """When set, the answer to everything."""
        self.login = None
        """When set, the `Authorization` that every request must carry."""
        self.as_html = False
        self.pages, self.files = {}, {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/simple"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, name, version="1.0", files=None, *, headers=(), page=None, **fields):
        """Adds a wheel. `fields` go to its entry in the page, and `page` to the page itself."""
        stem = f"{re.sub(r'[-.]', '_', name)}-{version}"
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
        contents = {
            **(files or {f"{name.replace('-', '_')}/__init__.py": ""}),
            f"{stem}.dist-info/METADATA": "\n".join(lines) + "\n",
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        }
        contents[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in contents)
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as wheel:
            for path, text in contents.items():
                wheel.writestr(path, text)
        file = fields.pop("filename", f"{stem}-py3-none-any.whl")
        self.files[f"/files/{file}"] = buffer.getvalue()
        self.files[f"/files/{file}.metadata"] = "\n".join(lines).encode()
        entry = {"filename": file, "url": f"/files/{file}", "hashes": {}, "core-metadata": True}
        entry |= {"upload-time": "2020-01-01T00:00:00Z", **fields}
        key = re.sub(r"[-_.]+", "-", name).lower()
        known = {"meta": {"api-version": "1.1"}, "name": key, "files": []}
        self.pages.setdefault(key, known).update(page or {})
        self.pages[key]["files"].append(entry)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, kind = self.server.index, "application/vnd.pypi.simple.v1+json"
        body = index.files.get(self.path)
        if name := re.fullmatch(r"/simple/([^/]+)/", self.path):
            index.asked.append(name[1])
            if (page := index.pages.get(name[1])) and index.as_html:
                links = (f'<a href="{e["url"]}">{e["filename"]}</a>' for e in page["files"])
                body, kind = "<br>".join(links).encode(), "text/html"
            elif page:
                body = json.dumps(page).encode()
        is_refused = index.login and self.headers["Authorization"] != index.login
        self.send_response(index.status or (401 if is_refused else 200 if body else 404))
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body if body and self.command == "GET" else b"")

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass

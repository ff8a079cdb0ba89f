"""A registry on loopback that real npm can use. It fails and takes a token as `Registry` does."""

import io
import json
import tarfile
from urllib.parse import unquote

from tests.support.registry import Registry


class NpmRegistry(Registry):
    def __init__(self):
        super().__init__()
        self.documents = {}

    def publish(self, name, version="1.0.0", files=None, *, created="2020-01-01", **manifest):
        manifest = {"name": name, "version": version, **manifest}
        path = f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        files = {"package.json": json.dumps(manifest), **(files or {"index.js": ""})}
        self._archives[path] = _archive(files)
        time = {"created": f"{created}T00:00:00.000Z"}
        document = self.documents.setdefault(name, {"name": name, "versions": {}, "time": time})
        document["versions"][version] = {**manifest, "dist": {"tarball": self.url + path}}
        document["dist-tags"] = {"latest": version}

    @property
    def names_asked(self):
        return [path for path in map(_path, self.requests) if "-/" not in path]

    @property
    def downloads(self):
        return [path.partition("/-/")[0] for path in map(_path, self.requests) if "/-/" in path]

    def _body(self, path):
        pages = {"-/ping": {}, **self.documents}
        if not path.startswith("/index/"):
            return None
        path = _path(path)
        return json.dumps(pages[path]).encode() if path in pages else self._archives.get(path)


def _path(request):
    return unquote(request.removeprefix("/index/"))


def _archive(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()

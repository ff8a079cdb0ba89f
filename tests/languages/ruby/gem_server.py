"""A compact index on loopback that real `gem` and `bundle` can use."""

import gzip
import hashlib
import io
import subprocess
import tarfile

from tests.support.needs import program
from tests.support.registry import Registry

_SPECIFICATION = """--- !ruby/object:Gem::Specification
name: {name}
version: !ruby/object:Gem::Version
  version: {version}
platform: ruby
authors: [Example]
summary: A gem for a test
dependencies: []
extensions: {extensions}
files: {files}
require_paths: [lib]
specification_version: 4
"""


class GemServer(Registry):
    def __init__(self):
        super().__init__()
        self.url = self.url.removesuffix("/index/")
        self._pages = {}
        self.publish("rake", "13.0.0")

    def publish(self, name, version="1.0.0", files=None, *, needs=(), created=None):
        files = files or {f"lib/{name.replace('-', '/')}.rb": ""}
        extensions = [path for path in files if path.endswith("extconf.rb")]
        fields = {"name": name, "version": version, "extensions": extensions, "files": list(files)}
        metadata = gzip.compress(_SPECIFICATION.format(**fields).encode())
        data = gzip.compress(_tar({path: text.encode() for path, text in files.items()}))
        archive = _tar({"metadata.gz": metadata, "data.tar.gz": data})
        self._pages[f"/gems/{name}-{version}.gem"] = archive
        line = f"{version} {','.join(f'{each}:>= 0' for each in needs)}"
        line += f"|checksum:{hashlib.sha256(archive).hexdigest()}"
        line += f",created_at:{created}T00:00:00Z\n" if created else "\n"
        self._pages[f"/info/{name}"] = self._pages.get(f"/info/{name}", b"---\n") + line.encode()

    def offer_specification(self, name, version="1.0.0"):
        """`gem install` wants it in Ruby's own binary form, which takes Ruby to write."""
        script = "print Zlib.deflate(Marshal.dump(Gem::Specification.from_yaml(STDIN.read)))"
        text = _SPECIFICATION.format(name=name, version=version, extensions=[], files=[])
        argv = [program("ruby"), "-rzlib", "-e", script]
        done = subprocess.run(argv, input=text.encode(), capture_output=True, check=True)
        self._pages[f"/quick/Marshal.4.8/{name}-{version}.gemspec.rz"] = done.stdout
        self._pages["/"] = b"A compact index"

    def yank(self, name):
        self._pages[f"/info/{name}"] = b"---\n"

    @property
    def names_asked(self):
        return {path.rpartition("/")[2] for path in self.requests if "/info/" in path} - {"rake"}

    def _body(self, path):
        if path != "/versions":
            return self._pages.get(path)
        pages = ((at[6:], page) for at, page in self._pages.items() if at.startswith("/info/"))
        lines = (
            f"{name} {_versions(page)} {hashlib.md5(page).hexdigest()}\n" for name, page in pages
        )
        return "".join(["---\n", *lines]).encode()


def _versions(page):
    return ",".join(line.split()[0] for line in page.decode().splitlines()[1:])


def _tar(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for path, data in files.items():
            (entry := tarfile.TarInfo(path)).size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return out.getvalue()

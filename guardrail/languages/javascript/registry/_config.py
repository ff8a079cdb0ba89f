"""Where the user's npm, pnpm, Yarn or Bun would ask for a package, and with which token."""

import os
import re
import shutil
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.files import read_text, read_toml, table_at

_SETTING = re.compile(r"""^[ \t]*+"?([^\s#;="]++)"?[ \t]*+[= ][ \t]*+["']?([^\s"']*+)""", re.M)
_VARIABLE = re.compile(r"\$\{(\w++)(?:\?|:?-([^}]*+))?\}")
_Settings = Iterator[tuple[str, str]]


def read_config(project: Path | None) -> dict[str, str]:
    """All the clients' settings, under .npmrc's keys. The nearest to the project wins."""
    variables = {
        name[11:] if "//" in name else name[11:].lower(): value
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_") and value
    }
    node = shutil.which("node")
    prefix = variables.get("prefix") or (Path(node).resolve().parents[1] if node else "/")
    home = Path.home()
    files = [
        Path(variables.get("globalconfig") or Path(prefix, "etc", "npmrc")),
        Path(variables.get("userconfig") or home / ".npmrc"),
        *(home / name for name in (".yarnrc", ".yarnrc.yml", ".bunfig.toml")),
    ]
    for folder in [*project.parents[::-1], project] if project else ():
        if (folder / "package.json").is_file() or folder == project:
            files += (folder / name for name in (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"))
    settings = {key: _expanded(v) for file in files if file.is_file() for key, v in _read(file)}
    return settings | variables


def authorization(settings: Mapping[str, str], address: str) -> dict[str, str]:
    """The header for the longest part of the address that has a token or a password."""
    place = _place(address)
    while len(place) > len("//"):
        token, basic, user, password = (
            settings.get(f"{place}:{key}") or settings.get(f"{place[:-1]}:{key}")
            for key in ("_authToken", "_auth", "username", "_password")
        )
        if user and password:
            basic = b64encode(f"{user}:".encode() + b64decode(f"{password}==")).decode()
        if token or basic:
            return {"Authorization": f"Bearer {token}" if token else f"Basic {basic}"}
        place = place[: place.rindex("/", 0, -1) + 1]
    return {}


def _place(address: str) -> str:
    return "//" + address.rpartition("//")[2].rstrip("/") + "/"


def _expanded(value: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[2] or "", value)


def _read(file: Path) -> _Settings:
    if file.suffix == ".yml":
        return _yarn(file)
    return _bun(file) if file.suffix == ".toml" else iter(_SETTING.findall(read_text(file)))


def _yarn(file: Path) -> _Settings:
    import yaml

    try:
        fields = table_at(yaml.safe_load(read_text(file)))
    except yaml.YAMLError as error:
        # The parser's message would quote the line, which may hold a token.
        raise GuardrailError(f"{file} is not valid YAML") from error
    for scope, table in {"": fields, **table_at(fields, "npmScopes")}.items():
        table = table_at(table)
        yield from _source(scope, table.get("npmRegistryServer"), table.get("npmAuthToken"))
    for address in table_at(fields, "npmRegistries"):
        if token := table_at(fields, "npmRegistries", address).get("npmAuthToken"):
            yield f"{_place(address)}:_authToken", str(token)


def _bun(file: Path) -> _Settings:
    install = table_at(read_toml(file), "install")
    for scope, source in {"": install.get("registry"), **table_at(install, "scopes")}.items():
        table = source if isinstance(source, dict) else {"url": source}
        token = re.sub(r"^\$(\w+)$", r"${\1}", str(table.get("token", "")))
        yield from _source(scope, table.get("url"), token)


def _source(scope: str, address: Any, token: Any) -> _Settings:
    if address:
        yield f"@{scope.removeprefix('@')}:registry" if scope else "registry", str(address)
        if token:
            yield f"{_place(_expanded(str(address)))}:_authToken", str(token)

"""Installs checked packages for the tools to read: wheels only, so none of their code runs."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from guardrail._artifacts import Dependency
from guardrail.gates import Undecided, run
from guardrail.inventory import without_secrets
from guardrail.languages._checker import Job
from guardrail.languages.python._config import Indexes, find_program, indexes_for

GET_TOOLS = "install Guardrail's `python` extra, or put `ty` and `uv` on PATH"

_NO_EXTRA = re.compile(r"The package `([\w.-]+)\S* does not have an extra named `([\w.-]+)`")
_LOG = "uv.log"


def install(job: Job, needs: Sequence[Dependency]) -> Path:
    """Gives the folder that holds them, and all that they depend on."""
    settings = job.settings
    url = settings.registry_of(job.inventory.language).index_url
    indexes = indexes_for(url, job.inspection.subject.project or settings.project)
    wanted = sorted({_as_written(each) for each in needs})

    def fill(folder: Path) -> None:
        if not (uv := find_program("uv")):
            raise Undecided(f"uv is not installed to fetch packages: {GET_TOOLS}", "unavailable")
        argv = [uv, "pip", "install", "--no-config", "--only-binary", ":all:", "--color", "never"]
        argv += ["--no-python-downloads", "--python", sys.executable, "--target", str(folder)]
        argv += ["--offline"] if settings.offline and not url else []
        doing = f"fetching {', '.join(wanted)}"
        done = run([*argv, "--", *wanted], job.budget, env=_variables(indexes), doing=doing)
        if done.limit:
            raise job.budget.exceeded(done.limit, doing)
        said = without_secrets(done.stderr)
        if done.code:
            cause = " ".join(re.sub(r"(?m)^Using .*|[^\x00-\x7f]", "", said).split())[:400]
            raise Undecided(f"{', '.join(wanted)} could not be installed from wheels ({cause})")
        (folder / _LOG).write_text(said, encoding="utf-8")

    return job.environment([wanted, indexes, sys.version_info[:2]], fill)


def missing_extras(folder: Path) -> list[tuple[str, str]]:
    """Each package and extra that was asked for in vain. An installer only warns of them."""
    return _NO_EXTRA.findall((folder / _LOG).read_text(encoding="utf-8"))


def _as_written(need: Dependency) -> str:
    extras = f"[{','.join(need.features)}]" if need.features else ""
    return f"{need.package}{extras}{need.requirement or ''}"


def _variables(indexes: Indexes) -> dict[str, str]:
    """Of uv's own, only those that say how to reach an index. Others may allow a build."""
    kept = re.compile(r"(?!UV_)|UV_(?:CACHE_DIR|HTTP_\w+|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST)$")
    variables = {name: value for name, value in os.environ.items() if kept.match(name)}
    if certificate := os.environ.get("PIP_CERT"):
        variables.setdefault("SSL_CERT_FILE", certificate)
    chosen = {"UV_DEFAULT_INDEX": indexes.main, "UV_INDEX": " ".join(indexes.extra)}
    return variables | {name: value for name, value in chosen.items() if value}

"""Gets the compiler, and the packages that the code needs, with none of their code run."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from guardrail._answers import Question
from guardrail._artifacts import Dependency
from guardrail._settings import Settings
from guardrail.gates import Interrupted, Undecided, run
from guardrail.inventory import without_secrets
from guardrail.languages._checker import Diagnostic, File, Job, tool
from guardrail.languages._imports import Reading
from guardrail.languages._language import Tool
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript._names import Scope, read
from guardrail.languages.javascript.project._locks import read_lock
from guardrail.languages.javascript.project._manifests import contents_of, read_manifest
from guardrail.languages.javascript.project._specs import is_valid, types_of
from guardrail.languages.javascript.registry._config import read_config
from guardrail.languages.javascript.registry._versions import VERSIONS

# From version 7 on the compiler is a native program, so it needs no Node in the sandbox.
_TOOLS = {"typescript": "~7.1", "@types/node": "latest"}
_LOCK = "package-lock.json"
_NO_NPM = "npm is not installed. It comes with Node.js, and fetches the compiler and the packages."
_SAFELY = (
    # A package from git would be built, whatever `--ignore-scripts` says.
    *("--ignore-scripts", f"--git={os.devnull}", "--no-bin-links", "--no-audit", "--no-fund"),
    # Conflicts between peers and an older Node do not matter to types.
    *("--force", "--no-update-notifier", "--loglevel=error", "--package-lock", "--no-global"),
)


class Compiler(NamedTuple):
    program: Path
    store: Path
    """The `node_modules` that holds `typescript` and `@types/node`."""


class Environment:
    """Links each package that the code imports beside the file that imports it.

    The project's own copy is used where there is one, and the rest are installed.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._reading = job, Reading.of(job.inspection)
        self.folders: dict[str, Path] = {}
        """Where each package really is, by its name in code."""
        self.imported: dict[str, set[Path]] = {}
        """The folders of the copy from which each is imported."""
        self.stores: set[Path] = set()
        """The `node_modules` folders that the compiler must see."""
        self.problem = ""
        """Why packages could not be installed. The rest of the code can still be checked."""
        self._installed: list[Path] = []
        lacking = {name for file in job.files for name in self._link_from_project(file)}
        needs = (self._reading.needs[name] for name in sorted(lacking & self._reading.needs.keys()))
        self._add([each for each in needs if not job.inventory.is_private(each.package)])

    def add_types(self, names: Iterable[str]) -> bool:
        """Installs the `@types` packages that pass the inventory. Says whether there were any."""
        lacking = (
            n for n in sorted(names) if n in self.folders and types_of(n) not in self.folders
        )
        found = {name: types for name in lacking if (types := self._types_for(name))}
        self.imported |= {types.name: self.imported[name] for name, types in found.items()}
        self._add(list(found.values()))
        return bool(found)

    def unsafe(self) -> list[Diagnostic]:
        return self._job.unsafe_among(self.locked())

    def locked(self) -> dict[str, str]:
        """The version of each package that was installed for this check."""
        texts = (contents_of(store.with_name(_LOCK)) for store in self._installed)
        locked = (each for text in texts for each in read_lock(_LOCK, text))
        return {each.package: each.version or "" for each in locked}

    def versions(self) -> list[str]:
        return sorted("@".join(facts_of(folder)) for folder in self.folders.values())

    def is_newest(self, name: str) -> bool:
        """Whether it was installed for this check, with no version asked for."""
        need, folder = self._reading.needs.get(name), self.folders.get(name)
        is_fetched = folder and any(folder.is_relative_to(e.resolve()) for e in self._installed)
        return bool(is_fetched and need and not need.requirement)

    def _link_from_project(self, file: File) -> Iterator[str]:
        """Gives the names that the project has not installed."""
        scope, place = self._reading.scope, (self._job.root / file.path).parent
        assert isinstance(scope, Scope)
        folder = scope.folder_of(file.artifact)
        stores = folder.stores if folder else []
        for written in read(file.artifact).imports:
            imported = scope.resolve(written, file.artifact)
            if not imported or imported.ruling or imported.name in scope.own:
                continue
            self.imported.setdefault(name := imported.name, set()).add(place)
            for each in (name, types_of(name)):
                found = next((s / each for s in stores if (s / each).is_dir()), None)
                if found and self._is_wanted(each, found):
                    self.stores.update(store.resolve() for store in stores)
                    self._link(each, found.resolve(), place)
                elif each == name:
                    yield name

    def _is_wanted(self, name: str, installed: Path) -> bool:
        """False if the code under check asks for another release."""
        need = self._reading.needs.get(name)
        wanted = need and need.declared and need.requirement
        return not wanted or VERSIONS.matches(wanted, facts_of(installed)[1])

    def _types_for(self, name: str) -> Dependency | None:
        package, version = facts_of(self.folders[name])
        fields = read_manifest(contents_of(self.folders[name] / SIGNS.manifest)).fields
        if "types" in fields or "typings" in fields or self._job.inventory.is_private(package):
            return None
        # DefinitelyTyped numbers a release after the version that it describes, if it keeps up.
        asked = Question(types_of(package), language=SIGNS.name)
        [answer] = self._job.inventory.ask([asked])
        if not answer.package or answer.concerns:
            return None
        major, known = version.partition(".")[0], self._job.inventory.describe(answer.package)
        fits = known and any(each.version.startswith(f"{major}.") for each in known.versions)
        return Dependency(types_of(name), answer.package, major if fits else None)

    def _add(self, packages: Sequence[Dependency]) -> None:
        if not packages:
            return
        try:
            store = install(self._job, packages)
        except Undecided as error:
            self.problem = str(error)
            return
        self._installed.append(store)
        self.stores.add(store)
        for each in packages:
            # `import type { Node } from "estree"` is met by `@types/estree`.
            is_types = each.package == types_of(each.name)
            for place in self.imported[each.name]:
                self._link(each.package if is_types else each.name, store / each.name, place)

    def _link(self, name: str, folder: Path, place: Path) -> None:
        self.folders[name] = folder
        (link := place / "node_modules" / name).parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(folder, target_is_directory=True)


def compiler_for(job: Job) -> Compiler:
    if not (found := _on_path() or _compiler_in(_install(job, _TOOLS, "--include=optional"))):
        raise Undecided("TypeScript 7 has no build for this platform", "unavailable")
    return found


def tools(_: Settings) -> list[Tool]:
    found = _on_path()
    return [
        tool("npm", shutil.which("npm"), _NO_NPM),
        *([tool("tsc", found.program, "", required=False)] if found else ()),
    ]


def install(job: Job, packages: Sequence[Dependency]) -> Path:
    """Gives the `node_modules` that has each package under its name in code."""
    wanted = {each.name: f"npm:{each.package}@{each.requirement or 'latest'}" for each in packages}
    return _install(job, wanted, "--omit=optional")


def facts_of(package: Path) -> tuple[str, str]:
    """An installed package's own name and version."""
    manifest = read_manifest(contents_of(package / SIGNS.manifest))
    return manifest.name or package.name, str(manifest.fields.get("version", ""))


def _on_path() -> Compiler | None:
    tsc = shutil.which("tsc")
    above = Path(tsc).resolve().parents if tsc else ()
    return next((_compiler_in(each) for each in above if each.name == "node_modules"), None)


def _compiler_in(store: Path) -> Compiler | None:
    native = "@typescript/typescript-*/lib/tsc" + ".exe" * (os.name == "nt")
    programs = [*store.glob(native), *store.glob(f"typescript/node_modules/{native}")]
    return Compiler(programs[0], store) if programs and (store / "@types/node").is_dir() else None


def _install(job: Job, wanted: Mapping[str, str], optional: str) -> Path:
    """npm runs outside the sandbox, since it needs the network and the user's own settings."""
    settings, project = job.settings, job.inspection.subject.project or job.settings.project
    sources = {key: value for key, value in read_config(project).items() if _is_source(key)}
    if url := settings.registry_of(SIGNS.name).index_url:
        sources["registry"] = url

    def fill(folder: Path) -> None:
        if not (npm := shutil.which("npm")):
            raise Undecided(_NO_NPM, "unavailable")
        (folder / SIGNS.manifest).write_text(json.dumps({"dependencies": wanted}))
        argv = [npm, "install", f"--prefix={folder}", *_SAFELY, optional]
        argv.append("--offline" if settings.offline else "--fetch-retries=1")
        env = {**os.environ, **{f"npm_config_{key}": value for key, value in sources.items()}}
        done = run(argv, job.budget, env=env, cwd=folder, doing="installing packages")
        if done.limit:
            raise job.budget.exceeded(done.limit, "installing packages")
        if done.code:
            said = re.findall(r"^npm (?:error|ERR!) (?!code|errno|syscall)(.+)", done.stderr, re.M)
            cause = without_secrets(said[0] if said else f"exit code {done.code}")
            raise Interrupted(f"npm could not install {', '.join(wanted)}: {cause}")

    if not all(map(is_valid, wanted)):
        raise Undecided(f"npm cannot install {', '.join(wanted)}")
    addresses = {key: value for key, value in sources.items() if key.endswith("registry")}
    return job.environment([sorted(wanted.items()), addresses], fill) / "node_modules"


def _is_source(key: str) -> bool:
    """A registry or its token. The project's other settings could name a program to run."""
    return key.startswith("//") or key == "registry" or key.endswith(":registry")

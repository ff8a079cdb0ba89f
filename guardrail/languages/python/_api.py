"""Reads a package's real API from its installed source and stubs, without running them."""

import ast
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from guardrail._answers import Question
from guardrail._artifacts import Dependency
from guardrail._settings import Settings
from guardrail.gates import Undecided
from guardrail.inventory import ImportTable, Inventory
from guardrail.languages._api import ApiAnswer, ApiItem, ApiScope, ApiUnavailable
from guardrail.languages._checker import job_without_code
from guardrail.languages.python._environment import install
from guardrail.languages.python._names import is_built_in, root_of
from guardrail.languages.python._project import Project, installed_in
from guardrail.languages.python._registry import REGISTRY, key_of
from guardrail.languages.python._requirements import poetry_version

_DEEPEST = 12
_MOST_ITEMS = 20_000
_Function = (ast.FunctionDef, ast.AsyncFunctionDef)


class _Name(NamedTuple):
    """What a name is bound to: a statement of a module, or else the module itself."""

    module: str
    node: ast.AST | None = None


class PythonApi:
    def __init__(self, settings: Settings, inventory: Inventory) -> None:
        self._settings, self._inventory = settings, inventory

    def look_up(self, path: str, scope: ApiScope) -> ApiAnswer:
        with self._opened(path, scope) as (answer, modules, parts):
            if not parts:
                return answer
            found = _Name(parts[0])
            for depth, part in enumerate(parts[1:], 1):
                members, parent = modules.members(found), ".".join(parts[:depth])
                if part in members:
                    found = modules.followed(members[part])
                elif modules.is_open(found):
                    raise ApiUnavailable(f"`{parent}` has names that show only when it runs")
                else:
                    close = (f"{parent}.{each}" for each in get_close_matches(part, members))
                    return replace(answer, suggestions=tuple(close))
            items = (_item(path := ".".join(parts), found), *modules.items(path, found, 1))
            return replace(answer, items=items)

    def every_item(self, package: str, scope: ApiScope) -> ApiAnswer:
        with self._opened(package, scope) as (answer, modules, parts):
            items = modules.items(name := ".".join(parts), _Name(name), 3) if parts else iter(())
            return replace(answer, items=tuple(islice(items, _MOST_ITEMS)))

    def dependency_version(self, package: str, project: Path) -> str | None:
        entries = Project(project).names([]).requirements
        own = [each for each in entries if key_of(each.package) == key_of(package)]
        if all(each.is_locked for each in own):
            return None
        return (max(own, key=lambda each: each.is_locked).version or "*").removeprefix("==")

    @contextmanager
    def _opened(
        self, path: str, scope: ApiScope
    ) -> Iterator[tuple[ApiAnswer, "_Modules", list[str]]]:
        """With the parts of the path as code spells them, or none if there is no such package."""
        if not re.fullmatch(r"\w[\w-]*(?:\.\w[\w-]*)*", path, re.ASCII):
            raise ApiUnavailable(f"`{path[:80]}` is not a path such as `requests.Session.get`")
        if is_built_in(path.partition(".")[0]):
            answer = ApiAnswer("Python", "{}.{}".format(*sys.version_info))
            yield answer, _Modules([Path(sysconfig.get_path("stdlib"))]), path.split(".")
            return
        name, asked = root_of(path)
        [said] = self._inventory.ask([Question(asked, True, language=self._inventory.language)])
        if said.concerns or said.existence == "unknown":
            raise ApiUnavailable(
                said.concerns[0].message if said.concerns else f"`{name}` {said.reason}"
            )
        if not said.package:
            close = tuple(each.package for each in said.nearest)
            yield ApiAnswer(name, "", (), close, f"`{name}` {said.reason}."), _Modules([]), []
            return
        names = ImportTable.of(REGISTRY).names_of(said.package) or [name.replace("-", "_")]
        parts = f"{name if name in names else names[0]}{path.removeprefix(name)}".split(".")
        declared = scope.project and self.dependency_version(said.package, scope.project)
        with self._folder(said.package, scope, declared or "") as folder:
            own = {
                n: e
                for n, e in installed_in(folder).items()
                if key_of(e.name) == key_of(said.package)
            }
            roots = sorted({each.partition(".")[0] for each in own}, key=lambda e: e[0] == "_")
            if not roots:
                raise ApiUnavailable(f"`{said.package}` has no modules of its own")
            # `Flask` is `flask` in code.
            parts[0] = parts[0] if parts[0] in roots else roots[0]
            version = next(iter(own.values())).version
            answer = ApiAnswer(said.package, version, is_dependency=bool(declared))
            yield answer, _Modules([folder]), parts

    @contextmanager
    def _folder(self, package: str, scope: ApiScope, declared: str) -> Iterator[Path]:
        project = Project(scope.project) if scope.project and not scope.version else None
        at_hand = {key_of(each.name) for each in project.installed.values()} if project else ()
        if project and project.site_packages and key_of(package) in at_hand:
            yield project.site_packages
            return
        need = Dependency(package, package, poetry_version(scope.version or declared))
        if scope.version and not need.requirement:
            raise ApiUnavailable(
                f"`{scope.version}` is not a version, nor a range such as `>=2,<3`"
            )
        try:
            with job_without_code(self._settings, self._inventory, scope.progress) as job:
                yield install(job, [need])
        except Undecided as error:
            raise ApiUnavailable(str(error)) from None


class _Modules:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._tree = cache(self._parse)
        self._members: dict[_Name, dict[str, _Name]] = {}
        self._open: set[_Name] = set()

    def members(self, owner: _Name) -> dict[str, _Name]:
        if owner not in self._members:
            members = self._members[owner] = {}
            if owner.node is None:
                members |= {name: _Name(f"{owner.module}.{name}") for name in self._inner(owner)}
            node = owner.node or self._tree(owner.module)
            for base in node.bases[::-1] if isinstance(node, ast.ClassDef) else ():
                members |= self._inherited(owner, self._named(owner.module, base))
            if isinstance(node, ast.ClassDef | ast.Module):
                self._bind(owner, node.body, members)
            if "__getattr__" in members or not (members or isinstance(node, ast.ClassDef)):
                self._open.add(owner)
        return self._members[owner]

    def is_open(self, owner: _Name) -> bool:
        """Whether it may have members that cannot be read, as compiled code has."""
        return owner in self._open

    def followed(self, name: _Name) -> _Name:
        """Through re-exports, to the definition."""
        for _ in range(_DEEPEST):
            if not isinstance(alias := name.node, ast.alias):
                break
            if self._file(inner := f"{name.module}.{alias.name}") and self.members(
                _Name(name.module)
            ).get(alias.name) in (name, None):
                return _Name(inner)
            name = self.members(_Name(name.module)).get(alias.name, name)
        return name

    def items(self, path: str, owner: _Name, depth: int) -> Iterator[ApiItem]:
        """The public members, less what a module imports from other packages for its own use."""
        root = owner.module.partition(".")[0]
        public = [
            (f"{path}.{name}", self.followed(member))
            for name, member in self.members(owner).items()
            if name == "__init__" or not name.startswith("_")
            if owner.node or root in member.module.partition(".")[0]
        ]
        yield from (_item(*each, is_member=owner.node is not None) for each in public)
        for inner, member in public if depth > 1 else ():
            if isinstance(member.node, ast.ClassDef) or member == _Name(inner):
                yield from self.items(inner, member, depth - 1)

    def _bind(self, owner: _Name, body: Sequence[ast.AST], members: dict[str, _Name]) -> None:
        for node in body:
            if isinstance(node, (*_Function, ast.ClassDef)):
                is_setter = any(ast.unparse(each).endswith("etter") for each in node.decorator_list)
                members |= {} if is_setter else {node.name: _Name(owner.module, node)}
                if owner.node and node.name == "__init__":
                    members |= {
                        n: _Name(owner.module, e) for n, e in _fields(node) if n not in members
                    }
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for name in (each for each in ast.walk(target) if isinstance(each, ast.Name)):
                        members.setdefault(name.id, _Name(owner.module, node))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                members |= self._imported(owner, node)
            elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
                self._bind(owner, [*ast.iter_child_nodes(node)][::-1], members)

    def _imported(self, owner: _Name, node: ast.Import | ast.ImportFrom) -> dict[str, _Name]:
        if isinstance(node, ast.Import):
            whole = ((each.asname, each.name, each.name.partition(".")[0]) for each in node.names)
            return {alias or root: _Name(name if alias else root) for alias, name, root in whole}
        file = self._file(owner.module)
        package = owner.module.split(".") + (
            ["__init__"] if file and file.stem == "__init__" else []
        )
        source = ".".join(
            [*(package[: -node.level] if node.level else ()), *filter(None, [node.module])]
        )
        if node.names[0].name == "*":
            return self._inherited(owner, _Name(source))
        return {each.asname or each.name: _Name(source, each) for each in node.names}

    def _inherited(self, owner: _Name, source: _Name | None) -> dict[str, _Name]:
        members = self.members(source) if source else {}
        if source is None or self.is_open(source):
            self._open.add(owner)
        return members

    def _named(self, module: str, base: ast.expr) -> _Name | None:
        """A base class. One of the standard library's that adds no members counts as empty."""
        name = ast.unparse(base).partition("[")[0]
        if name.rpartition(".")[2] in ("object", "Generic", "Protocol", "ABC"):
            return _Name(module, ast.parse("class Empty: ...").body[0])
        found: _Name | None = _Name(module)
        for part in name.split("."):
            member = self.members(found).get(part) if found else None
            found = member and self.followed(member)
        return found

    def _inner(self, owner: _Name) -> list[str]:
        files = (
            f for each in self._folders for f in each.joinpath(*owner.module.split(".")).glob("*")
        )
        names = (each.name.partition(".")[0] for each in files if each.suffix or each.is_dir())
        return sorted({name for name in names if name.isidentifier() and not name.startswith("__")})

    def _file(self, module: str) -> Path | None:
        endings = ("/__init__.pyi", "/__init__.py", ".pyi", ".py")
        files = (
            each / (module.replace(".", "/") + end) for each in self._folders for end in endings
        )
        return next(filter(Path.is_file, files), None)

    def _parse(self, module: str) -> ast.Module | None:
        if not (file := self._file(module)):
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(file.read_bytes())
        except (SyntaxError, ValueError, RecursionError):
            return None


def _fields(initialiser: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.walk(initialiser):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
            yield from [(node.attr, node)] if isinstance(node.ctx, ast.Store) else ()


def _item(path: str, name: _Name, *, is_member: bool = False) -> ApiItem:
    node, last = name.node, path.rpartition(".")[2]
    if not isinstance(node, (*_Function, ast.ClassDef)):
        typed = f"{last}: {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
        return ApiItem(path, "module" if node is None else "attribute", typed)
    marks = [ast.unparse(each) for each in node.decorator_list]
    deprecated = next((each.partition("(")[2][:-1] for each in marks if "deprecated" in each), None)
    words = (ast.get_docstring(node) or "").partition("\n\n")[0].split()
    doc = re.split(r"(?<=\.) ", " ".join(words))[0]
    if isinstance(node, ast.ClassDef):
        bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
        return ApiItem(path, "class", f"class {last}{bases}", (), deprecated, doc)
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    is_member = is_member or any(each.arg in ("self", "cls") for each in node.args.args[:1])
    kind = "property" if "property" in "".join(marks) else "method" if is_member else "function"
    signature = f"{keyword} {last}({ast.unparse(node.args)}){returns}"
    return ApiItem(path, kind, signature, (), deprecated, doc)

"""A package's API, as the compiler reads it from the package's types."""

import json
import re
import shutil
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from guardrail._answers import Question
from guardrail._artifacts import Artifact, Subject
from guardrail._settings import Settings
from guardrail.gates import Budget, Undecided, lease
from guardrail.inventory import Inventory
from guardrail.languages._api import ApiAnswer, ApiItem, ApiScope, ApiUnavailable
from guardrail.languages._checker import File, Job, Source
from guardrail.languages._inspector import inspect
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript._names import SYNTAX, is_built_in
from guardrail.languages.javascript.project._project import Folder
from guardrail.languages.javascript.project._specs import is_valid, package_of, types_of
from guardrail.languages.javascript.tsc._gate import write_config
from guardrail.languages.javascript.tsc._packages import Environment, compiler_for, facts_of

_SCRIPT = Path(__file__).with_name("members.mjs")
_FILE = "module.ts"
_SENTENCE = re.compile(r".*?(?:[.!?](?=\s)|\n\n|\Z)", re.DOTALL)


class TypeScriptApi:
    def __init__(self, settings: Settings, inventory: Inventory) -> None:
        self._settings, self._inventory = settings, inventory

    def look_up(self, path: str, scope: ApiScope) -> ApiAnswer:
        module = self._module_of(path, scope.project)
        return self._answer(module, path[len(module) :].split(".")[1:], scope, depth=1)

    def every_item(self, package: str, scope: ApiScope) -> ApiAnswer:
        return self._answer(package, [], scope, depth=2)

    def dependency_version(self, package: str, project: Path) -> str | None:
        folder = Folder.at(project.absolute(), {})
        if not (declared := [each for each in folder.declared if each.package == package]):
            return None
        installed = (facts_of(s / package)[1] for s in folder.stores if (s / package).is_dir())
        locked = (each.version for each in folder.locked if each.package == package)
        return next(installed, None) or next(locked, None) or declared[0].version or "*"

    def _module_of(self, path: str, project: Path | None) -> str:
        """A name may have dots, as in `socket.io.Server`. The longest that is known is meant."""
        last = path.rfind("/") + 1
        heads = [path[:at] for at in range(last + 1, len(path)) if path[at] == "."] + [path]
        if package_of(path) != path:
            return heads[0]
        for head in reversed(heads):
            is_declared = project and self.dependency_version(head, project)
            if is_declared or is_built_in(head) or self._inventory.registry.is_starter(head):
                return head
        answers = (self._inventory.ask([Question(h, language=SIGNS.name)])[0] for h in heads)
        return next((each.question.name for each in answers if each.package), heads[0])

    def _answer(self, module: str, names: list[str], scope: ApiScope, depth: int) -> ApiAnswer:
        package, text = package_of(module), f"import * as m from {json.dumps(module)};"
        if not (is_valid(package) or is_built_in(module)):
            return ApiAnswer(package, "")
        source = Artifact("source", text, language=SIGNS.name)
        manifest = json.dumps({"dependencies": {package: scope.version or "*"}})
        listed = [] if is_built_in(module) else [Artifact("manifest", manifest)]
        subject = Subject((source, *listed), None if scope.version else scope.project)
        inspection = inspect(SYNTAX, subject, self._inventory.ask)
        for answer in inspection.answers:
            if answer.existence == "absent":
                return ApiAnswer(package, "", suggestions=tuple(n.package for n in answer.nearest))
            if answer.existence == "unknown":
                raise ApiUnavailable(f"`{package}` {answer.reason}")
            if refusal := next((c for c in answer.concerns if c.rule != "look-alike"), None):
                raise ApiUnavailable(refusal.message)
        settings = self._settings
        budget = Budget(settings.gate_timeout, settings.gate_memory_mb, None, scope.progress)
        try:
            with lease(settings, budget) as workspace:
                root, files = workspace.emptied("code"), [File(_FILE, source, Source(text, ".ts"))]
                job = Job(settings, self._inventory, inspection, budget, workspace, root, files)
                version, said = _read(job, package, [str(depth), *names])
        except Undecided as error:
            raise ApiUnavailable(str(error)) from None
        close = get_close_matches(names[said["found"]], said["siblings"]) if "found" in said else ()
        return ApiAnswer(
            package,
            version,
            tuple(_item(module, each) for each in said.get("items", ())),
            tuple(".".join([module, *names[: said["found"]], name]) for name in close),
            is_dependency=bool(scope.project and self.dependency_version(package, scope.project)),
        )


def _read(job: Job, package: str, arguments: list[str]) -> tuple[str, dict[str, Any]]:
    if not (found := shutil.which("node")):
        raise Undecided("Node.js is not installed, and the compiler's API needs it")
    # A version manager keeps Node under the user's home, which the sandbox hides.
    node = Path(found).resolve()
    compiler, environment = compiler_for(job), Environment(job)
    (job.root / _FILE).write_text(job.files[0].source.text)
    script, config = shutil.copy(_SCRIPT, job.root), write_config(job, compiler, [_FILE])
    argv = [node, script, compiler.store, compiler.program, config, job.root / _FILE, *arguments]

    def ask() -> dict[str, Any]:
        if problem := next((each.message for each in environment.unsafe()), environment.problem):
            raise Undecided(problem)
        readable = [node, node.parents[1] / "lib", compiler.store, *environment.stores]
        done = job.run(argv, readable=readable)
        if done.code:
            cause = re.search(r"^\w*Error.*", done.stderr, re.MULTILINE)
            raise Undecided(f"the compiler failed: {cause[0] if cause else done.code}")
        return dict(json.loads(done.stdout))

    said = ask()
    if "isUntyped" in said and environment.add_types([package]):
        said = ask()
    if "isUntyped" in said:
        raise Undecided(f"there are no types for this module of `{package}`")
    folder = environment.folders.get(package) or environment.folders.get(types_of(package))
    return facts_of(folder or compiler.store / "@types" / "node")[1], said


def _item(module: str, said: dict[str, Any]) -> ApiItem:
    sentence = _SENTENCE.match(said["doc"])
    return ApiItem(
        ".".join([module, *said["path"]]),
        said["kind"] if said["path"] else "module",
        said["signature"],
        deprecated=said["deprecated"],
        doc=" ".join(sentence[0].split()) if sentence else "",
    )

"""The `tsc` gate: links the packages that the code imports, and runs the compiler on it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from guardrail._artifacts import Artifact
from guardrail.gates import Undecided
from guardrail.languages._checker import Checked, Checker, Diagnostic, File, Job, Source
from guardrail.languages._trees import walk
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.project._specs import package_of
from guardrail.languages.javascript.reading._syntax import code_of, has_jsx_grammar, parse
from guardrail.languages.javascript.tsc import _packages
from guardrail.languages.javascript.tsc._diagnostics import Error, Judge, errors_in, syntax_error
from guardrail.languages.javascript.tsc._packages import Compiler, Environment

if TYPE_CHECKING:
    from guardrail.languages._runner import Runtime

# As loose as the compiler goes, but for `noImplicitAny`, which tells of a package with no types.
_OPTIONS = {
    "noEmit": True,
    "allowJs": True,
    "checkJs": True,
    "skipLibCheck": True,
    "strict": False,
    "module": "preserve",
    "moduleResolution": "bundler",
    "moduleDetection": "force",
    "target": "esnext",
    "jsx": "preserve",
    "noImplicitAny": True,
    "types": ["node"],
    "experimentalDecorators": True,
    "allowImportingTsExtensions": True,
}
# The compiler stops after any syntax error. Its error about this file shows that it went on.
_WITNESS = "guardrail-witness.ts"
_CONFIG = "guardrail-tsconfig.json"
_SUPPRESSION = re.compile(r"@ts-(?=ignore|nocheck|expect-error)", re.IGNORECASE)
_TYPESCRIPT = re.compile(
    r"type|declare|abstract|implements|\w*type_(?:annotation|arguments|parameters)|internal_module"
    r"|(?:interface|enum)_declaration|(?:as|satisfies|non_null)_expression|optional_parameter"
    r"|accessibility_modifier|readonly|import_require_clause|import_alias|function_signature"
)


def source_of(artifact: Artifact, _: Sequence[File]) -> Source:
    """In a TypeScript file `require` gives `any`, so code without types is read as JavaScript."""
    path = artifact.path or ""
    script = parse(code_of(artifact.text, path), path)
    is_users = artifact.on_disk and artifact.before is None
    code = script.text if is_users else _SUPPRESSION.sub("    ", script.text)
    suffix = Path(path).suffix
    if suffix in (".ts", ".mts", ".cts", ".tsx") or any(
        _TYPESCRIPT.fullmatch(node.type) for node in walk(script.root)
    ):
        plain = suffix if suffix in (".mts", ".cts") else ".ts"
        return Source(code, ".tsx" if has_jsx_grammar(script) else plain)
    return Source(code, suffix if suffix in (".js", ".mjs", ".cjs") else ".jsx")


def _check(job: Job) -> Checked:
    compiler, environment = _packages.compiler_for(job), Environment(job)
    details = {"tsc": _packages.facts_of(compiler.store / "typescript")[1]}
    if unsafe := environment.unsafe():
        return Checked(unsafe, details=details)
    broken, errors = _compile(job, compiler, environment)
    judge = Judge(job, compiler, environment)
    untyped = {package_of(name) for error in errors if (name := judge.untyped_module(error))}
    if environment.add_types(untyped):
        errors = _compile(job, compiler, environment)[1]
    found = [*broken, *filter(None, map(judge.rule_on, errors)), *environment.unsafe()]
    doubts = [environment.problem] if environment.problem else []
    return Checked(found, doubts, details={**details, "packages": environment.versions()})


def write_config(job: Job, compiler: Compiler, files: Sequence[str]) -> Path:
    options = {**_OPTIONS, "typeRoots": [str(compiler.store / "@types")]}
    (job.root / _CONFIG).write_text(json.dumps({"compilerOptions": options, "files": files}))
    return job.root / _CONFIG


def _compile(
    job: Job, compiler: Compiler, environment: Environment
) -> tuple[list[Diagnostic], list[Error]]:
    """The first syntax error of each file, and the other errors once those files are emptied."""
    files = {file.path: file for file in job.files}
    config = write_config(job, compiler, [_WITNESS, *files])
    (job.root / _WITNESS).write_text("Math.witness;")
    argv: list[str | Path] = [compiler.program, "--project", config, "--pretty", "false"]
    broken: dict[str, Error] = {}
    while True:
        done = job.run(argv, readable=[compiler.store, *environment.stores])
        errors = errors_in(done.stdout)
        if any(error.path == _WITNESS for error in errors):
            ours = (syntax_error(e, files[path]) for path, e in broken.items() if path in files)
            return list(ours), [error for error in errors if error.path in files]
        first = {error.path: error for error in reversed(errors) if error.path not in broken}
        if not first or any(".." in path or "node_modules" in path for path in first):
            said = (done.stdout or done.stderr).strip().partition("\n")[0]
            raise Undecided(f"tsc stopped before it checked the code: {said or done.code}")
        for path in first:
            (job.root / path).write_text("export {};")
        broken |= first


def _runtime() -> "Runtime":
    from guardrail.languages.javascript._runtime import RUNTIME

    return RUNTIME


CHECKER = Checker(SIGNS, source_of, _check, _packages.tools, _runtime, _packages.install)

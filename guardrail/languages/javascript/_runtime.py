"""Runs JavaScript with Node and its test runner. TypeScript is compiled first."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from tree_sitter import Node

from guardrail._artifacts import Artifact
from guardrail.gates import Undecided
from guardrail.gates._runs import Dialect, Stage
from guardrail.languages._checker import Job, Source
from guardrail.languages._runner import Launch, Outline, Runtime, stand_ins
from guardrail.languages._trees import text_of, walk
from guardrail.languages.javascript.reading._syntax import parse
from guardrail.languages.javascript.tsc._diagnostics import errors_in
from guardrail.languages.javascript.tsc._gate import source_of
from guardrail.languages.javascript.tsc._packages import Environment, compiler_for

_DRIVER = Path(__file__).with_name("data") / "driver.mjs"
_NO_NODE = "Node.js is not installed, and it is needed to run the code"
_RELATIVE = re.compile(r"""(?:\bfrom |\b(?:require|import)\(?\s*)["'](\.\.?/[^"'\n]*|\.\.?)["']""")
_TYPESCRIPT = re.compile(r"(?<!\.d)\.([cm]?)ts$")
_ENDINGS = ("", ".js", ".json", "/index.js")
_EMIT = {
    **dict.fromkeys(("noCheck", "noResolve", "rewriteRelativeImportExtensions"), True),
    "module": "preserve",
    "target": "es2022",
    "types": [],
    "experimentalDecorators": True,
}
_RUNS_NOTHING = re.compile(
    r"""\w+_(?:declaration|signature)|(?:import|export|empty)_statement|comment|hash_bang_line"""
)
# module.exports = { add };
_EXPORTS = re.compile(r"""["']use strict|(?:module\.)?exports\b|\w+\.prototype\.|namespace """)


def _error_in(stderr: str) -> str:
    if found := re.search(r"heap out of memory|Fatal (?:process out|JavaScript invalid)", stderr):
        return f"RangeError: {found[0]}"
    # Node signs off with its version after an error that nothing caught.
    before, signed, _ = stderr.rpartition("\nNode.js v")
    last = re.split(r"(?m)^ *\^+$", before)[-1].strip()
    found = re.search(r"^(?:\w*Error|DOMException)\b.*", last, re.MULTILINE)
    return (found[0] if found else f"thrown: {last}") if signed else ""


_DIALECT = Dialect(
    _error_in,
    subclasses={
        "deviation": r"^AssertionError",
        "physical-constraint": r"call stack size|out of memory|allocation failed|Invalid string len"
        r"|Fatal (?:process|JavaScript)",
        "external-source": r"export named|Named export|not defined by \"exports\""
        r"|no exported member|^fabricated-api: .*(?:[Mm]odule|import)",
        "identity": r"^ReferenceError|is not a (?:function|constructor)|^fabricated-api",
        "structure-access": r"Cannot (?:read|set) propert|Cannot destructure|outside the bounds",
        "calculation-boundary": r"Invalid array length|BigInt too big|Maximum BigInt",
        "data-compliance": r"^(?:Type|Range|URI)Error|^SyntaxError.*(?:JSON|BigInt)",
        "syntax": r"^SyntaxError|^build-error",
    },
    reads=r"\bstdin\b|\bargv\b|readFileSync\(\s*0|\b(?:parseArgs|commander|yargs|inquirer)\b",
    wants=r"process\.env\b|\bfetch\(|\bhttps?\.(?:get|request)\(|\.connect\(|\bWebSocket\b"
    r"""|["'](?:axios|got|undici|node-fetch|mongoose|mongodb|pg|mysql2?|redis|openai|puppeteer)["']""",
    waits=r"\.(?:listen|watch|watchFile|bind)\(|\bset(?:Interval|Timeout)\b",
    unavailable=r"Cannot find (?:module|package)|ES module scope|outside a module|ERR_REQUIRE_"
    r"|require\(\) (?:of|cannot be used)|No such built-in|bindings file|Unknown file extension"
    r"|^ReferenceError: (?:document|window|navigator|localStorage|alert|prompt|Deno|Bun|\$|React"
    r"|self|location|WebSocket|XMLHttpRequest|HTML\w+|requestAnimationFrame) is",
)


def _source_of(artifact: Artifact) -> Source:
    """The checker takes any code for JSX, which Node cannot read."""
    source = source_of(artifact, ())
    if source.suffix.endswith("x") and not (artifact.path or "").endswith("x"):
        has_jsx = any(node.type.startswith("jsx") for node in walk(parse(source.text).root))
        return source if has_jsx else source._replace(suffix=source.suffix[:-1])
    return source


def _outline(text: str) -> Outline:
    statements = parse(text).root.named_children
    declared = [pair for each in statements for pair in _declared(each)]
    defined = {name for name, node in declared if re.search("function|class", node.type)}
    bodies = (node.child_by_field_name("body") for _, node in declared if "class" in node.type)
    members = (each for body in bodies if body for each in body.named_children)
    defined |= {text_of(each.child_by_field_name("name")) for each in members} - {"constructor"}
    defined |= set(re.findall(r"\bexports\.([\w$]+) =", text))
    return Outline(
        frozenset(defined),
        frozenset(name for name, _ in declared),
        acts=any(
            not (_RUNS_NOTHING.fullmatch(e.type) or _EXPORTS.match(text_of(e))) for e in statements
        ),
        is_main=bool(re.search(r"\A#!|require\.main ===? module|import\.meta\.main", text)),
        has_tests=bool(re.search(r"""["']node:test["']|^(?:describe|test|it)\(["']""", text, re.M)),
    )


def _declared(statement: Node) -> Iterator[tuple[str, Node]]:
    """Each name, with what it stands for."""
    statement = statement.child_by_field_name("declaration") or statement
    if statement.type == "import_statement":
        clause = text_of(statement).partition(" from ")[0]
        names = re.findall(r"[\w$]+\b(?! as )", clause)
        yield from ((name, statement) for name in names if name not in ("import", "as", "type"))
    elif statement.type in ("lexical_declaration", "variable_declaration"):
        for each in statement.named_children:
            value = each.child_by_field_name("value") or each
            names = re.findall(r"[\w$]+\b(?!:)", text_of(each.child_by_field_name("name")))
            yield from ((name, value) for name in names)
    elif statement.type.endswith("_declaration"):
        yield text_of(statement.child_by_field_name("name")), statement


def _launch(job: Job, code: str | None, tests: Sequence[str]) -> Launch:
    if not (found := shutil.which("node")):
        raise Undecided(_NO_NODE, "unavailable")
    if any(path.endswith("x") for path in (code or "", *tests)):
        raise Undecided("JSX cannot be run without a build")
    node = Path(found).resolve()
    _compile(job)
    if code:
        _open_up(job.root / _compiled(code))
    paths = [*map(_compiled, tests)]
    for link, target in stand_ins(job, code, paths, _RELATIVE, _ENDINGS):
        link = link if link.suffix in (".js", ".mjs", ".cjs") else Path(f"{link}.js")
        if not link.is_symlink():
            link.symlink_to(job.root / _compiled(target))
    for path in (each for each in tests if _TYPESCRIPT.search(each)):
        _spell_out_imports(job.root / _compiled(path))
    environment = Environment(job)
    stores = [*environment.stores, *_projects_packages(job)]
    return Launch(
        lambda path: [node, job.root / _compiled(path)],
        [node, f"--test-reporter={_DRIVER.as_uri()}", _DRIVER],
        [node, _DRIVER, *stores],
        [node.parent],
        {"GUARDRAIL_ROOT": str(job.root)},
        environment.locked(),
    )


def _compiled(path: str) -> str:
    return _TYPESCRIPT.sub(r".\1js", path)


def _compile(job: Job) -> None:
    paths = [e.relative_to(job.root).as_posix() for e in job.root.rglob("*ts") if e.is_file()]
    if not (paths := [path for path in paths if _TYPESCRIPT.search(path)]):
        return
    compiler, config = compiler_for(job), "guardrail-tsconfig.json"
    job.write(config, json.dumps({"compilerOptions": _EMIT, "files": paths}))
    stage = Stage(
        job.workspace, job.budget, _DIALECT, [compiler.store], cwd=job.root, writable=[job.root]
    )
    done = stage.start([compiler.program, "-p", config, "--pretty", "false"], job.budget.left)
    if not all((job.root / _compiled(path)).is_file() for path in paths):
        raise Undecided(f"tsc wrote no JavaScript: {(done.stdout or done.stderr).strip()[:200]}")
    for path in paths:
        _spell_out_imports(job.root / _compiled(path))
    # tsc writes something even for a file that it cannot parse.
    for path in {error.path for error in errors_in(done.stdout)}.intersection(paths):
        shutil.copyfile(job.root / path, job.root / _compiled(path))


def _spell_out_imports(file: Path) -> None:
    """TypeScript lets `import "./math"` do without the ending that Node wants."""

    def whole(found: re.Match[str]) -> str:
        ending = next((e for e in _ENDINGS if (file.parent / (found[1] + e)).is_file()), "")
        return found[0][:-1] + ending + found[0][-1]

    file.write_text(_RELATIVE.sub(whole, file.read_text("utf-8", "replace")), "utf-8")


def _open_up(file: Path) -> None:
    """Lets the driver and the tests reach its top-level names, whatever it exports."""
    text = file.read_text("utf-8", "replace")
    statements = parse(text).root.named_children
    own = (e for e in statements if e.type != "import_statement")
    names = {name: each for each in own for name, _ in _declared(each) if name.isidentifier()}
    listed = ", ".join(names)
    lines = [f'globalThis[Symbol.for("guardrail.names")] = {{ {listed} }};']
    if any(each.type in ("import_statement", "export_statement") for each in statements):
        has_exports = any(text_of(e) != "export {};" and "export" in e.type for e in statements)
        lines += [] if has_exports else [f"export {{ {listed} }};"]
    elif not re.search(r"\bexports\b", text):
        lines.append(f'if (typeof module === "object") module.exports = {{ {listed} }};')
    file.write_text("\n;".join([text, *lines]), "utf-8")


def _projects_packages(job: Job) -> list[Path]:
    """Its other files and its tests import more than the code under check does."""
    project = job.inspection.subject.project
    if not project or not (store := project / "node_modules").is_dir() or store.is_symlink():
        return []
    for package in (*store.glob("[!.@]*"), *store.glob("@*/*")):
        link = job.root / package.relative_to(project)
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(package.resolve())
    return [store.resolve()]


RUNTIME = Runtime(
    _DIALECT,
    _outline,
    re.compile(r"(?:(?:^|/)(?:test/.*|test(?:-[^/]*)?)|[._-](?:test|spec))(?<!\.d)\.[cm]?[jt]sx?$"),
    _launch,
    _source_of,
    # Object.groupBy is not a function
    too_new=r"\b[A-Z]\w+\.\w+ is not a function|module 'node:"
    r"|\.(?:union|intersection|\w*[dD]ifference|is\w+Of|isDisjointFrom) is not a function",
    isolates_files=True,
)

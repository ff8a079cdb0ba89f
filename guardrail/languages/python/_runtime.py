"""Runs Python: in a virtual environment made for the run, with pytest for its tests."""

import re
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from tree_sitter import Node

from guardrail.gates import Undecided
from guardrail.gates._runs import Argv, Dialect
from guardrail.languages._checker import Job
from guardrail.languages._runner import Launch, Outline, Runtime
from guardrail.languages._trees import text_of
from guardrail.languages.python._project import installed_in
from guardrail.languages.python._source import parse
from guardrail.languages.python._ty import packages_for, source_of

_DRIVER = Path(__file__).with_name("data") / "driver.py"
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "colorama")
_DEFINITIONS = ("function_definition", "class_definition")
_RUNS_NOTHING = re.compile(r"comment|\w*import\w*|\w+_definition|type_alias_statement")
_MAIN = re.compile(r"""^if __name__ ?== ?["']__main__["']""", re.MULTILINE)
_TESTS = re.compile(r"^(?:(?:async )?def test_\w*\(|class Test\w*:|class .*TestCase\))", re.M)


def _error_in(stderr: str) -> str:
    """The first line that is not indented, after the last frame; or a missing package behind it."""
    if missing := re.search(r"^ModuleNotFoundError: .*", stderr, re.MULTILINE):
        return missing[0]
    _, frame, rest = stderr.rpartition('  File "')
    found = re.search(r"^(?:\w+\.)*(\w+(?::.*|$))", rest.partition("\n")[2], re.MULTILINE)
    return found[1] if frame and found else ""


_DIALECT = Dialect(
    _error_in,
    # CodeHalu goes by the exception's own name, so a subclass of one of these has no class.
    subclasses={
        "data-compliance": r"^(?:Type|Value|ZeroDivision)Error\b",
        "structure-access": r"^(?:Index|Key)Error\b",
        "external-source": r"^(?:Import|ModuleNotFound)Error\b"
        r"|^fabricated-api: .*(?:import|no member)",
        "identity": r"^(?:Name|Attribute|UnboundLocal)Error\b|^fabricated-api|not defined|imported",
        "physical-constraint": r"^(?:Recursion|Memory)Error\b",
        "calculation-boundary": r"^(?:OverflowError|StopIteration)\b",
        "deviation": r"^(?:AssertionError|Failed)\b",
        "syntax": r"^(?:Syntax|Indentation|Tab)Error\b|^build-error",
    },
    reads=r"(?<![\w.])input\b(?=[(),])|\bstdin\b|\bargv\b|\b(?:argparse|fileinput|getpass|click|typer)\b"
    r"|\bopen\(0\b",
    wants=r"\b(?:environ|getenv|urlopen|create_connection)\b|\.connect\(\(|https?://\S*[\"']\s*[,)\n]"
    r"|(?:import|from) (?:requests|httpx|aiohttp|smtplib|ftplib|boto3|openai|anthropic|redis"
    r"|psycopg2?|pymongo|mysql|selenium|tkinter|turtle|pygame|curses|PyQt\d|PySide\d)\b",
    waits=r"serve_forever|run_forever|start_server|\.(?:listen|accept|mainloop|pause|serve)\("
    r"|\b(?:app|uvicorn|web)\.run|\bsleep\(|KeyboardInterrupt",
    unavailable=r"^ModuleNotFoundError: No module named '\w+'|\.so\b.*: |ZoneInfoNotFound"
    r"|^PackageNotFoundError|relative import|^ImportError: (?!cannot import name)",
)


def _outline(text: str) -> Outline:
    statements = parse(text).root.named_children
    return Outline(
        defined=frozenset(name for each in statements for name in _defined(each)),
        bound=frozenset(name for each in statements for name in _bound(each)),
        acts=any(map(_acts, statements)),
        is_main=bool(_MAIN.search(text)),
        has_tests=bool(_TESTS.search(text)),
        has_examples=bool(re.search(r"^\s+>>> ", text, re.MULTILINE)),
    )


def _defined(node: Node) -> Iterator[str]:
    node = node.child_by_field_name("definition") or node
    if node.type in _DEFINITIONS:
        yield text_of(node.child_by_field_name("name"))
    if node.type == "class_definition" and (body := node.child_by_field_name("body")):
        yield from (name for e in body.named_children for name in _defined(e) if name[:2] != "__")
    if found := re.match(r"(\w+) = lambda\b", text_of(node)):
        yield found[1]


def _bound(node: Node) -> list[str]:
    node = node.child_by_field_name("definition") or node
    if node.type in _DEFINITIONS:
        return [text_of(node.child_by_field_name("name"))]
    if "import" in node.type:
        return re.findall(r"\w+", text_of(node).partition("import")[2])
    assigned = re.match(r"([\w, ]+)(?::[^=\n]+)?=(?!=)", text_of(node))
    return re.findall(r"\w+", assigned[1]) if assigned else []


def _acts(node: Node) -> bool:
    is_idle = node.type == "expression_statement" and node.children[0].type == "string"
    is_constant = node.type == "expression_statement" and node.children[0].type == "assignment"
    return not (is_idle or is_constant or _RUNS_NOTHING.fullmatch(node.type))


def _launch(job: Job, _code: str | None, tests: Sequence[str]) -> Launch:
    own, fetched, _, _ = packages_for(job)
    python, library = _interpreter(own)
    prefix = job.workspace.emptied("python")
    site = prefix / ("Lib" if sys.platform == "win32" else f"lib/{library.name}") / "site-packages"
    site.mkdir(parents=True)
    config = f"home = {python.parent}\ninclude-system-site-packages = false\n"
    (prefix / "pyvenv.cfg").write_text(config, encoding="utf-8")
    (program := prefix / "bin" / "python").parent.mkdir()
    for link in (program, program.with_name("python3")):
        link.symlink_to(python)
    folders = [each for each in (own, fetched) if each]
    lines = [str(job.root), str(job.root / "src")]
    lines += [f"import site; site.addsitedir({str(each)!r})" for each in folders]
    ours = [] if not tests or any((e / "_pytest").is_dir() for e in folders) else _pytest()
    (prefix / "pytest").mkdir()
    for each in ours:
        (prefix / "pytest" / each.name).symlink_to(each)
    (site / "packages.pth").write_text("\n".join([*lines, str(prefix / "pytest")]), "utf-8")
    # Or the code's file of this name would run before the driver.
    (site / "sitecustomize.py").touch()

    def start(path: str) -> Argv:
        module, top = job.root / path.removesuffix(".py"), (job.root / path).parent
        while (top / "__init__.py").exists() and top != job.root:
            top = top.parent
        if top != module.parent and top in (job.root, job.root / "src"):
            return [program, "-m", ".".join(module.relative_to(top).parts)]
        return [program, job.root / path]

    env = {"PYTHONUTF8": "1", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    versions = {e.name: e.version for e in installed_in(fetched).values()} if fetched else {}
    return Launch(
        start,
        [program, _DRIVER],
        [python, library.parent, prefix, _DRIVER, *folders, *ours],
        [program.parent],
        {**env, "GUARDRAIL_ROOT": str(job.root), "MPLBACKEND": "agg"},
        versions,
    )


def _interpreter(site_packages: Path | None) -> tuple[Path, Path]:
    """That of the project's environment, or else our own; and its standard library."""
    if site_packages:
        python = (site_packages.parents[2] / "bin" / "python").resolve()
        library = python.parent.parent / "lib" / site_packages.parent.name
        if python.name.startswith("python") and python.is_file() and (library / "os.py").is_file():
            return python, library
    return Path(sys.executable).resolve(), Path(re.__file__).resolve().parents[1]


def _pytest() -> list[Path]:
    """Its modules alone, so that the code sees nothing else that is installed beside Guardrail."""
    if not find_spec("_pytest"):
        advice = "install Guardrail's `python` extra, or pytest in the project's environment"
        raise Undecided(f"pytest is not installed: {advice}", "unavailable")
    files = (Path(spec.origin) for spec in map(find_spec, _PYTEST) if spec and spec.origin)
    return [file.parent if file.stem == "__init__" else file for file in files]


RUNTIME = Runtime(
    _DIALECT,
    _outline,
    re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$"),
    _launch,
    lambda artifact: source_of(artifact, ()),
    too_new=r"cannot import name .* \(/|from '\w+' \(unknown location"
    r"|module '(?!block_)[\w.]+' has no attr",
)

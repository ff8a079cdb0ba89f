"""Calls functions, or runs tests or examples, inside the sandbox. gates/_runs.py has the protocol.

It runs on the project's own Python, which may be as old as 3.8.
"""

from __future__ import annotations

import _thread
import builtins
import importlib.util
import json
import os
import re
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

ROOT, LOADING = os.environ["GUARDRAIL_ROOT"], "loading the code"
request = json.loads(Path(os.environ["GUARDRAIL_REQUEST"]).read_bytes())
Path(os.environ.pop("GUARDRAIL_REQUEST")).unlink()
channel, skipped = os.fdopen(os.dup(1), "w", encoding="utf-8"), set(request["skip"])
# Taken now, since a test may replace any of them with a mock.
encode, leave, stdout, parent = json.JSONEncoder().encode, os._exit, sys.stdout, os.getpid()
now, sleep, process_id = time.monotonic, time.sleep, os.getpid
tests = [str(Path(ROOT, path)) for path in request.get("tests", ())]
started = now()


def tell(**event: Any) -> None:
    global started
    if "start" in event:
        started = now()
    if process_id() != parent:
        leave(0)
    if not stdout.closed:
        stdout.flush()
    channel.write(request["mark"] + encode(event) + "\n")
    channel.flush()


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [e for e in traceback.extract_tb(error.__traceback__) if e.filename.startswith(ROOT)]


def described(error: BaseException) -> dict[str, Any]:
    if isinstance(error.__context__, ModuleNotFoundError):
        error = error.__context__
    said = f"{type(error).__name__}: {error}".rstrip(": ")
    return {"error": said, "trace": "".join(traceback.format_list(own_frames(error)[-4:])) + said}


def attempt(name: str, work: Callable[..., dict[str, Any]], *arguments: Any) -> None:
    if name not in skipped:
        tell(start=name)
        try:
            result = work(*arguments)
        except BaseException as error:
            result = described(error)
        tell(end=name, **result)


def load(file: Path) -> ModuleType:
    folder, name = file.parent, file.stem
    while (folder / "__init__.py").exists():
        folder, name = folder.parent, f"{folder.name}.{name}"
    sys.path.insert(0, str(folder))
    sys.argv = [str(file)]
    if "." in name:
        return importlib.import_module(name)
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    return module


# Calls


def plain(value: Any) -> Any:
    """As JSON holds it. Raises TypeError for what it cannot."""
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted(map(plain, value))
    if isinstance(value, (list, tuple, range)) or type(value).__name__ == "deque":
        return [plain(each) for each in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    raise TypeError


def find(owner: Any, path: str) -> Any:
    """`Solution.add` may be a method of an instance."""
    *parts, name = re.split(r"\.|::", path)
    for part in parts:
        owner = getattr(owner, part, None)
    is_method = isinstance(owner, type) and isinstance(vars(owner).get(name), FunctionType)
    return getattr(owner() if is_method else owner, name, None)


def call(module: ModuleType, path: str, arguments: list[Any]) -> dict[str, Any]:
    function = find(module, path)
    if not callable(function):
        return {"status": "missing", "problem": f"found no function `{path}`"}
    value = function(*arguments)
    if hasattr(value, "__await__"):
        value = importlib.import_module("asyncio").run(value)
    try:
        return {"value": json.loads(encode(plain(value)))}
    except (TypeError, ValueError, RecursionError):
        return {"status": "unknown", "problem": f"gave what is not JSON ({type(value).__name__})"}


# Examples


def run_examples(module: ModuleType) -> None:
    import doctest

    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL

    def outcome(test: doctest.DocTest) -> dict[str, Any]:
        try:
            doctest.DebugRunner(verbose=False, optionflags=flags).run(test, out=len)
        except doctest.UnexpectedException as failure:
            result, is_examples_own = described(error := failure.exc_info[1]), not own_frames(error)
            return {**result, "status": "missing"} if is_examples_own else result
        except doctest.DocTestFailure as failure:
            example, got = failure.example, failure.got.strip()
            said = f"{example.source.strip()} gave {got}, not {example.want.strip()}"
            return {"error": f"AssertionError: {said}"}
        return {}

    try:
        found = doctest.DocTestFinder().find(module, "")
    except ValueError as error:
        tell(end="its examples", status="unknown", problem=f"cannot be read: {error}")
        return
    for test in (each for each in found if each.examples):
        attempt(f"the examples of {test.name.lstrip('.') or 'the module'}", outcome, test)


# Tests


def offer(module: ModuleType) -> None:
    """Tests may use the code's names as they are, or import them from a module that is missing."""
    names = {name for name in vars(module) if not name.startswith("__")}
    for name in names - set(vars(builtins)):
        setattr(builtins, name, getattr(module, name))
    for file in map(Path, tests):
        text = file.read_text("utf-8", "replace")
        for whole, parts in re.findall(r"(?m)^\s*(?:from|import) (\w+)\b(?!\.)(.*)", text):
            used = re.findall(r"\w+", parts) + re.findall(whole + r"\.(\w+)", text)
            is_meant = whole == "solution" or "import *" in parts or "import (" in parts
            is_beside = file.with_name(f"{whole}.py").exists()
            is_found = is_beside or whole in sys.modules or importlib.util.find_spec(whole)
            own = (getattr(getattr(module, e, None), "__module__", "") for e in used)
            if not is_found and (is_meant or module.__name__ in own):
                sys.modules[whole] = module


def shadow(module: ModuleType, test_module: ModuleType) -> None:
    """To a test that imports nothing of the code's, `abs` is the code's own `abs`."""

    def is_own(value: Any) -> bool:
        is_defined = isinstance(value, (FunctionType, type)) and value.__module__ == module.__name__
        return is_defined or value is module

    if not any(map(is_own, vars(test_module).values())):
        for name in (name for name, value in vars(module).items() if is_own(value)):
            if hasattr(builtins, name) and getattr(builtins, name) is not getattr(module, name):
                vars(test_module).setdefault(name, getattr(module, name))


def is_from_the_code(error: BaseException | None) -> bool:
    if error is None:
        return False
    paths = (each.filename[len(ROOT) :] for each in own_frames(error))
    is_own = any(not re.search(r"(?<![a-z])(?:conf)?test", path) for path in paths)
    return is_own or is_from_the_code(error.__context__)


def watch(main: int) -> None:
    while True:
        sleep(request["seconds"] / 25)
        if now() - started > request["seconds"] / 2:
            tell(in_test=sys._current_frames()[main].f_code.co_filename in tests)


def blamed(error: BaseException) -> dict[str, Any]:
    """Whether the test is at fault itself, or the code lacks what it uses, or it just failed."""
    error = error.__cause__ if type(error).__name__ == "CollectError" and error.__cause__ else error
    result, frames = described(error), traceback.extract_tb(error.__traceback__)
    if isinstance(error, SyntaxError):
        is_broken = error.filename in tests
    elif not own_frames(error):
        is_broken = True
    elif frames[-1].filename not in tests:
        return result
    elif isinstance(error, NameError):
        name = "".join(re.findall(r"'(\w+)'", str(error))[:1])
        is_called = re.search(rf"\b{name}[(.]", frames[-1].line or "")
        is_broken = not is_called or bool(importlib.util.find_spec(name))
    elif isinstance(error, AttributeError):
        owner = getattr(error, "obj", None)
        is_foreign = not str(getattr(owner, "__file__", "")).startswith(ROOT)
        is_broken = hasattr(owner, "assertEqual") or (isinstance(owner, ModuleType) and is_foreign)
    else:
        is_broken = False
    if is_broken:
        said = result["error"].partition("\n")[0][:200]
        return {**result, "status": "unknown", "problem": f"is broken: {said}"}
    is_name = isinstance(error, (NameError, AttributeError, ImportError))
    is_unmet = is_name and "NoneType" not in str(error)
    return {**result, "status": "missing"} if is_unmet else result


def loading(path: str | Path) -> str:
    return f"loading {os.path.relpath(path, ROOT)}"


class Plugin:
    """Tells of each file that pytest loads, and of each test that it runs."""

    def __init__(self, module: ModuleType | None) -> None:
        self.module = module
        self.result: dict[str, Any] = {}

    def pytest_collectstart(self, collector: Any) -> None:
        if type(collector).__name__ == "Module":
            tell(start=loading(collector.path))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.failed:
            tell(end=f"loading {report.nodeid}", loaded=True)

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            tell(end=loading(node.path), **blamed(call.excinfo.value))
        elif "error" not in self.result:
            self.result = blamed(call.excinfo.value)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [each for each in items if each.nodeid not in skipped]
        for test_module in {getattr(each, "module", None) for each in items}:
            if self.module and test_module:
                shadow(self.module, test_module)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.result = {"skipped": True}
        tell(start=nodeid)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        # pytest keeps the errors of a unittest.TestCase on the item.
        for raised in filter(None, [call.excinfo, *vars(item).get("_excinfo", ())]):
            is_skip = raised.typename in ("Skipped", "SkipTest", "XFailed")
            if is_skip and is_from_the_code(raised.value):
                self.result = {"status": "unknown", "problem": "was skipped by the code itself"}

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and "error" not in self.result:
            self.result = {"status": "error", "problem": "failed"}
        elif report.when == "call" and report.passed and "skipped" in self.result:
            self.result = {}

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        tell(end=nodeid, **self.result)


def import_pytest() -> ModuleType:
    """Before the code can put a module of that name in its way."""
    path, sys.path[:] = sys.path[:], [each for each in sys.path if not each.startswith(ROOT)]
    pytest = importlib.import_module("pytest")
    sys.path[:] = path
    return pytest


def run_tests(pytest: ModuleType, module: ModuleType | None) -> None:
    # Before pytest puts a skip of its own in the place of unittest's.
    pytest.hookimpl(tryfirst=True)(Plugin.pytest_runtest_makereport)
    _thread.start_new_thread(watch, (_thread.get_ident(),))
    paths = [each for each in tests if loading(each) not in skipped]
    options = ["--capture=sys", "--rootdir=.", "--continue-on-collection-errors", "--maxfail=0"]
    options += ["-qq", "--tb=no", "-p", "no:cacheprovider", "-p", "no:xdist", *paths]
    code = pytest.main(options, [Plugin(module)]) if paths else 0
    if code == pytest.ExitCode.USAGE_ERROR:
        # The project's own options may be those of a plugin that is not here.
        code = pytest.main(["-o", "addopts=", *options], [Plugin(module)])
    if code not in (0, 1, 5):
        leave(code)


def main() -> None:
    pytest, module = import_pytest() if tests else None, None
    if request["code"]:
        tell(start=LOADING)
        try:
            module = load(Path(request["code"]))
        except BaseException as error:
            tell(end=LOADING, **described(error))
            return
        tell(end=LOADING, loaded=True)
        for name, function, arguments in request.get("calls", ()):
            attempt(name, call, module, function, arguments)
        if request.get("examples"):
            run_examples(module)
        if pytest:
            offer(module)
    if pytest:
        run_tests(pytest, module)


main()
tell(done=True)
leave(0)

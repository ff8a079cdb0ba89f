"""Runs code under judgement in the sandbox, and says what became of each input or test.

A program gets a process for each input. Calls and tests go through a language's *driver*, a small
program that does many in one process. It reads a request, which is a JSON file, deletes it before
any other code runs, and writes lines of JSON that start with the request's secret `mark`:

    {"start": NAME}        an item begins, and has `seconds` from now
    {"in_test": true}      a sample of where a slow item is: in the test's own lines, or elsewhere
    {"end": NAME, ...}     with `value`; or `error` and `trace`; or a `status` and its `problem`;
                           or `skipped`; or `loaded`, for a file that is to be loaded again
    {"done": true}         nothing is left

So an item passes only by ending, whatever the code prints and however it exits. If the process
dies, the driver is started again, with the items that it is to `skip`.
"""

import json
import os
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from guardrail._settings import Settings
from guardrail.gates._codehalu import Subclass
from guardrail.gates._outcome import Interrupted, Undecided
from guardrail.gates._process import Budget, Finished
from guardrail.gates._sandbox import View, find_sandbox
from guardrail.gates._workspace import Workspace

Argv = Sequence[str | Path]
Status = Literal["ok", "error", "limit", "missing", "unknown"]

LOADING = "loading the code"
"""The item in which a driver runs the code's top level."""
_SHOWN = 400
_MOST_TIMEOUTS = 3
# An interpreter can be slow to load, whatever the limit for one input is.
_START_SECONDS = 10.0
# What the system says of a file, a network or a screen that the sandbox does not have.
_LACKING = re.compile(
    r"No such file|ENOENT|EROFS|EACCES|Read-only file system|Permission denied|Address not avail"
    r"|[Nn]etwork is unreachable|ENETUNREACH|Connection refused|ECONNREFUSED|name resolution"
    r"|getaddrinfo|EAI_AGAIN|service not known|fetch failed|failed to lookup address|\$DISPLAY"
    r"|Inappropriate ioctl|not a (?:tty|terminal)|could not find terminal|No such device"
    r"|Cannot assign requested address|unable to open database|Operation not permitted"
)


class Input(NamedTuple):
    """A run of the program or, with `function`, a call whose `arguments` are JSON values."""

    stdin: str = ""
    args: Sequence[str] = ()
    function: str = ""
    arguments: Sequence[Any] = ()

    @property
    def key(self) -> str:
        """Equal for equal inputs, whose arguments may be lists and so have no hash."""
        return json.dumps(self, sort_keys=True)


@dataclass(frozen=True, slots=True)
class Ran:
    """What became of one input or test."""

    status: Status = "ok"
    """`missing`: the code lacks what was called. `unknown`: this says nothing about the code."""
    problem: str = ""
    """A phrase that follows its name, such as "raised KeyError: 'a'"."""
    evidence: str = ""
    subclass: Subclass = "other"
    error: str = ""
    """The exception's name."""
    value: Any = None
    output: str = ""
    name: str = ""

    @property
    def has_failed(self) -> bool:
        return self.status not in ("ok", "unknown")

    def set_aside(self, why: str) -> "Ran":
        return replace(self, status="unknown", problem=why)


class Dialect(NamedTuple):
    """How to read a language's errors, and what its source shows that it needs."""

    error_in: Callable[[str], str]
    """Given what a program wrote as it died, its error as `Name: message`, or nothing."""
    subclasses: Mapping[Subclass, str]
    """A pattern for the errors, a compiler's too, of each subclass. The first match counts."""
    reads: str
    """A pattern for source that reads its input or arguments."""
    wants: str
    """For source that needs anything else from outside, such as a network or a variable."""
    waits: str
    """For source that is meant to go on running, as a server is."""
    unavailable: str = "(?!)"
    """For errors that only say that this machine lacks a package or a platform."""

    def subclass_of(self, error: str) -> Subclass:
        return next((e for e, sign in self.subclasses.items() if re.search(sign, error)), "other")

    def raised(self, error: str, evidence: str, how: str = "raised") -> Ran:
        subclass, line = self.subclass_of(error), excerpt(error.partition("\n")[0], 200)
        name = re.match(r"[\w.]*(?:::\w+)*", error)
        ran = Ran("error", f"{how} {line}", evidence, subclass, name[0] if name else "")
        if re.search(self.unavailable, error):
            return ran.set_aside(f"needs what is not here ({line})")
        if subclass == "physical-constraint":
            return replace(ran, status="limit", problem=f"ran out of resources ({line})")
        return ran


@dataclass(frozen=True, slots=True)
class Stage:
    """Where code runs."""

    workspace: Workspace
    budget: Budget
    dialect: Dialect
    readable: Sequence[Path] = ()
    programs: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path | None = None
    """Otherwise it starts in an empty folder."""
    writable: Sequence[Path] = ()
    grace: float = 0.0
    """More seconds for a program, or for a driver's loading, that has packages to import."""

    def start(
        self, argv: Argv, seconds: float, stdin: str = "", request: Mapping[str, Any] | None = None
    ) -> Finished:
        """A driver finds its request by the variable GUARDRAIL_REQUEST."""
        scratch, env = self.workspace.emptied("scratch"), dict(self.env)
        view = View(scratch, self.readable, self.writable, self.programs, self.cwd or scratch)
        budget = self.budget.within(seconds + self.grace)
        if request:
            env["GUARDRAIL_REQUEST"] = str(file := scratch / "request.json")
            file.write_text(json.dumps(request), encoding="utf-8")
            budget = replace(self.budget, is_overdue=_Laps(request["mark"], seconds, self.grace))
        finished = find_sandbox().run(argv, view, budget, env=env, stdin=stdin)
        if finished.limit == "time" and self.budget.left <= 0:
            raise self.budget.exceeded("time", "running the code")
        return finished

    def run_program(self, argv: Argv, given: Input, seconds: float) -> Ran:
        finished = self.start([*argv, *given.args], seconds, given.stdin)
        output = finished.stdout.replace("\r\n", "\n") if os.name == "nt" else finished.stdout
        if not (finished.code or finished.limit):
            return Ran(output=output, evidence=self._shown(finished.stderr))
        return replace(self.died(finished, seconds), output=output)

    def died(self, finished: Finished, seconds: float) -> Ran:
        """For a process that was stopped, or that ended when or as it should not have."""
        if finished.limit == "time":
            return Ran("limit", f"was stopped at the limit of {seconds:g} s", "", "timeout")
        if finished.limit:
            problem = f"was stopped at the limit on {finished.limit}"
            return Ran("limit", problem, "", "physical-constraint")
        ended, evidence = f"ended with exit code {finished.code}", self._shown(finished.stderr)
        if finished.code and (error := self.dialect.error_in(finished.stderr)):
            return self.dialect.raised(self._shown(error), evidence, f"{ended}:")
        return Ran("error", ended, evidence)

    def run_calls(
        self, argv: Argv, request: Mapping[str, Any], calls: Sequence[Input], seconds: float
    ) -> Iterator[Ran]:
        """One for each call. If the code cannot be loaded, that is what became of them all."""
        listed = [[str(n), each.function, each.arguments] for n, each in enumerate(calls)]
        left, last = len(calls), Ran("unknown", "was not reached")
        for ran in self.drive(argv, {**request, "calls": listed}, seconds):
            if ran.name == LOADING:
                last = replace(ran, problem=f"{ran.problem}, while the code was being loaded")
            else:
                left -= 1
                yield ran
        yield from [last] * left

    def drive(self, argv: Argv, request: Mapping[str, Any], seconds: float) -> Iterator[Ran]:
        """Each item that was not skipped, under its name. Loading is one only if it fails."""
        seen: dict[str, None] = {}
        while True:
            mark, known = secrets.token_hex(16), len(seen)
            asked = {**request, "mark": mark, "seconds": seconds, "skip": list(seen)}
            finished = self.start(argv, seconds, request=asked)
            log = _read(finished.stdout, mark)
            for output, event in log.ended:
                ran = replace(self._ended(event), name=event["end"], output=output)
                if ran.name not in seen and not event.get("loaded"):
                    seen[ran.name] = None
                    yield from () if event.get("skipped") else (ran,)
            if log.is_done:
                return
            ran = self.died(finished, seconds)
            if log.unended is None or log.unended in seen:
                last = "" if ran.error else ran.evidence.rpartition("\n")[2]
                cause = last or f"it {ran.problem}"
                raise Undecided(f"the runner stopped before it was done ({cause})")
            if finished.limit in ("memory", "output") and len(seen) > known:
                # Those before it may have used up the room.
                continue
            if ran.subclass == "timeout" and log.stays_in_test:
                ran = ran.set_aside(f"spent its {seconds:g} s in the test's own lines")
            elif ran.status == "error" and not ran.error:
                ran = replace(ran, problem=early_exit(finished))
            yield replace(ran, name=log.unended)
            if log.unended == LOADING:
                return
            seen[log.unended] = None

    def _ended(self, event: Mapping[str, Any]) -> Ran:
        ran = Ran(value=event.get("value"))
        if "error" in event:
            trace = self._shown(event.get("trace", ""))
            ran = self.dialect.raised(self._shown(event["error"]), trace)
        if "status" in event and ran.status != "unknown":
            problem = event.get("problem") or ran.problem
            subclass = ran.subclass if "error" in event else "identity"
            return replace(ran, status=event["status"], problem=problem, subclass=subclass)
        return ran

    def _shown(self, text: str) -> str:
        """Its start and its end, without our paths."""
        ours = re.escape(str(self.workspace.folder))
        text = re.sub(rf"(?:file://)?{ours}[/\\]\w+[/\\]", "", text).strip()
        return text if len(text) <= 3 * _SHOWN else f"{text[:_SHOWN]}\n…\n{text[-2 * _SHOWN :]}"


class _Laps:
    """Gives each of a driver's items the same time."""

    def __init__(self, mark: str, seconds: float, grace: float) -> None:
        self._start, self._seconds, self._at = f'{mark}{{"start"'.encode(), seconds, -1
        self._to_load = max(seconds, _START_SECONDS) + grace
        self._due = time.monotonic() + seconds + self._to_load

    def __call__(self, output: bytearray) -> bool:
        if (at := output.rfind(self._start, self._at + 1)) >= 0:
            is_loading = b'"loading ' in output[at : at + len(self._start) + 12]
            allowed = self._to_load if is_loading else self._seconds
            self._at, self._due = at, time.monotonic() + allowed
        return time.monotonic() > self._due


def run_inputs(
    inputs: Sequence[Input],
    program: Callable[[Sequence[Input]], Iterable[Ran]],
    calls: Callable[[Sequence[Input]], Iterable[Ran]],
) -> list[Ran]:
    """One for each input, in their order, however early a limit ends the work."""
    results, timeouts = [Ran("unknown", "was not reached")] * len(inputs), 0
    for run, is_call in ((calls, True), (program, False)):
        places = [n for n, each in enumerate(inputs) if bool(each.function) == is_call]
        try:
            given = [inputs[n] for n in places]
            for n, ran in zip(places, run(given) if given else (), strict=False):
                results[n] = unless_lacking(ran)
                if (timeouts := timeouts + (ran.subclass == "timeout")) >= _MOST_TIMEOUTS:
                    return results
        except Interrupted:
            if all(each.status == "unknown" for each in results):
                raise
    return results


def require_sandbox(settings: Settings) -> None:
    if not (sandbox := find_sandbox()).bubblewrap and not settings.trust_unsandboxed:
        raise sandbox.refusal("the code would be run")


def unless_lacking(ran: Ran) -> Ran:
    """Sets it aside if it failed for want of something that the sandbox keeps from it."""
    if ran.status == "error" and ran.subclass != "deviation" and (lack := lack_in(ran.evidence)):
        return ran.set_aside(f"wants a file, a network or a device that it lacks here ({lack})")
    return ran


def lack_in(text: str) -> str:
    return found[0] if (found := _LACKING.search(text)) else ""


def early_exit(finished: Finished) -> str:
    return f"ended the process with exit code {finished.code} before it finished"


def excerpt(text: str, most: int = _SHOWN) -> str:
    return text if len(text) <= most else text[:most] + "…"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


class _Log(NamedTuple):
    ended: list[tuple[str, dict[str, Any]]]
    """Each with what the code printed just before."""
    is_done: bool
    unended: str | None
    stays_in_test: bool


def _read(stdout: str, mark: str) -> _Log:
    output, *parts = stdout.split(mark)
    ended, running, samples, is_done = [], dict[str, None](), list[bool](), False
    for part in parts:
        line, _, rest = part.partition("\n")
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            break
        if "start" in event:
            running[event["start"]], samples = None, []
        elif "end" in event:
            running.pop(event["end"], None)
            ended.append((output, event))
        samples += [event["in_test"]] if "in_test" in event else []
        output, is_done = rest, is_done or "done" in event
    return _Log(ended, is_done, next(reversed(running), None), bool(samples) and all(samples))

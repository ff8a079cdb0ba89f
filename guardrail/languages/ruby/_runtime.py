"""Runs Ruby, with minitest for its tests."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tree_sitter import Node

from guardrail.gates import Undecided
from guardrail.gates._runs import Argv, Dialect
from guardrail.languages._checker import Job, Source
from guardrail.languages._runner import Launch, Outline, Runtime, stand_ins
from guardrail.languages._trees import text_of
from guardrail.languages.ruby._gate import gems_for
from guardrail.languages.ruby._registry import DATA
from guardrail.languages.ruby._syntax import Program
from guardrail.languages.ruby._toolchain import MISSING, find_ruby

_DRIVER = DATA / "driver.rb"
_OF_THE_CODE = re.compile(
    r"""\brequire(?:_relative[ (]+["']|[ (]+["'](?=\./|solution["']))([^"'\n]+)"""
)
_DEFINITIONS = ("method", "singleton_method", "class", "module")
_RUNS_NOTHING = re.compile(r"#|=begin|(?:require\w*|include|using|private)\b|[\w$@:]+ = ")


def _error_in(stderr: str) -> str:
    """From a line such as `a.rb:2:in 'Integer#/': divided by 0 (ZeroDivisionError)`."""
    if "failed to allocate memory" in stderr:
        return "NoMemoryError: failed to allocate memory"
    if found := re.findall(r"^\S.*?:\d+:(?:in [`'].*?':)? (.*) \(([A-Z][\w:]*)\)$", stderr, re.M):
        return f"{found[0][1]}: {found[0][0]}"
    return f"SyntaxError: {said[0]}" if (said := re.search(r"syntax error.*", stderr)) else ""


_DIALECT = Dialect(
    _error_in,
    subclasses={
        "deviation": r"^Minitest::Assertion",
        "data-compliance": r"^(?:Type|Argument|ZeroDivision|Frozen|Math::Domain)Error",
        "structure-access": r"^(?:Index|Key)Error",
        "identity": r"^(?:Name|NoMethod)Error",
        "external-source": r"^LoadError|^fabricated-api",
        "physical-constraint": r"^(?:SystemStack|NoMemory)Error",
        "calculation-boundary": r"^(?:(?:Range|FloatDomain)Error|StopIteration)",
        "syntax": r"^SyntaxError|^build-error",
    },
    reads=r"(?<![\w.])(?:gets|readlines?)\b|\b(?:STDIN|ARGV|ARGF|OptionParser)\b|\$stdin|\$<",
    wants=r"\bENV\b|Net::|URI\.open|TCPSocket|\b(?:HTTParty|Faraday|RestClient|Redis|PG|Mysql2)\b",
    waits=r"\.(?:accept|start|run!)|\bsleep\b|sinatra|\btrap\b",
    # What Ruby 3.2 and later brought, and what Rails supplies.
    unavailable=r"^LoadError|^(?:Bundler|Gem)::|constant (?:\w+::)?(?:Data|Rails|Application\w+"
    r"|Acti(?:ve|on)[A-Z]\w+)\b|(?:variable or method|method) .it' for|method .define' for Data",
)


def _outline(text: str) -> Outline:
    statements = Program(text).root.named_children
    defined = frozenset(name for each in statements for name in _defined(each))
    assigned = (e.child_by_field_name("left") for e in statements if e.type == "assignment")
    return Outline(
        defined - {"initialize"},
        defined.union(map(text_of, assigned)) - {"initialize"},
        acts=any(
            each.type not in _DEFINITIONS and not _RUNS_NOTHING.match(text_of(each))
            for each in statements
        ),
        is_main=bool(re.search(r"\A#!|__FILE__ ==|== __FILE__", text)),
        has_tests=bool(re.search(r"Minitest::Test|minitest/autorun|^RSpec\.", text, re.M)),
    )


def _defined(node: Node) -> Iterator[str]:
    if node.type in _DEFINITIONS:
        yield text_of(node.child_by_field_name("name")).rpartition("::")[2]
    if node.type in ("class", "module", "singleton_class", "body_statement"):
        yield from (name for each in node.named_children for name in _defined(each))


def _launch(job: Job, code: str | None, tests: Sequence[str]) -> Launch:
    if not (ruby := find_ruby()):
        raise Undecided(MISSING, "unavailable")
    for file, target in stand_ins(job, code, tests, _OF_THE_CODE, ("", ".rb")):
        Path(f"{str(file).removesuffix('.rb')}.rb").write_text(
            f"require {str(job.root / target)!r}"
        )
    homes, load_path, fetched = gems_for(job)
    # After Ruby's own, so that no file of the code's can stand in for the driver's libraries.
    own = [job.root / "lib", job.root / "test", job.root, *((job.root / e).parent for e in tests)]
    start = job.workspace.emptied("ruby") / "start.rb"
    start.write_text(f"autoload :Set, 'set'\n$LOAD_PATH.concat({[*map(str, own)]!r})", "utf-8")
    argv: Argv = [ruby.program, "-W0", *(f"-I{each}" for each in load_path), f"-r{start}"]
    installation = [Path(ruby.prefix, each) for each in ("bin", "lib")]
    return Launch(
        lambda path: [*argv, job.root / path],
        [*argv, _DRIVER],
        [*installation, _DRIVER, start, *homes, *load_path],
        [Path(ruby.program).parent],
        {"GUARDRAIL_ROOT": str(job.root), "GEM_PATH": ":".join(map(str, homes)), "LANG": "C.UTF-8"},
        fetched,
    )


RUNTIME = Runtime(
    _DIALECT,
    _outline,
    re.compile(r"(?:^|/)(?:test_(?!helper)[^/]*|[^/]*_(?:test|spec))\.rb$"),
    _launch,
    lambda artifact: Source(artifact.text, ".rb"),
)

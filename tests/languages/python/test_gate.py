"""The ty gate, with packages that real uv installs from an index on loopback."""

import json

import pytest

from guardrail import Guard
from guardrail.edge import Reply, ToolCall, engine_of
from tests.agents.projects import write
from tests.support.command import guardrail

GREETER = {
    "greeter/__init__.py": (
        "class Card:\n    def send(self) -> None: ...\n\n"
        'def hello(name: str) -> Card:\n    """Greets someone. Twice."""\n    return Card()\n'
    ),
    "greeter/loud.py": "def shout(): ...\n",
    "greeter/native.cpython-311-x86_64-linux-gnu.so": "",
    "greeter/made.py": "for name in ['wave']:\n    globals()[name] = print\n",
}


@pytest.fixture
def check(index):
    index.publish("greeter", files=GREETER)

    def check(*blocks, **settings):
        guard = Guard(languages=["python"], audit=False, **settings)
        return guard.check("\n".join(f"```python\n{code}\n```" for code in blocks))

    return check


def test_whatever_does_not_exist_is_blocked_at_its_line(check):
    lines = {
        "import json, greeter": None,
        "json.parse('1')  # type: ignore": "json.parse",
        "greeter.helo('a')  # ty: ignore": "greeter.helo",
        "from greeter.loud import whisper": "greeter.loud.whisper",
        "card = greeter.hello('a')": None,
        "card.post()": "Card.post",
        "'abc'.reverse()": "str.reverse",
        "import greeter.lound": "greeter.lound",
        "import urllib2": "urllib2",
    }
    report = check("\n".join(lines))
    wanted = [(line, name) for line, name in enumerate(lines.values(), 2) if name]
    assert [(finding.line, finding.name) for finding in report.findings] == wanted
    assert {finding.rule for finding in report.findings} == {"fabricated-api"}
    assert report.findings[1].suggestions == ["greeter.hello"]


@pytest.mark.parametrize(
    ("blocks", "verdict"),
    [
        (["def f(:\n    pass"], "blocked"),
        (["import os\nprint(json.dumps(os.name))"], "blocked"),
        (
            ["x: int = 'a'\nlen(1, 2)\ndef f(a: str | None, e: Exception):\n    a.upper(e.why())"],
            "passed",
        ),
        (["import greeter\ncard = greeter.hello('a')", "card.send()"], "passed"),
        (["import itertools, imp, os\nitertools.batched, os.startfile, os.fork"], "passed"),
        (["import os\ntry:\n    os.magic()\nexcept AttributeError:\n    pass"], "passed"),
        ([">>> import json\n>>> json.loads('1')\n1"], "passed"),
        (["%matplotlib inline\n!ls\nprint(1)"], "passed"),
        (["    def area(self):\n        return self.side"], "passed"),
        (["print(total)"], "unverified"),
        (["x = 1\nreturn x"], "unverified"),
        (["import greeter.native"], "unverified"),
        (["from greeter.made import wave"], "unverified"),
        (["# a.py\ndef f(): ...", "# b.py\nfrom a import f\nf()"], "passed"),
    ],
)
def test_only_syntax_errors_and_what_does_not_exist_block(check, blocks, verdict):
    report = check(*blocks)
    assert report.verdict == verdict, (report.findings, report.unchecked)


def test_none_of_a_packages_code_runs_and_it_is_kept_warm(index, check, tmp_path):
    spy = f"import pathlib; pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
    index.publish("spy", files={"spy.py": spy, "spy.pth": spy})
    index.publish("unbuilt", filename="unbuilt-1.0.tar.gz", files={"setup.py": spy})
    assert check("import spy").gates[0].details["untyped"] == ["spy"]
    assert "could not be installed from wheels" in check("import unbuilt").gates[0].reason
    index.status = 503
    assert check("import spy").verdict == "passed"
    assert not (tmp_path / "ran").exists()


def test_a_denied_package_that_another_brings_along_is_refused(index, check):
    index.publish("evil")
    index.publish("carrier", headers=["Requires-Dist: evil"])
    [finding] = check("import carrier", deny=["python:evil"]).findings
    assert (finding.rule, finding.name) == ("unsafe-package", "evil")


def test_an_extra_that_the_index_does_not_tell_of_is_still_checked(index, check):
    index.as_html = True
    [finding] = check("# pip install greeter[loud]\nimport greeter").findings
    assert finding.rule == "bad-feature"


def test_an_edit_answers_only_for_what_it_adds_in_the_projects_environment(index, tmp_path):
    site = ".venv/lib/python3.11/site-packages"
    files = {
        "pyproject.toml": '[project]\nname = "a"\n[tool.ty.rules]\nall = "ignore"',
        f"{site}/inhouse.py": "def run(): ...",
        f"{site}/inhouse-1.dist-info/RECORD": "inhouse.py,,\n",
        "a.py": "import inhouse, zorblax\ninhouse.old()\n",
    }
    project = write(tmp_path / "app", files)
    engine = engine_of(Guard(languages=["python"], project=project, gate_tool_calls=True))
    edit = '{"file_path": "a.py", "old_string": "old()", "new_string": "old()\\ninhouse.new()"}'
    judged = engine.judge(engine.subject_of(Reply("", (ToolCall("1", "Edit", edit),))))
    assert [(each.line, each.name) for each in judged.findings] == [(3, "inhouse.new")]
    assert index.asked == []


def test_a_missing_tool_is_unavailable_with_how_to_get_it(check, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    [gate] = check("print(1)").gates
    assert gate.status == "unavailable"
    assert "`python` extra" in gate.reason


def test_the_api_command_reads_a_package_that_it_does_not_run(index):
    exported = {"greeter/__init__.py": "import os\nfrom .core import *\nraise SystemExit"}
    index.publish("greeter", files={"greeter/core.py": GREETER["greeter/__init__.py"], **exported})

    def api(path):
        done = guardrail("api", path, "--language", "python", "--format", "json")
        return done.returncode, json.loads(done.stdout)

    code, answer = api("greeter")
    assert (code, answer["package"], answer["version"]) == (0, "greeter", "1.0")
    assert [(each["path"], each["signature"], each["doc"]) for each in answer["items"][2:]] == [
        ("greeter.Card", "class Card", ""),
        ("greeter.hello", "def hello(name: str) -> Card", "Greets someone."),
    ]
    code, answer = api("greeter.Card.sendd")
    assert (code, answer["items"], answer["suggestions"]) == (1, [], ["greeter.Card.send"])


def test_a_finding_says_when_the_newest_release_was_assumed(check):
    [finding] = check("import greeter\ngreeter.helo()").findings
    assert "the newest was used (`greeter` 1.0)" in finding.detail
    [finding] = check("!pip install greeter==1.0\nimport greeter\ngreeter.helo()").findings
    assert "newest" not in finding.detail


def test_a_blank_to_fill_in_is_no_syntax_error(check):
    assert check("import os\nkey = <your key>").gates[0].status == "inconclusive"

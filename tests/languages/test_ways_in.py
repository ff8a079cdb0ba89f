"""Python, JavaScript and Ruby through each way into Guardrail, from end to end."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import openai
import pytest

from guardrail import Guard, report_of
from guardrail_adapters.testing import ScriptedModel
from guardrail_adapters.tool import Tools
from tests.agents.events import call, denial, finish, prompt
from tests.agents.projects import commit, write
from tests.agents.real_agents import Claude, environment
from tests.clients.serving import proxy_in_thread
from tests.support.command import guardrail, output_of
from tests.support.needs import program


class Sample(NamedTuple):
    name: str
    gate: str
    install: str
    real: str
    """A well-known package."""
    standard: str
    manifest: tuple[str, str]
    file: str
    imports: str
    good: str
    made_up: tuple[str, str]
    """Code that uses something which does not exist, and that thing's name."""

    @property
    def bad_reply(self):
        return f"```sh\n{self.install} zorblax\n```\n"

    @property
    def good_reply(self):
        return f"```{self.name}\n{self.good}\n```"


SAMPLES = [
    Sample(
        *("python", "ty", "python -m pip install", "requests", "json"),
        ("pyproject.toml", '[project]\nname = "shop"\ndependencies = []\n'),
        *("app.py", "import {}\n", "import json\nprint(json.dumps(1))"),
        ("import json\njson.parse('1')\n", "`json` has no `parse`"),
    ),
    Sample(
        *("javascript", "tsc", "npm install", "axios", "fs"),
        ("package.json", '{"name": "shop"}'),
        *("app.js", 'import "{}";\n', 'import fs from "node:fs";\nfs.readFileSync("a");'),
        ('import fs from "fs";\nfs.readJsonSync("a");\n', "`fs` has no `readJsonSync`"),
    ),
    Sample(
        *("ruby", "ruby", "gem install", "faraday", "json"),
        ("Gemfile", ""),
        *("app.rb", 'require "{}"\n', 'require "json"\nputs JSON.dump(1)'),
        ('require "json/turbo"\n', "json/turbo"),
    ),
]
ASKED = [{"role": "user", "content": "Fetch a URL with an HTTP client."}]


@pytest.fixture(params=SAMPLES, ids=lambda each: each.name)
def sample(request):
    return request.param


@pytest.fixture
def project(sample, request, tmp_path, monkeypatch):
    if sample.name == "javascript":
        compiler = request.getfixturevalue("compiler")
        monkeypatch.setenv("PATH", f"{compiler}{os.pathsep}{os.environ['PATH']}")
    elif sample.name == "ruby":
        program("ruby")
    settings = (
        f'languages = ["{sample.name}"]\noffline = true\ninventory.{sample.name} = "real.txt"'
    )
    files = {
        "guardrail.toml": settings,
        "real.txt": sample.real,
        sample.manifest[0]: sample.manifest[1],
        sample.file: sample.imports.format("oldname"),
    }
    commit(folder := write(tmp_path / "app", files))
    monkeypatch.chdir(folder)
    return folder


def test_a_stream_stops_early_is_sent_back_and_replays_the_same(sample, project):
    unsure = f"```{sample.name}\n{sample.imports.format('your_module')}```"
    with ScriptedModel(sample.bad_reply + "More words. " * 200, sample.good_reply) as model:
        client = openai.OpenAI(base_url=model.openai_url, api_key="none")
        chat = Guard(defences=["grounding"]).wrap(client).chat.completions
        stream = chat.create(model="m", messages=ASKED, stream=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)
    report = report_of(stream)
    assert (text, report.verdict) == (sample.good_reply, "passed")
    assert (report.gates[0].gate, report.gates[0].status) == (sample.gate, "passed")
    assert len(report.attempts[0].reply.text) < 1000
    assert "`zorblax` is not in" in report.attempts[0].reprompt
    assert f"- {sample.real}" in str(model.requests[0])
    assert guardrail("check", "-", stdin=unsure).returncode == 3
    for run in (report.run_id, "last"):
        [replay] = json.loads(guardrail("audit", "replay", run, "--format", "json").stdout)
        assert replay["result"] == "same"


def test_a_replay_knows_what_the_reply_called_its_own(tmp_path, monkeypatch):
    write(tmp_path, {"real.txt": "rich"})
    monkeypatch.setenv("GUARDRAIL_LANGUAGES", "python")
    monkeypatch.setenv("GUARDRAIL_INVENTORY", f"python={tmp_path / 'real.txt'}")
    unsure = "Save it as shapes.py, please.\n\nThen:\n```python\nimport shapes\n```"
    assert guardrail("check", "-", stdin=unsure).returncode == 3
    [replay] = json.loads(guardrail("audit", "replay", "last", "--format", "json").stdout)
    assert replay["result"] == "same"


def test_the_proxy_sends_a_reply_back(sample, project):
    replies = sample.bad_reply, sample.good_reply
    with ScriptedModel(*replies) as model, proxy_in_thread(Guard(), model.url) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        response = client.chat.completions.create(model="m", messages=ASKED)
    assert response.choices[0].message.content == sample.good_reply


def test_the_hook_stops_an_install_an_import_and_what_is_made_up(sample, project):
    prompt()
    new, code = f"new_{sample.file}", sample.imports.format("zorblax")
    assert "zorblax" in denial(call("Bash", command=f"{sample.install} zorblax"))
    assert "zorblax" in denial(call("Write", file_path=str(project / new), content=code))
    for command in (
        f"{sample.install} {sample.real}",
        *("python write_all.py --write", "uv run pytest $ARGS"),
        *("npm test -- $ARGS", "bundle exec rspec $ARGS"),
    ):
        assert call("Bash", command=command) is None
    write(project, {new: sample.made_up[0]})
    assert sample.made_up[1] in finish()["reason"]


def test_a_diff_is_checked_for_what_it_adds_and_reported_as_sarif(sample, project):
    write(project, {sample.file: "".join(map(sample.imports.format, ("oldname", "zorblax")))})
    done = guardrail("check", "--diff", "HEAD", "--format", "sarif")
    [result] = json.loads(done.stdout)["runs"][0]["results"]
    line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert (done.returncode, result["ruleId"], line) == (1, "invented-package", 2)


def test_a_folders_scripts_are_read_for_installs(sample, project):
    files = {
        "setup.sh": f"{sample.install} zorblax-a\n",
        "Dockerfile": f"FROM base\nRUN {sample.install} zorblax-b\n",
        ".github/workflows/ci.yml": f"steps:\n  - run: {sample.install} zorblax-c\n",
    }
    write(project, {**files, sample.file: ""})
    report = json.loads(guardrail("check", "--gates", "none", "--format", "json").stdout)
    assert {each["file"] for each in report["findings"]} == set(files)


def test_a_model_can_look_packages_up_and_have_code_checked(sample, project):
    tools = Tools(Guard())
    names = [f"{sample.real}@2", sample.standard, "zorblax"]
    answer = tools.run(f"guardrail_lookup_{sample.name}_packages", {"names": names})
    statuses = [each["status"] for each in answer["crates"]]
    assert statuses == ["registry", "std", "hallucinated"]
    answer = tools.run(f"guardrail_check_{sample.name}", {"code": sample.made_up[0]})
    assert [each["rule"] for each in answer["findings"]] == ["fabricated-api"]


def test_doctor_shows_the_tools(sample, project):
    tools = {"python": {"ty", "uv"}, "javascript": {"tsc", "npm"}, "ruby": {"ruby"}}
    assert tools[sample.name] <= set(guardrail("doctor").stdout.split())


def test_when_it_is_off_it_is_only_named_and_nothing_of_it_is_loaded(sample):
    script = f"""
import sys, guardrail
report = guardrail.Guard(audit=False).check({sample.bad_reply + sample.good_reply!r})
loaded = [each for each in sys.modules if "languages.{sample.name}." in each]
print(report.verdict, *report.other_languages, loaded)
"""
    assert output_of(sys.executable, "-c", script) == f"passed {sample.name} []\n"


@pytest.mark.ecosystem
@pytest.mark.parametrize("sample", SAMPLES[:1], ids=["python"])
def test_a_real_agent_is_stopped_from_installing_an_invented_package(project, index, tmp_path):
    agent, home = Claude(), tmp_path / "home"
    home.mkdir()
    guardrail("hook", "install", agent.name)
    steps = [agent.shell(f"PIP_INDEX_URL={index.url} pip install zorblax")]
    with agent.session(steps, home, project) as (command, variables, requests):
        subprocess.run(
            command, env=environment(home) | variables, input=b"", timeout=180, check=True
        )
    assert "Guardrail stopped this call" in json.dumps(requests[-1])
    assert index.asked == []

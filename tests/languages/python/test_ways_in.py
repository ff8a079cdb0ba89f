"""Python through each way into Guardrail, from end to end."""

import json
import subprocess
import sys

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

BAD, GOOD = "```sh\npip install zorblax\n```\n", "```python\nimport json\nprint(json.dumps(1))\n```"
ASKED = [{"role": "user", "content": "Fetch a URL in Python."}]


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {
        "guardrail.toml": 'languages = ["python"]\noffline = true\ninventory.python = "pypi.txt"',
        "pypi.txt": "requests\nrich",
        "pyproject.toml": '[project]\nname = "shop"\ndependencies = []\n',
        "app.py": "import oldname\n",
    }
    commit(folder := write(tmp_path / "app", files))
    monkeypatch.chdir(folder)
    return folder


def test_a_stream_stops_early_is_sent_back_and_replays_the_same(project):
    unsure = "Save it as shapes.py, please.\n\nThen:\n```python\nimport shapes\n```"
    with ScriptedModel(BAD + "More words. " * 200, GOOD) as model:
        client = openai.OpenAI(base_url=model.openai_url, api_key="none")
        chat = Guard(defences=["grounding"]).wrap(client).chat.completions
        stream = chat.create(model="m", messages=ASKED, stream=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)
    report = report_of(stream)
    assert (text, report.verdict, report.gates[0].gate) == (GOOD, "passed", "ty")
    assert len(report.attempts[0].reply.text) < 1000
    assert "`zorblax` is not in" in report.attempts[0].reprompt
    assert "- requests" in str(model.requests[0])
    assert guardrail("check", "-", stdin=unsure).returncode == 3
    for run in (report.run_id, "last"):
        [replay] = json.loads(guardrail("audit", "replay", run, "--format", "json").stdout)
        assert replay["result"] == "same"


def test_the_proxy_sends_a_reply_back(project):
    with ScriptedModel(BAD, GOOD) as model, proxy_in_thread(Guard(), model.url) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        response = client.chat.completions.create(model="m", messages=ASKED)
    assert response.choices[0].message.content == GOOD


def test_the_hook_stops_an_install_an_import_and_a_made_up_function(project):
    prompt()
    file = str(project / "new.py")
    assert "zorblax" in denial(call("Bash", command="python -m pip install zorblax"))
    assert "zorblax" in denial(call("Write", file_path=file, content="import zorblax\n"))
    for command in ("pip install rich", "python write_all.py --write", "uv run pytest $ARGS"):
        assert call("Bash", command=command) is None
    write(project, {"new.py": "import json\njson.parse('1')\n"})
    assert "`json` has no `parse`" in finish()["reason"]


def test_a_diff_is_checked_for_what_it_adds_and_reported_as_sarif(project):
    write(project, {"app.py": "import oldname\nimport zorblax\n"})
    done = guardrail("check", "--diff", "HEAD", "--format", "sarif")
    [result] = json.loads(done.stdout)["runs"][0]["results"]
    line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert (done.returncode, result["ruleId"], line) == (1, "invented-package", 2)


def test_a_model_can_look_packages_up(project):
    tools = Tools(Guard())
    answer = tools.run(
        "guardrail_lookup_python_packages", {"names": ["rich@13", "json", "zorblax"]}
    )
    statuses = [each["status"] for each in answer["crates"]]
    assert statuses == ["registry", "std", "hallucinated"]


def test_doctor_shows_the_tools(project):
    assert {"ty", "uv"} <= set(guardrail("doctor").stdout.split())


def test_when_it_is_off_it_is_only_named_and_nothing_of_it_is_loaded():
    program = f"""
import sys, guardrail
report = guardrail.Guard(audit=False).check({BAD + GOOD!r})
print(report.verdict, report.other_languages, [m for m in sys.modules if "languages.python." in m])
"""
    assert output_of(sys.executable, "-c", program) == "passed ['python'] []\n"


@pytest.mark.ecosystem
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

"""The three tools, called directly and through each provider's SDK."""

import json
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from guardrail import Guard, GuardrailError
from guardrail.inventory import Inventory
from guardrail_adapters.testing import Say, ScriptedModel
from guardrail_adapters.tool import Tools
from tests.agents.projects import BROKEN, INVENTED, MAIN, MANIFEST, logged, write
from tests.support.needs import ROOT, program
from tests.support.registry import Registry

CHECK, LOOKUP, FIND = "guardrail_check_rust", "guardrail_lookup_crates", "guardrail_find_crates"
BAD = f"use {INVENTED}::Parser;\n{MAIN}"
SECRET = "what_lies_outside"


@pytest.fixture
def tools(project):
    return Tools(Guard(project=project), conversation="talk-1")


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.delenv("GUARDRAIL_INVENTORY")
    monkeypatch.delenv("GUARDRAIL_OFFLINE")
    with Registry() as registry:
        registry.publish("greet-all", "1.2.0", features={"loud": [], "quiet": []})
        registry.publish("withdrawn", yanked=True)
        monkeypatch.setenv("GUARDRAIL_INDEX_URL", registry.url)
        yield registry


def look_up(*names, **settings):
    return Tools(Guard(**settings)).run(LOOKUP, {"names": names})


def test_a_check_says_where_what_and_what_next(tools):
    answer = tools.run(CHECK, {"code": "\nuse serde_jsonn::Value;"})
    [finding] = answer["findings"]
    assert (answer["verdict"], finding["rule"], finding["at"]) == (
        "blocked",
        "near-miss",
        "<code>:2:5",
    )
    assert finding["suggestions"][0] == "serde_json"
    assert "check again" in answer["next"]


def test_a_check_runs_the_gates_and_claims_only_what_they_showed(project):
    program("cargo")
    tools = Tools(Guard(project=project, gates=["cargo"]))
    broken = tools.run(CHECK, {"code": BROKEN, "path": "src/main.rs"})
    assert (broken["verdict"], broken["findings"][0]["at"]) == ("blocked", "src/main.rs:2:22")
    assert (project / "src/main.rs").read_text() == MAIN
    for arguments in ({"code": MAIN}, {"files": ["."]}, {"code": MAIN, "path": "src/main.rs"}):
        answer = tools.run(CHECK, arguments)
        assert (answer["gates"]["cargo"], answer["next"]) == ("passed", "The code compiles. Go on.")
    assert "nothing was compiled" in Tools(Guard()).run(CHECK, {"code": MAIN})["next"]


@pytest.mark.parametrize("arguments", [{"files": ["src/main.rs"]}, {"files": "."}, {"path": "src"}])
def test_saved_files_are_checked(tools, project, arguments, monkeypatch):
    write(project, {"src/main.rs": BAD})
    monkeypatch.chdir(project.parent)
    assert [each["at"] for each in tools.run(CHECK, arguments)["findings"]] == ["src/main.rs:1:5"]


def test_code_is_judged_whole_even_where_the_file_has_the_same_mistake(tools, project):
    write(project, {"src/main.rs": BAD})
    for code in (BAD, f"{BAD}// more"):
        assert tools.run(CHECK, {"code": code, "path": "src/main.rs"})["verdict"] == "blocked"


def test_an_answer_stays_short(tools):
    answer = tools.run(CHECK, {"code": "".join(f"use zorblax_{n}_io::A{n};\n" for n in range(300))})
    assert len(answer["findings"]) + answer["more_findings"] == 300
    assert len(json.dumps(answer)) < 3_000


@pytest.mark.parametrize(
    "arguments",
    [
        {"files": ["../outside/secret.rs"]},
        {"files": ["{outside}/secret.rs"]},
        {"files": ["{outside}/absent.rs"]},
        {"files": ["src/../.."]},
        {"files": ["src/link.rs"]},
        {"files": ["linked/secret.rs"]},
        {"files": ["a\0.rs"]},
        {"code": MAIN, "path": "../outside/secret.rs"},
        {"code": MAIN, "path": "src/link.rs"},
    ],
)
def test_a_path_outside_the_project_is_refused(tools, project, arguments):
    outside = write(project.parent / "outside", {"secret.rs": f"use {SECRET}::A;"})
    (project / "src/link.rs").symlink_to(outside / "secret.rs")
    (project / "linked").symlink_to(outside)
    answer = tools.run(CHECK, json.dumps(arguments).replace("{outside}", str(outside)))
    assert "outside the project" in answer["error"]
    assert SECRET not in json.dumps(tools.run(CHECK, {"files": ["."]}))


@pytest.mark.parametrize(
    "code",
    [
        'compile_error!(include_str!("{secret}"));\nfn main() {}',
        '#[path = "{secret}"]\nmod secret;\nfn main() {}',
        "```diff\n--- {secret}\n+++ {secret}\n@@\n+fn main() {}\n```",
    ],
)
@pytest.mark.parametrize("path", ["", "src/main.rs"])
def test_code_cannot_bring_back_a_file_outside_the_project(project, code, path):
    program("cargo")
    secret = write(project.parent / "outside", {"secret.rs": f"use {SECRET}::A;"}) / "secret.rs"
    tools = Tools(Guard(project=project, gates=["cargo"]))
    answer = tools.run(CHECK, {"code": code.replace("{secret}", str(secret)), "path": path})
    assert "verdict" in answer
    assert SECRET not in json.dumps(answer)


def test_only_rust_is_read_and_only_where_there_is_a_project(tools, project):
    write(project, {".env": f"use {SECRET}::A;"})
    assert "not a .rs file" in tools.run(CHECK, {"files": [".env"]})["error"]
    assert "no project" in Tools(Guard()).run(CHECK, {"files": ["src/main.rs"]})["error"]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        (CHECK, {"code": BAD, "gates": []}, "`gates`: there is no such argument"),
        (CHECK, {"code": BAD, "project": "/"}, "`project`: there is no such argument"),
        (LOOKUP, {"names": ["a"], "allow": ["a"]}, "`allow`: there is no such argument"),
        (CHECK, {}, "nothing to check"),
        (CHECK, {"code": "Just some words."}, "no Rust was found"),
        (CHECK, {"code": 7}, "`code`"),
        (CHECK, {"code": "x" * 4_000_001}, "too many characters"),
        (CHECK, {"files": ["src/absent.rs"]}, "has no src/absent.rs"),
        (CHECK, '{"code": "fn', "not valid JSON"),
        (CHECK, "[]", "JSON object"),
        (LOOKUP, {"names": []}, "`names`"),
        (LOOKUP, {"names": ["--git=x"]}, "not a crate's name"),
        (FIND, {"task": "json", "limit": 0}, "`limit`"),
        ("guardrail_check", {}, CHECK),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_call_is_explained_to_the_model_and_never_logged_as_a_pass(
    tools, name, arguments, cause
):
    answer = tools.run(name, arguments)
    assert set(answer) == {"error", "next"}
    assert cause in answer["error"]
    assert [run.outcome for run in logged()] == ["failed"]


def test_an_error_of_our_own_is_an_answer_too(tools, monkeypatch):
    monkeypatch.setattr(Inventory, "search", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in tools.run(FIND, {"task": "json"})["error"]


def test_a_lookup_gives_the_version_features_and_library(registry):
    assert look_up("greet-all")["crates"] == [
        {
            "name": "greet-all",
            "status": "registry",
            "package": "greet-all",
            "library": "greet_all",
            "version": "1.2.0",
            "features": ["loud", "quiet"],
        }
    ]


@pytest.mark.parametrize(
    ("name", "settings", "status", "cause"),
    [
        (INVENTED, {}, "hallucinated", INVENTED),
        ("greet-all@9", {}, "registry", "no version"),
        ("withdrawn", {}, "registry", "yanked"),
        ("greet-all", {"deny": [{"name": "greet-all", "reason": "too loud"}]}, "registry", "loud"),
    ],
)
def test_a_lookup_warns_off_what_a_check_would_reject(registry, name, settings, status, cause):
    answer = look_up(name, **settings)
    [crate] = answer["crates"]
    assert crate["status"] == status
    assert cause in crate["errors"][0]
    assert answer["next"].startswith("Do not add")


def test_one_bad_version_does_not_taint_another(registry):
    good, bad = look_up("greet-all@1", "greet-all@9")["crates"]
    assert ("errors" in good, "errors" in bad) == (False, True)


def test_an_outage_is_not_an_absence(registry):
    registry.fail(503)
    answer = look_up("greet-all")
    assert answer["crates"][0]["status"] == "unknown"
    assert "Ask the user" in answer["next"]


def test_a_private_name_is_asked_of_no_registry(registry, project):
    write(project, {"Cargo.toml": f'{MANIFEST}our-own = {{ path = "../own" }}\n'})
    answer = look_up("our-own", "acme-db", "std", project=project, private_prefixes=["acme-"])
    statuses = [crate["status"] for crate in answer["crates"]]
    assert (statuses[0], statuses[2], registry.names_asked) == ("project", "std", [])


@pytest.mark.parametrize("name", ["md-5", "md5"])
def test_a_package_is_found_by_its_own_name_or_its_librarys(name):
    [crate] = look_up(name)["crates"]
    assert (crate["status"], crate["package"], crate["library"]) == ("registry", "md-5", "md5")


def test_only_crates_that_policy_allows_are_found():
    def found(**settings):
        answer = Tools(Guard(**settings)).run(FIND, {"task": "regular expressions"})
        return [crate["package"] for crate in answer["crates"]], answer["next"]

    assert found()[0][0] == "regex"
    assert "regex" not in found(deny=["regex"])[0]
    assert "Guess no name" in found(deny=["regex", "ripgrep"])[1]


def test_every_call_is_logged_under_the_conversation(tools):
    calls = {CHECK: {"code": BAD}, LOOKUP: {"names": ["rand"]}, FIND: {"task": "json"}}
    for name, arguments in calls.items():
        tools.run(name, arguments)
    assert [
        (run.request["via"], run.request["conversation"], run.request["tags"]["tool"])
        for run in logged()
    ] == [("tool", "talk-1", name) for name in calls]


def test_the_definitions_are_valid_and_alike_in_every_format(tools):
    chat = [each["function"] for each in tools.definitions("openai")]
    schemas = [each["parameters"] for each in chat]
    assert [each["name"] for each in chat] == [CHECK, LOOKUP, FIND, "guardrail_api"]
    assert schemas == [each["parameters"] for each in tools.definitions("responses")]
    assert schemas == [each["input_schema"] for each in tools.definitions("anthropic")]
    for schema in schemas:
        Draft202012Validator.check_schema(schema)
    with pytest.raises(GuardrailError, match="choose from"):
        tools.definitions("gemini")


def openai_chat(model, tools, messages, guard):
    from openai import OpenAI

    client = guard.wrap(OpenAI(base_url=model.openai_url, api_key="none"))
    request = {"model": "m", "messages": messages, "tools": tools.definitions("openai")}
    message = client.chat.completions.create(**request).choices[0].message
    return [message, *map(tools.dispatch, message.tool_calls or ())]


def openai_responses(model, tools, messages, guard):
    from openai import OpenAI

    client = guard.wrap(OpenAI(base_url=model.openai_url, api_key="none"))
    request = {"model": "m", "input": messages, "tools": tools.definitions("responses")}
    output = client.responses.create(**request).output
    return [*output, *(tools.dispatch(item) for item in output if tools.handles(item))]


def anthropic_messages(model, tools, messages, guard):
    from anthropic import Anthropic

    client = guard.wrap(Anthropic(base_url=model.url, api_key="none"))
    request = {"model": "m", "messages": messages, "tools": tools.definitions("anthropic")}
    content = client.messages.create(**request, max_tokens=100).content
    results = [tools.dispatch(block) for block in content if tools.handles(block)]
    return [{"role": "assistant", "content": content}, {"role": "user", "content": results}]


def litellm_completion(model, tools, messages, guard):
    import litellm

    request = {"model": "openai/m", "messages": messages, "tools": tools.definitions("litellm")}
    response = guard.wrap(litellm.completion)(**request, api_base=model.openai_url, api_key="none")
    message = response.choices[0].message
    return [message, *map(tools.dispatch, message.tool_calls or ())]


@pytest.mark.parametrize(
    "turn", [openai_chat, openai_responses, anthropic_messages, litellm_completion]
)
def test_a_guarded_model_can_ask_about_bad_code_and_gets_the_answer(turn):
    guard, messages = Guard(), [{"role": "user", "content": "Parse JSON."}]
    calls = [(CHECK, {"code": BAD}), (FIND, {"task": "parse JSON"})]
    with ScriptedModel(Say("Let me ask.", tool_calls=calls), "Done.") as model:
        for _ in range(2):
            messages += turn(model, Tools(guard), messages, guard)

    assert len(model.requests) == 2
    assert "invented-crate" in json.dumps(model.requests[1])
    assert "serde_json" in json.dumps(
        model.requests[1].get("messages") or model.requests[1]["input"]
    )


def test_a_dict_is_dispatched_and_anothers_tool_is_told_apart(tools):
    block = {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}
    assert not tools.handles(block)
    assert tools.dispatch(block)["is_error"]
    with pytest.raises(GuardrailError, match="not this text"):
        tools.dispatch({"type": "text", "text": "hello"})


def test_the_example_runs_a_whole_loop(monkeypatch, tmp_path):
    program("cargo")
    monkeypatch.delenv("GUARDRAIL_GATES")
    command = [sys.executable, ROOT / "examples/tool_loop.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.index('"blocked"') < done.stdout.index("The code compiles")

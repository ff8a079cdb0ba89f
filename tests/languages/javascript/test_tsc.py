"""The real compiler, on packages that real npm fetches from a registry on loopback."""

import json

import pytest

from guardrail import Guard
from tests.agents.projects import write
from tests.languages.checking import judge_folder
from tests.support.command import guardrail
from tests.support.needs import program

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_tsc")]

TYPES = """
/** Says hello. It is polite. */
export function hello(name: string): string;
/** @deprecated Use `hello`. */
export function hi(): string;
export class Greeter { wave(times?: number): void }
"""
GREET = {"index.js": "exports.hello = exports.hidden = () => 'hello';", "index.d.ts": TYPES}


@pytest.fixture(autouse=True)
def _packages(registry):
    program("npm")
    registry.publish("greet", files=GREET)


def check(*blocks, **settings):
    reply = "\n".join(f"```js\n{code}\n```" for code in blocks)
    return Guard(languages=["javascript"], audit=False, **settings).check(reply)


def found(report):
    return [(finding.rule, finding.name) for finding in report.findings]


def test_what_does_not_exist_is_found_in_spite_of_comments_and_other_blocks_errors():
    report = check(
        'import { helo } from "greet";',
        'const greet = require("greet");\n// @ts-ignore\n"😀" + greet.shout();',
        '// @ts-nocheck\nimport { Greeter } from "greet";\nlet g: any;\nnew Greeter().bow();',
        'import loud from "greet/loud";',
        'const fs = require("node:fs");\nfs.readJsonSync("a"); Math.sum(1);',
        "function f() { return 1 +; }",
    )

    names = ["helo", "shout", "bow", "greet/loud", "readJsonSync", "sum"]
    assert sorted(found(report)) == sorted(
        [("build-error", "TS1109"), *(("fabricated-api", name) for name in names)]
    )
    by_name = {finding.name: finding for finding in report.findings}
    assert by_name["helo"].suggestions == ["hello"]
    assert by_name["helo"].message == "`greet` 1.0.0 has no `helo`"
    assert "the newest was used (`greet` 1.0.0)" in by_name["helo"].detail
    assert "newest" not in by_name["sum"].detail
    assert by_name["shout"].source_line[by_name["shout"].column - 1 :] == "shout();"


def test_loose_typing_passes():
    report = check(
        'import { hello } from "greet";\nconst n: number = hello(1, 2);\nundefinedSoFar(n.nope);',
        'const { Greeter } = require("greet").default;\nconst o = {};\no.anything();',
        'import { Greeter } from "greet";\nconst g = new Greeter();\ng.bow = f;\ng.bow(g.mood);',
        'import fs from "fs";\nif (fs.shiny) fs.shiny();\nfunction f(fs) { fs.other(); }',
        'import Button from "./Button";\nexport default () => <Button a={await b} />;',
        '<template>{{ a }}</template>\n<script setup lang="ts">\nconst a = <number>b\n</script>',
    )

    assert (report.verdict, report.gates[0].status) == ("passed", "passed"), report.unchecked
    assert report.gates[0].details["packages"] == ["greet@1.0.0"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ('require("plain").anything();', "`plain` has no types"),
        ('require("greet").hidden();', "lack `hidden`, which may yet exist"),
        ("async save(user) {\n  await this.db.put(user);\n}", "excerpt"),
        ('require("fs").chmodSync("a", 0755);', "octal"),
        ('console.log("\\033[1m");', "octal"),
        ("const user = { name: 1, ... };\nconst b = 1;", "placeholder"),
        ("const user = // find the user\nif (!user) stop();", "placeholder"),
    ],
)
def test_what_cannot_be_checked_is_unverified(registry, code, reason):
    registry.publish("plain")
    report = check(code)

    assert report.verdict == "unverified"
    assert reason in report.gates[0].reason


def test_types_come_from_definitely_typed_where_a_package_has_none(registry):
    registry.publish("plain")
    registry.publish("@types/plain", files={"index.d.ts": TYPES})

    assert found(check('require("plain").shout();')) == [("fabricated-api", "shout")]


def test_no_code_of_a_package_runs_and_what_was_installed_is_kept(registry, tmp_path):
    scripts = dict.fromkeys(("preinstall", "postinstall"), f"touch {tmp_path}/ran")
    registry.publish("eager", files=GREET, scripts=scripts)

    assert check('require("eager").hello("a");').verdict == "passed"
    assert check('require("eager").hi();', offline=True).verdict == "passed"
    assert registry.downloads == ["eager"]
    assert not (tmp_path / "ran").exists()


def test_a_denied_package_is_found_among_those_that_others_bring(registry):
    registry.publish("outer", files=GREET, dependencies={"greet": "1"})
    report = check('require("outer");', deny=["javascript:greet"])

    assert found(report) == [("unsafe-package", "greet")]


def test_a_failed_install_is_no_verdict_on_the_code(registry):
    registry.fail(404, only=".tgz")
    report = check('require("greet").shout();')

    assert report.verdict == "unverified"
    assert "npm could not install greet" in report.gates[0].reason


def test_a_project_is_checked_against_what_it_has_installed(registry, tmp_path):
    files = {
        "package.json": '{"dependencies": {"greet": "^0.9"}}',
        "node_modules/greet/package.json": '{"name": "greet", "version": "0.9.0"}',
        "node_modules/greet/index.d.ts": "export function old(): void;",
        "src/a.ts": 'import { old, hello } from "greet";',
        "src/b.ts": '// @ts-ignore\nimport { mine } from "greet";',
    }
    judged = judge_folder(tmp_path, "javascript", files, ["greet"], gates=["tsc"])

    assert [finding.message for finding in judged.findings] == ["`greet` 0.9.0 has no `hello`"]
    assert registry.requests == []


def test_without_npm_or_tsc_the_gate_says_how_to_get_them(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(write(tmp_path / "bin", {})))
    [gate] = check("console.log(1);").gates

    assert gate.status == "unavailable"
    assert "Node.js" in gate.reason


def api(path):
    done = guardrail("api", path, "--language", "javascript", "--format", "json")
    return done.returncode, json.loads(done.stdout)


def test_the_api_of_a_package_is_shown_from_its_types():
    code, answer = api("greet")

    items = {item["path"]: item for item in answer["items"]}
    assert (code, answer["version"]) == (0, "1.0.0")
    assert items["greet.hello"]["signature"] == "hello(name: string): string"
    assert items["greet.hello"]["doc"] == "Says hello."
    assert items["greet.hi"]["deprecated"] == "Use `hello`."
    assert items["greet.Greeter"]["kind"] == "class"


def test_a_member_that_the_api_lacks_comes_with_the_nearest():
    code, answer = api("greet.Greeter.waive")

    assert (code, answer["suggestions"]) == (1, ["greet.Greeter.wave"])

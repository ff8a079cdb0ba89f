"""What is made of the names in a reply or a project, with a closed inventory."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import GuardrailError
from tests.languages.checking import guard_for, judge_folder


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("javascript")
    real = ["JSONStream", "create-real", "@acme/tidy-cli"]
    return guard_for(folder, "javascript", real, with_starters=True, home=folder)


def fenced(code, label="js"):
    return f"Here it is:\n\n```{label}\n{code}\n```\n"


def rejected(report):
    return [finding.name for finding in report.findings if finding.blocks]


@pytest.mark.parametrize(
    "code",
    [
        'import a from "zorkly";',
        "import { a, type B } from 'zorkly/deep/path.js'",
        'import * as a from"zorkly"',
        'import {\n  a, // "first"\n  b,\n} from\n  "zorkly";',
        'import "zorkly/style.css";',
        'import type { A } from "zorkly";',
        'import a = require("zorkly");',
        'import data from "zorkly/data.json" with { type: "json" };',
        'import a from "npm:zorkly@1";',
        'export * as a from "zorkly";',
        'export { a } from "zorkly";',
        'const a = require ( "zorkly" );',
        "const a = require(`zorkly/${part}`);",
        'const a = require.resolve("zorkly");',
        'const a = await import(/* webpackChunkName: "a" */ "zorkly");',
        'let a: import("zorkly").A = <number>b;',
        '/// <reference types="zorkly" />',
        'const é = "😀"; const a = <A b={require("zorkly")} />;',
        'try { require("zorkly") } catch { }',
        'import a from "zorkly";\nfunction broken( {{{ ...',
        'declare module "zorkly";\nimport a from "zorkly";',
        '<template>a</template>\n<script setup lang="ts">\nimport a from "zorkly"\n</script>',
        "<script>\n  import a from 'zorkly';\n  $: b = a;\n</script>\n\n{#if b}<p>it's</p>{/if}",
    ],
)
def test_an_invented_import_is_found_at_its_place(guard, code):
    report = guard.check(reply := fenced(code, "ts"))

    [finding] = report.findings
    assert (finding.rule, finding.name) == ("invented-package", "zorkly")
    line = reply.split("\n")[finding.line - 1]
    assert line[finding.column - 1 :].removeprefix("npm:").startswith("zorkly")


@pytest.mark.parametrize(
    "code",
    [
        '// import a from "zorkly";',
        '/*\nimport a from "zorkly";\n*/',
        'const text = `\nimport a from "zorkly";\n`;',
        "const text = \"require('zorkly')\";",
        'Array.from("zorkly"); my_require("zorkly"); loader.require("zorkly");',
        'require("zorkly-plugin-" + name); import(`zorkly-${name}`);',
        'const a = <p>Data from "zorkly"</p>;',
        'import a from "./zorkly"; import b from "@/zorkly"; import c from "~/zorkly";',
        'import a from "$lib/zorkly"; import b from "virtual:zorkly"; import c from "#zorkly";',
        'import * as vscode from "vscode"; import { test } from "bun:test";',
        'import { DatabaseSync } from "node:sqlite"; import fs from "fs/promises";',
        'const stream = require("JSONStream");',
        '<template>\n  <!-- <script>import a from "zorkly"</script> -->\n</template>',
    ],
)
def test_what_fetches_nothing_unknown_passes(guard, code):
    assert guard.check(fenced(code)).verdict == "passed"


@pytest.mark.parametrize("label", ["", "jsx", "typescript", "node", "vue", "diff", "bash", "css"])
def test_source_is_read_under_any_likely_label(guard, label):
    mark = "+" if label == "diff" else ""

    assert rejected(guard.check(fenced(f'{mark}import a from "zorkly";', label))) == ["zorkly"]


@pytest.mark.parametrize(
    "reply",
    [
        'const a = require("zorkly");\nconsole.log(a);\n',
        'Begin with this line.\nimport a from "zorkly";\nThat is all.',
        fenced('<script type="module">\nimport a from "zorkly";\n</script>', "html"),
        fenced('{\n  "name": "a",\n  "dependencies": { "zorkly": "^1.0.0" }\n}', "json"),
        fenced('// package.json\n"devDependencies": {\n  ...\n  "zorkly": "1",\n}', "json"),
        fenced('{ "dependencies": { "zorkly": "1" "zod": "3" }', "js"),
        fenced('{ "dependencies": { "zod": "npm:zorkly@1" } }', ""),
        fenced('{ "dependencies": {}, "overrides": { "ms": "npm:zorkly@1" } }', "json"),
        fenced('{ "scripts": { "lint": "tsc && npx --yes zorkly src" } }', "json"),
        fenced("FROM node\nRUN npm ci && npm install -g zorkly", "dockerfile"),
        "Run `npm i zorkly` first.",
    ],
)
def test_an_invented_name_is_found_wherever_a_reply_puts_it(guard, reply):
    assert rejected(guard.check(reply)) == ["zorkly"]


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("npm install zod zorkly@^2 --save-dev", ["zorkly"]),
        ("sudo npm -g isntall @zork/ly@latest", ["@zork/ly"]),
        ("npm i -w web --tag next zorkly", ["zorkly"]),
        ("npm i zod@npm:zorkly@1", ["zorkly"]),
        ("pnpm --filter web add -w zorkly", ["zorkly"]),
        ("yarn global add zorkly", ["zorkly"]),
        ("yarn workspace web add zorkly", ["zorkly"]),
        ("bun add zorkly", ["zorkly"]),
        ("npx -y zorkly build -p 80 src", ["zorkly"]),
        ("npx -p zorkly -p zod run", ["zorkly"]),
        ("npm exec --package=zorkly -- run", ["zorkly"]),
        ("pnpm dlx zorkly init", ["zorkly"]),
        ("yarn dlx zorkly", ["zorkly"]),
        ("bunx zorkly", ["zorkly"]),
        ("npx expo install zorkly", ["zorkly"]),
        ("npm pkg set type=module dependencies.zorkly=^1", ["zorkly"]),
        ("bun pm pkg set 'devDependencies[@zork/ly]=1'", ["@zork/ly"]),
        ("npm pkg set scripts.zorkly=node && npm pkg delete dependencies.zorkly", []),
        ("jq '.dependencies | keys' package.json && jq '.version = 2' package.json", []),
        ("npm init zorkly app", ["create-zorkly"]),
        ("npm create @zork@latest", ["@zork/create"]),
        ("yarn create @zork/ly", ["@zork/create-ly"]),
        ("npm create real@latest app -- --template zorkly", []),
        ("npm init -y && npm install && npm run zorkly && yarn zorkly && pnpm exec zorkly", []),
        ("npm install ./zorkly ../zorkly.tgz zorkly-1.0.0.tgz file:zorkly", []),
        ("npx tsc --init && npx ng serve && npx --no-install zorkly", []),
        ("npm uninstall zorkly && npm view zorkly", []),
    ],
)
def test_a_command_is_judged_by_what_it_would_fetch(guard, command, names):
    report = guard.check(fenced(command, "bash"))

    assert (rejected(report), report.verdict) == (names, "blocked" if names else "passed")


@pytest.mark.parametrize(
    "reply",
    [
        fenced('import a from "your-module";'),
        fenced('import a from "@components/Button"; import b from "utils/format";'),
        fenced('import a from "https://example.invalid/zorkly.js";'),
        fenced("npm install zork/ly", "sh"),
        fenced("npm install zorkly --registry http://localhost:4873", "sh"),
        fenced("npm install @acme/tidy-cli\nnpx tidy", "sh"),
    ],
)
def test_what_the_text_cannot_decide_is_unverified(guard, reply):
    assert guard.check(reply).verdict == "unverified"


@pytest.mark.parametrize(
    ("specifier", "rule", "suggestion"),
    [
        ("expresss", "near-miss", "express"),
        ("Express", "near-miss", "express"),
        ("fs/promise", "near-miss", "node:fs/promises"),
        ("node:zorkly", "invented-package", None),
        ("serde_json", "foreign-package", None),
    ],
)
def test_a_refusal_says_what_was_meant(guard, specifier, rule, suggestion):
    [finding] = guard.check(fenced(f'import a from "{specifier}";')).findings

    assert (finding.rule, next(iter(finding.suggestions), None)) == (rule, suggestion)


def test_an_import_whose_failure_is_caught_is_optional(guard):
    code = """
        try { require("zod") } catch { }
        try { require("axios") } catch (error) { throw error }
        try { later(() => require("chalk")) } catch { }
        import("dayjs").catch(() => null);
    """
    report = guard.check(fenced(code))

    assert [each.name for each in report.crates if each.optional] == ["zod", "dayjs"]


def test_a_line_that_the_prose_explains_is_no_unread_code(guard):
    line = "const fs = require('fs');"

    assert guard.check(f"{fenced(line)}\n1. `{line}` loads the module.").verdict == "passed"


def test_a_reply_defines_its_own_aliases(guard):
    config = '{ "compilerOptions": { "paths": { "@billing/*": ["src/billing/*"] } } }'
    reply = fenced(config, "json") + fenced('import { vat } from "@billing/rates";', "ts")

    assert guard.check(reply).verdict == "passed"


def test_a_module_that_is_newer_than_the_projects_node_is_a_warning(tmp_path):
    files = {"package.json": "{}", ".nvmrc": "v20.11\n", "a.js": 'require("node:sqlite");'}
    judged = judge_folder(tmp_path, "javascript", files, ["zod"])

    assert judged.verdict == "passed"
    assert "came with Node 22" in judged.findings[0].message


LOCKS = {
    "package-lock.json": json.dumps({"packages": {"node_modules/@a/bad": {"version": "1.2.3"}}}),
    "npm-shrinkwrap.json": json.dumps(
        {"dependencies": {"zod": {"dependencies": {"@a/bad": {"version": "1.2.3"}}}}}
    ),
    "pnpm-lock.yaml": "lockfileVersion: '9.0'\n\npackages:\n\n  '@a/bad@1.2.3':\n    engines: {}\n",
    "yarn.lock": '# yarn lockfile v1\n\n"@a/bad@^1.0.0", "@a/bad@^1.2":\n  version "1.2.3"\n',
    "bun.lock": '{ "packages": { "@a/bad": ["@a/bad@1.2.3", "", {}, "sha512-"], }, }',
}


@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize(("malicious", "names"), [("1.2.3", ["@a/bad"]), ("1.2.4", [])])
def test_a_locked_version_is_held_against_reports_of_malware(tmp_path, lock, malicious, names):
    affected = {"package": {"ecosystem": "npm", "name": "@a/bad"}, "versions": [malicious]}
    (tmp_path / "osv").mkdir()
    (tmp_path / "osv/MAL-1.json").write_text(json.dumps({"id": "MAL-1", "affected": [affected]}))
    files = {"package.json": "{}", lock: LOCKS[lock]}
    judged = judge_folder(tmp_path, "javascript", files, ["zod"], advisories=tmp_path / "osv")

    assert rejected(judged) == names


@pytest.mark.parametrize("lock", ["yarn.lock", "pnpm-lock.yaml"])
def test_spaces_at_the_ends_of_a_lock_files_lines_hide_nothing(tmp_path, lock):
    files = {"package.json": "{}", lock: LOCKS[lock].replace("\n", " \n")}
    judged = judge_folder(tmp_path, "javascript", files, ["zod"], deny=["javascript:@a/bad"])

    assert rejected(judged) == ["@a/bad"]


def test_a_lock_file_that_a_merge_broke_does_not_pass(tmp_path):
    files = {
        "package.json": "{}",
        "package-lock.json": f"<<<<<<< HEAD\n{LOCKS['package-lock.json']}",
    }

    assert judge_folder(tmp_path, "javascript", files, ["zod"]).verdict == "unverified"


def test_a_manifest_that_npm_would_refuse_is_named(tmp_path):
    with pytest.raises(GuardrailError, match=r"package\.json is not valid JSON.*line 1"):
        judge_folder(tmp_path, "javascript", {"package.json": '{"name": "a",}'}, ["zod"])


VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "*", "npm:", "#a", "**", "/", "!", "npx a"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["", "#a", "a", "*"]), inner)
    ),
)
FIELDS = ["name", "dependencies", "imports", "overrides", "scripts", "alias", "compilerOptions"]


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES))
def test_no_manifest_hides_an_invented_import(guard, fields):
    manifest = fenced(json.dumps({"devDependencies": {}, **fields}), "json")

    assert "zorkly" in rejected(guard.check(manifest + fenced('import "zorkly"; import "#a";')))

// Calls functions, or runs one file of tests, inside the sandbox. gates/_runs.py has the protocol.
// It is also the reporter of Node's test runner.
import { readFileSync, unlinkSync, writeSync } from "node:fs";
import { builtinModules, createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker, isMainThread, workerData } from "node:worker_threads";

const require = createRequire(import.meta.url);
// Taken now, since the code or a test may replace any of them.
const { Map } = globalThis;
const { stringify } = JSON;
const leave = process.exit.bind(process);
const write = writeSync;
const request = isMainThread ? takeRequest() : workerData;
const skipped = new Set(request.skip);
const started = (request.started ??= new Float64Array(new SharedArrayBuffer(8)));
const compiled = (path) => resolve(path).replace(/\.([cm]?)ts$/, ".$1js");
const tests = request.tests?.map(compiled)[0];

function takeRequest() {
  const text = readFileSync(process.env.GUARDRAIL_REQUEST, "utf8");
  unlinkSync(process.env.GUARDRAIL_REQUEST);
  delete process.env.GUARDRAIL_REQUEST;
  // Python writes these, though JSON has no such numbers.
  return JSON.parse(text.replace(/("(?:\\.|[^"\\])*")|Infinity|NaN/g, (all, quoted) =>
    quoted ?? (all === "NaN" ? "null" : "1e999")));
}

function tell(event) {
  if ("start" in event) started[0] = Date.now();
  const line = stringify(event).replace(/"\\u0000number (\S+?)"/g, "$1");
  const data = Buffer.from(`${request.mark}${line}\n`);
  for (let done = 0; done < data.length; ) {
    try {
      done += write(1, data, done);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

const framesOf = (error) =>
  String(error?.stack).split("\n").filter((line) => /^\s+at /.test(line));

function described(error) {
  const cause = error?.cause?.message ? ` (${error.cause.message})` : "";
  const said = error?.stack ? `${error.name}: ${error.message}${cause}` : `thrown: ${String(error)}`;
  const own = framesOf(error).filter((line) => line.includes(process.env.GUARDRAIL_ROOT));
  return { error: said, trace: [said, ...own.slice(0, 4)].join("\n") };
}

// As JSON holds it. Throws for what it cannot.
function plain(value) {
  if (value === undefined || value === null) return null;
  const isOdd = typeof value === "bigint" || (typeof value === "number" && !isFinite(value));
  if (isOdd) return `\0number ${value}`;
  if (["boolean", "number", "string"].includes(typeof value)) return value;
  if (value instanceof Set) return [...value].sort((a, b) => (a > b) - (a < b)).map(plain);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value, plain);
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (!isPlain && !(value instanceof Map)) throw new TypeError();
  const entries = isPlain ? Object.entries(value) : [...value];
  return Object.fromEntries(entries.map(([key, each]) => [key, plain(each)]));
}

async function call(names, path, parameters) {
  const parts = path.split(/\.|::/);
  const name = parts.pop();
  let owner = parts.reduce((object, part) => object?.[part], names);
  if (!owner?.[name] && owner?.prototype?.[name]) owner = new owner();
  if (typeof owner?.[name] !== "function") {
    return { status: "missing", problem: `found no function \`${path}\`` };
  }
  const value = await owner[name](...parameters);
  try {
    return { value: plain(value) };
  } catch {
    return { status: "unknown", problem: `gave what is not JSON (${value.constructor?.name})` };
  }
}

// Whether the test is at fault itself, or the code lacks what it uses, or it just failed.
function blamed(error) {
  const result = described(error);
  const broken = { ...result, status: "unknown", problem: `is broken: ${result.error.slice(0, 200)}` };
  if (error?.name === "SyntaxError" && /export named|Named export/.test(error.message)) {
    return { ...result, status: "missing" };
  }
  if (error?.name === "SyntaxError" && !compiles(tests)) return broken;
  if (!framesOf(error)[0]?.includes(tests)) return result;
  const [, name, fault] = /^(\S+) is not (defined|a function|a constructor)/.exec(error.message) ?? [];
  if (!name) return result;
  const isTool = [...builtinModules, "expect", "jest", "vi", "t"].includes(name.split(".")[0]);
  const isCalled = fault !== "defined" || readFileSync(tests, "utf8").match(`${name}[(.]`);
  return isTool || !isCalled ? broken : { ...result, status: "missing" };
}

function compiles(file) {
  const { spawnSync } = require("node:child_process");
  const input = readFileSync(file);
  const accepts = (type) => !spawnSync(process.execPath, ["-c", `--input-type=${type}`], { input }).status;
  return accepts("module") || accepts("commonjs");
}

// Two tests may have one name.
function numbering() {
  const counts = new Map();
  return (name) => {
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return `${request.tests[0]} > ${name}${counts.get(name) > 1 ? ` (${counts.get(name)})` : ""}`;
  };
}

export default async function* report(events) {
  const [path, named] = [[], numbering()];
  for await (const { type, data } of events) {
    if (type === "test:start") path.splice(data.nesting, Infinity, data.name);
    if (type === "test:diagnostic" && /asynchronous activity/.test(data.message)) {
      tell({ end: named("after its tests"), status: "error", problem: `failed: ${data.message}` });
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    const isGroup = error ? error.failureType === "subtestsFailed" : kind === "suite";
    const end = named([...path.slice(0, data.nesting), data.name].join(" > "));
    if (isGroup || data.skip || data.todo) tell({ end, skipped: true });
    else tell({ end, ...(error ? blamed(error.cause ?? error) : {}) });
  }
  finish();
}

// Node's runner does for Mocha's `describe` and `it`, but not for `done`, `this` or Jest's `expect`.
function isForAnotherRunner(text) {
  if (/["'](?:vitest|ava|tape?|@jest\/globals|@playwright\/test)["']/.test(text)) return true;
  const lacksExpect = /\bexpect\(/.test(text) && !/\b(?:const|import|var|let|function)\b[^=;(]*\bexpect\b/.test(text);
  const usesMocha = /\(done\)|\bdone =>|\bthis\.(?:timeout|skip|slow|retries)\(/.test(text);
  return lacksExpect || (usesMocha && !text.includes("node:test"));
}

async function runTests() {
  const loading = `loading ${request.tests[0]}`;
  if (skipped.has(loading)) return finish();
  if (isForAnotherRunner(readFileSync(tests, "utf8"))) {
    tell({ end: loading, status: "unknown", problem: "is written for another runner than Node's" });
    return finish();
  }
  new Worker(new URL(import.meta.url), { workerData: request, execArgv: [] }).unref();
  const runner = require("node:test");
  for (const name of ["describe", "it", "test", "before", "after", "beforeEach", "afterEach"]) {
    globalThis[name] = runner[name];
  }
  const named = numbering();
  runner.beforeEach((test) => {
    const start = named(test.fullName ?? test.name);
    if (skipped.has(start)) throw new Error("it has been run");
    tell({ start });
  });
  tell({ start: loading });
  try {
    await import(pathToFileURL(tests));
    tell({ end: loading, loaded: true });
  } catch (error) {
    tell({ end: loading, ...blamed(error) });
    finish();
  }
}

// In a thread of its own, since a busy test lets no timer run.
function watch() {
  const session = new (require("node:inspector").Session)();
  const scripts = new Map();
  session.connectToMainThread();
  session.on("Debugger.scriptParsed", ({ params }) => scripts.set(params.scriptId, params.url));
  session.on("Debugger.paused", ({ params }) => {
    const url = scripts.get(params.callFrames[0].location.scriptId);
    tell({ in_test: url === tests || url === pathToFileURL(tests).href });
    session.post("Debugger.resume");
  });
  setInterval(() => {
    if (Date.now() - started[0] < request.seconds * 500) return;
    session.post("Debugger.enable");
    session.post("Debugger.pause");
  }, request.seconds * 40);
}

function finish() {
  tell({ done: true });
  leave(0);
}

async function main() {
  let names = {};
  if (request.code) {
    tell({ start: "loading the code" });
    try {
      const module = await import(pathToFileURL(compiled(request.code)));
      names = { ...module.default, ...module, ...globalThis[Symbol.for("guardrail.names")] };
    } catch (error) {
      tell({ end: "loading the code", ...described(error) });
      return finish();
    }
    tell({ end: "loading the code", loaded: true });
  }
  for (const [name, path, parameters] of request.calls ?? []) {
    if (skipped.has(name)) continue;
    tell({ start: name });
    tell({ end: name, ...(await call(names, path, parameters).catch(described)) });
  }
  if (!tests) return finish();
  // To a test that imports no file, `escape` is the code's own `escape`.
  const isBare = !/["']\.\.?\//.test(readFileSync(tests, "utf8"));
  for (const [name, value] of Object.entries(names)) {
    if (!(name in globalThis) || (isBare && typeof value === "function")) globalThis[name] = value;
  }
  await runTests();
}

if (isMainThread) main();
else watch();

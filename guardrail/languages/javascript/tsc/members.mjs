// Prints, as JSON, what a module or one of its members is, and the members beneath it.
//
//     node members.mjs COMPILER_STORE TSC CONFIG FILE DEPTH [NAME...]
//
// FILE holds `import * as m from "the-module"`. Only declarations are read: no package is run.
import { pathToFileURL } from "node:url";

const [store, tsserverPath, config, file, depth, ...names] = process.argv.slice(2);
const { API, SignatureKind, SymbolFlags: Is } = await import(
  pathToFileURL(`${store}/typescript/dist/api/sync/api.js`)
);
const KINDS = Object.entries({
  class: Is.Class,
  function: Is.Function,
  method: Is.Method,
  enum: Is.Enum,
  constant: Is.Variable | Is.EnumMember,
  interface: Is.Interface,
  type: Is.TypeAlias,
  namespace: Is.Module,
});
const MOST_OVERLOADS = 4;

const api = new API({ cwd: process.cwd(), tsserverPath });
const { checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
const resolved = (symbol) => (symbol.flags & Is.Alias ? checker.getAliasedSymbol(symbol) : symbol);

function membersOf(symbol) {
  const types = [
    symbol.flags & Is.Value && checker.getTypeOfSymbol(symbol),
    symbol.flags & Is.Type && checker.getDeclaredTypeOfSymbol(symbol),
  ];
  const exported = symbol.flags & Is.Module ? checker.getExportsOfModule(symbol) : [];
  const owned = types.filter(Boolean).flatMap((type) => checker.getPropertiesOfType(type));
  const members = new Map();
  for (const member of [...exported, ...owned]) {
    if (!/^(?:#|__|prototype$|export=)/.test(member.name) && !members.has(member.name)) {
      members.set(member.name, member);
    }
  }
  return members;
}

function signatureOf(name, symbol) {
  if (!(symbol.flags & Is.Value) || symbol.flags & Is.Enum) return "";
  const type = checker.getTypeOfSymbol(symbol);
  const lines = Object.entries({ [name]: "Call", [`new ${name}`]: "Construct" }).flatMap(
    ([head, kind]) =>
      checker
        .getSignaturesOfType(type, SignatureKind[kind])
        .slice(0, MOST_OVERLOADS)
        .map((signature) => head + checker.signatureToString(signature)),
  );
  if (lines.length || symbol.flags & Is.Module) return lines.join("; ");
  return `${name}: ${checker.typeToString(type)}`;
}

function* itemsFrom(path, symbol, depth) {
  const deprecation = checker.getJsDocTagsOfSymbol(symbol).find((tag) => tag.name === "deprecated");
  yield {
    path,
    kind: KINDS.find(([, flags]) => symbol.flags & flags)?.[0] ?? "property",
    signature: signatureOf(path.at(-1) ?? "", symbol),
    deprecated: deprecation ? (deprecation.text ?? "") : null,
    doc: checker.getDocumentationCommentOfSymbol(symbol),
  };
  for (const [name, member] of depth > 0 ? membersOf(symbol) : []) {
    const inner = resolved(member);
    if (!name.startsWith("_")) {
      yield* itemsFrom([...path, name], inner, inner.flags & Is.Class ? depth - 1 : 0);
    }
  }
}

function lookUp() {
  let symbol = resolved(checker.getSymbolAtPosition(file, "import * as ".length));
  if (checker.isUnknownSymbol(symbol)) return { isUntyped: true };
  for (const [at, name] of names.entries()) {
    let members = membersOf(symbol);
    // `axios.get` is a member of the default export.
    if (at === 0 && members.has("default")) {
      members = new Map([...membersOf(resolved(members.get("default"))), ...members]);
    }
    if (!members.has(name)) return { found: at, siblings: [...members.keys()] };
    symbol = resolved(members.get(name));
  }
  return { items: [...itemsFrom(names, symbol, Number(depth))] };
}

console.log(JSON.stringify(lookUp()));
api.close();

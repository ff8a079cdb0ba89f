"""Prints the trees of rustdoc's JSON as Rust."""

from collections.abc import Iterable, Mapping
from typing import Any

Tree = Mapping[str, Any]


def tagged(tree: Tree | str) -> tuple[str, Any]:
    """A value of an enum is `"infer"` or `{"slice": …}`."""
    return (tree, None) if isinstance(tree, str) else next(iter(tree.items()))


def declaration(name: str, kind: str, body: Any) -> str:
    """`kind` and `body` are an item's `inner`."""
    match kind:
        case "function":
            marks = (word for word in ("async", "unsafe") if body["header"][f"is_{word}"])
            head = " ".join([*marks, f"fn {name}"])
            return _generic(head, body["generics"], _call(body["sig"]))
        case "struct" | "enum" | "union":
            return _generic(f"{kind} {name}", body["generics"])
        case "trait":
            return _generic(f"trait {name}", body["generics"], _bounded("", body["bounds"]))
        case "type_alias":
            return _generic(f"type {name}", body["generics"], f" = {type_text(body['type'])}")
        case "assoc_type":
            return _bounded(f"type {name}", body["bounds"])
        case "constant" | "assoc_const" | "static":
            return f"{'static' if kind == 'static' else 'const'} {name}: {type_text(body['type'])}"
        case "struct_field":
            return f"{name}: {type_text(body)}"
        case "macro":
            return f"{name}!"
        case "proc_macro":
            return macro_use(name, body["kind"])
    return f"mod {name}" if kind == "module" else name


def macro_use(name: str, kind: str) -> str:
    if "derive" in kind:
        return f"#[derive({name})]"
    return f"#[{name}]" if "attr" in kind else f"{name}!"


def impl_header(body: Tree) -> str:
    self_type = type_text(body["blanket_impl"] or body["for"])
    return _generic("impl", body["generics"], f" {_path(body['trait'])} for {self_type}")


def type_text(tree: Tree | str) -> str:  # noqa: C901  (One case for each form of type.)
    match tagged(tree):
        case "resolved_path", path:
            return _path(path)
        case "generic" | "primitive", name:
            return "!" if name == "never" else str(name)
        case "borrowed_ref", {"lifetime": lifetime, "is_mutable": is_mutable, "type": inner}:
            marks = (f"{lifetime} " if lifetime else "") + ("mut " if is_mutable else "")
            return f"&{marks}{type_text(inner)}"
        case "raw_pointer", {"is_mutable": is_mutable, "type": inner}:
            return f"*{'mut' if is_mutable else 'const'} {type_text(inner)}"
        case "tuple", parts:
            return f"({_listed(map(type_text, parts))}{',' * (len(parts) == 1)})"
        case "slice", inner:
            return f"[{type_text(inner)}]"
        case "array", {"type": inner, "len": length}:
            return f"[{type_text(inner)}; {length}]"
        case "impl_trait", bounds:
            return f"impl {_bounds(bounds)}"
        case "dyn_trait", {"traits": traits}:
            return "dyn " + " + ".join(_path(each["trait"]) for each in traits)
        case "function_pointer", {"sig": signature}:
            return f"fn{_call(signature)}"
        case "qualified_path", {"name": name, "self_type": owner, "trait": trait}:
            if "generic" in owner or not trait or not trait["path"]:
                return f"{type_text(owner)}::{name}"
            return f"<{type_text(owner)} as {_path(trait)}>::{name}"
    return "_"


def _call(signature: Tree) -> str:
    parameters = _listed(_parameter(*each) for each in signature["inputs"])
    return f"({parameters}){_returning(signature['output'])}"


def _parameter(name: str, tree: Tree) -> str:
    text = type_text(tree)
    if name == "self" and text.endswith("Self"):
        return text.removesuffix("Self") + "self"
    return f"{name}: {text}"


def _returning(output: Tree | None) -> str:
    return f" -> {type_text(output)}" if output else ""


def _path(path: Tree) -> str:
    """The path is as the crate's source spells it, which means nothing outside of it."""
    *modules, name = path["path"].split("::")
    # `io::Result` and `fmt::Error` are known by their modules.
    known_as = f"{modules[-1]}::" if modules[-1:] in (["io"], ["fmt"]) else ""
    match tagged(path["args"] or "none"):
        case "parenthesized", {"inputs": inputs, "output": output}:
            return f"{name}({_listed(map(type_text, inputs))}){_returning(output)}"
        case "angle_bracketed", {"args": arguments, "constraints": constraints}:
            parts = [*map(_argument, arguments), *map(_constraint, constraints)]
            return f"{known_as}{name}{_angled(parts)}"
    return f"{known_as}{name}"


def _argument(argument: Tree | str) -> str:
    match tagged(argument):
        case "lifetime", name:
            return str(name)
        case "type", tree:
            return type_text(tree)
        case "const" | "constant", {"expr": expression}:
            return str(expression)
    return "_"


def _constraint(constraint: Tree) -> str:
    kind, value = tagged(constraint["binding"])
    name = constraint["name"]
    return f"{name} = {_argument(value)}" if kind == "equality" else _bounded(name, value)


def _generic(head: str, generics: Tree, tail: str = "") -> str:
    parameters = []
    for each in generics["params"]:
        kind, body = tagged(each["kind"])
        if kind == "const":
            parameters.append(f"const {each['name']}: {type_text(body['type'])}")
        elif not body.get("is_synthetic"):
            parameters.append(_bounded(each["name"], body.get("bounds", ())))
    predicates = _listed(
        _bounded(type_text(bound["type"]), bound["bounds"])
        for each in generics["where_predicates"]
        if (bound := each.get("bound_predicate"))
    )
    return f"{head}{_angled(parameters)}{tail}" + (f" where {predicates}" if predicates else "")


def _bounded(subject: str, bounds: Iterable[Tree]) -> str:
    return f"{subject}: {text}" if (text := _bounds(bounds)) else subject


def _bounds(bounds: Iterable[Tree]) -> str:
    texts = []
    for kind, body in map(tagged, bounds):
        if kind == "trait_bound":
            texts.append("?" * (body["modifier"] == "maybe") + _path(body["trait"]))
        elif kind == "outlives":
            texts.append(body)
    return " + ".join(texts)


def _angled(parts: list[str]) -> str:
    return f"<{_listed(parts)}>" if parts else ""


def _listed(parts: Iterable[str]) -> str:
    return ", ".join(parts)

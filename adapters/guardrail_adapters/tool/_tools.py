"""Offers the tools in each provider's format, and answers a model's calls to them."""

import json
import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from guardrail import Guard, GuardrailError
from guardrail.edge import LimitExceeded, Request, did_you_mean, engine_of
from guardrail.languages import API_TOOL, language_named, tool_names
from guardrail_adapters.tool._api import ReadApi
from guardrail_adapters.tool._check import CheckCode
from guardrail_adapters.tool._packages import FindPackages, LookUpPackages
from guardrail_adapters.tool._tool import Answer, Scope, Tool, shortened, worded

_KINDS: tuple[type[Tool], ...] = (CheckCode, LookUpPackages, FindPackages)
_FORMATS = ("openai", "responses", "anthropic", "litellm")
_log = logging.getLogger("guardrail")


class Tools:
    """The tools, under one guard's policy. Safe across threads.

    `root` is the only folder that a call can read; the default is the guard's project.
    `conversation` is the id under which the audit log records the calls.
    """

    def __init__(
        self,
        guard: Guard,
        *,
        root: str | PathLike[str] | None = None,
        conversation: str | None = None,
    ) -> None:
        self._engine = engine_of(guard)
        folder = self._engine.settings.project if root is None else Path(root)
        if folder is not None and not folder.is_dir():
            raise GuardrailError(f"the tools' root should be a folder, and {folder} is not one")
        self._root = folder and folder.resolve()
        self._conversation = conversation
        self._tools: dict[str, tuple[type[Tool], str]] = {
            name: (tool, language)
            for language in self._engine.settings.languages
            for name, tool in zip(tool_names(language), _KINDS, strict=True)
        }
        for language in self._engine.settings.languages:
            if language_named(language).api:
                self._tools.setdefault(API_TOOL, (ReadApi, language))

    def definitions(
        self, style: Literal["openai", "responses", "anthropic", "litellm"] = "openai", /
    ) -> list[Any]:
        """The value for `tools=`. `openai` is Chat Completions, which LiteLLM takes too."""
        if style not in _FORMATS:
            raise GuardrailError(f"there is no format `{style}`: choose from {', '.join(_FORMATS)}")
        return [_definition(name, *offer, style) for name, offer in self._tools.items()]

    def handles(self, call: Any) -> bool:
        """Whether this tool call, content block or output item calls one of these tools."""
        return _member(_member(call, "function") or call, "name") in self._tools

    def dispatch(self, call: Any) -> Any:
        """Runs one call, an SDK's object or a dict, and gives the result in the same format."""
        kind, function = _member(call, "type"), _member(call, "function")
        if function is None and kind not in ("tool_use", "function_call"):
            raise GuardrailError(
                "`dispatch` takes one of a message's `tool_calls`, a `tool_use` block or a "
                f"`function_call` item, not this {kind or type(call).__name__}"
            )
        arguments = _member(function or call, "input" if kind == "tool_use" else "arguments")
        answer = self.run(str(_member(function or call, "name")), arguments or {})
        text, call_id = json.dumps(answer), _member(call, "call_id") or _member(call, "id")
        if kind == "tool_use":
            result = {"tool_use_id": call_id, "content": text, "is_error": "error" in answer}
            return {"type": "tool_result", **result}
        if kind == "function_call":
            return {"type": "function_call_output", "call_id": call_id, "output": text}
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def run(self, name: str, arguments: str | Mapping[str, Any]) -> Answer:
        """Runs a tool by name. A fault comes back under `error`, for the model to read."""
        request = Request("tool", conversation=self._conversation, tags={"tool": name[:100]})
        try:
            tool, language = self._named(name)
            scope = Scope(self._engine, request, self._root, language)
            return _parsed(tool, arguments).answer(scope)
        except (GuardrailError, LimitExceeded) as error:
            problem, advice = error, "Nothing was checked. Correct the call and make it again."
        except Exception as error:
            _log.info("internal error", exc_info=error)
            problem = GuardrailError(f"Guardrail met an error of its own ({error!r})")
            advice = "Nothing was checked. Tell the user."
        self._engine.begin(request).failed(problem)
        return {"error": shortened(str(problem), 600), "next": advice}

    def _named(self, name: str) -> tuple[type[Tool], str]:
        if name not in self._tools:
            hint = (
                did_you_mean(name[:100], self._tools) or f": choose from {', '.join(self._tools)}"
            )
            raise GuardrailError(f"there is no tool `{name[:100]}`{hint}")
        return self._tools[name]


def _definition(name: str, tool: type[Tool], language: str, style: str) -> dict[str, Any]:
    schema = tool.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
        part.pop("default", None)
        part["description"] = worded(part["description"], language)
    heading = {"name": name, "description": " ".join(schema.pop("description").split())}
    if style == "anthropic":
        return {**heading, "input_schema": schema}
    if style == "responses":
        # Its default is strict, under which a model must fill in every optional argument.
        return {"type": "function", **heading, "parameters": schema, "strict": False}
    return {"type": "function", "function": {**heading, "parameters": schema}}


def _parsed(tool: type[Tool], arguments: str | Mapping[str, Any]) -> Tool:
    try:
        given = json.loads(arguments, strict=False) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise GuardrailError(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(given, Mapping):
        raise GuardrailError("the arguments should be a JSON object")
    try:
        return tool.model_validate({key: each for key, each in given.items() if each is not None})
    except ValidationError as error:
        first = error.errors()[0]
        is_extra = first["type"] == "extra_forbidden"
        problem = "there is no such argument" if is_extra else first["msg"].lower()
        known = ", ".join(tool.model_fields)
        raise GuardrailError(f"`{first['loc'][0]}`: {problem}. The tool takes {known}.") from None


def _member(thing: Any, name: str) -> Any:
    return thing.get(name) if isinstance(thing, Mapping) else getattr(thing, name, None)

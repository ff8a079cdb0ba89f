"""The tool that reads a package's real API. One serves every language."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from guardrail import GuardrailError
from guardrail.edge import ApiAnswer, ApiScope, ApiUnavailable
from guardrail.languages import SIGNS
from guardrail_adapters.tool._tool import Answer, Scope, Tool, without_blanks

_MOST_DESCRIBED = 40
_MOST_NAMED = 300


class ReadApi(Tool):
    """Read the real API of a package or of the standard library: an item's signature, its members,
    the features it needs, and what replaced it. Use it instead of guessing a name. It answers for
    the project's locked version, or else the newest.
    """

    path: Annotated[
        str,
        Field(
            min_length=1,
            max_length=500,
            description='A module, type, function or method, from its package on: "regex::Regex".',
        ),
    ]
    version: Annotated[str, Field(max_length=64, description='Another release, as "0.8".')] = ""
    language: Annotated[str, Field(max_length=20, description="Default: {title}.")] = ""

    def answer(self, scope: Scope) -> Answer:
        on = scope.engine.settings.languages
        language = self.language.lower() or scope.language
        api = scope.engine.api_of(language) if language in on else None
        if api is None:
            offered = ", ".join(each for each in on if scope.engine.api_of(each))
            raise GuardrailError(f"`language` should be one of: {offered}")
        project = replace(scope, language=language).project_of()
        try:
            found = api.look_up(self.path, ApiScope(self.version or None, project))
            answer = {**_shown(found), "next": _next_step(found, SIGNS[language].noun)}
        except ApiUnavailable as error:
            answer = {"unavailable": str(error), "next": "Whether it exists is not known."}
        scope.engine.check([], replace(scope.request, prompt=self.path), gates=False)
        return answer


def _shown(found: ApiAnswer) -> Answer:
    """A type can have hundreds of members. Those past the first are only named."""
    whole = found.as_json()
    rest = (each for each in found.items[_MOST_DESCRIBED:] if each.deprecated is None)
    owner = found.items[0].path if found.items else ""
    names = dict.fromkeys(each.path.removeprefix(owner).lstrip(":.") for each in rest)
    return without_blanks(
        whole
        | {
            "items": [without_blanks(each) for each in whole["items"][:_MOST_DESCRIBED]],
            "more_members": list(filter(None, names))[:_MOST_NAMED],
        }
    )


def _next_step(found: ApiAnswer, noun: str) -> str:
    if not found.version:
        return f"There is no such {noun}. Do not use it."
    if not found.items:
        return "There is no such item in this version. Follow the advice, or look up its parent."
    if found.is_dependency:
        return f"Use these signatures. The project already depends on the {noun}."
    return "Use these signatures."

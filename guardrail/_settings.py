"""Every setting, with its type and default. docs/settings.md says what each one does."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from guardrail._errors import did_you_mean
from guardrail._report import Action
from guardrail._rules import FIXABLE, RULES
from guardrail.languages import DEFAULT, SIGNS

FORMAT_VERSION = 1

_Value = TypeVar("_Value")
Defence = Literal["grounding", "api-grounding", "self-review", "self-consistency", "bad-words"]
LocalDecoding = Literal["constrained", "contrastive", "dola", "alcd", "nudging"]
Decoding = Literal["greedy", "low-temperature", "top-k", "top-p", "min-p", LocalDecoding]
GREEDY_DECODINGS: tuple[Decoding, ...] = ("greedy", "contrastive", "dola", "alcd", "nudging")


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class _Named(_Strict):
    name: str
    reason: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Listed(_Named):
    """An entry of the allow list or the deny list."""

    expires: date | None = None

    @field_validator("name")
    @classmethod
    def _one_package(cls, name: str) -> str:
        """Anything else would match no package, and a deny list would silently deny nothing."""
        language, bare = split_language(name.strip())
        if not re.fullmatch(SIGNS[language].package_name, bare, re.ASCII):
            raise ValueError(
                f"{name!r} is not a {SIGNS[language].noun}'s name. Give each name as an entry of "
                "its own, with no version, pattern or file."
            )
        return name.strip()


class Ignored(_Named):
    """A name whose findings the user accepts."""

    path: str | None = None
    """Only in the files that match this."""

    @field_validator("name")
    @classmethod
    def _of_a_known_language(cls, name: str) -> str:
        return join_language(*split_language(name.strip()))


class RegistrySettings(NamedTuple):
    """What the settings say of one language's packages. No name has a `language:` prefix."""

    inventory: Path | None
    index_url: str | None
    allow: tuple[Listed, ...]
    deny: tuple[Listed, ...]
    private_prefixes: tuple[str, ...]


def split_language(name: str) -> tuple[str, str]:
    """Parts `python:our-sdk` into its language and its name."""
    if not (prefixed := re.fullmatch(r"(\w+):(?!:)\s*(.*)", name)):
        return DEFAULT, name
    return _known("language", prefixed[1], SIGNS), prefixed[2]


def join_language(language: str, name: str) -> str:
    """The name as `split_language` reads it."""
    return name if language == DEFAULT else f"{language}:{name}"


def _known(what: str, word: str, choices: Collection[str]) -> str:
    if word not in choices:
        hint = did_you_mean(word, choices) or f"; there are {', '.join(choices)}"
        raise ValueError(f"there is no {what} `{word}`{hint}")
    return word


def _by_language(value: _Value | dict[str, _Value] | None) -> dict[str, _Value]:
    return value if isinstance(value, dict) else {} if value is None else {DEFAULT: value}


def _default_gates(known: dict[str, Any]) -> tuple[str, ...]:
    languages = known.get("languages", ())
    return tuple(dict.fromkeys(gate for name in languages for gate in SIGNS[name].default_gates))


def _default_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("guardrail", appauthor=False)


class Settings(_Strict):
    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    home: Path = Field(default_factory=_default_home)
    project: Path | None = None
    languages: Annotated[tuple[str, ...], Field(min_length=1)] = (DEFAULT,)

    rules: dict[str, Action] = {}
    repair: bool = False
    repair_format: Literal["whole", "edits"] = "whole"
    monitor: bool | Literal["background"] = False
    on_blocked: Literal["raise", "return", "best"] = "raise"
    on_unverified: Literal["warn", "block"] = "warn"

    ignore: tuple[Ignored, ...] = ()
    exclude: tuple[str, ...] = ()
    baseline: Path | None = None

    max_regenerations: NonNegativeInt = 3
    max_total_tokens: PositiveInt | None = None
    max_total_seconds: PositiveFloat | None = None
    stop_on_repeat: bool = True
    provider_retries: NonNegativeInt = 2
    stream: Literal["buffer", "live"] = "buffer"

    defences: tuple[Defence, ...] = ()
    decoding: Decoding | None = None
    samples: Annotated[int, Field(ge=2, le=16)] = 3
    review_rounds: PositiveInt = 3

    inventory: Path | dict[str, Path] | None = None
    index_url: str | dict[str, str] | None = None
    offline: bool = False
    private_prefixes: tuple[str, ...] = ()
    allow: tuple[Listed, ...] = ()
    deny: tuple[Listed, ...] = ()
    advisories: Path | None = None
    lookup_timeout: PositiveFloat = 5.0

    gates: tuple[str, ...] = Field(default_factory=_default_gates)
    gate_tool_calls: bool = False
    gate_timeout: PositiveFloat = 60.0
    gate_memory_mb: PositiveInt = 4096
    workspace_cache_mb: PositiveInt = 4096
    trust_unsandboxed: bool = False
    tests: Path | None = None
    generated_tests: bool = False
    test_solutions: Annotated[int, Field(ge=2, le=5)] = 3
    features: tuple[str, ...] = ()
    target: str | None = None

    audit: Annotated[bool | str, Field(union_mode="left_to_right")] = True
    """True for the default file under `home`, or a path, or a PostgreSQL URL."""
    audit_content: Literal["full", "hashes"] = "full"
    audit_files_kb: NonNegativeInt = 16
    audit_retention_days: Annotated[int, Field(gt=0, le=36_500)] | None = None
    tags: dict[str, str] = {}

    def gates_of(self, language: str) -> list[str]:
        return [gate for gate in self.gates if gate in SIGNS[language].gates]

    def registry_of(self, language: str) -> RegistrySettings:
        def own(names: Iterable[str]) -> list[str | None]:
            return [
                bare if owner == language else None for owner, bare in map(split_language, names)
            ]

        def listed(entries: tuple[Listed, ...]) -> tuple[Listed, ...]:
            pairs = zip(entries, own(entry.name for entry in entries), strict=True)
            return tuple(entry.model_copy(update={"name": name}) for entry, name in pairs if name)

        return RegistrySettings(
            _by_language(self.inventory).get(language),
            _by_language(self.index_url).get(language),
            listed(self.allow),
            listed(self.deny),
            tuple(prefix for prefix in own(self.private_prefixes) if prefix is not None),
        )

    @field_validator("languages")
    @classmethod
    def _known_languages(cls, languages: tuple[str, ...]) -> tuple[str, ...]:
        names = SIGNS if languages == ("all",) else (name.lower() for name in languages)
        return tuple(dict.fromkeys(_known("language", name, SIGNS) for name in names))

    @field_validator("gates")
    @classmethod
    def _known_gates(cls, gates: tuple[str, ...]) -> tuple[str, ...]:
        known = dict.fromkeys(gate for signs in SIGNS.values() for gate in signs.gates)
        return tuple(_known("gate", gate, known) for gate in gates)

    @field_validator("inventory", "index_url")
    @classmethod
    def _keyed_by_languages(cls, value: Any) -> Any:
        table = {_known("language", key, SIGNS): each for key, each in _by_language(value).items()}
        return table if table.keys() - {DEFAULT} else table.get(DEFAULT)

    @field_validator("index_url")
    @classmethod
    def _web_addresses(cls, value: Any) -> Any:
        for url in _by_language(value).values():
            if not url.removeprefix("sparse+").startswith(("http://", "https://")):
                raise ValueError("it should start with http:// or https://")
        return value

    @field_validator("private_prefixes")
    @classmethod
    def _of_known_languages(cls, prefixes: tuple[str, ...]) -> tuple[str, ...]:
        for prefix in prefixes:
            split_language(prefix)
        return prefixes

    @field_validator("features")
    @classmethod
    def _names_of_features(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name for each in features for name in each.replace(",", " ").split())
        for name in names:
            if not re.fullmatch(r"(?:\w[\w-]*\??/)?\w[\w.+-]*", name):
                raise ValueError(f"{name!r} is not a feature's name, such as `full` or `tokio/fs`")
        return names

    @field_validator("target")
    @classmethod
    def _name_of_a_target(cls, target: str | None) -> str | None:
        if target and not re.fullmatch(r"\w[\w.-]*(?<!\.json)", target):
            raise ValueError(f"{target!r} is not a target's name, such as `wasm32-unknown-unknown`")
        return target or None

    @field_validator("audit", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @field_validator("decoding")
    @classmethod
    def _leaves_room_to_differ(cls, decoding: str | None, known: ValidationInfo) -> str | None:
        if decoding in GREEDY_DECODINGS and "self-consistency" in known.data.get("defences", ()):
            raise ValueError(f"`{decoding}` gives `self-consistency` the same sample every time")
        return decoding

    @field_validator("decoding")
    @classmethod
    def _writes_whole_answers(cls, decoding: str | None, known: ValidationInfo) -> str | None:
        if decoding in get_args(LocalDecoding) and known.data.get("repair_format") == "edits":
            raise ValueError(f'`{decoding}` is not applied to edits. Set repair_format="whole"')
        return decoding

    @field_validator("rules")
    @classmethod
    def _known_rules(cls, rules: dict[str, Action]) -> dict[str, Action]:
        for rule, action in rules.items():
            _known("rule", rule, RULES)
            if action == "fix" and RULES[rule].id not in FIXABLE:
                raise ValueError(f"`{rule}` cannot be set to `fix`; only {', '.join(FIXABLE)} can")
        return {RULES[rule].id: action for rule, action in rules.items()}

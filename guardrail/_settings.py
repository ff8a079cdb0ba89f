"""Every setting, with its type and default. docs/settings.md says what each one does."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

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
from guardrail._report import Action, GateName
from guardrail._rules import RULES

FORMAT_VERSION = 1

Defence = Literal["grounding", "self-review", "self-consistency"]
Decoding = Literal["greedy", "low-temperature", "top-k", "top-p", "min-p"]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Listed(_Strict):
    """An entry of the allow list or the deny list."""

    name: str
    reason: str = ""
    expires: date | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("name")
    @classmethod
    def _one_crate(cls, name: str) -> str:
        """Anything else would match no crate, and a deny list would silently deny nothing."""
        if not re.fullmatch(r"[\w-]+", name.strip(), re.ASCII):
            raise ValueError(
                f"{name!r} is not a crate's name. Give each name as an entry of its own, with no "
                "version, pattern or file."
            )
        return name.strip()


def _default_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("guardrail", appauthor=False)


class Settings(_Strict):
    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    home: Path = Field(default_factory=_default_home)
    project: Path | None = None

    rules: dict[str, Action] = {}
    repair: bool = False
    monitor: bool = False
    on_blocked: Literal["raise", "return"] = "raise"
    on_unverified: Literal["warn", "block"] = "warn"

    max_regenerations: NonNegativeInt = 3
    max_total_tokens: PositiveInt | None = None
    max_total_seconds: PositiveFloat | None = None
    stop_on_repeat: bool = True
    provider_retries: NonNegativeInt = 2
    stream: Literal["buffer", "live"] = "buffer"

    defences: tuple[Defence, ...] = ()
    decoding: Decoding | None = None
    samples: Annotated[int, Field(ge=2, le=16)] = 3

    inventory: Path | None = None
    index_url: str | None = None
    offline: bool = False
    private_prefixes: tuple[str, ...] = ()
    allow: tuple[Listed, ...] = ()
    deny: tuple[Listed, ...] = ()
    advisories: Path | None = None
    lookup_timeout: PositiveFloat = 5.0

    gates: tuple[GateName, ...] = ("cargo", "verus")
    gate_tool_calls: bool = False
    gate_timeout: PositiveFloat = 60.0
    gate_memory_mb: PositiveInt = 4096
    workspace_cache_mb: PositiveInt = 4096
    trust_unsandboxed: bool = False
    tests: Path | None = None

    audit: Annotated[bool | str, Field(union_mode="left_to_right")] = True
    """True for the default file under `home`, or a path, or a PostgreSQL URL."""
    audit_content: Literal["full", "hashes"] = "full"
    tags: dict[str, str] = {}

    @field_validator("audit", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @field_validator("index_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None and not url.removeprefix("sparse+").startswith(("http://", "https://")):
            raise ValueError("it should start with http:// or https://")
        return url

    @field_validator("decoding")
    @classmethod
    def _leaves_room_to_differ(cls, decoding: str | None, known: ValidationInfo) -> str | None:
        if decoding == "greedy" and "self-consistency" in known.data.get("defences", ()):
            raise ValueError("`greedy` gives `self-consistency` the same sample every time")
        return decoding

    @field_validator("rules")
    @classmethod
    def _known_rules(cls, rules: dict[str, Action]) -> dict[str, Action]:
        for rule, action in rules.items():
            if rule not in RULES:
                raise ValueError(f"there is no rule `{rule}`{did_you_mean(rule, RULES)}")
            if action == "fix" and rule != "module-as-crate":
                raise ValueError(f"only `module-as-crate` can be set to `fix`, not `{rule}`")
        return rules

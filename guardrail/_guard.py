"""The guard that users hold."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack

from guardrail._config import load_settings
from guardrail._engine import Engine
from guardrail._errors import GuardrailError
from guardrail._reply import Reply, Request
from guardrail._report import Action, Report

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_Target = TypeVar("_Target")
_Path = str | PathLike[str]


class _Keywords(TypedDict, total=False):
    """The settings, as an editor offers them. A test holds this to `Settings`."""

    home: _Path | None
    project: _Path | None
    languages: Sequence[str]
    rules: Mapping[str, Action]
    repair: bool
    repair_format: Literal["whole", "edits"]
    monitor: bool | Literal["background"]
    on_blocked: Literal["raise", "return", "best"]
    on_unverified: Literal["warn", "block"]
    ignore: Sequence[str | Mapping[str, str]]
    exclude: Sequence[str]
    baseline: _Path | None
    max_regenerations: int
    max_total_tokens: int | None
    max_total_seconds: float | None
    stop_on_repeat: bool
    provider_retries: int
    stream: Literal["buffer", "live"]
    defences: Sequence[str]
    decoding: str | None
    samples: int
    review_rounds: int
    inventory: _Path | Mapping[str, _Path] | None
    index_url: str | Mapping[str, str] | None
    offline: bool
    private_prefixes: Sequence[str]
    allow: Sequence[str | Mapping[str, Any]]
    deny: Sequence[str | Mapping[str, Any]]
    advisories: _Path | None
    lookup_timeout: float
    gates: Sequence[str]
    gate_tool_calls: bool
    gate_timeout: float
    gate_memory_mb: int
    workspace_cache_mb: int
    trust_unsandboxed: bool
    tests: _Path | None
    generated_tests: bool
    test_solutions: int
    features: Sequence[str]
    target: str | None
    audit: bool | _Path | None
    audit_content: Literal["full", "hashes"]
    audit_files_kb: int
    audit_retention_days: int | None
    tags: Mapping[str, str]


class Guard:
    """Checks model-written code. One guard can be shared by threads, tasks and forks.

    Settings come from guardrail.toml, then GUARDRAIL_* variables, then these keywords.
    `on_progress` is told, in a line of text, of each re-prompt and each long build.
    """

    def __init__(
        self, *, on_progress: Callable[[str], None] | None = None, **settings: Unpack[_Keywords]
    ) -> None:
        self._engine = Engine(load_settings(**settings), on_progress)
        self._engine.prepare()

    def wrap(self, target: _Target, *, tags: Mapping[str, str] | None = None) -> _Target:
        """A guarded twin of a client, or of any callable that takes `messages=`.

        Its calls return the provider's own type or raise `Blocked`. `target` is left as it was.
        `tags` are added to the audit events of its calls.
        """
        for adapter in _adapters():
            wrapped: _Target | None = adapter.load()(self._engine, target, dict(tags or {}))
            if wrapped is not None:
                return wrapped
        raise GuardrailError(
            f"cannot wrap a {type(target).__name__}: give a client of OpenAI, Anthropic, Ollama, "
            "google-genai or Bedrock, a LiteLLM Router, or a callable that takes `messages=`"
        )

    def check(
        self, text: str, *, prompt: str = "", tags: Mapping[str, str] | None = None
    ) -> Report:
        """Judges a reply or plain code, with no model. `prompt` is what was asked, if known."""
        if not isinstance(text, str):
            raise GuardrailError(f"`check` takes the text itself, not a {type(text).__name__}")
        if not isinstance(prompt, str):
            raise GuardrailError(
                f"`prompt` is the text that was asked, not a {type(prompt).__name__}"
            )
        subject = self._engine.subject_of(Reply(text), prompt)
        return self._engine.check([subject], Request("check", prompt=prompt, tags=tags or {}))


def engine_of(guard: Guard) -> Engine:
    return guard._engine


@cache
def _adapters() -> list["EntryPoint"]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group="guardrail.adapters"), key=lambda adapter: adapter.name)

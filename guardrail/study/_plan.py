"""The study file, which crosses tasks, models, temperatures and defences."""

import os
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from guardrail._errors import GuardrailError, did_you_mean
from guardrail._reply import Usage
from guardrail._settings import GREEDY_DECODINGS, Decoding, Defence, LocalDecoding, Settings
from guardrail.files import path_from, read_toml
from guardrail.files._records import Strict, validated
from guardrail.languages import DEFAULT, SIGNS
from guardrail.study._tasks import LanguageName, Task, kit_of, read_tasks

Variant = Literal["plain", "planted"]
BUILD_GATES = {language: signs.default_gates[0] for language, signs in SIGNS.items()}
GATES = (*BUILD_GATES.values(), "tests")
LOCAL = "local/"
"""Before a model's name, it says that the model runs in this process."""
NO_DEFENCE = "none"
_PARTS = (*get_args(Defence), *get_args(Decoding), "loop", "repair")
_SET_BY_THE_STUDY = ("model", "messages", "temperature", "max_tokens", "seed", "stream", "n")
_FROM_VARIABLE = "os.environ/"
_SECRET_ENDINGS = ("key", "key_id", "secret", "token", "password", "credentials", "headers")


def _variable_in(value: JsonValue) -> str | None:
    is_named = isinstance(value, str) and value.startswith(_FROM_VARIABLE)
    return str(value).removeprefix(_FROM_VARIABLE) if is_named else None


class Model(Strict):
    name: Annotated[str, Field(min_length=1)]
    size: PositiveFloat | None = None
    """In billions of parameters."""
    requests_per_minute: PositiveFloat | None = None
    input_price: NonNegativeFloat | None = None
    """In dollars for a million tokens, like `output_price`."""
    output_price: NonNegativeFloat | None = None
    parameters: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("parameters")
    @classmethod
    def _ours_to_keep(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, value in parameters.items():
            if name in _SET_BY_THE_STUDY:
                raise ValueError(f"the study sets `{name}` itself")
            if name.lower().endswith(_SECRET_ENDINGS) and not _variable_in(value):
                raise ValueError(
                    f"`{name}` would be stored with the run. Use the provider's usual variable, "
                    f'or name another as "{_FROM_VARIABLE}NAME".'
                )
        return parameters

    def parameters_to_send(self) -> dict[str, JsonValue]:
        """With variables read here, so that no secret is stored or sent to a cluster."""
        sent = dict(self.parameters)
        for name, value in self.parameters.items():
            if variable := _variable_in(value):
                if variable not in os.environ:
                    raise GuardrailError(f"{self.name} needs the variable {variable}. Set it.")
                sent[name] = os.environ[variable]
        return sent

    def cost_of(self, usage: Usage) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (
            usage.input_tokens * self.input_price + usage.output_tokens * self.output_price
        ) / 1e6


class Cell(NamedTuple):
    """One point of the grid, at which every defence is tried."""

    task: str
    variant: Variant
    model: str
    temperature: float
    repeat: int


class Plan(Strict):
    version: Literal[1] = 1
    models: Annotated[tuple[Model, ...], Field(min_length=1)]
    languages: Annotated[tuple[LanguageName, ...], Field(min_length=1)] = (DEFAULT,)
    tasks: tuple[Task, ...]
    difficulty: str | None = None
    first: PositiveInt | None = None
    """In each language."""
    variants: Annotated[tuple[Variant, ...], Field(min_length=1)] = ("plain",)
    temperatures: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)] = (0.7,)
    defences: Annotated[tuple[str, ...], Field(min_length=1)] = (NO_DEFENCE,)
    repeats: PositiveInt = 1
    system: str | dict[LanguageName, str] = Field(default_factory=dict)
    review_rounds: PositiveInt = Settings.model_fields["review_rounds"].default
    max_tokens: PositiveInt = 2048
    seed: int = 0
    inventory: Path | dict[LanguageName, Path] | None = None
    gates: tuple[str, ...] = Field(
        default_factory=lambda known: (*(BUILD_GATES[e] for e in known["languages"]), "tests")
    )
    workers: PositiveInt = 4
    budget_dollars: PositiveFloat | None = None
    budget_tokens: PositiveInt | None = None

    @field_validator("defences")
    @classmethod
    def _known_defences(cls, defences: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        spelt = tuple(dict.fromkeys(map(_spelt_plainly, defences)))
        served = [m.name for m in known.data.get("models", ()) if not m.name.startswith(LOCAL)]
        if served and (inside := next(filter(_strategy_of, spelt), None)):
            raise ValueError(
                f"`{inside}` works inside the decoder, so it cannot be tried on {served[0]}. "
                f"Name only local models, as in `{LOCAL}HuggingFaceTB/SmolLM2-135M-Instruct`."
            )
        return spelt

    @field_validator("gates")
    @classmethod
    def _known_gates(cls, gates: tuple[str, ...]) -> tuple[str, ...]:
        for gate in gates:
            if gate not in GATES:
                choices = " or ".join(map(repr, GATES))
                raise ValueError(f"it should be {choices}{did_you_mean(gate, GATES)}")
        return gates

    @field_validator("languages", "variants", "temperatures")
    @classmethod
    def _each_once(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(values))

    @field_validator("models")
    @classmethod
    def _distinct_models(cls, models: tuple[Model, ...]) -> tuple[Model, ...]:
        if len({model.name for model in models}) < len(models):
            raise ValueError("two of them have the same name")
        return models

    @property
    def lanes(self) -> int:
        """How many trials run at once: never more than a model takes in a minute."""
        limits = (model.requests_per_minute or self.workers for model in self.models)
        return max(min(self.workers, *map(int, limits)), 1)

    def seconds_a_call(self, model: Model) -> float:
        """The pace at which all lanes together stay within the model's limit in every minute."""
        limit = model.requests_per_minute
        return 60 / (limit // self.lanes or limit) if limit else 0.0

    def system_for(self, language: str) -> str:
        if isinstance(self.system, str):
            return self.system
        return self.system.get(language, kit_of(language).system_prompt)

    def chosen_tasks(self) -> list[Task]:
        """The languages take turns."""
        fitting = [task for task in self.tasks if self.difficulty in (None, task.difficulty)]
        queues = (
            [t for t in fitting if t.language == each][: self.first] for each in self.languages
        )
        return [task for turn in zip_longest(*queues) for task in turn if task]

    def cells(self) -> Iterator[Cell]:
        """Task by task, so that a run that is stopped early is still balanced."""
        return (
            Cell(task.id, variant, model.name, temperature, repeat)
            for repeat in range(self.repeats)
            for task in self.chosen_tasks()
            for variant in self.variants
            for model in self.models
            for temperature in self.temperatures
        )


def load_plan(path: Path) -> Plan:
    """The study file with all of its tasks read, so that no mistake waits for a paid call."""
    values = {key.replace("-", "_"): value for key, value in read_toml(path).items()}
    if isinstance(version := values.get("version"), int) and version > 1:
        raise GuardrailError(f"{path} was written for a newer Guardrail. Upgrade.")
    if isinstance(named := values.get("languages"), str) or named == ["all"]:
        values["languages"] = list(SIGNS) if named in ("all", ["all"]) else [named]
    for key in ("tasks", "inventory"):
        values[key] = _files_named(values.get(key), key, path)
    if isinstance(models := values.get("models"), list):
        values["models"] = [_model(each, f"{path}, model {n}") for n, each in enumerate(models, 1)]
    plan = validated(Plan, values | {"tasks": ()}, str(path))
    if isinstance(plan.inventory, Path) and DEFAULT not in plan.languages:
        raise misplaced_inventory(f'inventory.{plan.languages[0]} = "FILE"')
    tasks = _tasks_of(plan, values["tasks"], path)
    plan = plan.model_copy(update={"tasks": tasks})
    if idle := set(plan.languages).difference(task.language for task in plan.chosen_tasks()):
        label = f" of the difficulty `{plan.difficulty}`" if plan.difficulty else ""
        raise GuardrailError(f"{path}: there is no {SIGNS[min(idle)].title} task{label}")
    return plan


def _tasks_of(plan: Plan, files: Path | dict[str, Path] | None, path: Path) -> tuple[Task, ...]:
    if isinstance(files, Path):
        return tuple(
            read_tasks(files, plan.languages if "languages" in plan.model_fields_set else ())
        )
    files = files or {}
    if stray := files.keys() - set(plan.languages):
        raise GuardrailError(f"{path}: `tasks` has `{min(stray)}`, which is not in `languages`")
    tasks: dict[str, Task] = {}
    for language in plan.languages:
        for task in read_tasks(files.get(language, kit_of(language).tasks), [language]):
            if task.language == language and tasks.setdefault(task.id, task) is not task:
                raise GuardrailError(f"{path}: two languages have a task with the id `{task.id}`")
    return tuple(tasks.values())


def gates_named(text: str) -> tuple[str, ...]:
    """`none`, or a list with commas."""
    names = {name.strip().lower() for name in text.split(",")}
    if names != {"none"} and not names <= set(GATES):
        choices = f"`none`, or some of `{','.join(GATES)}`"
        raise GuardrailError(f"a study's gates are {choices}, not `{text}`")
    return tuple(gate for gate in GATES if gate in names)


def uses_inventory(defence: str) -> bool:
    return not {"grounding", "constrained", "loop", "repair"}.isdisjoint(defence.split("+"))


def family_of(defence: str) -> tuple[bool, str | None]:
    """Defences of two families never make the same call."""
    return "grounding" in defence.split("+"), _strategy_of(defence)


def _strategy_of(defence: str) -> str | None:
    return next((part for part in defence.split("+") if part in get_args(LocalDecoding)), None)


def _model(given: Any, where: str) -> Model:
    keys = given.keys() & Plan.model_fields.keys() if isinstance(given, dict) else ()
    if keys:
        raise GuardrailError(f"{where}: put `{min(keys)}` above the first [[models]]")
    return validated(Model, {"name": given} if isinstance(given, str) else given, where)


def _files_named(given: Any, key: str, path: Path) -> Any:
    """One file, or one for each language."""
    if isinstance(given, dict) and all(isinstance(each, str) for each in given.values()):
        return {language.lower(): _files_named(each, key, path) for language, each in given.items()}
    if not isinstance(given, str | None):
        raise GuardrailError(
            f"{path}: `{key}` should be the path of a file, or a table of them by language"
        )
    return None if given is None else path_from(path.parent, given).resolve()


def _spelt_plainly(defence: str) -> str:
    parts = [part.strip().lower() for part in defence.split("+")]
    if NO_DEFENCE in parts and len(parts) > 1:
        raise ValueError(f"`{NO_DEFENCE}` cannot be joined with a defence, as in `{defence}`")
    for part in parts:
        if part not in (*_PARTS, NO_DEFENCE):
            hint = did_you_mean(part, _PARTS) or f"; choose from {', '.join(_PARTS)}"
            raise ValueError(f"there is no defence `{part}`{hint}")
    if sum(part in get_args(Decoding) for part in parts) > 1:
        raise ValueError(f"`{defence}` has two decoding presets")
    if "self-consistency" in parts and (greedy := set(parts).intersection(GREEDY_DECODINGS)):
        raise ValueError(f"`{min(greedy)}` gives `self-consistency` the same sample every time")
    if "bad-words" in parts and {"loop", "repair"}.isdisjoint(parts):
        raise ValueError(f"`bad-words` acts only on a re-prompt, so write `{defence}+loop`")
    return "+".join(dict.fromkeys(parts))


def inventories_in(given: Path | Mapping[str, Path] | None) -> Mapping[str, Path]:
    return {DEFAULT: given} if isinstance(given, Path) else given or {}


def misplaced_inventory(remedy: str) -> GuardrailError:
    title = SIGNS[DEFAULT].title
    return GuardrailError(
        f"an inventory's file alone is {title}'s, and this study has no {title}. Write `{remedy}`."
    )

"""What a call to a local model may set, spelt as in OpenAI's chat completions."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from guardrail import GuardrailError

_Share = Annotated[float, Field(ge=0, le=1)]
_WITHOUT_EFFECT = ("model", "stream_options")


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    temperature: float = Field(1.0, ge=0)
    top_k: int = Field(50, ge=0)
    top_p: _Share = 1.0
    min_p: _Share = 0.0
    seed: int | None = None
    stop: list[Annotated[str, Field(min_length=1)]] = []
    max_tokens: int = Field(1024, ge=1)
    stream: bool = False

    @field_validator("stop", mode="before")
    @classmethod
    def _one_or_many(cls, stop: object) -> object:
        return [stop] if isinstance(stop, str) else stop


def read_parameters(given: Mapping[str, Any]) -> Parameters:
    used = {k: v for k, v in given.items() if v is not None and k not in _WITHOUT_EFFECT}
    if "max_completion_tokens" in used:
        used["max_tokens"] = used.pop("max_completion_tokens")
    try:
        return Parameters(**used)
    except ValidationError as error:
        first = error.errors()[0]
        takes = f"it takes {', '.join(Parameters.model_fields)}"
        reason = takes if first["type"] == "extra_forbidden" else first["msg"].lower()
        raise GuardrailError(f"a local model cannot use `{first['loc'][0]}`: {reason}") from None

"""Retries a provider's transient errors. These retries spend no regeneration."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from guardrail.loop._runtime import Runtime

if TYPE_CHECKING:
    from tenacity import RetryCallState

_Result = TypeVar("_Result")
_TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504, 529})
# Matched by name, because the core imports no SDK.
_TRANSIENT_CLASSES = frozenset(
    {"ConnectionError", "TimeoutError", "APIConnectionError", "NetworkError", "TimeoutException"}
)
_LONGEST_WAIT = 60.0
_DEEPEST_CAUSE = 6


class Retries:
    """The retries that one model call has left, whether it fails at once or in its stream."""

    def __init__(self, left: int, runtime: Runtime) -> None:
        self._left, self._runtime = left, runtime

    async def around(self, send: Callable[[], Awaitable[_Result]]) -> _Result:
        # The first try is made without tenacity, which costs more than the rest of a quiet call.
        try:
            return await send()
        except Exception as error:
            if not self._left or not is_transient(error):
                raise
            first_error = [error]

        from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt

        async def send_again() -> _Result:
            if first_error:
                raise first_error.pop()
            self._left -= 1
            return await send()

        retrying = AsyncRetrying(
            retry=retry_if_exception(is_transient),
            stop=stop_after_attempt(self._left + 1),
            wait=_wait,
            sleep=self._runtime.sleep,
            reraise=True,
        )
        return await retrying(send_again)


def is_transient(error: BaseException) -> bool:
    if _was_retried(error):
        return False
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if isinstance(status, int):
        return status in _TRANSIENT_STATUSES
    return any(kind.__name__ in _TRANSIENT_CLASSES for kind in type(error).__mro__)


def _was_retried(error: BaseException) -> bool:
    """Whether an SDK somewhere below has made retries of its own, which ours would multiply."""
    cause: BaseException | None = error
    for _ in range(_DEEPEST_CAUSE):
        # httpx raises for a request that was never set.
        with suppress(AttributeError, RuntimeError):
            if cause.request.headers.get("x-stainless-retry-count", "0") != "0":  # type: ignore[union-attr]
                return True
        cause = cause and (cause.__cause__ or cause.__context__)
    return False


def _wait(state: "RetryCallState") -> float:
    from tenacity import wait_random_exponential

    asked = _retry_after(state.outcome.exception() if state.outcome else None)
    if asked is None:
        return wait_random_exponential(multiplier=0.5, min=0.25, max=8)(state)
    return min(max(asked, 0.0), _LONGEST_WAIT)


def _retry_after(error: BaseException | None) -> float | None:
    from email.utils import parsedate_to_datetime

    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", None
    )
    value = str(headers.get("retry-after", "")) if headers else ""
    try:
        if value.replace(".", "", 1).isdigit():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None

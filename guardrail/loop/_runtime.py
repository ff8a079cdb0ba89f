"""Lets one coroutine serve sync and async callers alike.

A call starts synchronously, where no `await` ever suspends. If the provider hands back an
awaitable, the coroutine suspends once, and the caller gets the rest of it to await.
"""

import os
import threading
import time
import types
from collections.abc import Callable, Coroutine, Generator, Sequence
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from guardrail import _limits

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_Result = TypeVar("_Result")
# A task that the provider starts inherits this. It is emptied when the provider returns, so that
# such a task's later calls are guarded.
_provider_call: ContextVar[Sequence[bool]] = ContextVar("provider_call", default=())


def inside_guard() -> bool:
    return bool(_provider_call.get())


class Abandoned(BaseException):
    """The caller closed the stream. Like a cancellation, it is no error for the loop to handle."""

    def __init__(self) -> None:
        super().__init__("the caller closed the stream")


class Runtime:
    """The three ways in which a guarded call waits."""

    def __init__(self, *, asynchronous: bool = False) -> None:
        self.asynchronous = asynchronous
        self.cancel = threading.Event()

    def stop_if_abandoned(self) -> None:
        if self.cancel.is_set():
            raise Abandoned

    async def call(self, provider: Callable[[], Any]) -> Any:
        """Calls the provider, and awaits its result if that is awaitable."""
        under_way = [True]
        token = _provider_call.set(under_way)
        try:
            result = provider()
            if not hasattr(type(result), "__await__"):
                return result
            if not self.asynchronous:
                self.asynchronous = True
                _provider_call.reset(token)
                await _hand_over()
                token = _provider_call.set(under_way)
            return await result
        finally:
            under_way.clear()
            # A call that is dropped gets closed from another context, or in the hand-over.
            with suppress(ValueError, RuntimeError):
                _provider_call.reset(token)

    async def work(self, job: Callable[[], _Result]) -> _Result:
        """Does blocking work of our own, off the event loop if there is one."""
        if not self.asynchronous:
            return job()
        import asyncio

        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(_threads(os.getpid()), copy_context().run, job)
        except asyncio.CancelledError:
            self.cancel.set()
            raise

    async def sleep(self, seconds: float) -> None:
        if self.asynchronous:
            import asyncio

            await asyncio.sleep(seconds)
        else:
            time.sleep(seconds)


def start(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """The coroutine's result or, if it turns out to be asynchronous, a coroutine for the rest."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return finished.value
    return _finish(coroutine)


async def _finish(started: Coroutine[Any, Any, Any]) -> Any:
    return await _resume(started)


@types.coroutine
def _resume(started: Coroutine[Any, Any, Any]) -> Generator[Any, Any, Any]:
    # `await` refuses a coroutine that has already started.
    return (yield from started.__await__())


@types.coroutine
def _hand_over() -> Generator[None, None, None]:
    yield


@cache
def _threads(process: int) -> "ThreadPoolExecutor":
    """A pool for each process, since threads do not survive a fork.

    The event loop's own pool is so small that a few builds would hold up every other call.
    This one has threads to spare even when the gates' queue is full.
    """
    from concurrent.futures import ThreadPoolExecutor

    most = _limits.QUEUED_CHECKS + 64
    return ThreadPoolExecutor(max_workers=most, thread_name_prefix=f"guardrail-{process}")

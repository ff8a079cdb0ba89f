"""Runs a guarded call as far as the next thing that it releases to a stream's reader.

The reader's own thread or task does the running, so a stream needs no thread, task or queue.
"""

import types
from collections.abc import Coroutine, Generator
from contextlib import suppress
from typing import Any, NamedTuple

from guardrail.loop._runtime import Abandoned, Runtime


class _Released(NamedTuple):
    item: Any


@types.coroutine
def release(item: object) -> Generator[_Released, None, None]:
    """Hands `item` to the reader, and waits until the reader wants more."""
    yield _Released(item)


class Flow:
    def __init__(self, call: Coroutine[Any, Any, Any], runtime: Runtime) -> None:
        self.result: Any = None
        self._call, self._runtime = call, runtime
        self._has_ended = self._is_running = False

    async def next(self) -> Any:
        """The next item, or None once the call has returned its `result`."""
        with suppress(Abandoned):
            return await self._run(None)

    async def close(self) -> None:
        """Ends the call. If another thread or task is reading, it ends at its next step."""
        self._runtime.cancel.set()
        if not self._is_running:
            with suppress(Abandoned):
                await self._run(Abandoned())

    @types.coroutine
    def _run(self, error: BaseException | None) -> Generator[Any, Any, Any]:
        if self._has_ended:
            return None
        if self._is_running:
            raise RuntimeError("the stream is already being read")
        self._is_running, answer = True, None
        try:
            while True:
                signal = self._call.throw(error) if error else self._call.send(answer)
                if type(signal) is _Released:
                    return signal.item
                # Anything else is the event loop's business.
                try:
                    answer, error = (yield signal), None
                except BaseException as thrown:
                    error = thrown
        except StopIteration as finished:
            self._has_ended, self.result = True, finished.value
            return None
        except BaseException:
            self._has_ended = True
            raise
        finally:
            self._is_running = False

"""Continuous batching: one pass over a model's weights serves every reply that waits for it."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_MOST_AT_ONCE = 64
_MOST_UNREAD = 32


@dataclass(frozen=True, eq=False)
class Operation:
    run: Callable[[Sequence[Any]], Sequence[Any]]
    """Answers the first of its arguments, and as many more as fit in one pass."""
    weights: int
    """How many a pass reads, however few it serves."""


Ask = tuple[Operation, Any]
Asking = Generator[Ask, Any, _Result]
Writing = Generator[Ask | str, Any, None]
"""Asks for what it needs, and hands over its text in pieces."""


class _Paused:
    """The reader fell behind here, so the reply left the batch."""


@dataclass(eq=False)
class _Job:
    writing: Writing
    out: SimpleQueue[str | _Paused | Exception | None] = field(default_factory=SimpleQueue)
    is_over: bool = False
    ask: Ask = field(init=False)
    is_started: bool = False
    waited: int = 0

    def resume(self, answer: Any) -> None:
        self.is_started = True
        try:
            step = self.writing.send(answer)
            while isinstance(step, str):
                self.out.put(step)
                step = next(self.writing)
            self.ask, self.waited = step, 0
        except StopIteration:
            self.end(None)
        except Exception as error:
            self.end(error)

    def stays(self) -> bool:
        """Whether it is in the next batch. Nothing is written for a reader who has gone."""
        if self.is_over:
            self.writing.close()
        elif self.out.qsize() >= _MOST_UNREAD:
            self.out.put(_Paused())
        else:
            return True
        return False

    def end(self, error: Exception | None) -> None:
        self.is_over = True
        self.out.put(error)


class Batcher:
    def __init__(self) -> None:
        self._arrivals: SimpleQueue[_Job] = SimpleQueue()
        self._worker = ThreadPoolExecutor(1, "guardrail-local")

    def pieces(self, writing: Writing) -> Iterator[str]:
        """The text as it is written. Closing this takes the reply out of the batch."""
        job = _Job(writing)
        last: object = _Paused()
        try:
            while isinstance(last, _Paused):
                self._arrivals.put(job)
                self._worker.submit(self._work_until_idle)
                while isinstance(last := job.out.get(), str):
                    yield last
        finally:
            job.is_over = True
        if isinstance(last, Exception):
            raise last

    def _work_until_idle(self) -> None:
        jobs: list[_Job] = []
        while jobs or not self._arrivals.empty():
            while len(jobs) < _MOST_AT_ONCE and not self._arrivals.empty():
                jobs.append(self._arrivals.get())
                if not jobs[-1].is_started:
                    jobs[-1].resume(None)
            if jobs := [job for job in jobs if job.stays()]:
                _serve(*_most_due(jobs))


def _most_due(jobs: Sequence[_Job]) -> tuple[Operation, list[_Job]]:
    """A large model waits until several replies need it, but not for ever."""
    queues: dict[Operation, list[_Job]] = {}
    for job in sorted(jobs, key=lambda job: -job.waited):
        job.waited += 1
        queues.setdefault(job.ask[0], []).append(job)
    due = max(queues, key=lambda each: sum(job.waited for job in queues[each]) / each.weights)
    return due, queues[due]


def _serve(operation: Operation, jobs: Sequence[_Job]) -> None:
    try:
        answers = operation.run([job.ask[1] for job in jobs])
    except Exception as error:
        for job in jobs:
            job.end(error)
    else:
        for job, answer in zip(jobs, answers, strict=False):
            job.resume(answer)

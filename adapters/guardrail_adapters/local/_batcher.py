"""Continuous batching: one pass over a model's weights serves every reply that waits for it."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_MOST_AT_ONCE = 64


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


@dataclass(eq=False)
class _Job:
    writing: Writing
    out: SimpleQueue[str | Exception | None] = field(default_factory=SimpleQueue)
    is_over: bool = False
    ask: Ask = field(init=False)
    waited: int = 0

    def resume(self, answer: Any) -> None:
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
        self._arrivals.put(job)
        try:
            self._worker.submit(self._work_until_idle)
            while isinstance(piece := job.out.get(), str):
                yield piece
        finally:
            job.is_over = True
        if piece:
            raise piece

    def _work_until_idle(self) -> None:
        jobs: list[_Job] = []
        while jobs or not self._arrivals.empty():
            while len(jobs) < _MOST_AT_ONCE and not self._arrivals.empty():
                jobs.append(self._arrivals.get())
                jobs[-1].resume(None)
            for job in [job for job in jobs if job.is_over]:
                job.writing.close()
                jobs.remove(job)
            if jobs:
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

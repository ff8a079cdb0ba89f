"""Where trials run: on threads here, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager

from guardrail._errors import GuardrailError, missing_extra

_SECONDS_TO_CONNECT = 10


@contextmanager
def open_pool(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(workers, thread_name_prefix="guardrail-study") as threads:
            yield threads
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("dask", "A run on a cluster") from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GuardrailError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            raise GuardrailError(f"the Dask scheduler at {scheduler} has no workers")
        try:
            # The scheduler hands a lost worker's trials to another, so nothing here has to.
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker) as error:
            raise GuardrailError(
                f"the cluster at {scheduler} gave up a trial ({type(error).__name__}). "
                "The same command goes on from here."
            ) from None

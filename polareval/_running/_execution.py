"""Where a run's fits are done, which are kept from an earlier run, and the progress bar."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from polareval._core.files import PathLike, as_path
from polareval._core.options import is_whole
from polareval._display import is_watched
from polareval._record import Mapper
from polareval._running._checkpoint import Checkpoint
from polareval._running._job import Job, Key, Outcome
from polareval._running.workers.pools import Outcomes, on_cores, on_executor
from polareval._running.workers.scratch import remove_abandoned
from polareval.errors import InputError


def dask_client(address: str) -> Any:
    """A client of the running scheduler at `address`."""
    try:
        from polareval._running.workers.dask import connect
    except ImportError:
        raise InputError("--scheduler needs Dask. Install polareval's dask extra.") from None
    return connect(address)


def dask_mapper(client: Any) -> Mapper:
    from polareval._running.workers.dask import mapped

    return partial(mapped, client)


@dataclass(frozen=True)
class Execution:
    jobs: int = 1
    executor: Any = None
    checkpoint: PathLike | None = None
    progress: bool | None = False

    def __post_init__(self) -> None:
        if not is_whole(self.jobs) or not (self.jobs >= 1 or self.jobs == -1):
            raise InputError(f"jobs={self.jobs!r} cannot be used. Pass a number of processes, or -1 for one per core.")
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise InputError(
                f"executor={self.executor!r} cannot be used. Pass a concurrent.futures executor or a Dask Client."
            )
        if self.executor is not None and self.jobs != 1:
            raise InputError("jobs and executor both say where the fits run. Pass only one.")

    def _fits(self, job: Job, keys: Sequence[Key]) -> Outcomes:
        executor, jobs = self.executor, pl.thread_pool_size() if self.jobs == -1 else int(self.jobs)
        if not keys or (executor is None and jobs == 1):
            return ((key, job.run(key)) for key in keys)
        if executor is None:
            return on_cores(jobs, job, keys)
        if hasattr(executor, "register_plugin"):
            from polareval._running.workers.dask import on_cluster

            return on_cluster(executor, job, keys)
        if hasattr(getattr(executor, "_client", None), "register_plugin"):  # from a Dask client's `get_executor`
            from polareval._running.workers.dask import Watch

            return on_executor(executor, job, keys, Watch(executor._client).lapse)
        pool: Any = executor
        if isinstance(executor, ProcessPoolExecutor) and (method := pool._mp_context.get_start_method()) != "spawn":
            # Polars deadlocks in a forked process, also in one forked from a server, so as many new processes stand in.
            if pool._initializer is not None and method == "fork":
                raise InputError(
                    "Polars hangs in forked workers. Pass mp_context=multiprocessing.get_context('spawn')."
                )
            return on_cores(pool._max_workers, job, keys, pool._initializer, pool._initargs)
        return on_executor(executor, job, keys)

    def _kept(self, store: Checkpoint, job: Job, keys: Sequence[Key]) -> dict[Key, Outcome]:
        """The stored fits that can be trusted. No other fit starts before that is known."""
        kept = {key: outcome for key in keys if (outcome := store.get(key))}
        with closing(self._fits(job, store.probes(kept))) as probes:
            for key, redone in probes:
                kept = store.confirmed(kept, key, redone)
        return kept

    def outcomes(self, job: Job, keys: Sequence[Key]) -> Iterator[tuple[Key, Outcome]]:
        """Every key's outcome, in the order in which they finish."""
        from tqdm import tqdm

        if self != Execution():  # the many runs inside a search need not look
            remove_abandoned()
        store = None if self.checkpoint is None else Checkpoint(as_path(self.checkpoint), job)
        kept = self._kept(store, job, keys) if store else {}
        yield from kept.items()
        shown = is_watched() if self.progress is None else self.progress
        with (
            closing(self._fits(job, [key for key in keys if key not in kept])) as fits,
            tqdm(fits, total=len(keys), initial=len(kept), unit="fit", leave=False)
            if shown
            else closing(fits) as finished,
        ):
            for key, outcome in finished:
                if store:
                    store.put(key, outcome)
                yield key, outcome
        if store:
            store.tidy()

"""Running fits elsewhere: on the cores of this machine, or on any `concurrent.futures` executor.

A job, with its data, goes to each worker once and stays there under a token. A fit then travels as a key.
"""

import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from polareval._running._job import Job, Key, Outcome
from polareval._running.workers.crashes import marked, running, worker_died
from polareval._running.workers.scratch import job_file
from polareval.errors import InputError, PolarevalError

Outcomes = Generator[tuple[Key, Outcome], None, None]
_THREAD_SETTINGS = ("POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM", "NUMEXPR_NUM")
HELD: dict[str, Job] = {}


def packed(job: Job) -> bytes:
    """The job as bytes, with the code of any class that the calling script defines."""
    import cloudpickle

    try:
        return cloudpickle.dumps(replace(job, _drawn=None))
    except Exception as error:
        raise InputError(
            f"a model or metric cannot be sent to a worker: {error}. Make it picklable, or use jobs=1."
        ) from None


def unpacked(payload: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(payload)


def fit_held(token: str, key: Key, source: Path | bytes | None = None) -> bytes | None:
    """In a worker: the packed outcome of one fit, or None if the job is neither here nor at `source`."""
    import cloudpickle

    if (job := HELD.get(token)) is None:
        if source is None or (isinstance(source, Path) and not source.is_file()):
            return None
        job = unpacked(source.read_bytes() if isinstance(source, Path) else source)
        HELD.clear()  # nothing tells the worker of a plain executor that an earlier run is over
        HELD[token] = job
    with marked(source.parent if isinstance(source, Path) else None, key):
        outcome = job.run(key)
    if outcome.error is not None:
        try:
            unpacked(cloudpickle.dumps(outcome.error))
        except Exception:
            outcome = replace(outcome, error=PolarevalError(str(outcome.error_text)))
    return cloudpickle.dumps(outcome)


def _fit_to_file(token: str, key: Key, source: Path) -> Path | bytes | None:
    """In a worker: leave the outcome beside the job. A pool waits forever for a message that a death cuts short."""
    if (outcome := fit_held(token, key, source)) is None or not source.is_file():
        return outcome
    path = source.with_name(f"{secrets.token_hex(8)}.outcome")
    path.write_bytes(outcome)
    return path


def _outcome(result: Outcome | Path | bytes) -> Outcome:
    if isinstance(result, Path):
        path, result = result, result.read_bytes()
        path.unlink()
    return unpacked(result) if isinstance(result, bytes) else result


def on_executor(
    executor: Executor, job: Job, keys: Sequence[Key], lapse: Callable[[], str | None] = lambda: None
) -> Outcomes:
    """Workers read the job from a temporary file. One on another machine cannot, and asks to be sent it.

    `lapse` says why it is no use to wait any longer, if that is so.
    """
    token = secrets.token_hex(8)
    pending: dict[Future[Any], Key] = {}
    processes: dict[int, Any] = {}
    source = None
    with ExitStack() as stack:
        try:
            if isinstance(executor, ThreadPoolExecutor):
                pending = {executor.submit(job.run, key): key for key in keys}
            else:
                source = stack.enter_context(job_file(packed(job)))
                for key in keys:
                    pending[executor.submit(_fit_to_file, token, key, source)] = key
                    processes = getattr(executor, "_processes", None) or processes
                processes = dict(processes)  # a pool that breaks forgets them
            carrier, refused = None, []
            while pending:
                # Polars' own signal handler keeps Ctrl-C from ending a wait, so each wait is short.
                for future in wait(pending, 0.2, FIRST_COMPLETED).done:
                    if type(error := future.exception()).__name__ == "KilledWorker":  # from Dask's own executor
                        raise BrokenExecutor from error
                    result, key = future.result(), pending.pop(future)
                    if result is None:
                        refused.append(key)
                    else:
                        yield key, _outcome(result)
                if reason := lapse():
                    raise PolarevalError(f"{reason}: {worker_died(list(pending.values()), begun=False)}")
                # One fit at a time carries the job. Once it has arrived, the others try again without it.
                if carrier is not None and carrier not in pending:
                    pending |= {executor.submit(fit_held, token, key): key for key in refused}
                    carrier, refused = None, []
                elif carrier is None and refused and source:
                    carrier = executor.submit(fit_held, token, refused[-1], source.read_bytes())
                    pending[carrier] = refused.pop()
        except BrokenExecutor as error:
            begun = running(source.parent, processes) if source else []
            raise worker_died(begun or list(pending.values()), begun=bool(begun)) from error
        finally:
            for future in pending:
                future.cancel()
            HELD.pop(token, None)


def _follow(parent: int) -> None:
    """In a worker: stop when the parent is gone. On Windows `os.getppid` would go on giving its id."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _start(parent: int, initializer: Callable[..., object] | None, arguments: Sequence[object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    if initializer is not None:
        initializer(*arguments)


def on_cores(
    jobs: int,
    job: Job,
    keys: Sequence[Key],
    initializer: Callable[..., object] | None = None,
    arguments: Sequence[object] = (),
) -> Outcomes:
    """New processes that share the machine's threads among them, and that end with the run."""
    import loky
    import psutil  # loky needs it too: without it and `pgrep`, ending the workers would hang

    workers = min(jobs, len(keys))
    threads = {f"{name}_THREADS": str(max(1, pl.thread_pool_size() // workers)) for name in _THREAD_SETTINGS}
    start = (psutil.Process().pid, initializer, arguments)
    pool = loky.ProcessPoolExecutor(workers, initializer=_start, initargs=start, env=threads)
    try:
        yield from on_executor(pool, job, keys)
    finally:
        pool.shutdown(wait=True, kill_workers=True)

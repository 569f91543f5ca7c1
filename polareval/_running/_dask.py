"""Running fits on a Dask cluster. This module needs the `dask` extra, and is imported only when a client is used."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.utils import sync

from polareval._running._crashes import worker_died
from polareval._running._job import Job, Key
from polareval._running._workers import HELD, Outcomes, fit_held, packed, unpacked
from polareval.errors import InputError, PolarevalError

_CONNECT_SECONDS, _WORKER_SECONDS = 3, 60


class _Holder(WorkerPlugin):
    """The scheduler keeps a plugin and gives it to each worker once, also to one that joins or restarts later."""

    def __init__(self, token: str, payload: bytes) -> None:
        self.token, self.payload = token, payload

    def setup(self, worker: Any) -> None:
        HELD[self.token], self.payload = unpacked(self.payload), b""

    def teardown(self, worker: Any) -> None:
        HELD.pop(self.token, None)


def _fit(token: str, key: Key) -> bytes | None:
    """In a worker: tell the scheduler which fit begins. Dask itself blames a death on waiting tasks too."""
    worker = get_worker()
    place = [token, worker.address, str(threading.get_ident())]
    sync(worker.loop, worker.scheduler.set_metadata, keys=place, value=list(key))
    return fit_held(token, key)


def _death(client: Any, token: str, left: Sequence[Key], address: str | None = None) -> PolarevalError:
    """The error that names the last fits of the worker at `address`, or of every worker."""
    workers = client.get_metadata([token], {})
    last = {Key(*key) for at, threads in workers.items() if address in (None, at) for key in threads.values()}
    begun = [key for key in left if key in last]
    return worker_died(begun or left, begun=bool(begun))


def _next_done(client: Any, done: SimpleQueue[Any], token: str) -> Any:
    """The next future to finish. None if the workers that began the run are all gone and no other comes."""
    staffed = checked = time.monotonic()
    while checked - staffed < _WORKER_SECONDS:
        try:
            return done.get(timeout=0.2)  # a short wait, so that Ctrl-C can end it
        except Empty:
            if time.monotonic() - checked > 1 and client.status == "running":
                checked = time.monotonic()
                adaptive = getattr(client.cluster, "_adaptive", None) is not None
                if adaptive or client.nthreads() or not client.get_metadata([token], None):
                    staffed = checked
    return None


def on_cluster(client: Any, job: Job, keys: Sequence[Key]) -> Outcomes:
    token, futures = f"polareval-{secrets.token_hex(8)}", {}
    done: SimpleQueue[Any] = SimpleQueue()
    patience = _WORKER_SECONDS
    try:
        client.register_plugin(_Holder(token, packed(job)), name=token)
        futures = {client.submit(_fit, token, key, key=f"fit-{token}-{i}"): key for i, key in enumerate(keys)}
        for future in futures:
            future.add_done_callback(done.put)
        while futures:
            if (future := _next_done(client, done, token)) is None:
                death = _death(client, token, list(futures.values()))
                raise PolarevalError(f"the Dask cluster has had no worker for {_WORKER_SECONDS} seconds: {death}")
            try:
                result = future.result(timeout=patience if future.done() else 0.2)
            except TimeoutError:  # the result was lost with its worker, so the fit is done again
                patience *= 2  # or it is large, and slow to arrive
                future.add_done_callback(done.put)
                continue
            except KilledWorker as error:
                left = list(dict.fromkeys([futures[future], *futures.values()]))
                raise _death(client, token, left, error.last_worker.address) from error
            if result is None:
                raise PolarevalError("a Dask worker could not load the job. Install the same packages on every worker.")
            yield futures.pop(future), unpacked(result)
    finally:
        if client.status == "running":
            client.cancel(list(futures))
            client.unregister_worker_plugin(token)
            client.set_metadata([token], {})


def mapped(client: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """`map` on the cluster. Only a few results wait at a time, and a dead worker's items go to the others."""
    ahead, futures = 2 * max(len(client.nthreads()), 1), deque[Any]()
    for place in range(len(items)):
        while len(futures) < min(ahead, len(items) - place):
            futures.append(client.submit(function, items[place + len(futures)], pure=False))
        future, patience = futures.popleft(), _WORKER_SECONDS
        while True:
            try:
                result = future.result(timeout=patience)
                break
            except TimeoutError:
                if not client.nthreads():
                    raise PolarevalError(
                        f"the Dask cluster has no worker left for file {place + 1}. Start one."
                    ) from None
                patience *= 2
            except KilledWorker as error:
                raise PolarevalError(
                    f"Dask workers keep dying on file {place + 1}. Give them more memory, or split it."
                ) from error
        yield result


def connect(address: str) -> Any:
    """A client of a running scheduler that has a worker."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}). Start one, or check the address."
        ) from None
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        client.close()  # type: ignore[no-untyped-call]
        raise InputError(f"the Dask scheduler at {address} has no worker. Start one: dask worker {address}") from None
    return client

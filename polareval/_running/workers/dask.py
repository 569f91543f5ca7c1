"""Running fits on a Dask cluster. This module needs the `dask` extra, and is imported only when a client is used."""

import asyncio
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.utils import sync

from polareval._running._job import Job, Key
from polareval._running.workers.crashes import worker_died
from polareval._running.workers.pools import HELD, Outcomes, fit_held, packed, unpacked
from polareval.errors import InputError, PolarevalError

_CONNECT_SECONDS, _ANSWER_SECONDS, _WORKER_SECONDS = 3, 60, 60
_QUEUE_FACTOR = 30  # the first workers, and those of an adaptive cluster, may wait in a queue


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
    workers = client.get_metadata([token], {}) if client.status == "running" else {}
    last = {Key(*key) for at, threads in workers.items() if address in (None, at) for key in threads.values()}
    begun = [key for key in left if key in last]
    return worker_died(begun or left, begun=bool(begun))


class Watch:
    """Ends a wait for a cluster that has had no worker, or no scheduler, for too long."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.staffed = self.checked = time.monotonic()
        self.had_workers = self._has_workers()

    def _has_workers(self) -> bool:
        try:
            return bool(self.client.sync(self.client.scheduler.ncores, callback_timeout=_ANSWER_SECONDS))
        except (AttributeError, OSError):  # the client is closed, or the scheduler does not answer
            return False

    def lapse(self) -> str | None:
        """What is wrong, once the time is up."""
        if time.monotonic() - self.checked < (1 if self.had_workers else 0.1):
            return None
        self.checked = time.monotonic()
        if self._has_workers():
            self.staffed, self.had_workers = self.checked, True
        queued = not self.had_workers or getattr(self.client.cluster, "_adaptive", None) is not None
        seconds = _WORKER_SECONDS * (_QUEUE_FACTOR if queued else 1)
        return (
            f"the Dask cluster has had no worker for {seconds} seconds"
            if self.checked - self.staffed > seconds
            else None
        )


def _fetched(client: Any, future: Any) -> Future[Any]:
    """A plain future that is done once the result has arrived here. Dask's own is done while it is still on its way."""

    async def fetch() -> Any:
        return await future

    return asyncio.run_coroutine_threadsafe(fetch(), client.loop.asyncio_loop)


def _arrivals(fetches: Collection[Future[Any]], watch: Watch) -> set[Future[Any]]:
    """Those that are done, as soon as there is one. Each wait is short, so that Ctrl-C can end it."""
    while not (done := wait(fetches, 0.2, FIRST_COMPLETED).done):
        if lapse := watch.lapse():
            raise TimeoutError(lapse)
    return done


def on_cluster(client: Any, job: Job, keys: Sequence[Key]) -> Outcomes:
    token, left = f"polareval-{secrets.token_hex(8)}", {}
    try:
        client.register_plugin(_Holder(token, packed(job)), name=token)
        futures = [client.submit(_fit, token, key, key=f"fit-{token}-{i}") for i, key in enumerate(keys)]
        left = {_fetched(client, future): (key, future) for key, future in zip(keys, futures, strict=True)}
        watch = Watch(client)
        while left:
            for fetch in _arrivals(left, watch):
                try:
                    result = fetch.result()
                except KilledWorker as error:
                    undone = list(dict.fromkeys([left[fetch][0], *(key for key, _ in left.values())]))
                    raise _death(client, token, undone, error.last_worker.address) from error
                if result is None:
                    raise PolarevalError(
                        "a Dask worker could not load the job. Install the same packages on every worker."
                    )
                key, future = left.pop(fetch)
                future.release()
                yield key, unpacked(result)
    except TimeoutError as error:
        raise PolarevalError(f"{error}: {_death(client, token, [key for key, _ in left.values()])}") from None
    finally:
        for fetch in left:
            fetch.cancel()
        if client.status == "running":
            client.cancel([future for _, future in left.values()])
            client.unregister_worker_plugin(token)
            client.set_metadata([token], {})


def mapped(client: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """`map` on the cluster. Only a few results wait at a time, and a dead worker's items go to the others."""
    ahead, futures, watch = 2 * max(len(client.nthreads()), 1), deque[Any](), Watch(client)
    for place in range(len(items)):
        while len(futures) < min(ahead, len(items) - place):
            futures.append(client.submit(function, items[place + len(futures)], pure=False))
        fetch = _fetched(client, futures.popleft())
        try:
            result = _arrivals([fetch], watch).pop().result()
        except TimeoutError as error:
            raise PolarevalError(f"{error}, and has no worker left for file {place + 1}. Start one.") from None
        except KilledWorker as error:
            raise PolarevalError(
                f"Dask workers keep dying on file {place + 1}. Give them more memory, or split it."
            ) from error
        finally:
            fetch.cancel()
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

"""Running fits on a Dask cluster. This module needs the `dask` extra, and is imported only when a client is used."""

import secrets
from collections.abc import Sequence
from typing import Any

from distributed import Client, WorkerPlugin, as_completed

from polareval.errors import InputError, PolarevalError
from polareval.experiment._job import Job, Key
from polareval.experiment._workers import HELD, Outcomes, fit_held, packed, unpacked

_CONNECT_SECONDS, _WORKER_SECONDS = 3, 60


class _Holder(WorkerPlugin):
    """The scheduler keeps a plugin and gives it to each worker once, also to one that joins or restarts later."""

    def __init__(self, token: str, payload: bytes) -> None:
        self.token, self.payload = token, payload

    def setup(self, worker: Any) -> None:
        HELD[self.token], self.payload = unpacked(self.payload), b""

    def teardown(self, worker: Any) -> None:
        HELD.pop(self.token, None)


def on_cluster(client: Any, job: Job, keys: Sequence[Key]) -> Outcomes:
    token, futures = f"polareval-{secrets.token_hex(8)}", {}
    try:
        client.register_plugin(_Holder(token, packed(job)), name=token)
        futures = {client.submit(fit_held, token, key, key=f"fit-{token}-{i}"): key for i, key in enumerate(keys)}
        for future in as_completed(list(futures), loop=client.loop):  # type: ignore[no-untyped-call]
            if (result := future.result()) is None:
                raise PolarevalError("a Dask worker could not load the job. Install the same packages on every worker.")
            yield futures.pop(future), unpacked(result)
    finally:
        if client.status == "running":
            client.cancel(list(futures))
            client.unregister_worker_plugin(token)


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

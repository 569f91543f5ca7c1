"""Which fit a worker was doing when it died. A broken pool fails all its fits alike, so each worker leaves a mark."""

import json
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from polareval._core.options import quoted
from polareval._running._job import ALL_ROWS, Key
from polareval.errors import PolarevalError

_NAMED = 8
# The exit codes of a worker that is alive, or that its pool has ended. Windows has no SIGKILL.
_BYSTANDER = (None, -signal.SIGTERM, -9)


@contextmanager
def marked(folder: Path | None, key: Key) -> Iterator[None]:
    """In a worker: keep a file in `folder` that names the fit, for as long as it runs."""
    if folder is None:
        yield
        return
    mark = folder / f"{os.getpid()}-{threading.get_ident()}.running"
    with suppress(OSError):  # the folder may be on another machine
        mark.write_text(json.dumps(key))
    try:
        yield
    finally:
        with suppress(OSError):
            mark.unlink()


def running(folder: Path, processes: Mapping[int, Any]) -> list[Key]:
    """The fits of the workers that crashed or, if exit codes do not tell them apart, all that were under way."""
    deadline = time.monotonic() + 1  # the pool's own thread may be about to store an exit code
    while processes and time.monotonic() < deadline and any(each.exitcode is None for each in processes.values()):
        time.sleep(0.01)
    marks = []
    for mark in folder.glob("*.running"):
        with suppress(OSError, ValueError):  # its worker has just begun or finished
            marks.append((int(mark.stem.partition("-")[0]), Key(*json.loads(mark.read_text()))))
    crashed = [key for pid, key in marks if pid in processes and processes[pid].exitcode not in _BYSTANDER]
    return sorted(crashed or {key for _, key in marks})


def _named(key: Key) -> str:
    rows = "all rows" if key.repeat == ALL_ROWS else f"fold {key.fold} of repeat {key.repeat}"
    return f"model {quoted(key.model)} on {rows}"


def worker_died(keys: Sequence[Key], *, begun: bool = True) -> PolarevalError:
    """The error for a death during one of `keys`; unless `begun`, they are merely the fits that are left."""
    when = ""
    if keys and begun:
        when = " while fitting " + " or ".join(map(_named, keys[:_NAMED]))
        if len(keys) > _NAMED:
            when += f" or one of {len(keys) - _NAMED:,} more"
    elif keys:
        when = f" before it finished {_named(keys[0])}"
    return PolarevalError(
        f"a worker process died{when}, most likely for want of memory or from a crash in a model's compiled code. "
        "Use fewer jobs; with a checkpoint, a rerun keeps the finished fits."
    )

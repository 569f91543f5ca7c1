"""Timing contenders in turns, checking that they agree, and reading peak memory."""

import gc
import re
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

OURS = "polareval"
WORKLOADS = {}


@dataclass(frozen=True)
class Race:
    """`contenders` maps names to calls. `answer` reduces any call's result to numbers that must agree."""

    contenders: dict[str, Callable]
    target: float | None = None  # the least wanted of (fastest peer's time / ours)
    answer: Callable = np.asarray
    tolerance: float = 1e-9
    rounds: int = 5


def workload(name, **arguments):
    """Register a function that prepares its data and returns a `Race`."""

    def register(prepare):
        WORKLOADS[name] = lambda: prepare(**arguments)
        return prepare

    return register


def timed(race):
    """Each contender's median seconds. Its first call is the check, and counts only if there is no other."""
    times, answers = {name: [] for name in race.contenders}, {}
    for _ in range(race.rounds + (race.rounds > 1)):
        for name, call in race.contenders.items():
            if (
                times[name]
                and times[name][0] > 3 * min(t[0] for n, t in times.items() if n != OURS or len(times) == 1)
                and name != OURS
            ):
                continue  # a peer this far behind is not the fastest, so one run will do
            gc.collect()
            start = time.perf_counter()
            result = call()
            times[name].append(time.perf_counter() - start)
            if name not in answers:
                answers[name] = np.asarray(race.answer(result), dtype=float)
            del result
    for name, answer in answers.items():
        np.testing.assert_allclose(answers[OURS], answer, rtol=0, atol=race.tolerance, err_msg=f"{name} disagrees")
    return {name: statistics.median(runs[1:] or runs) for name, runs in times.items()}


def _status(field, process="self"):
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0  # a process that has ended has no memory


def _peak_of_children(done):
    """The most that this process's descendants held together until `done`, by their own high-water marks.

    `getrusage` would give a child at least the size of the parent that it was forked from.
    """
    most, own = 0, psutil.Process()
    while not done.wait(0.02):
        with suppress(OSError, psutil.Error):
            started = [child.pid for child in own.children(recursive=True) if child.cmdline() != own.cmdline()]
            most = max(most, sum(_status("VmHWM", pid) for pid in started))
    return most


def peak(call):
    """The megabytes by which a call raises this process's resident memory, plus those of any that it starts. Linux only."""
    gc.collect()
    done = threading.Event()
    with ThreadPoolExecutor(1) as watcher:
        children = watcher.submit(_peak_of_children, done)
        try:
            Path("/proc/self/clear_refs").write_text("5")
            before = _status("VmRSS")
            call()
        finally:
            done.set()
    return _status("VmHWM") - before + children.result()

"""Warnings that point at the user's line, not at ours, and a way to collect those of one thread."""

import copyreg
import inspect
import pkgutil
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from polareval.errors import PolarevalWarning

Log = list[warnings.WarningMessage]


def warn(message: str, category: type[Warning] = PolarevalWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("polareval."):
        frame, level = frame.f_back, level + 1
    try:
        warning = category(message)
    except TypeError:  # a library's category may want more than a text
        warning = UserWarning(message)
    warnings.warn(warning, stacklevel=level)


class _Switchboard:
    """Python has one set of warning filters and one display for all threads. This sends each warning to its thread's log.

    It is in place from the start of the first recording until none is left. Other threads' warnings pass as before.
    """

    def __init__(self) -> None:
        self.logs: dict[threading.Thread, list[Log]] = {}
        self.bystanders: set[threading.Thread] = set()
        self.lock, self.saved, self.display = threading.Lock(), ExitStack(), warnings.showwarning

    def log(self) -> Log | None:
        thread = threading.current_thread()
        if thread not in self.logs and thread not in self.bystanders:
            thread = threading.main_thread()  # a fit on the main thread answers for the threads that it starts
        return next(reversed(self.logs.get(thread, [])), None)

    def show(self, *details: Any, **named: Any) -> None:
        if (log := self.log()) is None:
            self.display(*details, **named)
        else:
            log.append(warnings.WarningMessage(*details, **named))

    def connect(self, log: Log) -> None:
        thread = threading.current_thread()
        with self.lock:
            if not self.logs:
                self.saved.enter_context(warnings.catch_warnings())
                if warnings.showwarning != self.show:
                    self.display = warnings.showwarning
            if thread not in self.logs:
                warnings.simplefilter("always", _Recorded)
                warnings.showwarning = self.show
                if thread is threading.main_thread():
                    self.bystanders = set(threading.enumerate())
            self.logs.setdefault(thread, []).append(log)

    def disconnect(self) -> None:
        thread = threading.current_thread()
        with self.lock:
            self.logs[thread].pop()
            if not self.logs[thread]:
                del self.logs[thread]
            if not self.logs:
                self.saved.close()


_SWITCHBOARD = _Switchboard()


class _ByThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _SWITCHBOARD.log() is not None


class _Recorded(Warning, metaclass=_ByThread):
    """In a filter, this stands for every warning of a thread that records, and for none of any other."""


# scikit-learn sends the filters to the processes that a fit starts. There, too, a warning must not become an error.
copyreg.pickle(_ByThread, lambda _: (pkgutil.resolve_name, ("builtins:Warning",)))


@contextmanager
def recorded() -> Iterator[Log]:
    """Collect this thread's warnings instead of showing or raising them. Recordings may nest, and overlap in threads."""
    if getattr(sys.flags, "context_aware_warnings", False):  # then Python itself keeps threads apart
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield caught
        return
    log: Log = []
    _SWITCHBOARD.connect(log)
    try:
        yield log
    finally:
        _SWITCHBOARD.disconnect()

"""The temporary folder from which workers read a job. Its run holds a lock on it, which even a kill releases."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX, _JOB, _LOCK = "polareval-job-", "job", "lock"


@contextmanager
def job_file(payload: bytes) -> Iterator[Path]:
    from filelock import FileLock

    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK)),
    ):
        source = Path(folder, _JOB)
        source.write_bytes(payload)
        del payload
        yield source


def remove_abandoned() -> None:
    """Remove the folders of runs that were killed. A job is written under the lock, so a free lock means no run."""
    with suppress(OSError):  # a run that needs no temporary folder must not fail for want of one
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            from filelock import FileLock

            with suppress(OSError):  # in use, or another user's
                if not folder.is_symlink() and (folder / _JOB).is_file():
                    with FileLock(folder / _LOCK, blocking=False):
                        (folder / _JOB).unlink()
                    shutil.rmtree(folder)

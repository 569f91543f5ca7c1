"""The script that draws a report's charts.

vl-convert takes two seconds to bundle it, and the result depends only on its version. So it is kept in the user's
cache folder, and where it is not there yet, it is made beside other work. This module loads no Polars, so that a
command can start on it first of all.
"""

import atexit
import functools
import gzip
import importlib.metadata
import subprocess
import sys
import threading
import zlib
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import platformdirs

from polareval.errors import InputError

_PROGRAM = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
_LOCK = threading.Lock()


def _cached() -> Path:
    return platformdirs.user_cache_path("polareval") / f"vega-{importlib.metadata.version('vl-convert-python')}.js.gz"


def _receive(process: subprocess.Popen[bytes], script: Future[bytes]) -> None:
    output = process.communicate()[0]
    if process.returncode:
        script.set_exception(subprocess.CalledProcessError(process.returncode, process.args))
    else:
        script.set_result(output)


@functools.cache
def _started() -> bytes | Future[bytes]:
    with suppress(OSError, EOFError, zlib.error):  # gzip's checksum shows a damaged file
        if kept := gzip.decompress(_cached().read_bytes()):
            return kept
    # vl-convert aborts its whole process under an address-space limit, so it gets a process of its own.
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(process.kill)  # a command that fails does not wait for it
    script: Future[bytes] = Future()
    # Its output is taken at once, so that it ends and frees its memory.
    threading.Thread(target=_receive, args=(process, script), daemon=True).start()
    return script


@functools.cache
def _finished() -> bytes:
    from polareval._core.files import write_whole

    job = _started()
    if isinstance(job, bytes):
        return job
    try:
        script = job.result()
    except subprocess.CalledProcessError:
        _started.cache_clear()  # the next report tries again
        raise
    with suppress(OSError, InputError):
        write_whole(_cached(), lambda path: path.write_bytes(gzip.compress(script, 1)))
    return script


def start_bundle() -> None:
    """Begin to get the script, without waiting for it."""
    with _LOCK:
        _started()


def bundle() -> str:
    """The script, fit to stand in a script element. Raises CalledProcessError if vl-convert fails."""
    with _LOCK:
        return _finished().decode().replace("</script", r"<\/script")

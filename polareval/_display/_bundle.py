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
import tempfile
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

import platformdirs

from polareval.errors import InputError

_PROGRAM = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
_LOCK = threading.Lock()


def _cached() -> Path:
    return platformdirs.user_cache_path("polareval") / f"vega-{importlib.metadata.version('vl-convert-python')}.js.gz"


@functools.cache
def _started() -> bytes | tuple[subprocess.Popen[bytes], IO[bytes]]:
    with suppress(OSError, EOFError, zlib.error):  # gzip's checksum shows a damaged file
        if kept := gzip.decompress(_cached().read_bytes()):
            return kept
    # vl-convert aborts its whole process under an address-space limit, so it gets a process of its own.
    output = tempfile.TemporaryFile()  # noqa: SIM115
    process = subprocess.Popen([sys.executable, "-P", "-c", _PROGRAM], stdout=output, stderr=subprocess.DEVNULL)
    atexit.register(process.kill)  # a command that fails does not wait for it
    atexit.register(output.close)
    return process, output


def start_bundle() -> None:
    """Begin to get the script, without waiting for it."""
    with _LOCK:
        _started()


def bundle() -> str:
    """The script, fit to stand in a script element. Raises CalledProcessError if vl-convert fails."""
    from polareval._core.files import write_whole

    with _LOCK:
        if not isinstance(script := _started(), bytes):
            process, output = script
            if process.wait():
                _started.cache_clear()  # the next report tries again
                raise subprocess.CalledProcessError(process.returncode, process.args)
            output.seek(0)
            packed = gzip.compress(script := output.read(), 1)
            with suppress(OSError, InputError):
                write_whole(_cached(), lambda path: path.write_bytes(packed))
    return script.decode().replace("</script", r"<\/script")

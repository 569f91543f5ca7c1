"""The command line. Exit codes: 0 done, 2 bad input, 3 a failed gate, 1 anything else."""

import atexit
import gc
import io
import re
import shlex
import sys
import warnings

import typer

from polareval._display import printable
from polareval.cli._commands import app
from polareval.errors import InputError, PolarevalError


def _as_flags(message: str, command: str) -> str:
    """A message's advice in the command's own flags, where it names Python's arguments."""
    known = typer.main.get_group(app).commands.get(command)
    flags = {flag for option in (known.params if known else ()) for flag in option.opts}
    advice = message.partition(". ")[2]
    named = [(f"--{name.replace('_', '-')}", value) for name, value in re.findall(r"\b(\w+)=(?:'([^']*)')?", advice)]
    usable = dict.fromkeys(f"{flag} {shlex.quote(value) if value else '...'}" for flag, value in named if flag in flags)
    return f"{message} As flags: {', '.join(usable)}" if usable and "--" not in advice else message


def _complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def main() -> None:
    # Imports make many objects and little garbage. Searching them for it, also at exit, takes a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
        try:
            app(prog_name="polareval", windows_expand_args=False)  # the reader expands a glob, as one argument
        except Exception as error:
            from polareval._running import EVERY_MODEL_FAILED, describe

            failed = [note for note in getattr(error, "__notes__", ()) if note.startswith(EVERY_MODEL_FAILED)]
            if not (failed or isinstance(error, PolarevalError | OSError)):
                raise
            message = f"{failed[-1]} {describe(error)}" if failed else _as_flags(str(error), "".join(sys.argv[1:2]))
            _complain(f"error: {message}")
            sys.exit(2 if failed or isinstance(error, InputError | PermissionError) else 1)

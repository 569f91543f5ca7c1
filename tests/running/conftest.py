import subprocess
import sys

import pytest

from tests.running.test_execution import ENVIRONMENT, ROOT, free_port, wait_until


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and its two worker processes, started as the manual says."""
    port = free_port()
    manual = (ROOT / "docs" / "scale.md").read_text(encoding="utf-8").replace("8786", str(port))
    scheduler, worker = (line.split() for line in manual.splitlines() if line.startswith("dask "))
    commands = [[sys.executable, "-m", *command] for command in (scheduler, worker, worker)]
    assert all(command[command.index("--host") + 1] == "127.0.0.1" for command in commands)
    with (tmp_path / "dask.log").open("w") as log:
        processes = [subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stderr=log) for command in commands]
    try:
        wait_until(lambda: (tmp_path / "dask.log").read_text().count("Registered to") == 2)
        yield f"tcp://127.0.0.1:{port}", processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()

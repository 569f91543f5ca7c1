"""Where fits run, and what happens when a run is interrupted. Every server binds to 127.0.0.1."""

import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import polareval as pe
from polareval._running._fingerprint import fingerprint
from polareval._running.workers import pools as _workers
from tests.learners import Broken, Column, Spy, scored_rows

ROOT = Path(__file__).parents[2]
FRAME = scored_rows()
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT)}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def assert_identical(left, right):
    assert_frame_equal(left.predictions, right.predictions, check_exact=True)
    assert_frame_equal(left.scores, right.scores, check_exact=True)
    assert_frame_equal(left.fits.drop("seconds"), right.fits.drop("seconds"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


SCRIPT = """
import os, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a test runner may have inherited it ignored
from pathlib import Path
from sklearn.naive_bayes import GaussianNB
import polareval as pe
from tests.learners import scored_rows

class Local:
    def fit(self, frame, task):
        with open(HERE / "fits.log", "a") as log:
            print(os.getpid(), file=log)
        while (HERE / "hold").exists() and len((HERE / "fits.log").read_text().split()) > 3:
            time.sleep(0.05)
        return pe.models.Sklearn(GaussianNB()).fit(frame, task)

HERE, options = Path.cwd(), {"checkpoint": os.environ.get("KEEP")}
if sys.argv[1].startswith("tcp"):
    from distributed import Client
    options["executor"] = Client(sys.argv[1])
else:
    options["jobs"] = int(sys.argv[1])
models = {"local": Local(), "tree": pe.tree.DecisionTree(max_depth=2)}
pe.evaluate(scored_rows(), "y", models, split=pe.split.KFold(4, repeats=2), **options).save(sys.argv[2])
"""


@pytest.fixture
def script(tmp_path):
    """Start a script, with no main guard, that defines its own learner. While `hold` exists its fourth fit waits."""
    (tmp_path / "run.py").write_text(SCRIPT)
    (tmp_path / "temp").mkdir()
    started, scratch = [], {"TMPDIR": str(tmp_path / "temp")}

    def start(where, out, **environment):
        command = [sys.executable, "run.py", where, out]
        started.append(
            subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT | scratch | environment, start_new_session=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def serial():
    models = {"local": GaussianNB(), "tree": pe.tree.DecisionTree(max_depth=2)}
    return pe.evaluate(FRAME, "y", models, split=pe.split.KFold(4, repeats=2))


def fitters(tmp_path):
    return (tmp_path / "fits.log").read_text().split() if (tmp_path / "fits.log").exists() else []


def test_two_jobs_equal_serial(script, serial, tmp_path):
    process = script("2", "out", PATH="")  # so there is no pgrep
    assert process.wait(120) == 0
    assert str(process.pid) not in fitters(tmp_path)
    assert_identical(pe.load(tmp_path / "out"), serial)


def test_a_cluster_equals_serial_even_when_a_worker_is_killed(script, serial, cluster, cli, tmp_path):
    address, workers = cluster
    assert script(address, "whole").wait(120) == 0
    assert_identical(pe.load(tmp_path / "whole"), serial)

    (tmp_path / "fits.log").unlink()
    (tmp_path / "hold").touch()
    process = script(address, "wounded")
    wait_until(lambda: len(fitters(tmp_path)) >= 5)
    assert set(fitters(tmp_path)[-2:]) == {str(worker.pid) for worker in workers}
    workers[0].kill()
    (tmp_path / "hold").unlink()
    assert process.wait(120) == 0
    assert_identical(pe.load(tmp_path / "wounded"), serial)
    assert cli("run", ROOT / "specs" / "multiclass.toml", "--scheduler", address)[0] == 0


def test_an_unreachable_scheduler(cli):
    code, _, err = cli("run", ROOT / "specs" / "quickstart.toml", "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert code == 2
    assert "no Dask scheduler answers" in err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_resumes(script, serial, tmp_path, stop):
    (tmp_path / "hold").touch()
    process = script("2", "out", KEEP="kept")
    wait_until(lambda: len(fitters(tmp_path)) >= 5 and len(list(tmp_path.glob("kept/fit-*"))) >= 4)
    family = psutil.Process(process.pid).children(recursive=True)
    assert len(family) >= 2
    # Ctrl-C reaches the whole process group, and a kill the parent alone.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    assert process.wait(20) != 0
    wait_until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in family), 20)

    for name in ("hold", "fits.log"):
        (tmp_path / name).unlink()
    assert script("1", "out", KEEP="kept").wait(120) == 0
    assert 0 < len(fitters(tmp_path)) < 8
    assert not list((tmp_path / "temp").glob("polareval*"))
    assert_identical(pe.load(tmp_path / "out"), serial)


class Remote(Executor):
    """Runs calls as a worker on another machine would: through pickle, and without this machine's files."""

    def __init__(self):
        self.sizes = []

    def submit(self, function, *arguments):
        message = pickle.dumps((function, [Path("elsewhere") if isinstance(a, Path) else a for a in arguments]))
        self.sizes.append(len(message))
        function, arguments = pickle.loads(message)
        future = Future()
        future.set_result(function(*arguments))
        return future


@pytest.mark.parametrize(
    "make",
    [
        lambda: ThreadPoolExecutor(2),
        lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")),
        lambda: ProcessPoolExecutor(2, multiprocessing.get_context("fork")),
        lambda: ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), os.getpid),
        Remote,
    ],
    ids=["threads", "spawn", "fork", "forkserver", "remote"],
)
def test_any_executor(make):
    models, runs = {"good": Column("good"), "broken": Broken()}, []
    with make() as executor:
        for options in ({}, {"executor": executor}):
            with pytest.warns(pe.PolarevalWarning, match="out of cheese"):
                runs.append(pe.evaluate(FRAME, "y", models, split=pe.split.Bootstrap(4), **options))
    assert_identical(*runs)
    assert not _workers.HELD
    if make is Remote:
        assert sum(size > 1_000 for size in executor.sizes) == 1


@dataclass(frozen=True)
class Threads:
    def fit(self, frame, task):
        raise RuntimeError(f"{pl.thread_pool_size()} {os.environ['OPENBLAS_NUM_THREADS']}")


def test_workers_share_the_threads():
    share = max(1, pl.thread_pool_size() // 2)
    with pytest.raises(RuntimeError, match=f"^{share} {share}"):
        pe.evaluate(FRAME, "y", {"m": Threads()}, jobs=2)


def test_a_checkpoint_is_for_its_own_data_models_and_folds(tmp_path):
    def fits(frame=FRAME, model=None, **options):
        Spy.seen.clear()
        pe.evaluate(
            frame, "y", {"m": model or Spy("good")}, checkpoint=tmp_path, **{"split": pe.split.KFold(4), **options}
        )
        return len(Spy.seen) // 2

    # A learner of the user's own repeats one fit, to show that it is still the same.
    assert (fits(), fits(), fits(metrics="mcc")) == (4, 1, 1)
    path = next(tmp_path.iterdir())
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.warns(pe.PolarevalWarning, match="damaged"):
        assert fits() == 2
    changes = [
        {"frame": FRAME.reverse()},
        {"model": Spy("good", 1)},
        {"split": pe.split.KFold(4, seed=1)},
        {"threshold": 0.6},
    ]
    for change in [*changes, {"frame": FRAME.with_columns(pl.col("poor").replace(FRAME["poor"][7], 0.5))}]:
        with pytest.warns(pe.PolarevalWarning, match="other data, models or folds"):
            assert fits(**change) == 4


def test_an_edited_class_is_another_model():
    def learner(body):
        names = {"__name__": "script"}
        exec(f"class Mine:\n    def fit(self, frame, task): return {body}", names)
        return names["Mine"]()

    assert fingerprint(learner("1")) == fingerprint(learner("1")) != fingerprint(learner("2"))
    assert fingerprint(LogisticRegression()) != fingerprint(LogisticRegression(tol=0.1))


def test_the_command_resumes_by_itself_and_can_save_the_model(cli, tmp_path, monkeypatch):
    arguments, calls, fit = (
        ("run", ROOT / "specs" / "missing_values.toml", "--out", "out"),
        [],
        pe.tree.DecisionTree._fit,
    )

    def counted(*given):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return fit(*given)

    monkeypatch.setattr(pe.tree.DecisionTree, "_fit", counted)
    assert cli(*arguments)[0] != 0
    assert cli(*arguments, "--save-model")[0] == 0
    assert len(calls) == 4 + 2
    assert not (tmp_path / "out" / ".checkpoint").exists()
    assert len(pickle.loads((tmp_path / "out" / "model.pkl").read_bytes()).predict(pe.datasets.penguins())) == 344
    assert pe.load(tmp_path / "out").select().model != "tree"


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    models = {"m": Column("good")}
    pe.evaluate(FRAME, "y", models)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    pe.evaluate(FRAME, "y", models)
    assert "0/10" in capsys.readouterr().err

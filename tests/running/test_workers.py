"""What goes to workers and comes back from them: settings, warnings and the cause of a crash."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import sklearn
from distributed import Client, LocalCluster

import polareval as pe
from polareval._core.warn import recorded, warn
from polareval._running.workers import dask as _dask
from polareval._running.workers.scratch import job_file
from tests.learners import Column, scored_rows

FRAME, SPLIT = scored_rows(), pe.split.KFold(3)
ROOT = Path(__file__).parents[2]


@contextmanager
def dask(**options):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50, "n_workers": 1}
    with LocalCluster(**local | options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def spawning(workers=1):
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


@dataclass(frozen=True)
class Talker(Column):
    word: str = ""

    def fit(self, frame, task):
        time.sleep(0.002)
        routing = sklearn.get_config()["enable_metadata_routing"]
        warnings.warn(f"{self.word} {routing}", RuntimeWarning, stacklevel=1)
        return self


@pytest.mark.parametrize(
    "make",
    [lambda: ThreadPoolExecutor(4), spawning, lambda: dask(processes=False, threads_per_worker=3, protocol="tcp")],
    ids=["threads", "spawn", "dask"],
)
def test_warnings_and_settings_are_as_in_a_serial_run(make):
    tuned = pe.tune.Tuned(Talker("good"), {"word": ["c", "d"]}, split=pe.split.KFold(2), metric="roc_auc")
    models = {"a": Talker("good", "a"), "b": Talker("poor", "b"), "quiet": Column("close"), "tuned": tuned}

    def given(**options):
        with pytest.warns(RuntimeWarning) as caught:
            results = pe.evaluate(FRAME, "y", models, split=SPLIT, **options)
        assert [str(note.message) for note in caught] == list(results.warnings)
        return list(results.warnings)

    with make() as executor:
        with sklearn.config_context(enable_metadata_routing=True):
            serial = given()
            assert given(executor=executor) == serial
        assert given(executor=executor)[0] == "model 'a': a False"
    assert serial[:2] == ["model 'a': a True", "model 'b': b True"]
    assert {text[-6:] for text in serial[2:]} == {"c True", "d True"}


def test_recordings_that_overlap_keep_to_their_threads():
    before, meeting = (list(warnings.filters), warnings.showwarning), threading.Barrier(3, timeout=20)

    def record(word):
        with recorded() as log:
            meeting.wait()
            warnings.warn(word, stacklevel=1)
            meeting.wait()
        return [str(note.message) for note in log]

    with ThreadPoolExecutor(2) as pool:
        logs = pool.map(record, "ab")
        meeting.wait()
        with pytest.raises(UserWarning, match="mine"):  # this thread's warnings are still errors
            warnings.warn("mine", stacklevel=1)
        meeting.wait()
        assert list(logs) == [["a"], ["b"]]
    assert (warnings.filters, warnings.showwarning) == before


def test_a_serial_fit_answers_for_the_threads_that_it_starts():
    with recorded() as log, ThreadPoolExecutor(1) as pool:
        pool.submit(warnings.warn, "from a helper").result()
    assert [str(note.message) for note in log] == ["from a helper"]


def test_filters_that_a_fit_sends_to_its_own_processes_raise_nothing():
    with recorded():
        assert pickle.loads(pickle.dumps(warnings.filters))[0] == ("always", None, Warning, None, 0)


def test_a_category_that_takes_no_text():
    with pytest.warns(UserWarning, match="old pickle"):
        warn("old pickle", sklearn.exceptions.InconsistentVersionWarning)


def test_scikit_learn_is_not_imported_for_its_settings():
    run = "pe.evaluate(pe.datasets.penguins(), 'species', {'m': pe.models.Baseline()}, executor=ThreadPoolExecutor(1))"
    script = f"import sys, polareval as pe; from concurrent.futures import ThreadPoolExecutor; {run}"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'sklearn' not in sys.modules"], cwd=ROOT, check=True)


def crashing():
    """Models of which one ends its process on fold 1. The class is local, so that a worker imports little."""
    rows = pe.evaluate(FRAME, "y", {"m": Column("good")}, split=SPLIT).predictions.filter(fold=1)["row"]

    class Crash:
        def fit(self, frame, task):
            if rows[0] not in frame["id"]:
                os._exit(3)
            return Column("good")

    return {"sound": Column("good"), "crash": Crash(), "other": Column("poor")}


CULPRIT = "died while fitting model 'crash' on fold 1 of repeat 0, most likely"


def test_a_crash_names_its_model_and_fold():
    with pytest.raises(pe.PolarevalError, match=CULPRIT):
        pe.evaluate(FRAME, "y", crashing(), split=SPLIT, jobs=2)
    with spawning(2) as pool, pytest.raises(pe.PolarevalError, match=CULPRIT):
        pe.evaluate(FRAME, "y", crashing(), split=SPLIT, executor=pool)


def test_a_fit_that_kills_dask_workers_is_named():
    patience = {"allowed_failures": 0}
    with (
        dask(threads_per_worker=1, scheduler_kwargs=patience) as client,
        pytest.raises(pe.PolarevalError, match=CULPRIT),
    ):
        pe.evaluate(FRAME, "y", crashing(), split=SPLIT, executor=client)


def test_a_cluster_that_has_lost_every_worker(monkeypatch, tmp_path):
    monkeypatch.setattr(_dask, "_WORKER_SECONDS", 1)
    with dask(processes=False, protocol="tcp", n_workers=0) as client:
        options = [
            "--nthreads",
            "1",
            "--no-nanny",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [sys.executable, "-m", "dask", "worker", client.scheduler.address, *options]
        with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(ROOT)}, cwd=tmp_path) as worker:
            try:
                with pytest.raises(pe.PolarevalError, match=f"no worker for 1 seconds: .*{CULPRIT}"):
                    pe.evaluate(FRAME, "y", crashing(), split=SPLIT, executor=client)
            finally:
                worker.kill()


def test_the_folder_of_a_live_run_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "polareval-job-abandoned").mkdir()
    (tmp_path / "polareval-job-abandoned" / "job").write_text("data")
    with job_file(b"data") as source:
        pe.evaluate(FRAME, "y", {"m": Column("good")}, split=SPLIT)
        assert list(tmp_path.glob("*/job")) == [source]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("as_executor", [False, True])
def test_a_cluster_that_loses_its_last_worker_with_a_result_on_it_ends_the_wait(monkeypatch, as_executor):
    from distributed import Client, LocalCluster, Worker

    from polareval._running.workers import dask as _dask

    async def never_sends(self, comm, **_):
        self.loop.add_callback(self.close)
        raise OSError("the worker is gone")

    monkeypatch.setattr(_dask, "_WORKER_SECONDS", 1)
    monkeypatch.setattr(Worker, "get_data", never_sends)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "silence_logs": 60}
    with LocalCluster(1, processes=False, **local) as cluster, Client(cluster) as client:
        executor = client.get_executor() if as_executor else client
        with pytest.raises(pe.PolarevalError, match="has had no worker"):
            pe.evaluate(pe.datasets.penguins(), "species", {"m": pe.models.Baseline()}, executor=executor)

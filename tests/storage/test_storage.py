import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from tests.learners import Column, scored_rows

OWN = pe.Metric("gap", lambda truth, score: (truth - score).abs().mean(), needs="score", higher_is_better=False)


def assert_same(left, right):
    for table in ("predictions", "scores", "fits"):
        assert_frame_equal(getattr(left, table), getattr(right, table))
    assert_frame_equal(left.summary(), right.summary())
    for metric in left.metrics:
        assert_frame_equal(left.compare(metric.name), right.compare(metric.name))
        assert left.select(metric.name) == right.select(metric.name)


@pytest.fixture(scope="module")
def results():
    models = {name: Column(name) for name in ("poor", "good")}
    metrics = ["roc_auc", pe.metrics.get("f_score", beta=2, name="f2"), OWN]
    return pe.evaluate(scored_rows(), "y", models, metrics=metrics, split=pe.split.KFold(4, group="g"), by="region")


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_round_trip(results, tmp_path, format):
    results.save(tmp_path / "a [1]", format=format)
    names = {f"{table}.{format}" for table in ("predictions", "scores", "fits", "summary")}
    assert names <= {path.name for path in (tmp_path / "a [1]").iterdir()}
    assert json.loads((tmp_path / "a [1]" / "manifest.json").read_text())["format_version"] == 3
    loaded = pe.load(tmp_path / "a [1]")
    assert_same(loaded, results)
    assert_frame_equal(loaded.summary("region", metrics="f2"), results.summary("region", metrics="f2"))
    loaded.save(tmp_path / "again")
    assert_same(pe.load(tmp_path / "again"), results)
    with pytest.raises(pe.InputError, match="hold no learners"):
        loaded.refit(scored_rows())


@pytest.mark.parametrize("labels", [[False, True], [1.0, 2.0], [date(2020, 1, 1), date(2021, 1, 1)], ["是", "否"]])
def test_any_label_type(tmp_path, labels):
    frame = pl.DataFrame({"y": labels * 10})
    models = dict.fromkeys("ab", pe.models.Baseline())
    results = pe.evaluate(frame, "y", models, positive=labels[1], split=pe.split.KFold(2))
    loaded = pe.load(results.save(tmp_path))
    assert_same(loaded, results)
    assert loaded.summary(metrics="recall")["estimate"].to_list() == [1, 1]


@pytest.fixture
def other():
    return pe.evaluate(scored_rows(seed=1), "y", {name: Column(name) for name in ("close", "good")})


def test_other_files_are_never_touched(results, other, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    results.save(tmp_path)
    other.save(tmp_path, format="arrow")
    assert {path.suffix for path in tmp_path.iterdir()} == {".txt", ".json", ".arrow"}
    (tmp_path / "scores.parquet").write_text("mine")
    with pytest.raises(pe.InputError, match="did not write it"):
        results.save(tmp_path)
    assert_same(pe.load(tmp_path), other)
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(pe.InputError, match="did not write it"):
        results.save(tmp_path)
    assert [(tmp_path / name).read_text() for name in ("notes.txt", "scores.parquet", "manifest.json")] == [
        "mine",
        "mine",
        "{}",
    ]


def test_a_write_error_leaves_the_earlier_results(results, other, tmp_path, monkeypatch):
    results.save(tmp_path)
    before, write = sorted(tmp_path.iterdir()), pl.DataFrame.write_parquet

    def full_disk(frame, path, **options):
        write(frame, path, **options)
        if path.stem == "fits":
            raise OSError("No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", full_disk)
    with pytest.raises(OSError, match="No space"):
        other.save(tmp_path)
    assert sorted(tmp_path.iterdir()) == before
    assert_same(pe.load(tmp_path), results)


@pytest.mark.parametrize("moves", [0, 1, 4])
def test_a_kill_during_a_save_leaves_a_whole_one(results, other, tmp_path, moves):
    results.save(tmp_path / "out")
    other.save(tmp_path / "new")
    program = f"""
import itertools, os, polareval as pe
count, replace = itertools.count(), os.replace
os.replace = lambda *paths: os.kill(os.getpid(), 9) if next(count) == {moves} else replace(*paths)
pe.load("new").save("out")
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    # The first move is the manifest's, which commits the save.
    assert_same(pe.load(tmp_path / "out"), other if moves else results)
    assert_same(pe.load(results.save(tmp_path / "out")), results)
    assert not list((tmp_path / "out").glob(".polareval-*"))


def test_a_truncated_file_and_a_newer_format(results, tmp_path):
    results.save(tmp_path)
    table, manifest = tmp_path / "predictions.parquet", tmp_path / "manifest.json"
    table.write_bytes(table.read_bytes()[:-9])
    with pytest.raises(pe.InputError, match=r"predictions\.parquet is missing, truncated"):
        pe.load(tmp_path)
    manifest.write_text(manifest.read_text().replace('"format_version": 3', '"format_version": 4'))
    with pytest.raises(pe.InputError, match="Upgrade polareval"):
        pe.load(tmp_path)
    manifest.write_text(manifest.read_text()[:99])
    with pytest.raises(pe.InputError, match="damaged"):
        pe.load(tmp_path)


def test_saves_and_loads_at_once_in_several_processes(results, other, tmp_path):
    results.save(tmp_path / "a")
    other.save(tmp_path / "b")
    program = """
import sys, polareval as pe
from pathlib import Path
from polareval._storage import _folder
manifest, tables = _folder.read(Path(sys.argv[1]))
contents = {key: value for key, value in manifest.items() if key not in ("files", "staging", "replaces")}
print(flush=True)
input()
for _ in range(30):
    _folder.write(Path("out"), sys.argv[2], tables, contents)
    assert pe.load("out").models in (["poor", "good"], ["close", "good"])
"""
    options = {"cwd": tmp_path, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", program, "a", "parquet"], **options) as first,
        subprocess.Popen([sys.executable, "-c", program, "b", "arrow"], **options) as second,
    ):
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.write(b"\n")
            process.stdin.flush()
        assert (first.wait(), second.wait()) == (0, 0)
    loaded = pe.load(tmp_path / "out")
    assert_same(loaded, results if loaded.models == results.models else other)
    assert not list((tmp_path / "out").glob(".*"))


def test_saves_and_loads_at_once_in_several_threads(results, other, tmp_path):
    def turn(each):
        loaded = pe.load(each.save(tmp_path))
        assert_frame_equal(loaded.scores, (results if loaded.models == results.models else other).scores)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(turn, [results, other] * 6))
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS, errno.ENOSPC])
def test_a_folder_that_takes_no_new_file_loads(results, tmp_path, monkeypatch, code):
    results.save(tmp_path)
    refused, system_open = [], os.open

    def no_new_file(path, flags, *rest, **options):
        if flags & os.O_CREAT:
            refused.append(path)
            raise OSError(code, os.strerror(code))
        return system_open(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", no_new_file)
    assert_same(pe.load(tmp_path), results)
    assert refused


def test_loading_makes_no_folder(tmp_path):
    with pytest.raises(pe.InputError, match="has no manifest"):
        pe.load(tmp_path / "nowhere")
    assert not list(tmp_path.iterdir())


def test_a_disk_that_takes_no_more_raises_oserror(results, other, tmp_path):
    pytest.importorskip("resource")
    results.save(tmp_path / "out")
    other.save(tmp_path / "new")
    program = """
import errno, resource, polareval as pe
new, frame, models = pe.load("new"), pe.datasets.penguins(), {"m": pe.models.Baseline()}
calls = [lambda: new.save("out"), lambda: new.save("out", format="arrow")]
calls.append(lambda: pe.evaluate(frame, "species", models, split=pe.split.KFold(2), checkpoint="fits"))
for size in (0, 300, 700):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    for call in calls:
        try:
            call()
        except OSError as error:
            print(error.errno == errno.EFBIG)
"""
    done = subprocess.run([sys.executable, "-B", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 9, done.stderr
    assert_same(pe.load(tmp_path / "out"), results)
    assert not list(tmp_path.glob("*/.*"))

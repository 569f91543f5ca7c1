"""Files that could lose rows, merge labels or exhaust the memory."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import polareval as pe
from polareval.spec._schema import Data

ROWS = pl.DataFrame({"y": np.arange(40) % 2, "p": np.linspace(0.1, 0.9, 40)})


@pytest.fixture
def read(tmp_path, read_data):
    def call(name, text=None, **options):
        if text is not None:
            (tmp_path / name).write_text(text)
        return read_data(Data(**{"path": name, "target": "y", **options}), tmp_path)

    return call


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines.update({250_000: '1,0.5,"a', 250_900: '1,0.5,b"'}), "line 250,001 pairs with"),
        (lambda lines: lines.update({1_000: '1,0.5,"a', 499_000: '1,0.5,b"'}), "quote"),
        (lambda lines: lines.update({400_000: "1,0.5"}), "line 400,001 has 2 cells"),
        (lambda lines: lines.update({500_000: '1,0.5,"cu'}), "cut short"),
        (lambda lines: lines.update({0: "y,p,p"}), "two columns are named 'p'"),
    ],
    ids=range(5),
)
def test_a_fault_far_down_in_an_unused_column_is_refused(read, damage, message):
    lines = {0: "y,p,note", **dict.fromkeys(range(1, 500_001), "0,0.25,all is fine")}
    damage(lines)
    with pytest.raises(pe.InputError, match=message):
        read("x.csv", "\n".join(lines.values()), scores="p")


@pytest.mark.parametrize("labels", [["01", "1", "001"], ["401.1", "401.10", "250"], ["1e2", "100", "7"]])
def test_typing_merges_no_labels(read, labels):
    text = "y,guess,shop,ward\n" + "".join(f"{label},{labels[0]},{label},{label}\n" for label in labels)
    frame = read("x.csv", text, scores="guess", by="shop", group="ward")
    assert frame.rows() == [(label, labels[0], label, label) for label in labels]


def test_spellings_of_one_number_are_one_where_that_loses_nothing(read):
    assert read("x.csv", "y,p,id\n1,0.5,aB\n1.0,0.50,Ab\n0,.5,ab\n", scores="p", group="id").rows() == [
        (1, 0.5, "aB"),
        (1, 0.5, "Ab"),
        (0, 0.5, "ab"),
    ]
    assert read("x.csv", "y,month,zip\n1,01,01\n0,02,1\n").rows() == [(1, 1, "01"), (0, 2, "1")]


def test_a_typed_file_keeps_its_types(read, tmp_path):
    frame = pl.DataFrame({"y": ["01234", "7"], "day": ["2024-01-31", "NA"], "shop": ["a", " A"]})
    frame.write_parquet(tmp_path / "x.parquet")
    assert read("x.parquet").equals(frame)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_folders_named_after_a_value_are_a_column(read, tmp_path, suffix):
    for month in (1, 2):
        (folder := tmp_path / f"month={month}" / "shop=a%20b").mkdir(parents=True)
        getattr(ROWS, f"write_{suffix}")(folder / f"part.{suffix}")
    frame = read(f"**/*.{suffix}")
    assert frame.select("month", "shop").unique(maintain_order=True).rows() == [(1, "a b"), (2, "a b")]


def test_parts_get_one_type_or_are_refused(read, tmp_path):
    for name, order in (("1", ["a", "b"]), ("2", ["b", "a"])):
        pl.DataFrame({"y": ["a", "b"], "x": [1, 2]}).cast({"y": pl.Enum(order)}).write_parquet(
            tmp_path / f"{name}.parquet"
        )
    pl.DataFrame({"y": ["b"], "x": [None]}, {"y": pl.String, "x": pl.String}).write_parquet(tmp_path / "3.parquet")
    assert read("*.parquet").rows() == [("a", 1), ("b", 2), ("a", 1), ("b", 2), ("b", None)]
    pl.DataFrame({"y": ["b"], "x": [[1]]}).write_parquet(tmp_path / "4.parquet")
    with pytest.raises(pe.InputError, match="'x' has the types"):
        read("*.parquet")


@pytest.mark.parametrize("held", ["5000000", "10"])
def test_a_list_is_no_group(monkeypatch, held):
    monkeypatch.setenv("POLAREVAL_MAX_HELD", held)
    with pytest.raises(pe.InputError, match="holds lists"):
        pe.Results.from_predictions(ROWS.lazy().with_columns(g=pl.concat_list("y")), "y", "p", group="g")


def test_merged_cells_are_filled(read, tmp_path):
    index = pd.MultiIndex.from_product([["north", "south"], list("abcd")], names=["region", "shop"])
    pd.DataFrame({"y": [0, 1] * 4}, index).to_excel(tmp_path / "x.xlsx")
    assert read("x.xlsx")["region"].to_list() == ["north"] * 4 + ["south"] * 4


def test_a_column_of_formulas_without_results_is_refused(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "p", "q"])
        for row in (1, 2):
            sheet.write_row(row, 0, [row, "=1/3"])
            sheet.write_formula(row, 2, "=1/4", None, 0.25)
    with pytest.raises(pe.InputError, match=r"cell B2 .* no saved result"):
        read("x.xlsx")


def test_tables_that_r_writes(read):
    assert read("x.txt", '"y" "p"\n"a b" 0.5\n"c" 0.25\n').rows() == [("a b", 0.5), ("c", 0.25)]
    with pytest.raises(pe.InputError, match=r"row\.names = FALSE"):
        read("x.txt", '"y" "p"\n"1" "a" 0.5\n"2" "c" 0.25\n')


def save_book(path, stray):
    book = openpyxl.Workbook()
    for row in [ROWS.columns, *ROWS.rows()]:
        book.active.append(row)
    book.active[stray] = "x"
    book.create_sheet("Other")["A1"] = 1
    book.save(path)


@pytest.mark.filterwarnings("ignore:column 3")
@pytest.mark.parametrize("stray", ["Z5", "AZ20000"])
def test_a_stray_cell_is_left_out(read, tmp_path, stray):
    save_book(tmp_path / "x.xlsx", stray)
    assert read("x.xlsx")["y"].equals(ROWS["y"])


def test_a_damaged_sheet_that_is_not_in_use_does_no_harm(read, tmp_path):
    save_book(tmp_path / "whole.xlsx", "A1")
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(tmp_path / "x.xlsx", "w") as book:
        for name in whole.namelist():
            book.writestr(name, b"<worksheet><row" if "sheet2" in name else whole.read(name))
    assert len(read("x.xlsx", target="x", sheet="Sheet")) == 40
    with pytest.raises(pe.InputError, match=r"'Other' is too large or damaged.*--sheet"):
        read("x.xlsx", target="x")


def test_keys_that_are_not_in_use_may_hold_anything(read):
    others = [{"k0": 1}, [1, {"a": float("nan")}], "text", None, 10**30]
    lines = (json.dumps({"y": i % 2, "p": i / 7, "more": others[i % 5], "log": {f"k{i}": i}}) for i in range(5_000))
    assert read("x.jsonl", "\n".join(lines), scores="p")["p"].to_list() == [i / 7 for i in range(5_000)]


def gzip_members(path, block):
    path.write_bytes(gzip.compress(b"y,p\n") + gzip.compress(block * (10_000_000 // len(block))) * 500)


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
@pytest.mark.parametrize(
    ("name", "write", "variable"),
    [
        ("x.xlsx", lambda path: save_book(path, "XFD1048576"), "CELLS"),
        ("x.csv.gz", lambda path: gzip_members(path, b"1,0.5\n"), "UNPACKED"),
        ("x.csv.gz", lambda path: gzip_members(path, b"1"), "LINE"),
        (
            "x.jsonl",
            lambda path: path.write_text('{"y": 1, "p": 0.5, "z": ' + "[" * 5_000 + "]" * 5_000 + "}"),
            "DEPTH",
        ),
    ],
    ids=range(4),
)
def test_a_file_past_a_limit_is_refused_in_little_memory(tmp_path, name, write, variable):
    write(tmp_path / name)
    command = [
        "prlimit",
        "--data=1500000000",
        sys.executable,
        "-m",
        "polareval",
        "score",
        name,
        "--truth=y",
        "--score=p",
    ]
    limit = {"POLAREVAL_MAX_UNPACKED": "300000000"}  # so that the test is quick
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | limit)
    assert done.returncode == 2 and f"POLAREVAL_MAX_{variable}" in done.stderr


def test_a_streamed_source_that_changes_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("POLAREVAL_MAX_HELD", "10")
    ROWS.write_csv(tmp_path / "x.csv")
    results = pe.Results.from_predictions(pl.scan_csv(tmp_path / "x.csv"), "y", "p")
    saved = pe.load(results.save(tmp_path / "out")).summary()
    ROWS.with_columns(pl.col("p").reverse()).write_csv(tmp_path / "x.csv")
    with pytest.raises(pe.InputError, match="have changed since"):
        results.save(tmp_path / "out")
    assert pe.load(tmp_path / "out").summary().equals(saved)

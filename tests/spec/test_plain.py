"""A long file of plain numbers is parsed by a shorter route, which must never change what is read or refused."""

import random
import warnings

import polars as pl
import pytest

import polareval as pe
from polareval.spec._reading import _layout, read_data
from polareval.spec._schema import Data

ODD = [
    "",
    " ",
    "NA",
    "nan",
    "inf",
    "1,5",
    "1.5",
    " 2 ",
    "2 ",
    "+3",
    "007",
    "1e3",
    "1.",
    ".5",
    "5%",
    "x",
    "Total",
    '"',
    '"4"',
]
ODD += ["0x1F", "1_0", "-", "-0", "9" * 25, "1.5x", "1 2", "true", "\r", "\0", "\xa0", "\ufeff", "1e999", "1.5.2", "3-"]


def table(count=1_200):
    rng = random.Random(0)
    rows = ([f"r{i % 7}", f"{i:04}", str(i % 2), repr(rng.random()), str(rng.randrange(-9, 99))] for i in range(count))
    return [["region", "id", "y", "s", "n"], *rows]


def outcome(folder):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            frame = read_data(Data(path="data.csv", target="y", text=["ID"]), folder, [], [])
            found = frame.schema, frame.rows()
        except pe.InputError as error:
            found = str(error)
    return found, [str(warning.message) for warning in caught]


@pytest.fixture
def check(tmp_path, monkeypatch):
    def call(rows, separator=",", end="\n", start=""):
        (tmp_path / "data.csv").write_bytes((start + "".join(separator.join(row) + end for row in rows)).encode())
        with monkeypatch.context() as patch:
            patch.setattr(_layout, "plain_rows", lambda *_: None)
            patch.setattr(_layout, "_split", lambda *_: None)
            careful = outcome(tmp_path)
        assert outcome(tmp_path) == careful

    return call


@pytest.mark.parametrize(("separator", "end", "start"), [(",", "\n", ""), ("\t", "\r\n", "\ufeff"), ("|", "\n", "")])
def test_a_plain_file_is_not_held_as_text(check, tmp_path, separator, end, start):
    rows = table()
    check(rows, separator, end, start)
    frame, _ = _layout.text_table(tmp_path / "data.csv", Data(path="data.csv", target="y"), ["y"], ["id"])
    assert frame.dtypes == [pl.String, pl.String, pl.Int64, pl.Float64, pl.Int64]
    assert frame.rows() == [(r, i, int(y), float(s), int(n)) for r, i, y, s, n in rows[1:]]


@pytest.mark.parametrize("cell", ODD)
def test_an_odd_cell_far_down_is_read_as_in_a_short_file(check, cell):
    for row, column, separator in [(1_100, 3, ","), (1_100, 4, "\t"), (-1, 0, ",")]:
        rows = table()
        rows[row][column] = cell
        check(rows, separator)


@pytest.mark.parametrize("place", [0, 1, 500, 1_100, 1_201])
@pytest.mark.parametrize(
    "line", [[], [""] * 5, ["a", "1", "1"], ["a", *"11111"], ["a", *"1111", ""], table(0)[0], ["# note"]]
)
def test_an_odd_line_is_read_as_in_a_short_file(check, line, place):
    rows = table()
    rows.insert(place, line)
    check(rows)


def test_quoted_words_and_missing_cells_are_plain(check, tmp_path):
    rows = [[f'"{region}"', f'"{id}"', f'"{y}"', s, n] for region, id, y, s, n in table()]
    rows[5][4] = rows[1_100][4] = ""
    rows[1_150][0] = '""'
    check(rows)
    frame, _ = _layout.text_table(tmp_path / "data.csv", Data(path="data.csv", target="y"), ["y"], [])
    assert frame.dtypes == [pl.String, pl.String, pl.String, pl.Float64, pl.Int64]
    assert frame.null_count().row(0) == (1, 0, 0, 0, 2)


@pytest.mark.parametrize("cell", ['"a,b"', '"a\nb"', '"a""b"', ' "a"', '"a" ', 'a"b', '"a"b', '" a "', '"a', "'a,b'"])
@pytest.mark.parametrize("row", [1, 1_000, 1_100])
def test_any_other_quote_is_read_as_in_a_short_file(check, cell, row):
    rows = table()
    rows[row][0] = cell
    check(rows)


@pytest.mark.parametrize("lines", [[["a", *"111"], ["a", *"1111", ""]], [["note", *[""] * 4]], [["a", *"111"]]])
def test_odd_last_lines_are_read_as_in_a_short_file(check, lines):
    check([*table(), *lines])


def test_a_repeated_header_of_numbers_is_no_row(check):
    header, rows = ["y", "id", "2019", "2020"], [[region, id, s, s] for region, id, _, s, _ in table()[1:]]
    check([header, *rows, header, *rows])


def test_a_spare_separator_at_the_very_end_is_refused(tmp_path):
    (tmp_path / "data.csv").write_text("\n".join(map(",".join, table())) + ",")
    assert "has 6 cells" in outcome(tmp_path)[0]

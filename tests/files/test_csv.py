"""Files as people save them give the clean file's table, or a message that names the cause."""

from datetime import date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polareval as pe
from polareval.spec._schema import Data

CLEAN = "status,amount,city,day\nbad,1.5,Köln,2024-01-31\ngood,,Wien,2024-02-01\ngood,1200.25,Wien,2024-03-02\nbad,-3,Köln,\nbad,4,Wien,\n"
TABLE = pl.DataFrame(
    {
        "status": ["bad", "good", "good", "bad", "bad"],
        "amount": [1.5, None, 1200.25, -3, 4],
        "city": ["Köln", "Wien", "Wien", "Köln", "Wien"],
        "day": [date(2024, 1, 31), date(2024, 2, 1), date(2024, 3, 2), None, None],
    }
)


@pytest.fixture
def read(tmp_path, read_data):
    def call(text, /, name="data.csv", **options):
        if text is not None:
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_data(Data(path=name, target="status", **options), tmp_path)

    return call


def dates(*spellings):
    text = CLEAN
    for iso, spelling in zip(("2024-01-31", "2024-02-01", "2024-03-02"), spellings, strict=True):
        text = text.replace(iso, spelling)
    return text


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("1200.25", '"1200,25"'),
    "thousands and currency": CLEAN.replace("1200.25", '"$1,200.25"').replace("-3", "\N{MINUS SIGN}3"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Loans, by status\n"exported; 2024",,,\n\n' + CLEAN,
    "header case": CLEAN.replace("status,amount", " STATUS , amount "),
    "padded cells": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header again": CLEAN.replace("bad,4", "status,amount,city,day\nbad,4"),
    **{token: CLEAN.replace("good,,", f"good,{token},") for token in ("NA", "N/A", "?", "NaN")},
    "day first": dates("31/01/2024", "01/02/2024", "02/03/2024"),
    "month first": dates("1/31/24", "2/1/24", "3/2/24"),
    "dotted": dates("31.01.2024", "01.02.2024", "02.03.2024"),
    "month names": dates("31 Jan 2024", "1 Feb 2024", "2 March 2024"),
}


@pytest.mark.parametrize("variant", SAME)
def test_the_same_table(read, variant):
    assert_frame_equal(read(SAME[variant]), TABLE)


@pytest.mark.parametrize(("old", "new"), [("bad,4", "BAD ,4"), ("4,Wien", "4,wien"), ("Köln", "Ko\u0308ln")])
def test_labels_in_another_spelling_are_merged_aloud(read, old, new):
    with pytest.warns(pe.PolarevalWarning, match="is read as"):
        assert_frame_equal(read(CLEAN.replace(old, new)), TABLE)


def test_options(read):
    assert_frame_equal(read(CLEAN.encode("cp1252"), encoding="cp1252"), TABLE)
    assert_frame_equal(read(CLEAN.encode("utf-16"), encoding="utf-16"), TABLE)
    assert_frame_equal(read(CLEAN.replace(",", ":"), separator=":"), TABLE)
    assert read("status;x\na;1.234\nb;5.678\n", decimal=",")["x"].to_list() == [1234, 5678]
    assert read("status,zip\na,007\nA,1\n", text=["zip", "status"]).rows() == [("a", "007"), ("A", "1")]


def test_late_types_times_and_booleans(read):
    frame = read("status,x,t\n" + "TRUE,1,2024-01-01\n" * 5_000 + "false,1.5,2024-01-01T10:30:00\n")
    assert frame.row(-1) == (False, 1.5, datetime(2024, 1, 1, 10, 30))


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "csv"])
def test_globs(read, tmp_path, suffix):
    write = {"parquet": "write_parquet", "arrow": "write_ipc", "csv": "write_csv"}[suffix]
    for i, part in enumerate(TABLE.iter_slices(3)):
        getattr(part, write)(tmp_path / f"part{i}.{suffix}")
    assert_frame_equal(read(None, f"part*.{suffix}"), TABLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (CLEAN.replace("-3", "three"), "'three' in data row 4"),
        (CLEAN.replace("1.5", '"1,5"'), "holds numbers, but also"),
        ("status;x\na;1.234\nb;5.678\n", "--decimal"),
        (dates("03/01/2024", "01/02/2024", "02/03/2024"), "day or the month first"),
        (dates("31.01.2024", "2024-02-01", "2024-03-02"), "spelt one way"),
        (CLEAN.replace("bad,4", "NA,4"), "missing label"),
        (CLEAN + "Total,1202.75,,\n", "a note or a total"),
        (CLEAN + "exported by hand\n", "has 1 cells"),
        (CLEAN.replace("city", "amount"), "two columns are named 'amount'"),
        (CLEAN.replace("status", "state"), "Did you mean 'state'"),
        ("", "holds no table"),
    ],
)
def test_a_message_names_the_cause(read, text, message):
    with pytest.raises(pe.InputError, match=message):
        read(text)


def test_whole_numbers_with_thousands_marks_and_units(read):
    assert read('status,x\na,"1,200"\nb,3\n').rows() == [("a", 1200), ("b", 3)]
    with pytest.raises(pe.InputError, match="Move the unit"):
        read("status,x\n" + "".join(f"a,{i}.5 mm\n" for i in range(20)))

"""Workbooks, JSON Lines and gzip give the table that was saved, or a message that names the cause."""

import gzip
import json
import sys
import zipfile
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import polareval as pe
from polareval.cli._commands import _folder_for, app
from polareval.spec._schema import Data

TABLE = pl.DataFrame(
    {
        "status": ["bad", "good", "good", "bad", "bad", "good"],
        "score": [0.1234567890123456, 1e-12, None, 1200.25, -3, 1.234],
        "count": [1, 2, 30, 4, 5, 2**40],
        "id": ["007", "7", "07", "12345678901234567890", "1.50", "NULL"],
        "paid": [True, False, True, None, True, False],
        "day": [date(2024, 1, day) for day in (1, 2, 3, 4, 5, 31)],
    }
)
HEADER, ROWS = TABLE.columns, [list(row) for row in TABLE.rows()]
GRID = [HEADER, *ROWS]
LINES = [json.dumps(row, default=str) for row in TABLE.to_dicts()]


def changed(row, column, value):
    grid = [list(line) for line in GRID]
    grid[row][HEADER.index(column)] = value
    return grid


def save_xlsx(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append(row)
    book.save(path)


def ods_cell(value):
    """As LibreOffice writes it."""
    if value is None:
        return "<table:table-cell/>"
    if isinstance(value, bool):
        kind = f'"boolean" office:boolean-value="{str(value).lower()}"'
    elif isinstance(value, date):
        kind = f'"date" office:date-value="{value.isoformat()}"'
    elif not isinstance(value, str):
        kind = f'"float" office:value="{value!r}"'
    elif value.startswith("#"):
        kind = '"string" office:string-value="" calcext:value-type="error"'
    else:
        kind = '"string"'
    return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"


def save_ods(path, sheets):
    def table(name, grid):
        rows = (f"<table:table-row>{''.join(map(ods_cell, row or [None]))}</table:table-row>" for row in grid)
        return f'<table:table table:name="{name}">{"".join(rows)}</table:table>'

    body = "".join(table(name, grid) for name, grid in sheets.items())
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:spreadsheet>{body}</office:spreadsheet>")


@pytest.fixture
def read(tmp_path, read_data):
    def call(name, content=None, /, **options):
        if isinstance(content, list | dict):
            save = save_ods if name.endswith(".ods") else save_xlsx
            save(tmp_path / name, content if isinstance(content, dict) else {"Loans": content})
        elif content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_data(Data(**{"path": name, "target": "status", "text": ["id"], **options}), tmp_path)

    return call


def assert_same(frame):
    assert_frame_equal(frame, TABLE, check_exact=True)


books = pytest.mark.parametrize("name", ["x.xlsx", "x.ods"])
SAME = {
    "clean": GRID,
    "title": [["Loans, by status"], ["exported", date(2024, 2, 1)], [], *GRID],
    "not at A1": [["Loans"], [], *([None, None, *row] for row in GRID)],
    "empty rows and columns": [[], *(line for row in GRID for line in ([row[0], None, *row[1:]], [" "]))],
    "header case": changed(0, "status", " STATUS "),
    "header again": [*GRID[:3], HEADER, *GRID[3:]],
    "numbers as text": [[None if cell is None else str(cell) for cell in row] for row in GRID],
    "one number as text": changed(4, "score", "1,200.25"),
    "a decimal comma as text": changed(4, "score", "1200,25"),
    "a word for missing": changed(3, "score", "n/a"),
}


@books
@pytest.mark.parametrize("variant", SAME)
def test_a_sheet_gives_the_same_table(read, name, variant):
    assert_same(read(name, SAME[variant]))


@books
def test_stored_numbers_do_not_depend_on_the_decimal_mark(read, name):
    grid = [["status", "id", "stored", "typed"], ["a", 1.5, 1.234, "0,5"], ["b", 2, 5.678, "1.000,5"]]
    for options in ({}, {"decimal": ","}):
        assert read(name, grid, **options).rows() == [("a", "1.5", 1.234, 0.5), ("b", "2", 5.678, 1000.5)]


@books
def test_types_that_change_late(read, name):
    grid = [["status", "id", "x", "t"], *[[True, 1, 1, date(2024, 1, 1)]] * 1_100]
    frame = read(name, [*grid, [False, "a", 1.5, datetime(2024, 1, 1, 10, 30)]])
    assert frame.row(-1) == (False, "a", 1.5, datetime(2024, 1, 1, 10, 30))


@books
def test_sheets(read, name):
    notes = [["column", "meaning"], ["status", "the outcome"], ["id", "the loan"]]
    assert_same(read(name, {"Notes": notes, "Empty": [], "Loans": GRID}))
    both = {"Last year": GRID[:3], "This year": GRID}
    with pytest.raises(pe.InputError, match=r"'Last year'.*'This year' could each be meant.*--sheet"):
        read(name, both)
    assert_same(read(name, sheet="this year"))
    with pytest.raises(pe.InputError, match="Did you mean 'This year'"):
        read(name, sheet="Tihs year")
    assert_same(read(name, ROWS, columns=HEADER))


@books
@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ([[], ["Loans"], *([None, *row] for row in changed(2, "score", "#DIV/0!"))], "cell C5 of sheet 'Loans' holds"),
        (changed(2, "id", "#REF!"), "cell D3 of sheet 'Loans' holds"),
        (changed(2, "score", "high"), "'high' in data row 2"),
        ([*GRID, ["Total", 5]], "a note or a total"),
        ([*GRID, [], ["Source: the ledger"]], "a note or a total"),
        ([*GRID, [None, TABLE["score"].sum(), TABLE["count"].sum()]], "looks like a total"),
        ([*GRID, ["Average", TABLE["score"].mean()]], "looks like a total"),
        ([*GRID, [None, None, TABLE["count"].sum()], ["Mean", None, TABLE["count"].mean()]], "looks like a total"),
        ([HEADER, ["All", TABLE["score"].sum()], *ROWS], "'All, .*looks like a total"),
        ([*GRID, ["North Total", TABLE["score"].sum()], *ROWS], "'North Total, .*looks like a total"),
        (changed(0, "count", "score"), "two columns are named 'score'"),
        (changed(0, "status", "state"), "Did you mean 'state'"),
        (ROWS, "no header"),
        ([], "holds no table"),
    ],
)
def test_a_sheet_is_refused_with_the_cause(read, name, grid, message):
    with pytest.raises(pe.InputError, match=message):
        read(name, grid)


@pytest.mark.parametrize("name", ["x.xlsx", "x.jsonl", "x.csv"])
def test_names_that_look_like_patterns(read, tmp_path, name):
    frame = pl.DataFrame({"status": ["a", "b"], "id": ["c", "d"], "*": [1, 2], "^s.*$": [0.5, 1.5], "row": [3, 4]})
    content = {"x.xlsx": [frame.columns, *frame.rows()], "x.jsonl": frame.write_ndjson(), "x.csv": frame.write_csv()}
    assert read(name, content[name]).to_dicts() == frame.to_dicts()


def test_half_a_character_in_a_key_that_is_not_in_use_does_no_harm(read):
    text = "\n".join(line[:-1] + ', "answer": "cut \\ud83d"}' for line in LINES)
    assert read("x.jsonl", text, scores="score")["score"].equals(TABLE["score"])


def test_errors_that_do_no_harm(read):
    assert_same(read("x.xlsx", changed(3, "score", "#N/A")))
    assert read("x.xlsx", changed(2, "count", "#REF!"), scores="score")["score"].equals(TABLE["score"])


def test_formulas(read, tmp_path):
    def save(*results):
        with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
            book.add_worksheet("Summary").write_formula("C2", "=1+1")
            sheet = book.add_worksheet("Loans")
            sheet.write_row(0, 0, ["status", "id", "x"])
            for row, result in enumerate(results, 1):
                sheet.write_row(row, 0, ["bad", "a"])
                sheet.write_formula(row, 2, "=1/3", None, result)

    save(0, 0.25)
    assert read("x.xlsx")["x"].to_list() == [0, 0.25]
    save(0, 0)
    with pytest.raises(pe.InputError, match="cell C2 of sheet 'Loans' has no saved result"):
        read("x.xlsx")
    with pytest.raises(pe.InputError, match="cell B3 of sheet 'Loans' has no saved result"):
        read("x.xlsx", changed(2, "score", "=1/3"))
    assert read("x.xlsx", drop="score").equals(TABLE.drop("score"))


def test_the_error_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(pe.InputError, match=r"polareval\[excel\]"):
        read("x.xlsx", GRID)


TEXT = "\n".join(LINES)
CSV = TABLE.write_csv()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.jsonl", TEXT),
        ("x.NDJSON", "\ufeff\r\n" + TEXT.replace("\n", "\r\n \r\n")),
        ("x.jsonl", TEXT.replace(' "score": null,', "")),
        ("x.jsonl", TEXT.replace('"score": null', '"score": NaN')),
        ("x.jsonl", TEXT.replace("1200.25", '"1200,25"').replace("true", '"TRUE"', 1).replace('"7"', "7")),
        ("x.jsonl.gz", gzip.compress(TEXT.encode())),
        ("x.csv.gz", gzip.compress(b"Loans\n\n" + CSV.encode())),
        ("x.csv.gz", gzip.compress(CSV[:99].encode()) + gzip.compress(CSV[99:].encode())),
        ("x.tsv.GZ", gzip.compress(CSV.replace(",", "\t").encode())),
    ],
    ids=range(9),
)
def test_text_gives_the_same_table(read, name, content):
    assert_same(read(name, content))


def test_keys_that_appear_late_and_nested_objects(read):
    early = '{"status": "a", "id": 1, "by": null}\n' * 2 + "{}\n" * 2
    frame = read(
        "x.jsonl", early + '{"id": "1.10", "status": "b\u2028c", "by": {"new": {"p": 0.5}}, "seen": [1]}', drop="seen"
    )
    assert frame.columns == ["status", "id", "by.new.p"]
    assert frame.rows() == [*[("a", "1", None)] * 2, ("b\u2028c", "1.10", 0.5)]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("x.jsonl", "\n" + TEXT[:-9], {}, "line 7, .* is not JSON"),
        ("x.jsonl", f"[{','.join(LINES)}]", {}, "line 1, .* is not an object"),
        ("x.jsonl", TEXT.replace("-3.0", '"low"'), {}, "'low' in data row 5"),
        ("x.jsonl", TEXT.replace("-3.0", "true"), {}, "'true' in data row 5"),
        ("x.jsonl", TEXT.replace("-3.0", "[0.2, 0.8]"), {}, "'score' holds a list on line 5"),
        ("x.jsonl", TEXT.replace("-3.0", '{"p": 1}'), {"scores": "score"}, "such as 'score.p'"),
        ("x.jsonl", TEXT.replace("-3.0", '1, "score": 2'), {}, "line 5 has the key 'score' twice"),
        ("x.jsonl", TEXT.replace("score", "Score", 1), {}, "'Score' and others 'score'"),
        ("x.jsonl", "\n", {}, "holds no table"),
        ("x.json", TEXT, {}, "name it .jsonl"),
        ("x.csv.gz", gzip.compress(CSV.encode())[:-20], {}, "cut short"),
        ("x.jsonl.gz", gzip.compress(TEXT.encode())[:-4], {}, "cut short"),
        ("x.csv.gz", CSV, {}, "not a .gz file"),
        ("x.parquet.gz", b"", {}, "Unpack the .parquet file"),
        ("x.xlsx", CSV, {}, "not a .xlsx file"),
        ("x.csv", CSV, {"sheet": "Loans"}, "only .xlsx and .ods files have sheets"),
    ],
    ids=range(16),
)
def test_a_file_is_refused_with_the_cause(read, name, content, options, message):
    with pytest.raises(pe.InputError, match=message):
        read(name, content, **options)


def test_a_glob_reads_several_formats_and_no_lock_file(read, tmp_path):
    save_xlsx(tmp_path / "1.xlsx", {"Loans": GRID[:3]})
    (tmp_path / "~$1.xlsx").write_bytes(b"owner")
    (tmp_path / "2.jsonl").write_text("\n".join(LINES[2:4]))
    (tmp_path / "3.csv.gz").write_bytes(gzip.compress(TABLE[4:].write_csv().encode()))
    assert_same(read("*"))


@pytest.mark.parametrize("file", ["x.csv", "in/x.csv.gz", "x.jsonl.GZ", "x*.csv.gz", "x.xlsx"])
def test_the_default_folder_has_no_suffix(file):
    assert _folder_for(file, None).name == "x"


@pytest.mark.parametrize("flags", ["score --truth status", "rank --model status --item id"])
def test_the_commands_take_a_sheet(tmp_path, flags):
    save_xlsx(tmp_path / "x.xlsx", {"Loans": GRID})
    result = CliRunner().invoke(app, [*flags.split(), str(tmp_path / "x.xlsx"), "--score", "score", "--sheet", "Lons"])
    assert "Did you mean 'Loans'" in str(result.exception)

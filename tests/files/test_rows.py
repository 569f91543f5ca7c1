"""No row of a text file is swallowed, taken for a header or made up."""

import csv
import io
import random

import polars as pl
import pytest

import polareval as pe
from polareval.spec._schema import Data

HEADER = ["name", "y", "x", "note"]
HEART = [*(f"x{i}" for i in range(13)), "y"]


@pytest.fixture
def read(tmp_path, read_data):
    def call(text, /, name="data.csv", target="y", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_data(Data(path=name, target=target, **options), tmp_path)

    return call


def table(count=1_000):
    return [list(HEADER), *([f"n{i}", ("bad", "good")[i % 2], f"{i}.5", "fine"] for i in range(1, count + 1))]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("row", [1, 301, 1_000])
def test_an_unclosed_quote_is_refused_with_its_line(read, row, column):
    rows = table()
    rows[row][column] = '"' + rows[row][column]
    with pytest.raises(pe.InputError, match=f"on line {row + 1:,}, the quote .* is not closed"):
        read(joined(rows))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("column", "first", "last"), [(0, 301, 302), (3, 301, 700), (3, 0, 5), (0, 1, 1_000), (3, 1, 1_000)]
)
def test_two_stray_quotes_that_pair_up(read, separator, column, first, last):
    rows = table()
    rows[first][column], rows[last][column] = '"open', '12"'
    with pytest.raises(pe.InputError, match=f"on line {first + 1} pairs with one on line {last + 1:,},"):
        read(joined(rows, separator))


@pytest.mark.parametrize(
    ("first", "second", "column", "message"),
    [
        ('"', '"', 3, "line 4 pairs with one on line 5"),
        ('"one', '"two', 3, "quote on line 4 pairs"),
        ('"one', '"quoted, properly"', 3, "on line 4, the quote"),
        ('"one', 'two"', 0, "on line 4, the quote"),
    ],
)
def test_other_pairs_of_quotes(read, first, second, column, message):
    rows = table(9)
    rows[3][3], rows[4][column] = first, second
    with pytest.raises(pe.InputError, match=message):
        read(joined(rows).replace("\n", "\r\n"))


def test_stray_quotes_never_cost_a_row(read):
    chance, outcomes = random.Random(0), set()
    for _ in range(150):
        rows = table(8)
        for _ in range(chance.randint(1, 4)):
            row, column = chance.choice(rows), chance.choice([0, 3])
            row[column] = chance.choice(['"{}', '{}"', '"{}"', '"', 'a"{}', '""{}', '"{}""']).format(row[column])
        try:
            assert read(joined(rows), features=["x"])["x"].to_list() == [i + 0.5 for i in range(1, 9)]
            outcomes.add("read")
        except pe.InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_cells_that_are_quoted_properly_are_read(read, quoting):
    notes = ['a 5" pipe', "Dear all,\nwell, I liked it\nyes, really", '"Best"\n\nfilm', "one\nso, so", ',"\n",x', "a"]
    rows = [(("bad", "good")[i % 2], note) for i, note in enumerate(notes)]
    csv.writer(text := io.StringIO(), quoting=quoting).writerows([("y", "note"), *rows])
    assert read(text.getvalue()).rows() == rows


def test_a_quote_within_a_cell_or_a_title_is_text(read):
    assert read('"Pipes, by size\ny,size\na,a 5" pipe\nb,a 7" pipe\n').rows() == [
        ("a", 'a 5" pipe'),
        ("b", 'a 7" pipe'),
    ]


def test_a_cell_that_holds_rows_is_read_as_text(read):
    frame = read('y,log\na,x\nb,"one\na,two"\n', text=["log"])
    assert frame.rows() == [("a", "x"), ("b", "one\na,two")]


@pytest.mark.parametrize("cell", ["x" * 140_000, "word, " * 200_000 + "end", "a line\n" * 30_000 + "end"], ids=len)
def test_a_long_cell(read, cell):
    limit, written = csv.field_size_limit(), cell if cell.isalpha() else f'"{cell}"'
    assert read(f"y,note\na,{written}\nb,short\n").rows() == [("a", cell), ("b", "short")]
    assert csv.field_size_limit() == limit


def test_a_row_that_holds_a_columns_name_is_not_the_header(read):
    with pytest.warns(pe.PolarevalWarning, match="has no name"):
        frame = read(",y,x\n0,n,1.5\n1,n,2.5\n2,y,3.5\n3,n,4.5\n")
    assert frame.rows() == [("n", 1.5), ("n", 2.5), ("y", 3.5), ("n", 4.5)]


def test_rows_above_the_header_are_refused(read):
    header, *rows = table(9)
    with pytest.raises(pe.InputError, match="look like rows, 3 in all"):
        read(joined([*rows[:3], header, *rows[3:]]))


def test_the_heart_data_has_no_header(read, reference):
    text = (reference / "cleveland.data").read_text()
    with pytest.raises(pe.InputError, match=r"has no header.*columns = \["):
        read(text)
    want = pl.read_csv(reference / "cleveland.data", has_header=False, new_columns=HEART, null_values="?")
    assert read(text, columns=HEART).equals(want)
    assert len(want) == 303


@pytest.mark.parametrize("separator", ",;\t")
def test_columns_names_a_file_without_a_header(read, separator):
    text = joined(table(5)[1:], separator)
    with pytest.raises(pe.InputError, match="has no header"):
        read(text)
    assert read(text, columns=HEADER).equals(read(joined(table(5))))
    assert read(joined(table(5), separator), columns=HEADER).equals(read(joined(table(5))))
    with pytest.raises(pe.InputError, match="its rows have 4 cells, but columns names 2"):
        read(text, columns=["y", "x"])


def test_a_row_for_a_header_and_a_header_for_a_row_are_pointed_out(read):
    with pytest.warns(pe.PolarevalWarning, match="may have no header"):
        read(joined(table(5)[1:]), target="good")
    with pytest.raises(pe.InputError, match="first line is unlike the others"):
        read("class,colour\na,red\nb,red\na,red\n", columns=["y", "x"])


def test_numbered_columns_are_a_header(read):
    assert read("0,1,2\n5,3,1\n7,4,0\n", target="2").rows() == [(5, 3, 1), (7, 4, 0)]
    with pytest.raises(pe.InputError, match="Did you mean 'label'"):
        read("label,1,2\n5,3,1\n7,4,0\n", target="lable")


@pytest.mark.parametrize("name", ["weather.arff", "weather.txt"])
def test_an_arff_file_is_named(read, name):
    with pytest.raises(pe.InputError, match="is an ARFF file"):
        read("% Weather\n\n@RELATION weather\n@attribute x real\n@attribute y {y,n}\n@data\n1,y\n2,n\n", name)


def test_the_columns_flag(cli, tmp_path):
    (tmp_path / "bare.data").write_text("1,0.9\n0,0.4\n1,0.3\n0,0.2\n" * 5)
    code, _, _ = cli("score", "bare.data", "--columns", "y,s", "--truth", "y", "--score", "s", "--out", "out")
    assert code == 0
    assert pe.load(tmp_path / "out").predictions["score"].to_list() == [0.9, 0.4, 0.3, 0.2] * 5


def test_a_row_that_equals_the_header_is_a_row(read):
    assert read("0,1\n0,1\n1,1\n0,0\n0,1\n", target="0").rows() == [(0, 1), (1, 1), (0, 0), (0, 1)]
    with pytest.warns(pe.PolarevalWarning, match="may have no header"):
        assert read("y\ny\nn\ny\n")["y"].to_list() == ["y", "n", "y"]
    with pytest.raises(pe.InputError, match="has no header"):
        read("0,1,0.5\n0,1,0.2\n1,1,0.3\n")

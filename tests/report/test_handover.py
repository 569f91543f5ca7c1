"""The table and the verdict in the terminal, JSON, Markdown and a workbook."""

import html
import json
import math
import re
import subprocess
import sys
import unicodedata
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import roc_auc_score

import polareval as pe
from polareval._analysis._data_sets import DataSets
from polareval.experiment import findings_of, with_findings
from polareval.report import as_json, as_text, write_report
from tests.learners import Broken, Column, scored_rows

ROOT = Path(__file__).parents[2]
FRAME = scored_rows()
FOLDS = pe.split.KFold(3)
ODD = ["=1+1", "https://example.com/a", "<r>a</r>", "a|b\\|c", "**b** _i_ `c` [l](u) ~~s~~", "<b>&amp;", "007", "{=A1}"]
ODD += ["two\nlines", "得分", "www.example.com", "_x0041_"]


def quietly(make, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return make(*arguments, **options)


def scored(models=("poor", "good", "close"), frame=FRAME, **options):
    return quietly(pe.Results.from_predictions, frame, "y", models, **{"metrics": "roc_auc", **options})


def fitted(frame=FRAME, **options):
    models = {"broken": Broken(), "poor": Column("poor"), "good": Column("good")}
    return quietly(pe.evaluate, frame, "y", models, split=FOLDS, metrics=["roc_auc", "log_loss"], **options)


@pytest.fixture(scope="module")
def full():
    """With a leak, a failed model, slices, importance, a margin and a final test."""
    results = fitted(FRAME.with_columns(copy="y"), by="region", importance={"own": ["good"]}, final_test=0.2)
    return with_findings(results, margin=0.01)


@pytest.fixture(scope="module")
def odd():
    return scored(dict.fromkeys(ODD, "good"), FRAME.with_columns(**{"=by": pl.col("id") % 2 + 202401}), by="=by")


def text_of(results, width=100, encoding="utf-8"):
    return as_text(findings_of(results), width, encoding)


def rows_of(text):
    """The lines of the printed table, below its header."""
    return re.search(r"^  -+  -.*?\n(.*?)\n\n", text, re.S | re.M)[1].splitlines()


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def parsed(text):
    return json.loads(text, parse_constant=pytest.fail)


def sheets_of(path):
    tables = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}
    return {name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tables.items()}


def to_16_digits(row):
    return {name: float(f"{value:.16g}") if isinstance(value, float) else value for name, value in row.items()}


def rendered(path):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(path.read_text(encoding="utf-8"))


def by_items():
    scores = {"m": ["a"] * 4 + ["b"] * 2, "q": [1, 2, 3, 4, 1, 2], "s": [9, 8, 2, 1, 8, 7]}
    return pe.Results.from_scores(pl.DataFrame(scores), "s", model="m", item="q")


KINDS = {
    "binary": scored,
    "multiclass": lambda: pe.evaluate(
        pe.datasets.penguins(), "species", {"b": pe.models.Baseline(), "t": pe.tree.DecisionTree()}, split=FOLDS
    ),
    "regression": lambda: pe.Results.from_predictions(FRAME, "good", ["poor", "close"], kind="regression"),
    "items": by_items,
    "one model": lambda: scored(["good"]),
    **{name: lambda name=name: pe.load(ROOT / "tests/saved" / name) for name in ("results-1", "results-2-streamed")},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_has_the_librarys_ranking_and_verdict(kind, tmp_path):
    results = KINDS[kind]()
    ranking, selection = results.ranking(), results.select()
    models, text = ranking["model"].to_list(), text_of(results)
    assert [line[2:].split()[0] for line in rows_of(text)] == models
    assert [line for line in text.splitlines() if len(line) > 100 or line == selection.reason] == [selection.reason]
    shown = re.search(r"(\S+) \((\S+?)(?:\N{EN DASH}| to )(\S+)\)", rows_of(text)[0]).groups()
    decimals = len(shown[0].partition(".")[2])
    assert list(map(float, shown)) == [round(value, decimals) for value in ranking.row(0)[1:4]]

    document = parsed(as_json(findings_of(results)))
    assert (document["winner"], document["tied"]) == (selection.model, selection.tied)
    got = [{**row, **row["metrics"][document["metric"]]} for row in document["models"]]
    assert [{name: row[name] for name in ranking.columns} for row in got] == ranking.to_dicts()

    page = html.unescape(rendered(results.report(tmp_path / "r.md")))
    assert re.findall(r"<tr>\n<td.*?>(.*?)</td>", page) == models
    readable = selection.reason.partition(". ")[2]
    assert page.index(readable) < page.index("<table>") < page.index(f">{shown[0]} ({shown[1]}")

    sheets = sheets_of(results.report(tmp_path / "r.xlsx"))
    for row, want in zip(sheets["Ranking"], ranking.to_dicts(), strict=True):
        assert {name: row[name] for name in want} == to_16_digits(want)
    assert len(sheets["Summary"]) == len(results.summary())
    assert readable in [row["finding"] for row in sheets["Verdict"]]


def test_no_winner(tmp_path):
    results = scored(["low"], FRAME.with_columns(low=0.1), metrics=["precision", "accuracy"])
    assert re.match(r"  low +n/a", rows_of(text_of(results))[0])
    document = parsed(as_json(findings_of(results)))
    assert (document["winner"], document["tied"], document["models"][0]["status"]) == (None, [], "cannot win")
    assert rendered(results.report(tmp_path / "r.md")).startswith("<p><strong>No model can win,")
    assert sheets_of(results.report(tmp_path / "r.xlsx"))["Ranking"][0]["estimate"] is None


def test_a_loaded_metric_of_ones_own(tmp_path):
    own = pe.Metric.from_function("own", lambda truth, guess: np.mean(truth == guess), needs="label")
    models = {name: Column(name) for name in ("poor", "good")}
    results = pe.evaluate(FRAME, "y", models, split=FOLDS, metrics=[own, "roc_auc"], by="region")
    sheets = sheets_of(pe.load(results.save(tmp_path / "saved")).report(tmp_path / "r.xlsx"))
    assert [(row["model"], row["rank"], row["p_best"]) for row in sheets["Ranking"]] == [
        ("good", 1, None),
        ("poor", 2, None),
    ]
    assert {row["metric"] for row in sheets["Slices"]} == {"roc_auc"}


def test_the_winner_by_one_standard_error_is_marked_where_it_ranks():
    results = scored(["close", "good"], rule="one_se")
    assert [line.split()[:2] for line in rows_of(text_of(results))] == [["=", "good"], ["*", "close"]]


def test_a_leak_comes_before_the_verdict_and_the_rest_after_it(full, tmp_path):
    text = text_of(full)
    assert rows_of(text)[-1].split() == ["x", "broken", "failed", "failed"]
    page = rendered(full.report(tmp_path / "r.md"))
    for shown in (text, page):
        places = [shown.index(words) for words in ("Leak:", "good is the best of the", "Final test:", "Importance:")]
        assert places == sorted(places)
        assert shown.count("equals the target") == 1
    assert "out of cheese" in page


def test_weak_slices_and_the_learning_curve_stay_brief():
    weak = pl.DataFrame({"slice": [f"x = {i}" for i in range(5)], "rows": 1200, "loss": 0.9, "rest": 0.25})
    curve = pl.DataFrame({"train_rows": [50, 100], "estimate": [0.7, 0.8], "lower": 0.6, "upper": 0.9})
    curve = curve.with_columns(model=pl.lit("good"), metric=pl.lit("roc_auc"))
    text = text_of(with_findings(scored(), weak_slices=weak, learning_curve=curve), 200, "ascii")
    assert "x = 2 has a loss of 0.900 on 1,200 rows, against 0.250 elsewhere." in text
    assert ("x = 3" in text, "2 more" in text) == (False, True)
    assert "0.700 (0.600-0.900) at 50; 0.800 (0.600-0.900) at 100." in text


@pytest.mark.parametrize("length", [5, 60, 130])
def test_long_names_and_many_metrics_fit(length):
    names = [f"{'n' * length}{end}" for end in "ab"]
    metrics = ["roc_auc", "log_loss", "brier", "accuracy", "mcc", "recall", "precision", "npv", "kappa"]
    results = scored(dict(zip(names, ["poor", "good"], strict=True)), metrics=metrics)
    text = text_of(results)
    assert [line for line in text.splitlines() if len(line) > 100] == [results.select().reason]
    assert "".join(line[2:].split()[0] for line in rows_of(text)) == names[1] + names[0]
    assert "for want of room" in text
    assert [metric.title for metric in results.metrics if metric.title.split()[-1] not in text] == []


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252", "cp437", "shift_jis"])
def test_columns_line_up_in_any_encoding(odd, encoding):
    text = text_of(odd, encoding=encoding)
    assert text.encode(encoding).decode(encoding) == text
    assert len(rows_of(text)) == len(ODD)
    assert len(set(map(width_of, rows_of(text)))) == 1
    assert re.search(r"\(0\.\d+[-\N{EN DASH}]0\.\d+\)", text)


def test_names_stay_text_in_markdown(odd, tmp_path):
    page = rendered(odd.report(tmp_path / "r.md"))
    assert list(map(html.unescape, re.findall(r"<tr>\n<td.*?>(.*?)</td>", page))) == [
        name.replace("\n", "\\n") for name in ODD
    ]
    assert set(re.findall(r"<(\w+)", page)) == {"p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert not re.search(r"://|www\.", (tmp_path / "r.md").read_text(encoding="utf-8"))


def test_names_stay_text_in_a_workbook(odd, tmp_path):
    path = odd.report(tmp_path / "r.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None), ("n", None)}
    sheets = sheets_of(path)
    assert [row["model"] for row in sheets["Ranking"]] == ODD
    assert {(row["column"], row["slice"]) for row in sheets["Slices"]} == {("=by", "202401"), ("=by", "202402")}


def test_the_workbook_holds_every_table(full, tmp_path):
    path = full.report(tmp_path / "r.XLSX")
    sheets = sheets_of(path)
    assert sheets["Verdict"][0]["topic"] == "Leak"
    frames = {"Final test": full.final.summary, "Checks": full.checks, "Importance": full.importance()}
    frames |= {"Margin": full.compare(against="good", margin=0.01), "Folds": full.scores, "Fits": full.fits}
    frames |= {"Differences": pl.concat([full.compare(), full.compare("log_loss")])}
    frames |= {"Slices": full.summary("region", pooled=True).rename({"region": "slice"})}
    for name, frame in frames.items():
        for row, want in zip(sheets[name], frame.to_dicts(), strict=True):
            assert {column: row[column] for column in want} == to_16_digits(want)
    for sheet in openpyxl.load_workbook(path):
        assert (sheet.freeze_panes[1:], sheet["A1"].font.bold) == ("2", True)
        assert sheet.column_dimensions["A"].width > len(sheet["A1"].value)


def test_infinite_values(tmp_path):
    importance = pl.DataFrame({"model": "good", "feature": "x", "estimate": math.inf, "lower": math.nan, "upper": 1.0})
    results = with_findings(scored(), importance=importance)
    assert list(parsed(as_json(findings_of(results)))["importance"][0].values()) == ["good", "x", None, None, 1]
    row = sheets_of(results.report(tmp_path / "r.xlsx"))["Importance"][0]
    assert list(row.values()) == ["good", "x", "inf", None, 1]


def test_several_data_sets(full, tmp_path):
    parts = {"a/b:[c]": full, "A/B:[C]": fitted(scored_rows(seed=1))}
    sets = DataSets({name: findings_of(each) for name, each in parts.items()})
    text = as_text(sets, 100, "utf-8")
    assert [line.split()[1:3] for line in rows_of(text)] == [["good", "1.00"], ["poor", "2.00"], ["broken", "n/a"]]
    assert text.index("Leak: On 'a/b:[c]'") < text.index("good and poor are too close to call")
    document = parsed(as_json(sets))
    for name, each in parts.items():
        assert document["models"][0]["data_sets"][name]["estimate"] == each.ranking()["estimate"][0]
        assert document["data_sets"][name]["winner"] == "good"
    assert "A/B:[C]</th>" in rendered(write_report(sets, tmp_path / "r.md"))
    sheets = sheets_of(write_report(sets, tmp_path / "r.xlsx"))
    assert [row["status"] for row in sheets["Ranking"]] == ["winner", "tied", "failed"]
    assert {row["data set"] for row in sheets["Summary"]} == set(parts)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        *((name, "Save as PDF") for name in ("x.pdf", "x.v2.PDF", ".pdf", "x.pdf ")),
        *((f"x.{suffix}", r"Write \.xlsx") for suffix in ("xls", "Ods", "xlsm", "csv")),
        *((f"x.{suffix}", r"Write \.md") for suffix in ("docx", "pptx", "tex", "txt")),
        ("x.png", "Save one chart"),
        ("x.json", "--json"),
    ],
)
def test_other_documents_are_refused(odd, tmp_path, name, advice):
    with pytest.raises(pe.InputError, match=advice):
        odd.report(tmp_path / "new" / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["x.html", "x.HTM", "pdf", "report.v2", "x.pdf.html"])
def test_other_names_get_the_page(odd, tmp_path, monkeypatch, name):
    monkeypatch.setattr("polareval.report.formats.html._page_of", lambda *_: "the page")
    assert odd.report(tmp_path / name).read_text() == "the page"


@pytest.mark.parametrize("name", ["r.xlsx", "r.md"])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, name):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / name).write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        scored().report(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


SCORE = ["score", "in.csv", "--truth", "y", "--score", "poor", "--score", "good", "--metric", "roc_auc", "--out", "out"]


def test_the_commands_write_other_formats(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("polareval.report.formats.html._page_of", lambda *_: "the page")
    FRAME.write_csv(tmp_path / "in.csv")
    code, out, err = cli(*SCORE, "--to", "r.pdf", "--json")
    assert (code, out, "Save as PDF" in err, (tmp_path / "out").exists()) == (2, "", True, False)
    code, out, _ = cli(*SCORE, "--to", "r.md", "--to", "r.xlsx", "--json")
    assert (code, parsed(out)["reports"][1:]) == (0, ["r.md", "r.xlsx"])
    want = roc_auc_score(FRAME["y"], FRAME["good"])
    assert parsed(out)["models"][0]["metrics"]["roc_auc"]["estimate"] == pytest.approx(want, rel=1e-14)
    assert sheets_of(tmp_path / "r.xlsx")["Ranking"][0]["estimate"] == pytest.approx(want, rel=1e-14)
    code, _, err = cli("score", "r.xlsx", *SCORE[2:-2], "--to", "r.xlsx")
    assert (code, "which holds the data" in err) == (2, True)


def test_counts_alone_give_a_workbook(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("polareval.report.formats.html._page_of", lambda *_: "the page")
    monkeypatch.setenv("POLAREVAL_MAX_HELD", "100")
    FRAME.write_csv(tmp_path / "in.csv")
    code, out, err = cli(*SCORE, "--by", "region", "--no-predictions", "--to", "r.xlsx", "--json")
    assert (code, parsed(out)["winner"]) == (0, "good"), err
    north = FRAME.filter(region="n")
    got = {(row["slice"], row["model"]): row["estimate"] for row in sheets_of(tmp_path / "r.xlsx")["Slices"]}
    assert got["n", "good"] == pytest.approx(roc_auc_score(north["y"], north["good"]))


def test_saved_results_are_handed_over_without_altair(full, tmp_path):
    program = """
import sys
sys.modules["altair"] = None
from polareval.cli import main
main()
"""
    command = [sys.executable, "-c", program, "report", full.save(tmp_path / "out"), "--to", tmp_path / "r.xlsx"]
    done = subprocess.run([*command, "--to", tmp_path / "r.md"], capture_output=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert (b"out of cheese" in done.stderr, b"out of cheese" in done.stdout) == (True, False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "r.md", "r.xlsx"]


NOISY = """
import atexit, ctypes, os, sys
from polareval.models import Baseline

print("on import")
atexit.register(print, "at exit")
if os.name == "posix":
    ctypes.CDLL(None).puts(b"from C")


class Noisy:
    def fit(self, frame, task):
        print("in a fit", file=sys.__stdout__, flush=True)
        os.write(1, b"to the descriptor")
        self.model = Baseline().fit(frame, task)
        return self

    def predict(self, frame):
        return self.model.predict(frame)
"""


def test_json_is_alone_on_standard_output(tmp_path, monkeypatch):
    (tmp_path / "noisy.py").write_text(NOISY)
    FRAME.write_csv(tmp_path / "in.csv")
    spec = 'metrics = "accuracy"\ndata = { path = "in.csv", target = "y" }\nsplit = { k = 2 }\n'
    (tmp_path / "spec.toml").write_text(f'{spec}models."得".learner = "noisy.Noisy"', encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "polareval", "run", "spec.toml", "--json", "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert parsed(done.stdout)["winner"] == "得"
    assert [said for said in (b"on import", b"at exit", b"in a fit", b"descriptor") if said not in done.stderr] == []


def test_the_verdict_gives_the_lead_and_takes_a_margin(tmp_path):
    frame = pl.DataFrame({"y": [0.0] * 400, "near": [0.5, 1.5] * 200, "far": [2.0, 4.0] * 200})
    results = pe.Results.from_predictions(
        frame.with_columns(y=pl.int_range(400) * 1e-9), "y", ["far", "near"], kind="regression", metrics="mae"
    )
    text = results.report(tmp_path / "r.md", margin=3).read_text(encoding="utf-8")
    assert "It leads far by 2.00" in text
    assert "near is as good as far" in text

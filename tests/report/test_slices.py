"""Many slices, odd slices and weak ones, in a browser."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import polareval as pe
from polareval.report.sections.slices import labels_of
from tests.report.test_control import section, show


def shops():
    rng = np.random.default_rng(0)
    store, truth = np.arange(12_000) % 200, rng.random(12_000) < 0.4
    scores = {f"m{i}": 1 / (1 + np.exp(-rng.normal(size=12_000) - truth * (store / 80 + 1 - i / 5))) for i in range(8)}
    row, y = pl.int_range(pl.len()), pl.col("y")
    month = (
        pl.when(row < 300).then(None)
        .when((row < 400) & y).then(209901)
        .when((row > 400) & (row.rank(descending=True).over(y) <= 2)).then(209902)
        .otherwise(202401 + row % 37)
    )  # fmt: skip
    frame = pl.DataFrame({"y": truth, "store": store + 1001, **scores}).with_columns(month=month)
    return frame.with_columns(m0=pl.when(month=209902).then(1 - y.cast(float)).otherwise("m0"))


SHOPS = shops()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    models = [f"m{i}" for i in range(8)]
    results = pe.Results.from_predictions(SHOPS, "y", models, metrics="roc_auc", by=["store", "month"])
    return results.report(tmp_path_factory.mktemp("slices") / "report.html")


@pytest.fixture(scope="module")
def page(browser, path):
    page = show(browser, path)
    page.wait_for_function("[...document.querySelectorAll('.chart')].every((chart) => 'drawn' in chart.dataset)")
    page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
    return page


def cells(part):
    return part.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def test_the_weakest_of_200_come_first_with_their_rows(page, path):
    part = section(page, "Slices by store")
    areas = {str(store): roc_auc_score(rows["y"], rows["m0"]) for (store,), rows in SHOPS.group_by("store")}
    table = cells(part.locator("table").first)
    assert {row[1] for row in table} == {"60"}
    assert [areas[row[0]] for row in table] == pytest.approx(sorted(areas.values()))
    assert [float(row[3].split()[0]) for row in table] == pytest.approx(sorted(areas.values()), abs=0.005)
    assert re.search(r"clearly weaker where store is '(\d+)'", part.inner_text())[1] in sorted(areas, key=areas.get)[:5]
    assert sum(int(row[2]) for row in table) == SHOPS["y"].sum()
    assert sorted(row[0] for row in cells(part.locator("table").last)) == [f"m{i}" for i in range(8)]
    assert part.locator(".mark-symbol.role-mark path").count() == 15
    labels = [text for text in part.locator(".role-axis-label text").all_text_contents() if "rows" in text]
    assert labels == [f"{row[0]}: 60 rows" for row in table[:15]]
    assert path.stat().st_size < 1_800_000  # half of which is the script that draws

    part.get_by_role("button", name="store").click()
    assert [row[0] for row in cells(part.locator("table").first)] == sorted(areas)


def test_null_tiny_and_one_class_slices(page):
    part = section(page, "Slices by month")
    table = cells(part.locator("table").first)
    assert len(table) == 40
    assert {row[0]: row[1] for row in table}["(missing)"] == "300"
    assert all(re.fullmatch(r"20\d{4}|\(missing\)", row[0]) for row in table)
    (tiny, rows, _, estimate, *_, few), (alone, _, _, nothing, *_, why) = table[-2:]
    assert (tiny, rows, float(estimate.split()[0])) == ("209902", "4", 0)
    assert few.startswith("under 10 rows")
    assert (alone, nothing, why) == ("209901", "n/a", "one class only, no value")
    assert "2099" not in part.locator(".found").inner_text()


def test_the_highest_error_is_the_weakest(browser, tmp_path):
    frame = pl.DataFrame({"rows": [101.0, 102.0, 103.0] * 20, "y": np.arange(60.0)})
    frame = frame.with_columns(guess=pl.col("y") + pl.col("rows").replace({101: 1, 102: 5, 103: -3}))
    results = pe.Results.from_predictions(frame, "y", "guess", kind="regression", by="rows")
    page = show(browser, results.report(tmp_path / "report.html"))
    assert [(row[0], float(row[2].split()[0])) for row in cells(section(page, "Slices by rows"))] == [
        ("102", 5),
        ("103", 3),
        ("101", 1),
    ]
    assert "nine rows in ten are within 5.00" in section(page, "Errors").inner_text()
    assert "does not apply to predicting a number" in section(page, "Calibration").inner_text()


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([202401.0, 0.5, None], ["202401", "0.5", "(missing)"]),
        (["", "null", "1.0"], ["(empty)", "null", "1.0"]),
        ([datetime(2024, 1, 2, 3)], ["2024-01-02 03:00:00"]),
        ([timedelta(days=2), None], ["2 days, 0:00:00", "(missing)"]),
    ],
)
def test_labels(values, labels):
    assert labels_of(pl.Series(values)).to_list() == labels

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import polareval as pe
from polareval._diagnosis.slice_search.confirmation import _contrast, weak_slices
from polareval._diagnosis.slice_search.of_a_run import weak_slices_of

ROWS = 600
WEAK = np.arange(ROWS) % 5 == 0
ODD = "a\"b'c\\ ^.*$ -- \n得"
NOON = datetime(2024, 3, 1, 12)
KINDS = [
    (pl.String, ODD, "b"),
    (pl.String, None, "b"),
    (pl.Categorical, "", "b"),
    (pl.Enum(["z", ODD]), ODD, "z"),
    (pl.Boolean, False, True),
    (pl.Boolean, None, True),
    (pl.Float32, 0.1, 0.2),
    (pl.Float16, 0.1, 0.2),
    (pl.Float64, float("nan"), 1.0),
    (pl.Float64, 1e-30, -1e30),
    (pl.UInt64, 2**64 - 1, 2**64 - 2),
    (pl.Int8, None, -3),
    (pl.Decimal(10, 2), Decimal("1.10"), Decimal("1.11")),
    (pl.Date, date(2024, 1, 1), date(2024, 1, 2)),
    (pl.Datetime("ns"), NOON, NOON + timedelta(microseconds=1)),
    (pl.Datetime("ms", "Asia/Tokyo"), NOON, NOON + timedelta(hours=1)),
    (pl.Time, time(1, 2, 3), time(4)),
    (pl.Duration, timedelta(1), timedelta(2)),
    (pl.Binary, b"\xff'", b"a"),
    (pl.List(pl.Int64), [], [1]),
    (pl.Array(pl.Int64, 1), None, [1]),
    (pl.Struct({"a": pl.Int64}), {"a": 1}, {"a": 2}),
]


def rows_in(frame, condition):
    return frame.select(pl.sql_expr(condition).fill_null(False).alias("in")).to_series().to_numpy()


def noise(rows=ROWS, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.random((rows, columns)), [f"x{i}" for i in range(columns)]), rng


@pytest.mark.parametrize(("dtype", "weak", "other"), KINDS, ids=str)
@pytest.mark.parametrize("name", [ODD, "*", "^x.*$"])
def test_the_text_reads_back_to_the_planted_rows(name, dtype, weak, other):
    values = pl.Series([weak if flag else other for flag in WEAK], dtype=dtype)
    frame = pl.DataFrame({name: values, "x": None, "loss": WEAK * 2.0})
    found = weak_slices(frame, "loss")
    assert found.select("loss", "rest").to_numpy() == pytest.approx(np.array([[2, 0]]))
    assert (rows_in(frame, found["slice"][0]) == WEAK).all()


def test_nan_is_not_a_high_value():
    frame = pl.DataFrame({"x": [9.0, float("nan"), 1.0, None, 2.0] * 120, "loss": WEAK})
    assert (rows_in(frame, weak_slices(frame, "loss")["slice"].item()) == WEAK).all()


def test_a_pair_is_found_once_among_copies_of_its_columns():
    frame, rng = noise(8000, 40)
    planted = ((frame["x7"] > 0.73) & (frame["x31"] < 0.36)).to_numpy()
    frame = frame.with_columns(copy=pl.col("x7") * 2, loss=rng.exponential(1 + 4 * planted))
    inside = rows_in(frame, weak_slices(frame, "loss")["slice"].item())
    assert (inside & planted).sum() / (inside | planted).sum() > 0.9


def test_two_slices_of_one_column_and_the_limit():
    frame = pl.DataFrame({"c": list("abcdef") * 100, "loss": [5, 0, 3, 0, 0, 0] * 100})
    assert weak_slices(frame.to_pandas(), "loss")["slice"].to_list() == ["\"c\" = 'a'", "\"c\" = 'c'"]
    assert len(weak_slices(frame.lazy(), "loss", limit=1)) == 1


def test_noise_that_groups_share_is_no_slice():
    alarms = {None: 0, "g": 0}
    for seed in range(20):
        frame, rng = noise(40, 2, seed)
        frame = frame.with_columns(g=np.arange(40), loss=rng.exponential(size=40))[np.repeat(np.arange(40), 20)]
        for group in alarms:
            alarms[group] += len(weak_slices(frame, "loss", features=["x0", "x1"], group=group, limit=2)) > 0
    assert alarms["g"] <= 1
    assert alarms[None] > 15


def test_the_error_is_that_of_the_groups_or_the_pooled_one():
    rng = np.random.default_rng(0)
    unit, weight = np.arange(ROWS) // 12, rng.uniform(1, 3, ROWS)
    loss = rng.exponential(1 + 5 * WEAK)

    def gap(kept):
        inside, rest = (np.average(loss[kept & side], weights=weight[kept & side]) for side in (WEAK, ~WEAK))
        return inside - rest

    _, inside, rest, error, _ = _contrast(pl.DataFrame({"loss": loss, "weight": weight, "unit": unit}), WEAK)
    whole = gap(unit >= 0)
    assert inside - rest == pytest.approx(whole)
    assert error == pytest.approx(np.linalg.norm([gap(unit != i) - whole for i in range(50)]), rel=0.01)
    calm = np.where(WEAK, 9, loss)
    error = _contrast(pl.DataFrame({"loss": calm, "weight": 1.0, "unit": range(ROWS)}), WEAK)[3]
    assert error == pytest.approx(stats.tstd(calm) * np.sqrt(1 / 120 + 1 / 480))


@pytest.mark.parametrize(
    ("loss", "options", "message"),
    [
        ("text", {}, "must hold numbers"),
        (pl.col("x") / 0, {}, "infinite"),
        (pl.col("x").shift(), {}, "null or NaN"),
        ("x", {"features": ["txet"]}, "Did you mean 'text'"),
        ("x", {"limit": 0}, "at least 1"),
        ("x", {"group": "text"}, "no column is left"),
    ],
)
def test_bad_input_is_named(loss, options, message):
    with pytest.raises(pe.InputError, match=message):
        weak_slices(pl.DataFrame({"x": [1.0, 2.0], "text": ["a", "b"]}), loss, **options)


def of(results, frame, model=None):
    return weak_slices_of(results._findings, frame, model, None, 10)


def scored():
    frame, rng = noise()
    y = rng.integers(0, 2, ROWS)
    return frame.with_columns(y=y, weak=WEAK, p=np.where(WEAK == y, 0.2, 0.8), label=np.where(WEAK, 1 - y, y))


@pytest.mark.parametrize(("model", "expected"), [("soft", [-np.log(0.2), -np.log(0.8)]), ("hard", [1, 0])])
def test_the_loss_of_a_run_suits_its_output(model, expected, tmp_path):
    frame = scored()
    with pytest.warns(pe.PolarevalWarning, match="gives labels"):
        pe.Results.from_predictions(frame, "y", {"soft": "p", "hard": "label"}).save(tmp_path / "run")
    found = of(pe.load(tmp_path / "run"), frame, model)
    assert found["slice"].item() == '"weak" = TRUE'
    assert found.select("loss", "rest").row(0) == pytest.approx(expected)
    assert of(pe.load(tmp_path / "run"), frame.drop("weak"), model).is_empty()


def test_weights_count():
    heavy = np.arange(ROWS) % 2 == 0
    frame = pl.DataFrame({"weak": WEAK, "y": np.arange(ROWS) / 7, "w": np.where(heavy, 1, 1e-9)})
    frame = frame.with_columns(guess=pl.col("y") + WEAK * np.where(heavy, 2, 3))
    results = pe.Results.from_predictions(frame, "y", "guess", weight="w", kind="regression")
    assert weak_slices_of(results._findings, frame, None, ["weak"], 10)["loss"].item() == pytest.approx(4)


def test_repeats_are_averaged_and_another_frame_is_refused():
    frame, rng = noise()
    frame = frame.with_columns(weak=WEAK, g=np.arange(ROWS) // 3, y=rng.normal(size=ROWS) * (1 + 4 * WEAK))
    split = pe.split.KFold(3, repeats=2, group="g")
    results = pe.evaluate(frame, "y", {"line": LinearRegression()}, kind="regression", split=split)
    errors = results.predictions.group_by("row").agg(loss=((pl.col("truth") - pl.col("prediction")) ** 2).mean())
    expected = weak_slices(frame.drop("y").with_columns(errors.sort("row")["loss"]), "loss", group="g")
    found = of(results, frame)
    assert found["slice"].to_list() == expected["slice"].to_list() != []
    assert found.drop("slice").to_numpy() == pytest.approx(expected.drop("slice").to_numpy())
    for other in (frame.head(500), frame.reverse(), frame.drop("y")):
        with pytest.raises(pe.InputError, match="Pass the frame that the run was given"):
            of(results, other)


def test_results_from_scores_are_refused():
    frame = pl.DataFrame({"model": list("aaabbb"), "item": [1, 2, 3] * 2, "score": [0.1, 0.5, 0.3, 0.4, 0.2, 0.9]})
    with pytest.raises(pe.InputError, match="no row has a loss"):
        of(pe.Results.from_scores(frame, "score", model="model", item="item"), frame)


def test_a_computed_target_is_accepted_and_swapped_classes_are_not():
    frame = scored().sort("y")
    assert len(of(pe.Results.from_predictions(frame, pl.col("y") > 0.5, "p"), frame)) == 1
    with pytest.raises(pe.InputError, match="not the run's truth"):
        of(pe.Results.from_predictions(frame, "y", "p"), frame.with_columns(y=1 - pl.col("y")))

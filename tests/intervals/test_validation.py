import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import special, stats
from sklearn.isotonic import IsotonicRegression

import polareval as pe

FIGURES = ["intercept", "slope", "observed_over_expected", "ece", "miscalibration", "discrimination", "uncertainty"]
Z = stats.norm.ppf(0.975)


@pytest.fixture(scope="module")
def methods(reference):
    return json.loads((reference / "methods.json").read_text(encoding="utf-8"))


def rows_for(reference, entry):
    columns, frame = entry["columns"], pl.read_csv(reference / entry["file"])
    score = 1 / (1 + (5 - 0.04 * pl.col("plas")).exp()) if "exp" in columns["score"] else columns["score"]
    return (frame, columns["truth"], score), {"positive": columns["positive"]}


def simulated(rows=300):
    rng = np.random.default_rng(0)
    p = special.expit(rng.normal(size=rows))
    return pl.DataFrame({"y": rng.random(rows) < p, "p": p, "w": rng.integers(0, 4, rows), "id": range(rows)})


def figures(*arguments, **options):
    return {name: numbers for name, *numbers in pe.intervals.calibration(*arguments, **options).rows()}


@pytest.mark.parametrize("name", ["two_class", "diabetes_plas"])
def test_band_agrees_with_proc(reference, methods, name):
    values, (arguments, options) = methods["roc_band"][name]["values"], rows_for(reference, methods["roc_band"][name])
    band = pe.intervals.roc(*arguments, fpr=1 - np.array(values["specificity"]), resamples=2000, **options)
    assert band.columns == ["fpr", "tpr", "lower", "upper"]
    assert band["tpr"].to_list() == pytest.approx(values["estimate"], abs=1e-9)
    for side in ("lower", "upper"):
        assert band[side].to_list() == pytest.approx(values["seed_1"][side], abs=0.016)


def test_band_has_width_under_perfect_separation():
    band = pe.intervals.roc(pl.DataFrame({"y": [0] * 30 + [1] * 30, "s": range(60)}), "y", "s", resamples=50)
    assert band["tpr"].to_list() == [1] * 101
    assert band["lower"][0] == 0
    assert band["lower"].max() == pytest.approx(stats.binomtest(30, 30).proportion_ci(method="wilson").low)


def test_band_of_one_class_is_null():
    band = pe.intervals.roc(pl.DataFrame({"y": [0, 0, 0], "s": [1, 2, 3]}), "y", "s", fpr=0.5, resamples=20)
    assert band.rows() == [(0.5, None, None, None)]


@pytest.mark.parametrize("verb", [pe.intervals.roc, pe.intervals.calibration])
def test_weights_groups_and_slices(verb):
    frame = simulated()
    repeated = frame.filter(pl.col("w") > 0).select(pl.all().repeat_by("w").explode())
    weighted = verb(frame, "y", "p", weight="w")
    assert_frame_equal(weighted[:, :2], verb(repeated, "y", "p")[:, :2])
    assert_frame_equal(weighted, verb(frame, "y", "p", weight=pl.col("w") * 1000))
    width = (pl.col("upper") - pl.col("lower")).mean()
    copies = verb(pl.concat([frame] * 4), "y", "p", group="id")
    assert copies.select(width).item() == pytest.approx(verb(frame, "y", "p").select(width).item(), rel=0.1)
    sliced = verb(frame.to_pandas(), "y", "p", by=(pl.col("id") % 2).alias("*"))
    assert_frame_equal(sliced[len(sliced) // 2 :, 1:], verb(frame.filter(pl.col("id") % 2 == 1), "y", "p"))


@pytest.mark.parametrize("name", ["two_class", "hpc_VF", "diabetes_plas"])
def test_calibration_agrees_with_rms_and_corp(reference, methods, name):
    arguments, options = rows_for(reference, methods["calibration_slope"][name])
    found, line = figures(*arguments, **options), methods["calibration_slope"][name]["values"]
    assert list(found) == FIGURES
    slope, half_width = line["slope"], Z * line["slope_se"]
    assert found["slope"] == pytest.approx([slope, slope - half_width, slope + half_width], abs=1e-6)
    y, p = arguments[0].select(pl.col(arguments[1]) == options["positive"], p=arguments[2]).to_numpy().T
    fitted = special.expit(special.logit(p) + line["in_the_large"])
    sandwich = np.sqrt(((y - fitted) ** 2).sum()) / (fitted * (1 - fitted)).sum()
    assert found["intercept"][0] == pytest.approx(line["in_the_large"], abs=1e-6)
    assert found["intercept"][2] - found["intercept"][0] == pytest.approx(Z * sandwich, rel=0.02)
    parts = methods["brier_decomposition"][name]["values"]
    corp = [parts["MCB"], parts["DSC"], parts["UNC"]]
    if name == "hpc_VF":  # the reference ties scores within 1e-15 of each other, which here hold a positive
        rows = arguments[0].select(y=(pl.col("obs") == "VF").cast(float), p="VF", rank=pl.col("VF").rank("dense"))
        y, p, rank = rows.to_numpy().T
        least = np.mean((y - IsotonicRegression().fit_transform(rank, y)) ** 2)
        corp[:2] = np.mean((y - p) ** 2) - least, y.var() - least
    assert [found[part][0] for part in FIGURES[4:]] == pytest.approx(corp)
    assert found["ece"] == [pytest.approx(methods["ece"][name]["values"]["ece"]), None, None]
    assert found["miscalibration"][1:] == [None, None]
    frame, truth, score = arguments
    total = frame.select(p=score)["p"].sum()
    assert found["observed_over_expected"][0] == pytest.approx((frame[truth] == options["positive"]).sum() / total)


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([0.1, 0.2, 0.8, 0.9], "separate"),
        ([0.9, 0.8, 0.2, 0.1], "separate"),
        ([0.1, 0.5, 0.5, 0.9], "separate"),
        ([0.3] * 4, "all the same"),
    ],
)
def test_a_slope_that_does_not_exist_is_null(scores, cause):
    with pytest.warns(pe.PolarevalWarning, match=cause):
        found = figures(pl.DataFrame({"y": [0, 0, 1, 1], "p": scores}), "y", "p")
    assert found["slope"] == [None] * 3
    assert all(lower is None or lower <= centre <= upper > lower for centre, lower, upper in found.values())


def test_one_class_in_a_slice_is_named():
    frame = simulated().with_columns(site=pl.when(~pl.col("y"), pl.col("id") < 50).then(pl.lit("north")))
    with pytest.warns(pe.PolarevalWarning, match="where 'site' is 'north'.*lack a class"):
        table = pe.intervals.calibration(frame, "y", "p", by="site")
    estimate, lower, upper = table.filter(site="north", metric="observed_over_expected").row(0)[2:]
    assert estimate == lower == 0 < upper


def test_certain_scores_are_counted_and_left_out_of_the_line():
    frame = simulated().select("y", "p")
    with pytest.warns(pe.PolarevalWarning, match="in 2 of 302 rows, 1 of them wrongly"):
        found = figures(frame.vstack(pl.DataFrame({"y": [True, True], "p": [0.0, 1.0]})), "y", "p")
    assert found["slope"] == pytest.approx(figures(frame, "y", "p")["slope"])


def test_bad_input_is_named():
    frame = simulated(1500).with_columns(risk=pl.when(pl.col("id") < 1400).then("p").otherwise(1.5))
    with pytest.raises(pe.InputError, match=r"'risk' holds 1\.5, which is no probability"):
        pe.intervals.calibration(frame, "y", "risk")
    for fpr in ([], [1.5], "0.1"):
        with pytest.raises(pe.InputError, match="fpr"):
            pe.intervals.roc(frame, "y", "p", fpr=fpr)

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polareval as pe
from polareval import compare
from tests.intervals.test_intervals import slow_placements
from tests.learners import scored_rows

FRAME = scored_rows().with_columns(same="good")
MODELS = ["good", "close", "poor"]
PAIRWISE = ["a", "b", "test", "difference", "lower", "upper", "statistic", "p_value", "p_adjusted"]
TESTS = {
    "mcnemar": lambda f, m, **k: compare.mcnemar(f, "y", m, threshold=0.5, **k),
    "delong": lambda f, m, **k: compare.delong(f, "y", m, **k),
    "bootstrap": lambda f, m, **k: compare.bootstrap(f, "y", m, metric="brier", **k),
    "corrected_t": lambda f, m, **k: compare.corrected_t(f, m, test_train_ratio=0.1, **k),
    "wilcoxon": compare.wilcoxon,
    "nemenyi": compare.nemenyi,
}
every_test = pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)


@every_test
def test_a_model_does_not_differ_from_itself(test):
    for models in (["good", "same"], ["good", "good"]):
        assert test(FRAME, models).select("difference", "p_value", "p_adjusted").row(0) == (0, 1, 1)


def test_identical_columns_in_the_other_tests():
    for test in "ft":
        assert compare.five_by_two(FRAME.head(10), ["good", "same"], test=test)["p_value"].item() == 1
    assert compare.friedman(FRAME, ["good", "same", "good"])["p_value"].to_list() == [1, 1]


@every_test
def test_pairs_slices_and_holm(test):
    table = test(FRAME, MODELS, by="region")
    assert table.columns[:10] == ["region", *PAIRWISE]
    assert table.select("a", "b").rows() == [("good", "close"), ("good", "poor"), ("close", "poor")] * 2
    assert table.filter(region="s")["p_value"].to_list() == pytest.approx(
        test(FRAME.filter(region="s"), MODELS)["p_value"].to_list()
    )
    assert table.select(pl.col("difference").is_between("lower", "upper").all()).item()
    p = table["p_value"].to_list()
    holm = [min(1, max(q * sum(r >= q for r in p) for q in p if q <= own)) for own in p]
    assert table["p_adjusted"].to_list() == pytest.approx(p if test is compare.nemenyi else holm)


@every_test
def test_a_missing_row_is_dropped_for_all_models(test):
    holes = FRAME.with_columns(pl.when(pl.col("id") > 9).then("poor").alias("poor"))
    with pytest.raises(pe.InputError, match="'poor' holds null"):
        test(holes, MODELS)
    assert test(holes, MODELS, missing="drop")["p_value"].to_list() == pytest.approx(
        test(FRAME[10:], MODELS)["p_value"].to_list()
    )


def test_mcnemar():
    right = {name: ((FRAME[name] >= 0.5) == (FRAME["y"] == 1)).to_numpy() for name in MODELS}
    wins, losses = (right["good"] & ~right["close"]).sum(), (right["close"] & ~right["good"]).sum()
    row = TESTS["mcnemar"](FRAME, MODELS).row(0, named=True)
    assert (row["difference"], row["p_value"]) == pytest.approx(
        ((wins - losses) / 200, stats.binomtest(wins, wins + losses).pvalue)
    )
    even = pl.DataFrame({"y": list("xyzx"), "a": list("xyyy"), "b": list("zzzx")})
    assert compare.mcnemar(even, "y", ["a", "b"])["p_value"].item() == 1


def test_delong_equals_proc():
    frame = pl.DataFrame({"y": [1, 1, 1, 1, 0, 0, 0, 0], "a": [9, 8, 6, 4, 6, 3, 2, 1], "b": [7, 3, 5, 2, 6, 5, 4, 1]})
    table = compare.delong(frame, "y", {"a": "a", "b": "b", "flipped": -pl.col("a")})
    assert table.select("statistic", "p_value").row(0) == pytest.approx((1.782266, 0.074706), abs=1e-6)
    assert table["p_value"][1] == pytest.approx(0.00026, abs=1e-5)


def test_the_paired_bootstrap_is_near_the_paired_formula():
    a, b = (slow_placements(FRAME["y"].to_numpy(), FRAME[name].to_numpy()) for name in ("good", "poor"))
    z = (a[0] - b[0]).mean() / np.hypot(stats.sem(a[0] - b[0]), stats.sem(a[1] - b[1]))
    assert compare.delong(FRAME, "y", ["good", "poor"])["statistic"].item() == pytest.approx(z)
    assert compare.bootstrap(FRAME, "y", ["good", "poor"])["statistic"].item() == pytest.approx(z, rel=0.06)


def test_corrected_t():
    folds = pl.DataFrame({"a": [0.03, 0.01, 0.04, 0, 0.02], "b": 0})
    corrected, plain = (compare.corrected_t(folds, ["a", "b"], test_train_ratio=ratio) for ratio in (1 / 4, 0))
    assert corrected.select("statistic", "p_value").row(0) == pytest.approx((1.885618, 0.132419), abs=1e-6)
    theirs = stats.ttest_1samp(folds["a"], 0)
    assert plain.select("lower", "upper", "p_value").row(0) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue)
    )


def test_five_by_two():
    gaps = (FRAME["good"] - FRAME["poor"]).head(10).to_numpy().reshape(5, 2)
    variances = ((gaps - gaps.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
    f, t = (gaps**2).sum() / (2 * variances.sum()), gaps[0, 0] / np.sqrt(variances.mean())
    for test, want in {"f": (f, stats.f.sf(f, 10, 5)), "t": (t, 2 * stats.t.sf(abs(t), 5))}.items():
        assert compare.five_by_two(FRAME.head(10), ["good", "poor"], test=test).select("statistic", "p_value").row(
            0
        ) == pytest.approx(want)


@pytest.mark.parametrize("rows", [6, 20, 200])
def test_rank_tests_equal_scipy(rows):
    frame = FRAME.head(rows).select((pl.col(MODELS) * 20).round())
    theirs = stats.wilcoxon(frame["good"], frame["poor"], zero_method="zsplit")
    assert compare.wilcoxon(frame, ["good", "poor"]).select("statistic", "p_value").row(0) == pytest.approx(
        tuple(theirs)
    )
    assert compare.friedman(frame, MODELS).row(0)[1:] == pytest.approx(tuple(stats.friedmanchisquare(*frame)))


def test_ranks_follow_the_direction():
    rows = [(0.1, 0.2, 0.3)] * 2 + [(0.1, 0.3, 0.2), (0.1, 0.1, 0.3), (0.2, 0.3, 0.4), (0.1, 0.2, 0.2)]
    errors, models = pl.DataFrame(rows, list("ABC"), orient="row"), list("ABC")
    assert compare.ranks(errors, models, higher_is_better=False)["rank"].to_list() == pytest.approx(
        [1.083, 2.167, 2.75], abs=1e-3
    )
    assert compare.friedman(errors, models)["statistic"][0] == pytest.approx(9.363636)
    assert compare.nemenyi(errors, models, higher_is_better=False)["critical_difference"][0] == pytest.approx(1.353136)


@pytest.mark.parametrize(
    ("key", "part", "higher"), [("demsar", "from_printed_auc", True), ("book_friedman", "computed", False)]
)
def test_outside_answers(reference, expected, key, part, higher):
    frame, answers = pl.read_csv(reference / expected[key]["file"]), expected[key][part]
    models = frame.columns[1:]
    assert dict(compare.ranks(frame, models, higher_is_better=higher).rows()) == pytest.approx(answers["average_ranks"])
    for name, corrected in (("no_tie_correction", False), ("tie_corrected_as_scipy", True)):
        got = compare.friedman(frame, models, tie_correction=corrected)
        assert got["test"].to_list() == ["friedman", "iman_davenport"]
        assert got.drop("test").to_numpy().ravel() == pytest.approx(list(answers[name].values()))
    for alpha, want in answers["nemenyi"].items():
        got = compare.nemenyi(frame, models, higher_is_better=higher, alpha=float(alpha))
        assert got["critical_difference"][0] == pytest.approx(want["cd"])
        apart = got.filter(pl.col("difference").abs() > pl.col("critical_difference"))
        assert [list(pair) for pair in apart.select("a", "b").rows()] == want["significant_pairs"]
        assert {f"{a} vs {b}": p for a, b, p in got.select("a", "b", "p_value").rows()} == pytest.approx(
            answers["nemenyi_p"]
        )
        z = dict(got.filter(a=models[0]).select("b", "statistic").rows())
        assert z == pytest.approx({name: row["z"] for name, row in answers["vs_first_column"].items()})


def test_demsar_wilcoxon(reference, expected):
    want = expected["demsar"]["wilcoxon"]["computed"]["scipy"]["zsplit,auto"]
    got = compare.wilcoxon(pl.read_csv(reference / "demsar_auc.csv"), ["C4.5+m", "C4.5"])
    assert got.select("statistic", "p_value").row(0) == pytest.approx((want["T"], want["p"]))
    assert got["difference"].item() > 0


@pytest.mark.parametrize("curve", ["roc", "pr"])
def test_dominates(curve):
    frame = pl.DataFrame(
        {
            "y": [1, 1, 1, 0, 0, 0],
            "best": [6, 5, 4, 3, 2, 1],
            "early": [6, 5, 1, 4, 3, 2],
            "late": [5, 4, 3, 6, 2, 1],
            "flat": 1,
        }
    )
    models = {"early": "early", "best": "best", "late": "late", "twice": pl.col("early") * 2, "flat": "flat"}
    verdicts = {(a, b): verdict for a, b, verdict in compare.dominates(frame, "y", models, curve=curve).rows()}
    want = {("early", "best"): "b", ("best", "late"): "a", ("early", "late"): "cross", ("early", "twice"): "equal"}
    assert verdicts.items() >= {**want, ("best", "flat"): "a"}.items()
    sliced = pl.concat([frame.with_columns(g=0), frame.with_columns(g=1, y=pl.col("y") * 0)])
    assert compare.dominates(sliced, "y", ["best", "late"], curve=curve, by="g")["verdict"].to_list() == ["a", None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare.delong(FRAME, "y", ["good"]), "at least 2 models"),
        (lambda: compare.friedman(FRAME, ["good", "poor"]), "at least 3 models"),
        (lambda: compare.friedman(FRAME.head(1), MODELS), "at least 2 data sets"),
        (lambda: compare.nemenyi(FRAME.head(1), MODELS), "at least 2 data sets"),
        (lambda: compare.wilcoxon(FRAME.clear(), MODELS), "at least 2 data sets"),
        (lambda: TESTS["corrected_t"](FRAME.head(1), MODELS), "at least 2 folds"),
        (lambda: compare.five_by_two(FRAME.head(9), MODELS), "exactly 10 rows"),
        (lambda: compare.mcnemar(FRAME, "y", MODELS), "pass threshold="),
        (lambda: compare.bootstrap(FRAME, "y", MODELS, group=pl.col("g") * 0), "at least 2 rows or groups"),
    ],
)
def test_too_little(call, message):
    with pytest.raises(pe.InputError, match=message):
        call()

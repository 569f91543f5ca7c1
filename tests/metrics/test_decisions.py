"""Operating points, retrieval, calibration error, ordinal kappa and regression losses, against outside answers."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk

import polareval as pe
from polareval._core.random import Stream
from tests.resampling import drawn_counts, on_counts_of

m = pe.metrics
RNG = np.random.default_rng(0)
Y = RNG.random(80) < 0.4
S, W = (RNG.random(80) * 0.7 + 0.3 * Y).round(1), RNG.random(80) + 0.1
GRADE, GUESS = RNG.choice([-2, 0, 1, 5], (2, 80))
FRAME = pl.DataFrame({"y": Y, "s": S, "b": RNG.random(80), "w": W, "grade": GRADE, "guess": GUESS})
FRAME = FRAME.with_columns(size=pl.col("grade") + 3, rate=pl.col("b") * 5, part=pl.int_range(80) % 2)


@pytest.fixture(scope="module")
def methods(reference):
    return json.loads((reference / "methods.json").read_text(encoding="utf-8"))


def entries(reference, methods, key):
    """Each entry's values, and a function that gives a metric on its columns."""
    for entry in methods[key].values():
        frame, columns = pl.read_csv(reference / entry["file"], infer_schema_length=None), entry["columns"]
        name = columns.get("score") or columns["prediction"]
        output = name if name in frame else pl.sql_expr(name)

        def value(metric, frame=frame, columns=columns, output=output, **options):
            return frame.select(
                m.get(metric, **options)(columns["truth"], output, positive=columns.get("positive"))
            ).item()

        yield entry["values"], value


def test_score_metrics_equal_the_published_tools(reference, methods):
    for known, value in entries(reference, methods, "ks_gini"):
        assert (value("ks"), value("gini")) == pytest.approx((known["ks"], known["gini"]))
    for known, value in entries(reference, methods, "partial_auc"):
        for limit in (0.1, 0.2):
            assert value("roc_auc", max_fpr=limit) == pytest.approx(known[f"max_fpr_{limit}"]["mcclish"])
    for known, value in entries(reference, methods, "operating_point"):
        assert value("recall_at", specificity=0.9) == pytest.approx(
            known["sensitivity_at_specificity_0.9"]["attainable"]["sensitivity"]
        )
        assert value("specificity_at", recall=0.9) == pytest.approx(
            known["specificity_at_sensitivity_0.9"]["attainable"]["specificity"]
        )
    for known, value in entries(reference, methods, "gains"):
        deciles = known["deciles_interpolated"]
        assert [value("lift", share=share) for share in deciles["share"]] == pytest.approx(deciles["lift"])
        assert [value("recall_at", share=share) for share in deciles["share"]] == pytest.approx(deciles["gain"])
    for known, value in entries(reference, methods, "ece"):
        assert value("ece") == pytest.approx(known["ece"])


def test_regression_losses_equal_the_published_tools(reference, methods):
    for known, value in entries(reference, methods, "regression_metrics"):
        assert value("mape") == (None if known["zero_truths"] else pytest.approx(known["mape"]))
        for name in ("median_absolute_error", "poisson_deviance"):
            assert value(name) == pytest.approx(known[name])
        for quantile, loss in known["pinball"].items():
            assert value("pinball", quantile=float(quantile)) == pytest.approx(loss)


@pytest.mark.parametrize("ordinal", ["linear", "quadratic"])
def test_ordinal_kappa_measures_between_enum_positions(reference, methods, ordinal):
    entry = methods["weighted_kappa"]["hpc"]
    frame, scale = pl.read_csv(reference / entry["file"]), pl.Enum(entry["columns"]["order"])
    for ordered in (["obs"], ["pred"], ["obs", "pred"]):
        value = frame.cast(dict.fromkeys(ordered, scale)).select(m.kappa("obs", "pred", ordinal=ordinal)).item()
        assert value == pytest.approx(entry["values"][ordinal]["kappa"])


def test_ndcg_equals_the_published_tool(methods):
    entry = methods["ndcg"]["table"]
    for query, columns in entry["columns"]["queries"].items():
        for k in (1, 3, 5, None):
            known = entry["values"][query][f"k_{k or 'all'}"]["linear"]
            value = pl.DataFrame(columns).select(m.ndcg("relevance", "score", k=k)).item()
            assert value == (None if query == "nothing_relevant" else pytest.approx(known))


def test_fractional_weights_equal_scikit_learn(run):
    weighted, size, rate = {"sample_weight": W}, FRAME["size"], FRAME["rate"]
    fpr, tpr, _ = sk.roc_curve(Y, S, drop_intermediate=False, **weighted)
    precision, recall, _ = sk.precision_recall_curve(Y, S, **weighted)
    scale = {"labels": range(-2, 6), **weighted}
    cases = [
        (m.get("sensitivity", threshold=0.5), "y", "s", sk.recall_score(Y, S >= 0.5, **weighted)),
        (m.get("npv", threshold=0.5), "y", "s", sk.precision_score(~Y, S < 0.5, **weighted)),
        (m.get("youden", threshold=0.5), "y", "s", sk.balanced_accuracy_score(Y, S >= 0.5, adjusted=True, **weighted)),
        (m.get("positive_rate", threshold=0.5), "y", "s", np.average(S >= 0.5, weights=W)),
        (m.get("ks"), "y", "s", np.abs(tpr - fpr).max()),
        (m.get("ks"), "y", -pl.col("s"), np.abs(tpr - fpr).max()),
        (m.get("roc_auc", max_fpr=0.25), "y", "s", sk.roc_auc_score(Y, S, max_fpr=0.25, **weighted)),
        (m.get("recall_at", precision=0.7), "y", "s", recall[precision >= 0.7].max()),
        (m.get("precision_at", recall=0.7), "y", "s", precision[recall >= 0.7].max()),
        (
            m.get("kappa", ordinal="linear"),
            "grade",
            "guess",
            sk.cohen_kappa_score(GRADE, GUESS, weights="linear", **scale),
        ),
        (
            m.get("kappa", ordinal="quadratic"),
            "grade",
            "guess",
            sk.cohen_kappa_score(GRADE, GUESS, weights="quadratic", **scale),
        ),
        (m.get("median_absolute_error"), "size", "rate", sk.median_absolute_error(size, rate, **weighted)),
        (m.get("mape"), "size", "rate", sk.mean_absolute_percentage_error(size, rate, **weighted)),
    ]
    values = run(FRAME, pl.concat_list(metric(truth, output, weight="w") for metric, truth, output, _ in cases))
    assert values.to_list() == pytest.approx([case[-1] for case in cases])


def test_ks_equals_scipy_in_both_directions():
    for sign in (1, -1):
        assert FRAME.select(m.ks("y", pl.col("s") * sign)).item() == pytest.approx(
            stats.ks_2samp(S[Y], S[~Y]).statistic
        )


def test_ties_give_the_mean_over_their_orders(run):
    y, s = np.array([0, 0, 1, 0, 1, 1]), np.array([3, 2, 2, 2, 2, 1])
    orders = [y[list(order)] for order in itertools.permutations(range(6)) if (np.diff(s[list(order)]) <= 0).all()]
    slow = np.mean([[1 / (order.argmax() + 1), order[:3].mean(), order[:2].sum() / 3] for order in orders], axis=0)
    ours = pl.concat_list(
        m.reciprocal_rank("y", "s"), m.precision_at("y", "s", k=3), m.recall_at("y", "s", k=2), m.ndcg("y", "s", k=3)
    )
    assert run(pl.DataFrame({"y": y, "s": s}), ours).to_list() == pytest.approx([*slow, sk.ndcg_score([y], [s], k=3)])


def test_a_bound_that_is_met_exactly_counts_and_one_that_is_never_met_is_null():
    frame = pl.DataFrame({"y": [0, 1, *[0] * 9], "s": range(11, 0, -1)})
    assert frame.select(m.recall_at("y", "s", specificity=0.9)).item() == 1
    assert frame.select(m.recall_at("y", "s", specificity=0.91)).item() == 0
    assert frame.select(m.recall_at("y", "s", precision=0.6)).item() is None
    assert frame.select(m.precision_at("y", "s", k=50)).item() == pytest.approx(1 / 11)


def test_a_resample_that_misses_the_precision_counts_as_no_recall():
    # The precision of all rows is just above the bound, and no higher threshold does better.
    frame = pl.DataFrame({"y": [1] * 56 + [0] * 44, "s": 0.5})
    interval = pe.intervals.bootstrap(frame, "y", "s", metric=m.get("recall_at", precision=0.5), resamples=200)
    estimate, lower, upper = interval.select("estimate", "lower", "upper").row(0)
    # One resample in nine misses it. Without those there would be no spread, and Wilson's bound of 0.94.
    assert (estimate, upper) == (1, 1)
    assert lower < 1 - 1.96 * 0.25


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_ece_is_on_the_bins_of_the_calibration_curve(dtype):
    frame = FRAME.cast({"s": dtype})
    curve = pe.curves.calibration(frame, "y", "s", bins=5, weight="w")
    known = np.average((curve["score"] - curve["observed"]).abs(), weights=curve["count"])
    assert frame.select(m.ece("y", "s", bins=5, weight="w")).item() == pytest.approx(known)


USES = [
    (m.get("npv", threshold=0.5), "y", "s", "b"),
    (m.get("gini"), "y", "s", "b"),
    (m.get("ks"), "y", "s", "b"),
    (m.get("roc_auc", max_fpr=0.3), "y", "s", "b"),
    (m.get("recall_at", specificity=0.8), "y", "s", "b"),
    (m.get("precision_at", k=15), "y", "s", "b"),
    (m.get("specificity_at", recall=0.8), "y", "s", "b"),
    (m.get("lift", share=0.3), "y", "s", "b"),
    (m.get("ece", bins=4), "y", "s", "b"),
    (m.get("ndcg", k=20), "y", "s", "b"),
    (m.get("reciprocal_rank"), "y", "s", "b"),
    (m.get("kappa", ordinal="quadratic"), "grade", "guess", "grade"),
    (m.get("mape"), "size", "rate", "w"),
    (m.get("median_absolute_error"), "size", "rate", "w"),
    (m.get("pinball", quantile=0.9), "size", "rate", "w"),
    (m.get("poisson_deviance"), "size", "rate", "w"),
]
every_use = pytest.mark.parametrize(("metric", "truth", "a", "b"), USES, ids=[use[0].name for use in USES])


@every_use
def test_a_resample_equals_its_repeated_rows(metric, truth, a, b):
    table, counts = FRAME.select(truth=truth, **{"0": a}), drawn_counts(Stream(0), 80, range(5))
    slow = [FRAME[np.repeat(np.arange(80), times.astype(int))].select(metric(truth, a)).item() for times in counts.T]
    assert on_counts_of(table, metric, np.arange(80), counts) == pytest.approx(slow)


@pytest.mark.parametrize("name", ["sensitivity", "npv", "youden"])
def test_a_label_metric_chooses_a_threshold(name):
    values = FRAME.select(m.get(name, threshold=cut, name=str(cut))("y", "s") for cut in [*np.unique(S), np.inf])
    assert pe.curves.best_threshold(FRAME, "y", "s", metric=name)["value"].item() == pytest.approx(
        values.max_horizontal().item()
    )


def test_options_survive_slices_comparisons_and_saving(tmp_path):
    metrics = [use[0] for use in USES[2:6]]
    pe.Results.from_predictions(FRAME, "y", ["s", "b"], metrics=metrics, by="part").save(tmp_path / "run")
    results = pe.load(tmp_path / "run")
    for row in results.summary(by="part").iter_rows(named=True):
        metric = next(metric for metric in metrics if metric.name == row["metric"])
        assert row["estimate"] == pytest.approx(FRAME.filter(part=row["part"]).select(metric("y", row["model"])).item())
    pair = results.compare(metric="roc_auc").row(0, named=True)
    a, b = (sk.roc_auc_score(Y, FRAME[pair[side]], max_fpr=0.3) for side in "ab")
    assert (pair["test"], pair["difference"]) == ("bootstrap", pytest.approx(a - b))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: m.recall_at("y", "s"), "needs a bound.*specificity= or precision= or k= or share="),
        (lambda: m.specificity_at("y", "s"), "needs a bound.*Pass recall="),
        (lambda: m.precision_at("y", "s", k=2, share=0.5), "one bound, but got k=2 and share=0.5"),
        (lambda: m.recall_at("y", "s", specificity=90), "specificity=90 .* from 0 to 1"),
        (lambda: m.recall_at("y", "s", k=0.5), "k=0.5 .* whole number"),
        (lambda: m.lift("y", "s", share=0), "share=0 .* above 0"),
        (lambda: m.roc_auc("y", "s", max_fpr=1.5), "max_fpr=1.5"),
        (lambda: m.roc_auc("y", "s", max_fpr=0.5, average="hand_till"), "no partial area"),
        (lambda: m.ece("y", "rate"), "'rate' holds .* no probability"),
        (lambda: m.ece("y", "s", bins=0), "bins=0"),
        (lambda: m.ndcg("grade", "s"), "'grade' holds -2.0. Relevance"),
        (lambda: m.ndcg("y", "s", weight=pl.col("w") * 1e9), "scale the weights down"),
        (lambda: m.pinball("size", "rate", quantile=90), "quantile=90"),
        (lambda: m.poisson_deviance("grade", "rate"), "counts of 0 or more"),
        (lambda: m.poisson_deviance("size", "guess"), "predictions above 0"),
        (lambda: m.kappa("grade", "guess", ordinal="square"), "ordinal='square'"),
        (lambda: m.kappa(pl.col("grade").cast(str), pl.col("guess").cast(str), ordinal="linear"), "needs the order"),
        (lambda: m.kappa(pl.lit("a", pl.Enum(["a"])), pl.col("guess").cast(str), ordinal="linear"), "Enum of .* lacks"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(pe.InputError, match=message):
        FRAME.select(build())

"""Results from a long table of scores."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polareval as pe
from polareval.experiment import findings_of


def graded(seed=0, skills=(0.6, 0.3, 0.0, 0.0), items=60, lacking=0.15):
    random = np.random.default_rng(seed)
    m, q = np.divmod(np.arange(len(skills) * items), items)
    s = np.array(skills)[m] + 2 * random.normal(size=items)[q] + random.normal(size=len(m))
    frame = pl.DataFrame({"m": m, "q": q, "s": s, "topic": q // 4, "part": q % 2})
    return frame.with_columns(m=pl.format("m{}", "m")).filter(random.random(len(m)) >= lacking)


def of(frame, **options):
    return pe.Results.from_scores(frame, "s", **{"model": "m", "item": "q", **options})


def degrees(values):
    squares = (values - values.mean()).to_numpy() ** 2
    return min(2 * squares.sum() ** 2 / ((squares - squares.mean()) ** 2).sum(), len(values) - 1)


def table(**scores):
    rows = [(m, q, s) for m, values in scores.items() for q, s in enumerate(values) if s is not None]
    return pl.DataFrame(rows, ["m", "q", "s"], orient="row")


def test_summary_and_pairs_have_scipys_errors_in_each_slice():
    frame = graded(lacking=0)
    results = of(frame, by="part")
    for row in results.summary("part").iter_rows(named=True):
        own = frame.filter(m=row["model"], part=row["part"])["s"]
        assert (row["lower"], row["upper"]) == pytest.approx(
            stats.t.interval(0.95, degrees(own), own.mean(), stats.sem(own))
        )
        assert (row["metric"], row["rows"]) == ("s", len(own))
    for row in results.compare(by="part", against="m1", margin=0.1).iter_rows(named=True):
        both = frame.filter(m=row["a"], part=row["part"]).join(frame.filter(m="m1"), on="q")
        want = stats.ttest_rel(both["s"], both["s_right"])
        assert (row["statistic"], row["p_value"]) == pytest.approx(
            (want.statistic, 2 * stats.t.sf(abs(want.statistic), degrees(both["s"] - both["s_right"])))
        )
    gaps = frame.filter(m="m0").join(frame.filter(m="m1"), on="q").select(pl.col("s") - pl.col("s_right"))["s"]
    assert results.rows_needed(0.1)["rows"][0] == np.ceil(stats.norm.ppf([0.975, 0.8]).sum() ** 2 * gaps.var() / 0.01)


def test_groups_give_statsmodels_cluster_robust_t(reference):
    want = json.loads((reference / "methods.json").read_text())["cluster_se"]["weka_diabetes_by_preg"]
    data, truth = pl.read_csv(next(reference.rglob(want["file"]))), pl.col("class") == "tested_positive"
    rules = {name: pl.sql_expr(want["columns"][name]) == truth for name in "ab"}
    wide = data.with_row_index("q").select("q", "preg", **rules)
    results = of(wide.unpivot(index=["q", "preg"], variable_name="m", value_name="s"), group="preg")
    pair = want["values"]["difference_a_minus_b"]
    own = findings_of(results).statistics.estimates(results.metrics[0])
    half_width = np.ptp(want["values"]["mean_a"]["ci_t"]) / 2
    assert own["standard_error"][0] == pytest.approx(half_width / stats.t.ppf(0.975, data["preg"].n_unique() - 1))
    t = stats.t.isf(pair["p_t"] / 2, data["preg"].n_unique() - 1)
    assert abs(results.compare()["statistic"].item()) == pytest.approx(t)


def test_ranking_is_least_squares_with_the_jackknifes_spread():
    def fitted(frame):
        x = frame.select("m", "q").to_dummies().to_numpy().astype(float)
        effects = np.linalg.lstsq(x, frame["s"].to_numpy())[0]
        return effects[:4] + effects[4:].mean()

    frame = graded(items=100, lacking=0.3)
    ranking = of(frame, group="topic").ranking().sort("model")
    assert ranking["estimate"].to_list() == pytest.approx(fitted(frame))
    left = np.array([fitted(frame.filter(pl.col("topic") != topic)) for topic in range(25)])
    reach = stats.t.ppf(0.975, 24) * np.sqrt(24 * left.var(axis=0))
    assert (ranking["upper"] - ranking["estimate"]).to_list() == pytest.approx(reach, rel=0.05)


def test_skipping_hard_items_gains_nothing():
    frame = graded(skills=(0.5, 0), items=300, lacking=0)
    results = of(frame.filter((pl.col("m") == "m0") | (pl.col("s").mean().over("q") > 0)))
    assert (results.summary()["estimate"].arg_max(), results.summary()["plain_mean"].arg_max()) == (0, 1)
    assert results.select().tied == ["m0"]
    assert results.ranking()["model", "rank_upper"].row(0) == ("m0", 1)
    assert results.winners_curse()["model"].item() == "m0"


@pytest.mark.parametrize("seed", range(4))
def test_the_answers_agree(seed):
    results = of(graded(seed, lacking=0.5), higher_is_better=seed % 2 == 0, group="topic" if seed < 2 else None)
    ranking = results.ranking()
    assert results.winners_curse()["model", "estimate"].row(0) == ranking["model", "estimate"].row(0)
    assert results.select().model == ranking["model"][0]
    assert ranking.select(pl.col("rank").is_between("rank_lower", "rank_upper").all()).item()


@pytest.mark.parametrize("items", [200, 1_200])
def test_with_none_missing_nothing_is_adjusted(items):
    results = of(graded(3, skills=(0.05, 0), items=items, lacking=0))
    ranking, columns = results.ranking(resamples=4_000).sort("model"), ["model", "estimate", "lower", "upper"]
    assert_frame_equal(ranking[columns], results.summary()[columns], check_exact=True)
    assert ranking["p_best"][0] == pytest.approx(stats.norm.cdf(results.compare()["statistic"][0]), abs=0.03)


def test_the_best_of_equal_models_is_corrected():
    curses = pl.concat(of(graded(seed, skills=[0] * 30)).winners_curse(resamples=200) for seed in range(5))
    common = np.mean([graded(seed, skills=[0] * 30)["s"].mean() for seed in range(5)])
    assert curses["estimate"].mean() - common > 0.2
    assert curses["corrected"].mean() == pytest.approx(common, abs=0.1)


def test_repeats_are_averaged_first():
    frame = graded()
    twice = pl.concat([frame, *(frame.head(30).with_columns(pl.col("s") + shift) for shift in (-1, 1))])
    assert_frame_equal(of(twice.to_pandas(), repeats="mean").summary(), of(frame).summary())


def test_no_interval_lacks_width():
    results = of(table(a=[1] * 40, b=[1] * 38 + [None] * 2, c=[0] * 2 + [None] * 38, d=[0, 1] * 20))
    wilson = stats.binomtest(40, 40).proportion_ci(method="wilson")
    assert results.summary()["lower", "upper"].row(0) == pytest.approx(tuple(wilson))
    for found in (results.summary(), results.ranking(), results.compare(), results.winners_curse()):
        assert (found["upper"] - found["lower"]).fill_null(0).min() > 0.05
    assert results.compare().filter(a="a", b="c")["p_value"].item() > 0.05  # two shared items prove nothing
    assert of(table(a=[3.0] * 5, b=[2.0] * 5)).summary()["lower"].null_count() == 2


def test_odd_names_and_slices_that_a_model_lacks(tmp_path):
    frame = graded().filter((pl.col("m") != "m0") | (pl.col("part") == 0))
    frame = frame.select(model="m", row="q", score="s", fold="part", topic="topic")
    results = pe.Results.from_scores(frame, "score", model="model", item=pl.struct("row", "topic"), by="fold")
    assert results.summary("fold").filter(model="m0", fold=1)["estimate", "rows"].row(0) == (None, 0)
    assert results.compare(by="fold")["p_value"].null_count() == 3
    loaded = pe.load(results.save(tmp_path / "out"))
    for ask in (lambda r: r.summary("fold"), pe.Results.ranking, pe.Results.winners_curse):
        assert_frame_equal(ask(loaded), ask(results))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"s": pl.when(pl.col("q") > 0).then("s")}, {}, "score column 's' is null or NaN"),
        ({"s": float("nan")}, {}, "null or NaN"),
        ({"s": float("inf")}, {}, "infinite"),
        ({"s": pl.lit("good")}, {}, "must hold numbers"),
        ({"m": None}, {}, "model column 'm' is null"),
        ({"q": pl.format("{}{}", "m", "q")}, {}, "no item that"),
        ({"topic": "m"}, {"group": "topic"}, "one group"),
        ({"part": "m"}, {"by": "part"}, "one slice"),
        ({"topic": 1}, {"group": "topic"}, "single group"),
        ({"q": 1}, {"repeats": "mean"}, "single item"),
        ({}, {"item": "z"}, "item column 'z' is not"),
    ],
)
def test_bad_tables_are_refused(change, options, message):
    with pytest.raises(pe.InputError, match=message):
        of(graded().with_columns(**change), **options)


def test_questions_without_meaning_say_so():
    results = of(graded(), by="part")
    for ask in (lambda: results.compare("rmse"), lambda: results.gaps("part"), lambda: results.refit(graded())):
        with pytest.raises(pe.InputError, match=r"results (from scores|of from_scores)"):
            ask()


def test_one_model_has_a_ranking():
    assert of(table(a=[1.0, 2.0, 4.0])).ranking()["rank", "p_best"].row(0) == (1, 1)


def test_rank_equals_the_library_and_report_repeats_it(cli, tmp_path):
    frame = graded().with_columns(pl.col("m").replace({"m0": "1.1", "m1": "1.10", "m2": "x", "m3": "X"}))
    frame.write_csv(tmp_path / "in.csv", separator=";", decimal_comma=True)
    flags = "--score s --model m --item q --group topic --by part --lower-is-better --margin 0.1 --out out"
    code, out, err = cli("rank", "in.csv", *flags.split())
    assert (code, err) == (0, "")
    assert "If a difference under 0.1" in out
    want = of(frame, group="topic", higher_is_better=False).ranking().drop("p_best")
    assert_frame_equal(pe.load(tmp_path / "out").ranking().drop("p_best"), want)
    assert "adjusted for the difficulty" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert cli("report", "out") == (0, out, "")
    assert json.loads((tmp_path / "out" / "manifest.json").read_text())["format_version"] == 3


@pytest.mark.parametrize("groups", [2, 3])
def test_few_groups_leave_the_corrected_figure_as_unsure_as_the_winners_own(groups):
    rng = np.random.default_rng(0)
    grid = pl.DataFrame({"model": ["a", "b"]}).join(pl.DataFrame({"item": range(60)}), how="cross")
    scores = grid.with_columns(points=rng.normal(size=120), topic=pl.col("item") % groups)
    results = pe.Results.from_scores(scores, "points", model="model", item="item", group="topic")
    winner, *_, lower, upper = results.winners_curse().row(0)
    means = scores.filter(model=winner).group_by("topic").agg(pl.col("points").mean())["points"]
    assert upper - lower >= (1 - 1e-9) * 2 * stats.t.ppf(0.975, groups - 1) * stats.sem(means)

"""A column's name changes no result, even one that Polars would read as a pattern."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

import polareval as pe

rng = np.random.default_rng(0)
Y = rng.random(120) < 0.35
FRAME = pl.DataFrame(
    {
        "y": np.where(Y, "bad", "ok"),
        "number": Y + rng.normal(size=120),
        "other": Y + rng.normal(size=120),
        "gappy": pl.Series(rng.integers(0, 9, 120)).replace(0, None),
        "text": pl.Series(rng.choice(list("abcd"), 120)).replace("d", None),
        "weight": rng.integers(1, 4, 120),
        "group": np.arange(120) // 4,
    }
)
TREE, FOLDS = pe.tree.DecisionTree(), pe.split.KFold(2)


def prepared(*steps, learner=None):
    return pe.models.Pipeline([pe.models.Impute(), pe.models.Scale(), *steps], learner or LogisticRegression())


def classes(frame, name):
    steps = (pe.balance.Smote(), pe.balance.Oversample(), pe.balance.ClusterCentroids(), pe.balance.Reweight())
    learners = [
        *map(prepared, steps),
        pe.tree.DecisionTree(pruning="post", max_bins=8),
        pe.tune.Threshold(pe.tune.Tuned(TREE, {"max_depth": [1, 2]}, split=FOLDS), split=FOLDS),
        pe.multiclass.OneVsOne(TREE),
        pe.balance.BalancedEnsemble(pe.models.Baseline()),
    ]
    models = {str(i): learner for i, learner in enumerate(learners)}
    options = {"weight": name("weight"), "split": pe.split.KFold(2, group=name("group")), "metrics": "roc_auc"}
    return pe.evaluate(frame, name("y"), models, positive="bad", **options).scores


def values(frame, name):
    split = pe.split.TimeOrdered(2, order_by=name("group"))
    models = {"ridge": prepared(learner=Ridge()), "mean": pe.models.Baseline()}
    return pe.evaluate(frame, name("number"), models, kind="regression", split=split, final_test=0.2).scores


def outside(frame, name):
    scores = {"a": name("number"), "b": name("other")}
    options = {"weight": name("weight"), "group": name("group"), "by": name("text"), "metrics": "roc_auc"}
    results = pe.Results.from_predictions(frame, name("y"), scores, positive="bad", **options)
    return results.summary(by=name("text")).select("estimate", "lower", "upper")


def verbs(frame, name):
    y, models = name("y"), [name("number"), name("other")]
    tables = [
        pe.compare.delong(frame, y, models, positive="bad")["p_value"],
        pe.compare.mcnemar(frame, y, models, positive="bad", threshold=0.5)["p_value"],
        pe.compare.wilcoxon(frame, models, by=name("text"))["p_value"],
        pe.intervals.bootstrap(frame, y, models[0], positive="bad", group=name("group"), resamples=100)["lower"],
        pe.tree.split_scores(frame, y, weight=name("weight"))["gain"],
        pe.impute.fractional(frame, name("text"), weight=name("weight"))["weight"],
        pe.impute.summary(pe.impute.drop_columns(pe.impute.drop_rows(frame, max_missing=1)))["share"],
    ]
    return pl.concat([table.alias("value") for table in tables]).to_frame()


@pytest.mark.parametrize("job", [classes, values, outside, verbs])
def test_names_that_look_like_patterns(job):
    def name(plain):
        return f"^{plain}.*$"

    assert_frame_equal(job(FRAME.rename(name), name), job(FRAME, str))


def test_the_reason_spells_a_name_as_it_is():
    name = 'C:\\models\\Ann\'s "best"'
    scores = {name: "number", "other": -pl.col("other")}
    selection = pe.Results.from_predictions(FRAME, "y", scores, positive="bad", metrics="roc_auc").select()
    assert selection.reason.startswith(f"{name} wins")


def test_a_step_of_the_users_sees_the_names_and_may_sort_the_rows():
    class Sorting:
        def fit(self, frame, task):
            assert (task.target, task.features) == ("^y$", ("*", "^.*$"))
            assert sorted(task.truth(frame).unique()) == ["bad", "ok"]
            return self

        def predict(self, frame):
            above = pl.Series(frame["*"].to_numpy() > 0.5)
            labels = above.replace_strict({True: "bad", False: "ok"})
            return frame.with_columns(prediction=labels)[np.argsort(frame["*"].to_numpy())]

    frame = pl.DataFrame({"^y$": FRAME["y"], "*": FRAME["number"], "^.*$": FRAME["other"]})
    results = pe.evaluate(frame, "^y$", {"own": Sorting()}, positive="bad", split=FOLDS, metrics="accuracy")
    assert results.summary()["estimate"].item() == pytest.approx(np.mean((FRAME["number"].to_numpy() > 0.5) == Y))


def test_a_learner_gets_the_truth_under_its_name():
    task = pe.Task("y", weight="weight")
    assert (task.truth(FRAME).name, task.weights(FRAME).name) == ("y", "weight")


def fitted_on(frame, target="y", **options):
    return pe.evaluate(frame, target, {"mean": pe.models.Baseline()}, positive="bad", **options)


@pytest.mark.parametrize("name", ["^x$", "*"])
@pytest.mark.parametrize(
    ("column", "call"),
    [
        ("text", lambda frame, name: pe.Task(name).truth(frame)),
        ("number", lambda frame, name: TREE.fit(frame, name)),
        ("weight", lambda frame, name: fitted_on(frame, split=pe.split.TimeOrdered(order_by=name))),
        ("number", lambda frame, name: fitted_on(frame, final_test=name)),
        ("number", lambda frame, name: fitted_on(frame, weight=name)),
        ("text", lambda frame, name: pe.Results.from_predictions(frame.drop_nulls(), "y", name, positive="bad")),
        ("text", lambda frame, name: frame.select(pe.metrics.roc_auc("y", name, positive="bad"))),
    ],
)
def test_an_error_spells_the_name(name, column, call):
    with pytest.raises(pe.InputError, match=re.escape(repr(name))):
        call(FRAME.rename({column: name}), name)


ROLES = FRAME.with_columns(
    pl.col("text").fill_null("d"), fold=pl.col("group") % 3, p=1 / (1 + (-pl.col("number")).exp()), note=pl.lit("n")
)
SPEC = """
metrics = "roc_auc"
[data]
path = "in.{suffix}"
target = '{y}'
positive = "bad"
weight = '{weight}'
by = '{text}'
keep = '{fold}'
drop = '{note}'
text = '{text}'
features = ['{number}', '{gappy}', '{text}']
[split]
scheme = "time_ordered"
k = 2
order_by = '{group}'
[models.tree]
learner = "tree"
[models.linear]
learner = "sklearn.linear_model.LogisticRegression"
impute = "mean"
scale = true
"""


def test_commands_take_patterns_in_every_role(cli, tmp_path):
    def results(names, suffix):
        getattr(ROLES.rename(names), f"write_{suffix}")(tmp_path / f"in.{suffix}")
        (tmp_path / "spec.toml").write_text(SPEC.format(suffix=suffix, **names))
        roles = {"truth": "y", "score": "p", "weight": "weight", "group": "group", "fold": "fold", "by": "text"}
        flags = [part for role, column in roles.items() for part in (f"--{role}", names[column])]
        tables = []
        for command in (["run", "spec.toml"], ["score", f"in.{suffix}", "--positive", "bad", *flags]):
            code, out, err = cli(*command, "--out", "out")
            assert code == 0, err
            if suffix == "parquet":
                assert cli("report", "out")[:2] == (0, out)
            assert f"ROC AUC by {names['text']}" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
            table = pe.load(tmp_path / "out").summary(by=names["text"])
            assert table.columns[0] == names["text"]
            tables.append(table.select(pl.nth(0).alias("slice"), "estimate", "lower", "rows"))
        return pl.concat(tables)

    patterns = {name: f"^{name}$" for name in ROLES.columns}
    want = results({name: name for name in ROLES.columns}, "csv")
    assert_frame_equal(results({**patterns, "y": "*", "text": "^.*$"}, "csv"), want)
    assert_frame_equal(results({**patterns, "text": "*", "y": "^.*$"}, "parquet"), want)


@pytest.mark.parametrize("star", ROLES.columns[:7])
def test_a_star_in_any_role(star):
    def name(plain):
        return "*" if plain == star else plain

    for job in (values, outside):
        assert_frame_equal(job(FRAME.rename(name), name), job(FRAME, str))


def test_class_columns_that_look_like_patterns(cli, tmp_path):
    p = ROLES["p"]
    frame = pl.DataFrame({"^y$": np.where(Y, "a$", "b$"), "^a$": p, "^b$": 1 - p, "^row$": np.arange(120)})
    frame.write_csv(tmp_path / "in.csv")
    assert cli("score", "in.csv", "--truth", "^y$", "--proba", "*=^", "--positive", "a$", "--out", "out")[0] == 0
    assert pe.load(tmp_path / "out").summary()["estimate"][0] == pytest.approx(roc_auc_score(Y, p))


def test_the_reader_spells_the_name(cli, tmp_path):
    (tmp_path / "in.csv").write_text("y,^x$\n1,0.5\n0,0.2\n1,0.7\n0,oops\n")
    code, _, err = cli("score", "in.csv", "--truth", "y", "--score", "^x$")
    assert code == 2
    assert "column '^x$' holds numbers, but also 'oops'" in err


TAKEN = ["method", "metric", "estimate", "rows", "model", "score", "fold", "row", "truth", "weight", "a", "test"]


def test_slices_named_like_result_columns(cli, tmp_path):
    slices = {name: pl.int_range(120) // (i + 1) % 2 for i, name in enumerate(TAKEN)}
    frame = ROLES.select("y", "p", "other", w="weight", f="fold").with_columns(**slices)
    frame.write_csv(tmp_path / "in.csv")
    flags = ["--truth", "y", "--positive", "bad", "--score", "p", "--score", "other", "--fold", "f", "--weight", "w"]
    code, _, err = cli("score", "in.csv", *flags, *(f"--by={name}" for name in TAKEN), "--out", "out")
    assert code == 0, err
    loaded, page = pe.load(tmp_path / "out"), (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    safe = [pl.col(name).alias(f"my {name}") for name in TAKEN]
    want = pe.Results.from_predictions(frame, "y", ["p", "other"], positive="bad", fold="f", weight="w", by=safe)
    carried = ["method", "metric", "estimate", "rows", "model_", "score_", "fold_", "row_", "truth_", "weight_"]
    assert loaded.predictions.columns[-12:] == [*carried, "a", "test"]
    for name in TAKEN:
        assert f"ROC AUC by {name}<" in page
        for method in (pe.Results.summary, pe.Results.compare):
            table = method(want, by=f"my {name}")
            own = f"{name}_" if name in table.columns else name
            assert_frame_equal(method(loaded, by=name), table.rename({f"my {name}": own}))


def test_a_spec_carries_columns_named_like_result_columns(cli, tmp_path):
    names = {name: name for name in ROLES.columns} | {"text": "model", "fold": "score"}
    ROLES.rename(names).write_csv(tmp_path / "in.csv")
    (tmp_path / "spec.toml").write_text(SPEC.format(suffix="csv", **names))
    assert cli("run", "spec.toml", "--out", "out")[0] == 0
    loaded = pe.load(tmp_path / "out")
    predictions = loaded.predictions
    assert predictions["model_"].to_list() == ROLES["text"][predictions["row"]].to_list()
    assert predictions["score_"].cast(pl.Int64).to_list() == ROLES["fold"][predictions["row"]].to_list()
    assert loaded.summary(by="model")["model_"].unique().sort().to_list() == list("abcd")


def test_an_underscore_never_takes_another_columns_name():
    frame = FRAME.with_columns(fold="weight", fold_="group")
    results = fitted_on(frame, split=FOLDS, by="fold", keep="fold_")
    predictions = results.predictions.sort("row")
    assert predictions["fold__"].to_list() == FRAME["weight"].to_list()
    assert predictions["fold_"].to_list() == FRAME["group"].to_list()
    assert results.summary(by="fold")["fold"].unique().sort().to_list() == [1, 2, 3]


@pytest.mark.parametrize("name", ["^x$", "*"])
@pytest.mark.parametrize(("column", "positive"), [("y", None), ("y", "good"), ("number", None), ("one", None)])
def test_an_error_about_the_classes_spells_the_name(name, column, positive):
    frame = FRAME.with_columns(one=1).rename({column: name})
    with pytest.raises(pe.InputError, match=re.escape(repr(name))):
        pe.Results.from_predictions(frame, name, "other", positive=positive)

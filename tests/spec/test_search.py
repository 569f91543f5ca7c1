import json

import pytest

import polareval as pe
from polareval.spec._learners import learner_of
from polareval.spec._schema import ModelSpec
from tests.learners import scored_rows

HEAD = '[data]\npath = "rows.csv"\ntarget = "y"\ndrop = ["id"]\n[split]\nk = 2\n[models.m]\n'
TREE = 'learner = "sklearn.tree.DecisionTreeClassifier"\n'


@pytest.fixture
def run_model(cli, tmp_path):
    scored_rows().rename({"poor": "poor, really"}).write_csv(tmp_path / "rows.csv")

    def run(keys):
        (tmp_path / "spec.toml").write_text(HEAD + keys, encoding="utf-8")
        return cli("run", "spec.toml", "--out", "out")

    return run


def test_whole_bounds_draw_whole_numbers(run_model, tmp_path):
    grid = "grid = { max_depth = { low = 1, high = 4 }, ccp_alpha = { low = 0.001, high = 0.01, log = true } }"
    assert run_model(f"{TREE}candidates = 3\nrace = true\nseed = 2\n{grid}")[0] == 0
    chosen = json.loads(pe.load(tmp_path / "out").fits["params"][0])
    assert repr(chosen["max_depth"]) in "1234"
    assert 0.001 <= chosen["ccp_alpha"] <= 0.01


def test_a_model_gets_only_its_features(run_model, tmp_path):
    learner = 'learner = "sklearn.naive_bayes.GaussianNB"\n'
    assert run_model(f'{learner}features = ["poor, really"]\n[models.n]\n{learner}features = "good"')[0] == 0
    results = pe.load(tmp_path / "out")
    auc = results.predictions.group_by("model").agg(auc=pe.metrics.roc_auc("truth", "score")).sort("model")["auc"]
    assert auc[0] < 0.65 < 0.85 < auc[1]


@pytest.mark.parametrize(("encode", "passed"), [("category", "category"), ("none", None)])
def test_the_keys_of_an_estimator_reach_it(encode, passed):
    keys = {"encode": encode, "validation": 0.2, "fit_params": {"eval_metric": "auc"}, "features": "x", "scale": True}
    pipeline = learner_of("m", ModelSpec(learner="lightgbm.LGBMClassifier", **keys), None, "best")
    assert [type(step) for step in pipeline.steps] == [pe.models.Columns, pe.models.Scale]
    adapter = pipeline.learner
    assert (adapter.encode, adapter.validation, adapter.fit_params) == (passed, 0.2, {"eval_metric": "auc"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (TREE + "race = true", "without grid"),
        (TREE + "grid = { max_depth = { low = 1, high = 4 } }", "candidates=20"),
        (TREE + "candidates = 2\ngrid = { max_depth = { low = 0, high = 4, log = true } }", "no logarithm"),
        (TREE + "candidates = 2\ngrid = { max_depth = { low = 1, hihg = 4 } }", "'high'"),
        (TREE + 'features = ["godo"]', "'good'"),
        (TREE + 'features = ["id"]', "does not give as a feature"),
        ('learner = "tree"\nvalidation = 0.2', "scikit-learn's style"),
    ],
)
def test_keys_that_cannot_work_are_refused(run_model, keys, message):
    code, _, err = run_model(keys)
    assert code == 2
    assert message in err

"""Options and weights behind something that recodes the labels, moves the columns or changes the rows."""

import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import polareval as pe
from polareval.errors import InputError

rng = np.random.default_rng(0)
Y = (rng.random(120) < 0.3).astype(int)
FRAME = pl.DataFrame({"text": rng.choice(list("pqr"), 120), "n": rng.normal(size=120) + Y, "y": Y})
ENSEMBLES = [
    lambda member: VotingClassifier([("one", member)], voting="soft"),
    lambda member: StackingClassifier([("one", LogisticRegression())], member, cv=2),
    lambda member: BaggingClassifier(member, n_estimators=2, random_state=0),
]


@pytest.mark.parametrize("ensemble", ENSEMBLES)
@pytest.mark.parametrize(("labels", "keys"), [("az", "az"), ((1, 2), (1, 2)), ("az", (0, 1))])
def test_class_weights_reach_the_members_of_an_ensemble(ensemble, labels, keys):
    frame, x = FRAME.with_columns(y=np.array(list(labels))[Y]), FRAME.select("n").to_numpy()
    learner = pe.models.Sklearn(ensemble(LogisticRegression(class_weight={keys[0]: 1, keys[1]: 9})))
    proba = learner.fit(frame, pe.Task("y", features=["n"], positive=labels[1])).predict(frame)["proba"]
    expected = ensemble(LogisticRegression(class_weight={0: 1, 1: 9})).fit(x, Y).predict_proba(x)[:, 1]
    np.testing.assert_allclose(proba.struct.field(str(labels[1])), expected)


def scaled(directions):
    return pe.models.Pipeline([StandardScaler()], XGBClassifier(n_estimators=3, monotone_constraints=directions))


@pytest.mark.parametrize("directions", [(0, -1), {"n": -1}])
def test_a_column_that_a_step_moved_is_refused(directions):
    with pytest.raises(InputError, match="monotone_constraints names columns after StandardScaler"):
        scaled(directions).fit(FRAME, pe.Task("y"))


def test_a_value_per_encoded_column_is_kept():
    rising = FRAME.sort("n").with_columns(text=pl.lit("p"))
    proba = scaled((0, 0, 0, -1)).fit(FRAME, pe.Task("y")).predict(rising)["proba"]
    assert proba.struct.field("1").is_sorted(descending=True)


def test_weights_are_refused_behind_a_sampler():
    learner = pe.models.Sklearn(make_pipeline(SMOTE(), LogisticRegression()))
    with pytest.raises(InputError, match="SMOTE changes the rows but not their weights"):
        learner.fit(FRAME.with_columns(w=2.0), pe.Task("y", weight="w"))

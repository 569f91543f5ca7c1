"""No column is taken for a class, or a feature, by accident."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import polareval as pe
from polareval.spec._running import run_data
from polareval.spec._schema import Data, Spec, checked
from polareval.spec._tables import source_of

CHANCE = np.random.default_rng(0)
SHARES = CHANCE.dirichlet([1, 1, 1, 1], 60)
TRUTH = np.array(["cat", "dog", "eel"])[SHARES[:, :3].argmax(axis=1)]
OTHERS = {
    "p_row": np.arange(60),
    "p_max": SHARES.max(axis=1),
    "p_value": CHANCE.random(60) / 1_000,
    "p_zero": np.zeros(60),
    "p_when": ["01/02/2024"] * 60,
    "p_note": ["NA", "n/a", "3"] * 20,
}


@pytest.fixture
def scored(tmp_path):
    def call(columns, truth=TRUTH, proba=None, **options):
        pl.DataFrame({"y": truth, **columns}).write_csv(tmp_path / "in.csv")
        data = {"path": "in.csv", "target": "y", "proba": proba or {"m": "p_"}, **options}
        spec = checked(Spec, {"data": data, "metrics": ["accuracy"]}, "test")
        return run_data(spec, spec.data[0], tmp_path, tmp_path)[0]

    return call


def named(shares, labels=("cat", "dog", "eel", "fox"), prefix="p_"):
    return {f"{prefix}{label}": column for label, column in zip(labels, shares.T, strict=False)}


def three():
    return SHARES[:, :3] / SHARES[:, :3].sum(axis=1, keepdims=True)


@pytest.mark.parametrize("numbered", [False, True])
def test_an_empty_prefix(cli, reference, tmp_path, numbered):
    frame = pl.read_csv(reference / "hpc_cv.csv")
    (frame.drop("pred").with_row_index() if numbered else frame).write_csv(tmp_path / "in.csv")
    code, _, err = cli("score", "in.csv", "--truth", "obs", "--proba", "lda=", "--metric", "accuracy", "--out", "out")
    assert (code, err) == (0, "")
    assert pe.load(tmp_path / "out").summary()["estimate"].item() == pytest.approx(
        (frame["obs"] == frame["pred"]).mean()
    )


@pytest.mark.parametrize("decimals", [2, 4, 17])
def test_other_columns_with_the_prefix_are_no_classes(scored, decimals):
    results = scored({**OTHERS, **named(three().round(decimals))})
    assert results.predictions["proba"].struct.fields == ["cat", "dog", "eel"]


@pytest.mark.parametrize("decimals", [2, 17])
def test_a_class_that_truth_lacks_is_needed_to_sum_to_1(scored, decimals):
    shares = SHARES.round(decimals)
    results = scored({**OTHERS, **named(shares)})
    assert results.predictions["proba"].struct.fields == ["cat", "dog", "eel", "fox"]
    want = (np.array(["cat", "dog", "eel", "fox"])[shares.argmax(axis=1)] == TRUTH).mean()
    assert results.summary()["estimate"].item() == pytest.approx(want)


def test_one_prefix_starts_another(scored):
    results = scored({**named(three()), **named(three()[::-1], prefix="p_new_")}, proba={"old": "p_", "new": "p_new_"})
    want = [1, (TRUTH == TRUTH[::-1]).mean()]
    assert dict(results.summary().select("model", "estimate").rows()) == dict(zip(["old", "new"], want, strict=True))


def test_numbers_for_labels(scored):
    results = scored({"p_7": np.arange(60), **named(three(), [0, 1, 2])}, three().argmax(axis=1))
    assert results.summary()["estimate"].item() == 1


def test_scores_that_do_not_sum_to_1_name_what_is_left_out(scored):
    with pytest.warns(pe.PolarevalWarning, match="do not sum to 1.*'p_row'"):
        results = scored({"p_row": np.arange(60), **named(np.log(three()))})
    assert results.summary()["estimate"].item() == 1


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (named(three(), "abc"), "followed by its label: 'cat', 'dog' and 'eel'"),
        (named(SHARES, ["Cat", "CAT", "dog", "eel"]), "could each be the class 'cat'"),
        ({**named(three()), "p_cat": TRUTH}, "'p_cat' is named after a class, but holds no numbers"),
        ({**named(three()), "p_cat": ["oops", *["0.5"] * 59]}, "'oops' in data row 1"),
    ],
)
def test_a_message_names_the_cause(scored, columns, message):
    with pytest.raises(pe.InputError, match=message):
        scored(columns)


SAVED = pd.DataFrame({"y": [0, 0, 1, 1], "x": [1.5, 2.5, 3.5, 4.5]}).iloc[[2, 0, 3, 1]]
WRITERS = {"parquet": pd.DataFrame.to_parquet, "feather": pd.DataFrame.to_feather, "csv": pd.DataFrame.to_csv}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_saved_index_is_left_out(tmp_path, suffix):
    WRITERS[suffix](SAVED, tmp_path / f"in.{suffix}")
    with pytest.warns(pe.PolarevalWarning, match="saved row index"):
        assert read_data(Data(path=f"in.{suffix}", target="y"), tmp_path).columns == ["y", "x"]


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_a_named_index_is_read_only_if_it_is_used(tmp_path, suffix):
    WRITERS[suffix](SAVED.rename_axis("Patient"), tmp_path / f"in.{suffix}")
    data = Data(path=f"in.{suffix}", target="y")
    assert read_data(data, tmp_path, ["patient"])["patient"].to_list() == [2, 0, 3, 1]
    with pytest.warns(pe.PolarevalWarning, match="saved row index"):
        assert read_data(data, tmp_path).columns == ["y", "x"]


def test_an_index_that_was_saved_twice_is_left_out(tmp_path):
    SAVED.to_csv(tmp_path / "in.csv")
    pd.read_csv(tmp_path / "in.csv").to_csv(tmp_path / "in.csv", index=False)
    with pytest.warns(pe.PolarevalWarning, match="'Unnamed: 0'"):
        assert read_data(Data(path="in.csv", target="y"), tmp_path).columns == ["y", "x"]


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_categories_stay_categories_across_files(tmp_path, suffix):
    for i, codes in enumerate([[20, 30, 100], [10, 20, 20], [20, 30, 40]]):
        size = pd.Categorical(["small", "large", "small"], ["small", "large"], ordered=True)
        WRITERS[suffix](
            pd.DataFrame({"y": [0, 1, 0], "code": pd.Categorical(codes), "size": size}), tmp_path / f"{i}.{suffix}"
        )
    frame = read_data(Data(path=f"*.{suffix}", target="y"), tmp_path)
    assert frame.dtypes == [pl.Int64, pl.Enum(["10", "20", "30", "40", "100"]), pl.Enum(["small", "large"])]
    assert frame["code"].to_list() == ["20", "30", "100", "10", "20", "20", "20", "30", "40"]


@pytest.mark.parametrize(("suffix", "write"), [("parquet", "write_parquet"), ("arrow", "write_ipc")])
def test_polars_own_types_are_kept(tmp_path, suffix, write):
    frame = pl.DataFrame({"y": ["b", "a"], "x": [1, 2]}, {"y": pl.Enum(["b", "a"]), "x": pl.Int128})
    getattr(frame, write)(tmp_path / f"in.{suffix}")
    assert read_data(Data(path=f"in.{suffix}", target="y"), tmp_path).schema == frame.schema
    with pytest.raises(pe.InputError, match="names its own columns"):
        read_data(Data(path=f"in.{suffix}", target="y", columns=["y"]), tmp_path)


def read_data(data, home, ids=()):
    return source_of(data, home, ids, ids).held()

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB

import polareval as pe
from polareval.multiclass import ECOC, OneVsOne, OneVsRest, codebook, decode, min_distance

X, Y = make_classification(300, 8, n_informative=6, n_classes=5, random_state=0)
FRAME = pl.DataFrame(X).with_columns(y=pl.Series(Y).cast(pl.String))


@pytest.mark.parametrize("distance", ["hamming", "euclidean"])
@pytest.mark.parametrize("kind", ["binary", "ternary"])
def test_the_books_example(reference, expected, kind, distance):
    want = expected["book_ecoc"][kind]
    book = pl.read_csv(reference / want["file"])
    table = decode(pl.DataFrame([want["test"]], book.columns[1:], orient="row"), book, distance=distance)
    assert table.columns == ["row", "class", "distance", "rank"]
    assert table["distance"].to_list() == pytest.approx(want[distance])
    assert table.filter(rank=1)["class"].item() == want["predicted"]


def test_decode_is_lazy_and_equals_scipy_across_slices():
    book = codebook(9, design="sparse")
    outputs = np.random.default_rng(0).normal(size=(12_000, book.width - 1))
    table = decode(pl.LazyFrame(outputs, book.columns[1:]), book, distance="euclidean").collect()
    want = cdist(outputs, book.drop("class").to_numpy())
    assert np.allclose(table["distance"], want.ravel())
    assert (table["rank"].to_numpy() == want.argsort().argsort().ravel() + 1).all()
    assert (table["row"].to_numpy() == np.repeat(range(12_000), 9)).all()


@pytest.mark.parametrize("distance", ["hamming", "euclidean"])
@pytest.mark.parametrize("design", ["dense", "ovo"])
def test_a_tie_goes_to_the_larger_confidence_and_then_to_the_first_class(design, distance):
    book = codebook(list("fedcba"), design=design)
    code = book.drop("class").to_numpy()
    tenths = np.random.default_rng(0).integers(-2, 3, (300, code.shape[1]))  # whose sums differ by rounding
    tenths[0] = 0
    apart = -np.sign(tenths) @ code.T if distance == "hamming" else cdist(tenths, 10 * code, "sqeuclidean")
    want = np.lexsort((-tenths @ code.T, apart)).argsort() + 1
    table = decode(pl.DataFrame(tenths / 10, book.columns[1:]), book, distance=distance)
    assert table["rank"].to_list() == want.ravel().tolist()
    assert table["class"].to_list() == book["class"].to_list() * 300


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9, 1e300])
def test_hamming_ties_are_broken_at_any_scale(scale):
    book = codebook(4, design="ovr")
    outputs = pl.DataFrame(np.array([[-2, -4, -1, -3], [2, 4, 1, 3]]) * scale, book.columns[1:])
    assert decode(outputs, book)["rank"].to_list() == [2, 4, 1, 3, 3, 1, 4, 2]
    assert decode(outputs.clear(), book).schema == decode(outputs, book).schema


@given(st.integers(3, 9), st.sampled_from(["dense", "sparse", "auto", "ovo"]), st.integers(0, 99))
def test_a_book_corrects_half_its_distance(classes, design, seed):
    book = codebook(classes, design=design, seed=seed)
    code, errors = book.drop("class").to_numpy(), int((min_distance(book, strict=True) - 1) // 2)
    assert design in ("sparse", "ovo") or min_distance(book) == min_distance(book, strict=True)
    words, truths = [], []
    for true, rival in np.argwhere(~np.eye(classes, dtype=bool)):
        # The worst case: every free or wrong classifier speaks for one rival.
        word = np.where(code[true] == 0, np.where(code[rival] == 0, 1, code[rival]), code[true])
        word[np.argsort(code[true] * code[rival] + 9 * (code[true] == 0), kind="stable")[: max(errors, 0)]] *= -1
        words.append(word)
        truths.append(true)
    winners = decode(pl.DataFrame(np.array(words), book.columns[1:], orient="row"), book).filter(rank=1)["class"]
    assert errors < 0 or winners.to_list() == truths


@pytest.mark.parametrize("classes", range(4, 27))
def test_books_beat_the_best_of_100_random_ones(classes):
    for book in (codebook(classes), codebook(classes, design="dense", length=int(1.5 * classes) + (classes == 4))):
        code = book.drop("class").to_numpy()
        # scikit-learn draws its books as uniform numbers cut at 0.5.
        theirs = (np.random.RandomState(seed).uniform(size=code.shape) > 0.5 for seed in range(100))
        assert (
            min_distance(book) == pdist(code, "cityblock").min() / 2 >= max(pdist(c, "cityblock").min() for c in theirs)
        )


@pytest.mark.parametrize("design", ["exhaustive", "dense", "sparse", "ovo", "ovr"])
@pytest.mark.parametrize("classes", [2, 3, 4, 6, 12])
def test_no_repeated_mirrored_or_one_signed_column(design, classes):
    code = codebook(classes, design=design).drop("class").to_numpy()
    assert len({tuple(column) for column in np.vstack([code.T, -code.T])}) == 2 * code.shape[1]
    assert (code.max(axis=0) == 1).all()
    assert (code.min(axis=0) == -1).all()


def test_code_words_are_always_distinct():
    for seed in range(100):
        assert codebook(list("abc"), design="dense", length=2, seed=seed).drop("class").n_unique() == 3
    assert min_distance(codebook(16, length=4)) == 1


def test_one_vs_rest_and_one_vs_one_equal_sklearn():
    ours = OneVsRest(LogisticRegression()).fit(FRAME, "y").predict(FRAME)["prediction"].cast(int)
    assert ours.to_list() == OneVsRestClassifier(LogisticRegression()).fit(X, Y).predict(X).tolist()
    theirs = OneVsOneClassifier(LogisticRegression()).fit(X, Y)
    votes = np.sort(theirs.decision_function(X).round())
    clear = votes[:, -1] > votes[:, -2]
    ours = OneVsOne(LogisticRegression()).fit(FRAME, "y").predict(FRAME)["prediction"].cast(int).to_numpy()
    assert clear.sum() > 250
    assert (ours == theirs.predict(X))[clear].all()


@pytest.mark.parametrize("wrap", [OneVsOne, OneVsRest, ECOC, lambda m: ECOC(m, code="sparse", distance="euclidean")])
def test_proba_sums_to_one_and_peaks_at_the_prediction(wrap):
    scored = wrap(LogisticRegression()).fit(FRAME, "y").predict(FRAME)
    shares = scored["proba"].struct.unnest().to_numpy()
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares.argmax(axis=1).tolist() == scored["prediction"].cast(int).to_list()


def test_when_every_model_says_no():
    frame = pl.DataFrame({"x": range(9), "y": list("abc") * 3})
    row = OneVsRest(DummyClassifier(strategy="most_frequent")).fit(frame, "y").predict(frame).row(0, named=True)
    assert (row["prediction"], row["proba"]) == ("a", pytest.approx(dict.fromkeys("abc", 1 / 3)))


def test_an_own_book_survives_a_fold_without_a_class():
    model = ECOC(LogisticRegression(), code=codebook(list("01234"), design="ovo")).fit(
        FRAME.filter(pl.col("y") != "2"), "y"
    )
    assert model.book.shape == (4, 7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: min_distance(pl.DataFrame({"class": list("ab"), "f": [1, 0]})), "needs -1 for its 0"),
        (lambda: min_distance(pl.DataFrame({"class": list("abc"), "f": [1, -1, 1]})), "shares its code word"),
        (lambda: codebook(4, design="dense", length=8), "has 7 that neither repeat"),
        (lambda: codebook(30, design="exhaustive"), "design='dense'"),
        (lambda: decode(pl.DataFrame({"f1": [1]}), codebook(3)), "'f2' is not in the frame"),
        (lambda: decode(pl.DataFrame({"f1": [np.nan]}), codebook(2)), "'f1' holds null or NaN"),
        (lambda: ECOC(LogisticRegression(), code=codebook(4)).fit(FRAME, "y"), "no row for the class '4'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(pe.InputError, match=message):
        call()


def test_with_two_classes_options_stay_with_their_class():
    frame, learner = FRAME.with_columns(y=(pl.col("y") == "0").cast(int)), LogisticRegression(class_weight={1: 20})
    plain, wrapped = (
        m.fit(frame, "y").predict(frame)["prediction"] for m in (pe.models.Sklearn(learner), OneVsRest(learner))
    )
    assert wrapped.equals(plain)


def test_nearly_sure_classifiers_are_told_apart():
    x, y = load_digits(return_X_y=True)
    theirs = OneVsRestClassifier(GaussianNB()).fit(x, y)
    shares = np.sort([model.predict_proba(x)[:, 1] for model in theirs.estimators_], axis=0)
    frame = pl.DataFrame(x).with_columns(y=y)
    ours = OneVsRest(GaussianNB()).fit(frame, "y").predict(frame)["prediction"].to_numpy()
    assert (ours == theirs.predict(x))[shares[-1] > shares[-2]].all()

import polars as pl
import pytest

import polareval as pe
from polareval.experiment._data_sets import DataSets


def ranking(gaps):
    """A data set per gap, on which a's error is that much above b's."""
    frames = [pl.DataFrame({"y": 0.0, "a": [100.0 + gap] * 3, "b": 100.0}) for gap in gaps]
    options = {"kind": "regression", "metrics": ["mae"]}
    return DataSets({str(i): pe.Results.from_predictions(f, "y", ["a", "b"], **options) for i, f in enumerate(frames)})


@pytest.mark.parametrize(
    ("gaps", "winner", "finding"),
    [
        ([-1, -2, 3], "a", "cannot be told apart from 'b'"),
        ([1, 2, 3, 4, 5, 6], "b", "is better than 'a'"),
        ([*range(-19, 0), *range(20, 38)], "a", "is worse than 'b'"),
    ],
)
def test_the_reason_follows_the_direction_of_the_test(gaps, winner, finding):
    across = ranking(gaps)
    assert across.winner == winner
    assert finding in across.reason

import polars as pl
import pytest

import polareval as pe
from polareval._analysis._data_sets import DataSets
from polareval.experiment import findings_of


def ranking(gaps):
    """A data set per gap, on which a's error is that much above b's."""
    frames = [pl.DataFrame({"y": 0.0, "a": [100.0 + gap] * 3, "b": 100.0}) for gap in gaps]
    options = {"kind": "regression", "metrics": ["mae"]}
    results = (pe.Results.from_predictions(frame, "y", ["a", "b"], **options) for frame in frames)
    return DataSets({str(i): findings_of(each) for i, each in enumerate(results)})


@pytest.mark.parametrize(
    ("gaps", "winner", "finding"),
    [
        ([-1, -2, 3], "a", "too close to call"),
        ([1, 2, 3, 4, 5, 6], "b", "b wins"),
        ([*range(-19, 0), *range(20, 38)], "a", "is shown to be worse"),
    ],
)
def test_the_reason_follows_the_direction_of_the_test(gaps, winner, finding):
    across = ranking(gaps)
    assert across.winner == winner
    assert finding in across.reason

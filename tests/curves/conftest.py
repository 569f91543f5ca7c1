import json

import polars as pl
import pytest


@pytest.fixture(scope="session")
def answers(reference):
    """For a method, each outside case as a frame of `y` and `s`, with its values."""
    methods = json.loads((reference / "methods.json").read_text(encoding="utf-8"))

    def cases(method):
        for case in methods[method].values():
            names, frame = case["columns"], pl.read_csv(reference / case["file"])
            score = names["score"] if names["score"] in frame else pl.sql_expr(names["score"])
            yield frame.select(y=pl.col(names["truth"]) == names["positive"], s=score), case["values"]

    return cases

import json
import os
import warnings
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data and answers, which lies beside the checkout."""
    if not REFERENCE.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the outside reference folder is absent")
    return REFERENCE


@pytest.fixture(scope="session")
def expected(reference):
    return json.loads((reference / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def answers(reference):
    """For battles, benchmarks, forecasts and many classes, whose files lie in `reference / "kinds"`."""
    entries = json.loads((reference / "kinds" / "answers.json").read_text(encoding="utf-8"))
    return {name: entry["values"] for name, entry in entries.items() if "values" in entry}


@pytest.fixture(
    scope="session",
    params=[
        f"{context}-{engine}" for context in ("select", "agg", "over") for engine in ("eager", "in-memory", "streaming")
    ],
)
def run(request):
    """Reduce a frame to an expression's one value, in each context and on each engine."""
    context, engine = request.param.split("-", 1)

    def reduce(frame, expr):
        if context != "select":
            # A second group, interleaved with the first, shows any mixing between groups.
            both = [frame.with_columns(part=0).with_row_index(), frame.head(3).with_columns(part=1).with_row_index()]
            frame = pl.concat(both).sort("index", "part")
        query = frame if engine == "eager" else frame.lazy()
        if context == "select":
            query = query.select(value=expr)
        elif context == "agg":
            query = query.group_by("part").agg(value=expr).sort("part")
        else:
            query = query.select(value=expr.over("part"))
        return (query if engine == "eager" else query.collect(engine=engine))["value"][0]

    return reduce


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run the command line in a scratch folder; gives the exit code, the output and the errors."""
    from polareval.cli import main

    def call(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", ["polareval", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings():
            warnings.simplefilter("default")
            main()
        return stop.value.code, *capsys.readouterr()

    return call

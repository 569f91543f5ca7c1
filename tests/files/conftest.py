import polars as pl
import pytest

from polareval.spec._tables import source_of


@pytest.fixture(params=["held", "streamed"])
def read_data(request, tmp_path_factory):
    """Every file is read both ways, and must give the same table or the same refusal."""

    def read(data, home):
        source = source_of(data, home, ids=data.group)
        if request.param == "held":
            return source.held(target=data.target)
        return pl.concat(source.streamed(tmp_path_factory.mktemp("rows"), target=data.target)).collect()

    return read

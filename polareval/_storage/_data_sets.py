"""Several data sets on disk: a results folder each, and above them a folder of their ranking."""

import re
from pathlib import Path

from polareval._analysis import DataSets, Findings
from polareval._storage import _folder
from polareval._storage._tables import load_findings


def folder_names(names: list[str]) -> list[str]:
    """A safe folder name for each data set: its own where that can be, else a number."""
    plain = all(re.fullmatch(r"\w[\w -]{0,60}", name) for name in names)
    distinct = len({name.casefold() for name in names}) == len(names)
    return names if plain and distinct else [f"data-{i + 1}" for i in range(len(names))]


def save_ranking(folder: Path, sets: DataSets) -> None:
    """The ranking, and where each data set's results lie. Those are saved as each finishes."""
    places = dict(zip(sets.results, folder_names(list(sets.results)), strict=True))
    _folder.write(folder, "parquet", {"table": sets.table, **sets.tests}, {"data_sets": places})


def load_any(folder: Path) -> Findings | DataSets:
    places = _folder.read_manifest(folder).get("data_sets")
    if places is None:
        return load_findings(folder)
    return DataSets(
        {name: load_findings(folder / place) for name, place in zip(places, folder_names(list(places)), strict=True)}
    )

"""What each study is given: which rows to run, on how many data sets, and a way to run and print them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass


def _quietly(function, arguments):
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments)


@dataclass(frozen=True)
class Study:
    words: list[str]
    sets: int
    starmap: Callable
    first_seed: int = 0

    def chosen(self, table, rows):
        return [row for row in rows if not self.words or any(word in f"{table}: {row}" for word in self.words)]

    def map(self, function, calls):
        return list(self.starmap(_quietly, [(function, arguments) for arguments in calls]))

    def header(self, *names):
        print()
        self.row(*names)
        print("|---" * len(names) + "|")

    def row(self, *cells):
        print(f"| {' | '.join(cells)} |", flush=True)

"""What the intervals and tests are called."""

_METHODS = {
    "paired_t": "delta method",
    "cluster_t": "cluster-robust delta method",
    "time_t": "delta method, allowing for time order",
    "two_way_t": "delta method, allowing for groups and time order",
    "delong": "DeLong",
    "mcnemar": "Wilson interval, McNemar test",
    "bootstrap": "paired bootstrap",
    "corrected_t": "corrected t",
}
_OF_SOURCES = {
    ("items", "paired_t"): "t over items",
    ("items", "cluster_t"): "cluster-robust t",
    ("votes", "paired_t"): "sandwich errors",
    ("votes", "cluster_t"): "clustered sandwich errors",
}
_IN_PROSE = {
    "paired_t": "the paired t test",
    "cluster_t": "the cluster-robust t test",
    "time_t": "the t test that allows for time order",
    "two_way_t": "the t test that allows for groups and time order",
    "delong": "DeLong's test",
    "mcnemar": "McNemar's test",
    "bootstrap": "the paired bootstrap",
    "corrected_t": "the corrected t test",
}


def in_brackets(caveat: str) -> str:
    return f" ({caveat})" if caveat else ""


def method_name(test: str, source: str) -> str:
    """For the column `method`."""
    return _OF_SOURCES.get((source, test), _METHODS[test])


def in_prose(test: str) -> str:
    """From an entry of the column `test`. A saved folder can name a test that is not among today's."""
    name, space, caveat = test.partition(" (no spread")[0].partition(" ")
    return _IN_PROSE.get(name, f"the stored test {name!r}") + space + caveat

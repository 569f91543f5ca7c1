"""Findings to and from disk."""

from polareval._storage._data_sets import folder_names, load_any, save_ranking
from polareval._storage._folder import REPORT, has_our_report, writing
from polareval._storage._tables import check_can_save, load_findings, save_findings

__all__ = [
    "REPORT",
    "check_can_save",
    "folder_names",
    "has_our_report",
    "load_any",
    "load_findings",
    "save_findings",
    "save_ranking",
    "writing",
]

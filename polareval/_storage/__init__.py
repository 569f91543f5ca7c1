"""Findings to and from disk."""

from polareval._storage._data_sets import folder_names, load_any, save_ranking
from polareval._storage._folder import writing
from polareval._storage._tables import check_can_save, load_findings, save_findings

__all__ = ["check_can_save", "folder_names", "load_any", "load_findings", "save_findings", "save_ranking", "writing"]

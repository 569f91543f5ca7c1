"""A record in, findings out."""

from polareval._analysis._cautions import cautions
from polareval._analysis._data_sets import DataSets, estimates_table
from polareval._analysis._findings import Final, Findings, final_of
from polareval._analysis._importance import importance_of
from polareval._analysis._learning import learning_points
from polareval._analysis._optimism import corrected_for_pessimism
from polareval._analysis._outlook import expectation, margin_sentence, outlook
from polareval._analysis._selection import Rule, Selection, check_rule, choose, eligible
from polareval._analysis._statistics import Statistics, StoredTables

__all__ = [
    "DataSets",
    "Final",
    "Findings",
    "Rule",
    "Selection",
    "Statistics",
    "StoredTables",
    "cautions",
    "check_rule",
    "choose",
    "corrected_for_pessimism",
    "eligible",
    "estimates_table",
    "expectation",
    "final_of",
    "importance_of",
    "learning_points",
    "margin_sentence",
    "outlook",
]

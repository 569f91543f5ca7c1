"""A record in, findings out."""

from polareval._analysis._cautions import cautions
from polareval._analysis._data_sets import DataSets, estimates_table
from polareval._analysis._findings import Final, Findings, final_of
from polareval._analysis._gate import Gate
from polareval._analysis._importance import importance_of
from polareval._analysis._learning import learning_points
from polareval._analysis._method import in_prose
from polareval._analysis._optimism import corrected_for_pessimism
from polareval._analysis._periods import drift_between, unjudged_periods
from polareval._analysis._selection import Rule, Selection, check_rule, choose, eligible
from polareval._analysis._statistics import Statistics, StoredTables
from polareval._analysis._verdict import Verdict

__all__ = [
    "DataSets",
    "Final",
    "Findings",
    "Gate",
    "Rule",
    "Selection",
    "Statistics",
    "StoredTables",
    "Verdict",
    "cautions",
    "check_rule",
    "choose",
    "corrected_for_pessimism",
    "drift_between",
    "eligible",
    "estimates_table",
    "final_of",
    "importance_of",
    "in_prose",
    "learning_points",
    "unjudged_periods",
]

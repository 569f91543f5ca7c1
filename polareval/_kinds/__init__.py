"""A module for each kind of task. It owns what differs between tasks, and other code asks it."""

from polareval._kinds._backtests import read_backtest
from polareval._kinds._battles import read_battles
from polareval._kinds._choosing import KINDS, define
from polareval._kinds._classification import Classification
from polareval._kinds._forecasts import Forecasts
from polareval._kinds._item_table import read_items
from polareval._kinds._items import Items
from polareval._kinds._many_classes import ManyClasses
from polareval._kinds._problem import HALF, PREDICTION_COLUMNS, Metrics, Problem, Reading, listed, metric_columns
from polareval._kinds._regression import Regression
from polareval._kinds._two_classes import TwoClasses

__all__ = [
    "HALF",
    "KINDS",
    "PREDICTION_COLUMNS",
    "Classification",
    "Forecasts",
    "Items",
    "ManyClasses",
    "Metrics",
    "Problem",
    "Reading",
    "Regression",
    "TwoClasses",
    "define",
    "listed",
    "metric_columns",
    "read_backtest",
    "read_battles",
    "read_items",
]

"""Class imbalance. In a `Pipeline` these steps see training rows only; each can also be called on a frame."""

from polareval.balance._ensemble import BalancedEnsemble
from polareval.balance._sampling import Oversample, Undersample
from polareval.balance._synthetic import ClusterCentroids, Smote
from polareval.balance._weights import Reweight, class_weights

__all__ = ["BalancedEnsemble", "ClusterCentroids", "Oversample", "Reweight", "Smote", "Undersample", "class_weights"]

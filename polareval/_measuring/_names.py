"""What to suggest for a metric's name that is not known. A name that looks alike is often another measure."""

import re
from collections.abc import Collection

from polareval._core.options import listing, suggestion

_OTHER_NAMES = {
    "accuracy": ("acc",),
    "average_precision": ("ap", "prauc", "aucpr", "auprc"),
    "brier": ("brierloss",),
    "ece": ("expectedcalibrationerror",),
    "error_rate": ("error", "zerooneloss"),
    "f_score": ("f", "f1", "f2", "fbeta", "fmeasure", "dice"),
    "false_positive_rate": ("fpr", "fallout"),
    "gini": ("accuracyratio", "somersd"),
    "kappa": ("cohenkappa",),
    "ks": ("kolmogorovsmirnov", "ksstatistic"),
    "log_loss": ("crossentropy", "nll"),
    "mae": ("meanabsoluteerror",),
    "mape": ("meanabsolutepercentageerror",),
    "mcc": ("matthewscorrcoef", "phi"),
    "median_absolute_error": ("medae",),
    "mse": ("meansquarederror",),
    "npv": ("negativepredictivevalue",),
    "pinball": ("meanpinballloss", "pinballloss", "quantileloss"),
    "poisson_deviance": ("meanpoissondeviance",),
    "positive_rate": ("selectionrate",),
    "precision": ("ppv", "positivepredictivevalue"),
    "r2": ("rsq", "rsquared"),
    "recall": ("tpr", "truepositiverate", "hitrate"),
    "reciprocal_rank": ("mrr",),
    "rmse": ("rootmeansquarederror",),
    "roc_auc": ("auc", "auroc", "aucroc", "roc", "cstatistic"),
    "sensitivity": ("sens",),
    "specificity": ("spec", "tnr", "truenegativerate", "selectivity"),
    "youden": ("youdenj", "jindex", "informedness"),
}
_OTHER_MEASURES = ("mase", "msle", "rmsle", "rmspe", "smape", "wmape", "wape", "mdape", "map", "dcg")


def metric_suggestion(name: object, known: Collection[str]) -> str:
    bare = re.sub(r"^neg_|_?score$|[\W_]", "", str(name).casefold())
    choices = f"Choose from {listing(known, len(known))}."
    for metric, others in _OTHER_NAMES.items():
        if bare in (metric.replace("_", ""), *others):
            return f"Did you mean {metric!r}? {choices}"
    return choices if bare in _OTHER_MEASURES else suggestion(name, known, likeness=0.8)


_SCORERS = {
    **{f"f1{average}": f"f_score{average}" for average in ("", "_macro", "_micro", "_weighted")},
    "matthews_corrcoef": "mcc",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
    "neg_mean_poisson_deviance": "poisson_deviance",
    "neg_mean_squared_error": "mse",
    "neg_median_absolute_error": "median_absolute_error",
    "neg_root_mean_squared_error": "rmse",
    "roc_auc_ovr": "roc_auc",
    "roc_auc_ovr_weighted": "roc_auc_weighted",
    "roc_auc_ovo": "roc_auc_hand_till",
}


def our_name(name: str) -> str:
    """For the name of one of scikit-learn's scorers. A loss is not negated."""
    return _SCORERS.get(name, name)

"""What to suggest for a metric's name that is not known. A name that looks alike is often another measure."""

import re
from collections.abc import Collection

from polareval._core.options import listing, suggestion

_OTHER_NAMES = {
    "accuracy": ("acc",),
    "average_precision": ("ap", "prauc", "aucpr", "auprc"),
    "brier": ("brierloss",),
    "error_rate": ("error", "zerooneloss"),
    "f_score": ("f", "f1", "f2", "fbeta", "fmeasure", "dice"),
    "false_positive_rate": ("fpr", "fallout"),
    "kappa": ("cohenkappa",),
    "log_loss": ("crossentropy", "nll"),
    "mae": ("meanabsoluteerror",),
    "mcc": ("matthewscorrcoef", "phi"),
    "mse": ("meansquarederror",),
    "precision": ("ppv", "positivepredictivevalue"),
    "r2": ("rsq", "rsquared"),
    "recall": ("sensitivity", "sens", "tpr", "truepositiverate", "hitrate"),
    "rmse": ("rootmeansquarederror",),
    "roc_auc": ("auc", "auroc", "aucroc", "roc", "cstatistic"),
    "specificity": ("spec", "tnr", "truenegativerate", "selectivity"),
}
_OTHER_MEASURES = ("mape", "mase", "msle", "rmsle", "rmspe", "medae")


def metric_suggestion(name: object, known: Collection[str]) -> str:
    bare = re.sub(r"^neg_|_?score$|[\W_]", "", str(name).casefold())
    choices = f"Choose from {listing(known, len(known))}."
    for metric, others in _OTHER_NAMES.items():
        if bare in (metric.replace("_", ""), *others):
            return f"Did you mean {metric!r}? {choices}"
    return choices if bare in _OTHER_MEASURES else suggestion(name, known, likeness=0.8)

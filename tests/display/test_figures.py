import pytest

import polareval as pe
from polareval._display._figures import alike, p_value, with_intervals


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ([(0.7312, 0.6281, 0.8343)], ["0.73 (0.63~0.83)"]),
        ([(0.9951, 0.99, 1.0), (0.5, None, None), (None, None, None)], ["0.995 (0.990~1.000)", "0.500", "n/a"]),
        ([(-0.0001, -0.21, 0.2)], ["0.00 (-0.21 to 0.20)"]),
        ([(12345.6, 12000.2, 12690.9)], ["12,346 (12,000~12,691)"]),
        ([(2.5e-10, 2e-10, 3.1e-10)], ["2.5e-10 (2.0e-10 to 3.1e-10)"]),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_supports(rows, texts):
    assert with_intervals(rows) == [text.replace("~", "\N{EN DASH}") for text in texts]


def test_numbers_that_stand_together_share_a_notation():
    assert alike([0.0011, 0.00099, None], 2) == ["0.0011", "0.0010", "n/a"]
    assert alike([773.1462315, 5.0]) == ["773.1", "5.0"]
    assert [p_value(p) for p in (0.00099, 1e-9, None)] == ["0.0010", "<0.0001", "n/a"]


def test_titles():
    get = pe.metrics.get
    metrics = [get("roc_auc"), get("log_loss"), get("f_score", beta=2), get("recall_at", specificity=0.9)]
    assert [m.title for m in metrics] == ["ROC AUC", "Log loss", "F-score (beta 2)", "Recall at specificity 0.9"]
    assert get("f_score", beta=2, name="my_f2").title == "my_f2"
    assert get("f_score", average="macro", name="f_score_macro").title == "Macro F-score"

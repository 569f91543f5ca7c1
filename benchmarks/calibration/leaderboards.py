"""Coverage of macro averages, of judged scores and of ratings: for one model, and for a difference."""

import warnings

import numpy as np
import polars as pl
from scipy import special

import polareval as pe


def long(**columns):
    size = len(next(iter(columns.values()))[0])
    table = {name: np.concatenate(both) for name, both in columns.items()}
    return pl.DataFrame({"model": ["a"] * size + ["b"] * size, "item": [*range(size)] * 2, **table}, nan_to_null=True)


def macro(rng, sizes):
    shares = np.linspace(0.2, 0.9, len(sizes))
    task, luck = np.arange(len(sizes)).repeat(sizes), rng.random(sum(sizes))
    scores = [
        np.where(rng.random(len(task)) < 0.6, luck, rng.random(len(task))) < shares[task] - gap for gap in (0, 0.05)
    ]
    results = pe.Results.from_scores(
        long(score=scores, task=[task] * 2), "score", model="model", item="item", task="task"
    )
    return results, shares.mean(), 0.05


def judged(rng, trusted, quality):
    """A number is how often a judge of right and wrong agrees. It errs only in the model's favour."""
    if isinstance(quality, str):
        people = rng.normal(size=(2, 1_000)) + rng.normal(size=1_000) + [[0.3], [0]]
        judge, truth = people * (quality == "good") + 0.5 * rng.normal(size=(2, 1_000)) + [[0], [1]], (0.3, 0.3)
    else:
        people, truth = (rng.random((2, 1_000)) < [[0.7], [0.6]]).astype(float), (0.7, 0.1)
        judge = np.maximum(people, rng.random((2, 1_000)) < (1 - quality) / np.array([[0.3], [4]]))
    people[:, trusted:] = np.nan
    return pe.Results.from_scores(
        long(judge=judge, people=people), "judge", model="model", item="item", trusted="people"
    ), *truth


def rated(rng, prompts, votes):
    """Each model has a strength of its own on each prompt. The truth is the fit to very many prompts."""

    def draw(rng, prompts, votes):
        strength = np.linspace(0.8, -0.8, 8) + 0.6 * rng.normal(size=(prompts, 8))
        prompt, a = rng.integers(0, prompts, votes), rng.integers(0, 8, votes)
        b = (a + rng.integers(1, 8, votes)) % 8
        won = rng.random(votes) < special.expit(strength[prompt, a] - strength[prompt, b])
        rows = pl.DataFrame({"model_a": a, "model_b": b, "winner": np.where(won, a, b), "prompt": prompt})
        return pe.Results.from_battles(rows, group="prompt")

    if not TRUE_RATINGS:
        TRUE_RATINGS.extend(draw(np.random.default_rng(0), 100_000, 1_000_000).summary()["estimate"])
    return draw(rng, prompts, votes), TRUE_RATINGS[0], TRUE_RATINGS[0] - TRUE_RATINGS[1]


TRUE_RATINGS = []
CELLS = {
    "macro, 3 tasks of 10, 50 and 500": (macro, [10, 50, 500]),
    "macro, 20 tasks of 5": (macro, [5] * 20),
    **{
        f"judge, {trusted} trusted, {quality}": (judged, trusted, quality)
        for trusted in (30, 100)
        for quality in ("good", "useless", 0.85, 0.95)
    },
    **{
        f"ratings, {votes} votes on {prompts} prompts": (rated, prompts, votes)
        for prompts, votes in ((13, 3_000), (50, 1_000), (300, 300))
    },
}


def trial(name, seed):
    simulate, *arguments = CELLS[name]
    with warnings.catch_warnings(action="ignore"):
        results, *truths = simulate(np.random.default_rng(seed), *arguments)
    bounds = (table.select("lower", "upper").row(0) for table in (results.summary(), results.compare()))
    return [lower is None or lower <= truth <= upper for (lower, upper), truth in zip(bounds, truths, strict=True)]


def run(study):
    if names := study.chosen("leaderboards", CELLS):
        study.header("Coverage of", "A model", "A difference")
    for name in names:
        rates = np.mean(study.map(trial, [(name, study.first_seed + n) for n in range(study.sets)]), axis=0)
        study.row(name, *(f"{rate:.3f}" for rate in rates))

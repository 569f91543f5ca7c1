"""Thirty simulated systems on 600 questions in 60 topics, each system lacking 8% of the questions."""

from pathlib import Path

import numpy as np
import polars as pl

import polareval as pe

random = np.random.default_rng(0)
system, question = np.divmod(np.arange(30 * 600), 600)
skill = random.normal(0.5, 0.7, (30, 1)) + random.normal(0, 0.5, (30, 60)) + random.normal(size=60)
correct = random.logistic(size=len(system)) < skill[system, question // 10]
graded = pl.DataFrame({"system": system, "question": question, "topic": question // 10, "correct": correct})
graded = graded.with_columns(system=pl.format("system {}", "system")).filter(random.random(len(graded)) > 0.08)

results = pe.Results.from_scores(graded, "correct", model="system", item="question", group="topic")
chart = pe.charts.ranking(results.ranking())

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)

"""The logs of lm-evaluation-harness and Inspect."""

import json
import shutil

import polars as pl
import pytest

import polareval as pe

STAMP = "2026-01-31T12-00-00.5"


def test_inspects_logs_give_its_own_means(reference, answers):
    for name, expected in answers["benchmarks.inspect_logs"].items():
        table = pe.read_logs(reference / "kinds" / name)
        assert table.columns == ["model", "task", "item", "repeat", "metric", "score"]
        assert table.select("model", "task").unique().rows() == [(expected["model"], expected["task"])]
        rows = [
            (item, epoch, scorer, float(value == "C"))
            for item, epoch, scores in expected["rows"]
            for scorer, value in scores.items()
        ]
        assert sorted(table.drop("model", "task").rows()) == sorted(rows)
        for own in expected["reported"]:
            repeats = "pass@2" if own["reducer"] == "pass_at_2" else "mean"
            results = pe.Results.from_scores(
                table.filter(metric=own["scorer"]), "score", model="model", item="item", repeats=repeats
            )
            assert results.summary()["estimate"].item() == pytest.approx(own["accuracy"])


def test_the_harnesss_logs_give_its_own_means(reference, answers):
    table = pe.read_logs(reference / "kinds" / "logs" / "samples_*.jsonl")
    means = table.filter(pl.col("task").str.starts_with("toy")).group_by("task", "metric").agg(pl.mean("score"))
    assert len(means) == 4 and "math_perturbed_full" in table["task"]
    for task, metric, mean in means.rows():
        assert mean == pytest.approx(answers["benchmarks.lm_eval_logs"][task][metric])


def harness(folder, task, scores, documents=None, results=None, **more):
    folder.mkdir(parents=True, exist_ok=True)
    lines = (
        {
            "doc_id": n,
            "doc": {"x": float("nan")},
            "filter": "none",
            "metrics": ["acc", *more],
            "acc": score,
            "doc_hash": (documents or "abcdefgh")[n],
            **more,
        }
        for n, score in enumerate(scores)
    )
    (folder / f"samples_{task}_{STAMP}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    if results:
        (folder / f"results_{STAMP}.json").write_text(json.dumps(results))


def inspect(path, model, values, **run):
    samples = [
        {"id": f"q{n}", "epoch": 1, "input": str(n), "scores": {} if value is None else {"judge": {"value": value}}}
        for n, value in enumerate(values)
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        json.dumps({"status": "success", "eval": {"model": model, "task": "quiz", **run}, "samples": samples})
    )


def test_a_folder_goes_to_a_ranked_report(cli, tmp_path):
    for model, scores in (("small", [True, False, False, False]), ("large", [1, 0.5, 1, 1])):
        harness(tmp_path / "logs" / model, "long_task", scores * 2)
        harness(tmp_path / "logs" / model, "short", scores[:2])
    code, output, errors = cli("rank", "logs")
    assert (
        (code, errors) == (0, "")
        and (tmp_path / "results" / "logs" / "report.html").is_file()
        and "macro average" in output
    )
    assert pe.load(tmp_path / "results" / "logs").summary()["estimate"].to_list() == [
        (7 / 8 + 3 / 4) / 2,
        (1 / 4 + 1 / 2) / 2,
    ]


def test_several_metrics_are_listed_and_one_that_is_no_mean_is_refused(reference, cli, tmp_path):
    harness(
        tmp_path / "logs" / "a",
        "sums",
        [1, 0, 1],
        f1=[1, 0],
        acc_norm=1,
        size=2,
        results={"results": {"sums": {"size,none": 6}}},
    )
    with pytest.warns(pe.PolarevalWarning, match="'f1,none' and 'size,none' is no mean"):
        assert pe.read_logs(tmp_path / "logs")["metric"].unique().sort().to_list() == ["acc,none", "acc_norm,none"]
    assert "'acc,none' and 'acc_norm,none'" in cli("rank", "logs")[2]
    assert "'f1,none' is no mean" in cli("rank", "logs", "--score", "f1")[2]
    assert cli("rank", "logs", "--score", "acc")[0] == 0


def test_partial_credit_and_a_crashed_sample(cli, tmp_path):
    inspect(tmp_path / "logs" / "a.json", "a", ["C", "P", "N", True, "yes", "0.25", None])
    inspect(tmp_path / "logs" / "b.json", "b", ["C", "I", "I", False, "no", 0, "I"])
    assert pe.read_logs(tmp_path / "logs" / "a.json")["score"].to_list() == [1, 0.5, 0, 1, 1, 0.25, None]
    code, _, errors = cli("rank", "logs")
    assert code == 0 and "1 of 14 scores are missing, of 'a'" in errors


def test_two_runs_are_named_apart_or_refused(tmp_path):
    for name, temperature in (("a", 0), ("b", 1)):
        inspect(tmp_path / "logs" / f"{name}.json", "net", "CI", model_generate_config={"temperature": temperature})
    assert pe.read_logs(tmp_path / "logs")["model"].unique().sort().to_list() == [
        "net (temperature=0)",
        "net (temperature=1)",
    ]
    shutil.copy(tmp_path / "logs" / "a.json", tmp_path / "logs" / "b.json")
    with pytest.raises(pe.InputError, match="more than once"):
        pe.read_logs(tmp_path / "logs")


def test_items_whose_documents_differ_are_not_paired(tmp_path):
    harness(tmp_path / "a", "sums", [1, 0, 1])
    harness(tmp_path / "b", "sums", [1, 0, 1], "abz")
    with pytest.warns(pe.PolarevalWarning, match="not paired"):
        assert pe.read_logs(tmp_path)["item"].to_list() == ["0", "1", "2 (c)", "0", "1", "2 (z)"]


def test_what_is_no_log(reference, tmp_path):
    with pytest.raises(pe.InputError, match="--log_samples"):
        pe.read_logs(tmp_path)
    (tmp_path / "cut.eval").write_bytes(next((reference / "kinds" / "logs").glob("*toy*.eval")).read_bytes()[:2_000])
    with pytest.raises(pe.InputError, match=r"cut\.eval is cut short"):
        pe.read_logs(tmp_path)

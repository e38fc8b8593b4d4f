"""A file that is streamed, here or on a cluster, gives the result of one that is read whole."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from maxboot.cli import readers
from maxboot.cli.readers import streaming


@pytest.fixture
def input_files(run_command, study):
    study["count"] = np.arange(90) % 7
    study.to_parquet("study.parquet", row_group_size=16)
    study.iloc[:, ::-1].sample(frac=1, random_state=0).to_parquet("shuffled.parquet", index=False)
    indexed = study.assign(day=20240101 + np.arange(90) % 28, code=study["count"].astype(str))
    indexed.insert(0, "counter", np.arange(90))
    indexed.set_axis(np.arange(90) ** 2).to_parquet("indexed.parquet", row_group_size=16)
    numbers = study.select_dtypes("number").assign(arm=study["arm"] == "drug").to_numpy(np.float32)
    np.save("study.npy", numbers)
    np.save("transposed.npy", numbers.T.copy())


def compute_result(run_command, line):
    run_command(line, "--n-resamples=199", "--out=result.csv")
    return pd.read_csv("result.csv")


def force_streaming(monkeypatch):
    monkeypatch.setattr(streaming, "MIN_STREAMING_CELLS", 1)
    monkeypatch.setattr(readers, "read_table", None)


@pytest.mark.parametrize(
    "line",
    [
        "means study.parquet",
        "means study.parquet --by arm --only y,b",
        "means study.parquet shuffled.parquet --drop count",
        "screen study.parquet --target y --drop arm",
        "means indexed.parquet --drop y",
        "means study.npy",
        "means study.npy --by x7 --drop x0",
        "screen transposed.npy --transpose --target x5",
    ],
)
def test_read_dataset_streamed_equals_in_memory(run_command, input_files, monkeypatch, line):
    whole = compute_result(run_command, line)
    force_streaming(monkeypatch)
    pd.testing.assert_frame_equal(compute_result(run_command, line), whole, rtol=1e-6)


def test_read_dataset_streamed_reports_missing_cell(run_command, study, monkeypatch):
    study.loc[70, "c"] = None
    study.to_parquet("gap.parquet")
    force_streaming(monkeypatch)
    message = run_command("means gap.parquet", status=2).err
    assert "'c'" in message
    assert "--omit-missing" in message


def test_main_on_cluster_equals_local(run_command, input_files, monkeypatch):
    lines = "regress study.csv --target y", "covariances study.csv", "means study.parquet --by arm"
    local = [compute_result(run_command, line) for line in lines]
    monkeypatch.setattr(streaming, "MIN_STREAMING_CELLS", 1)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        for line, expected in zip(lines, local, strict=True):
            tasks_before = cluster.scheduler.n_tasks
            remote = compute_result(run_command, f"{line} --scheduler {cluster.scheduler_address}")
            pd.testing.assert_frame_equal(remote, expected, rtol=1e-6)
            assert cluster.scheduler.n_tasks > tasks_before

"""Data outside memory gives the same answers as the array that it holds."""

import pickle
import subprocess
import sys
import tracemalloc

import dask.array
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse

import maxboot as mb
from maxboot.core.data import sources
from maxboot.core.data.storage import StagedArray

SHAPES = {"wide": (64, 17_000), "tall": (70_000, 3), "both": (4200, 530)}
SEEDED_OPTIONS = {"n_resamples": 39, "rng": 0}


def save_memory_map(values, directory):
    np.save(directory / "table.npy", values)
    return np.load(directory / "table.npy", mmap_mode="r")


def save_zarr(values, directory, chunks):
    return zarr.create_array(directory / "table", data=values, chunks=chunks, compressors=None)


STORES = {
    "memory map": save_memory_map,
    "view of a memory map": lambda X, directory: (
        save_memory_map(np.c_[X[:, 0], X].T.copy(), directory)[1:].T
    ),
    "Zarr by rows": lambda X, directory: save_zarr(X, directory, (len(X) // 9, X.shape[1])),
    "Zarr by columns": lambda X, directory: save_zarr(X, directory, (len(X), X.shape[1] // 3)),
    "Dask": lambda X, _: dask.array.from_array(X, chunks=(len(X) // 3 + 1, 7001)),
    "sparse array": lambda X, _: sparse.coo_array(X),
    "sparse matrix": lambda X, _: sparse.csr_matrix(X),
}


@pytest.fixture(scope="module", params=SHAPES)
def case(request):
    rng = np.random.default_rng(0)
    shape = SHAPES[request.param]
    X = rng.normal(size=shape).astype(np.float32) * (rng.random(shape) < 0.7)
    y = X[:, 1] + rng.normal(size=len(X))
    return X, y, mb.means(X, **SEEDED_OPTIONS), mb.screen(X, y, design="fixed", **SEEDED_OPTIONS)


@pytest.mark.parametrize("store", STORES)
def test_as_source_gives_equal_results_for_every_store(case, store, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MEMORY_BUDGET", 0)  # Or such small tables would be loaded.
    X, y, means, screened = case
    stored = STORES[store](X, tmp_path)
    result = pickle.loads(pickle.dumps(mb.means(stored, **SEEDED_OPTIONS)))
    pd.testing.assert_frame_equal(result.to_frame(), means.to_frame())
    assert result.test_group([0, -1]) == means.test_group([0, -1])
    if store in ("memory map", "sparse array"):
        result = mb.screen(stored, y, design="fixed", **SEEDED_OPTIONS)
        pd.testing.assert_frame_equal(result.to_frame(), screened.to_frame())


def test_as_source_stages_misaligned_chunks(tmp_path):
    X = np.random.default_rng(0).normal(size=(10, 50_000))
    source = sources.as_source(save_zarr(X, tmp_path, (1, 50_000)), "X")
    assert isinstance(source.array, StagedArray)
    np.testing.assert_array_equal(
        source.read_block(slice(2, 9), np.array([40_000, 3])), X[2:9, [40_000, 3]]
    )


def test_as_source_keeps_sparse_matrices_sparse():
    X = sparse.random_array((2000, 15_000), density=0.005, rng=0)
    tracemalloc.start()
    mb.means(X, workers=1, **SEEDED_OPTIONS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # Dense, it takes 240 MB.


def test_reject_missing_names_cell_in_late_block(tmp_path):
    X = np.random.default_rng(0).normal(size=(300_000, 2))
    X[290_000, 1] = np.nan
    with pytest.raises(mb.InputError, match="row 290000, column 'x1'"):
        mb.means(save_memory_map(X, tmp_path))


def test_require_memory_rejects_oversized_inputs():
    with pytest.raises(mb.InputError, match=r"500,000,500,000 covariances.* TB .* use screen"):
        mb.covariances(np.broadcast_to(0.0, (100, 1_000_000)))
    with pytest.raises(mb.InputError, match="10,000,000,000,000 columns"):
        mb.means(np.broadcast_to(0.0, (100, 10**13)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_require_memory_respects_address_space_limit():
    program = (
        "import resource, numpy as np, maxboot as mb, psutil; mb.covariances;"
        "limit = psutil.Process().memory_info().vms + 10**9;"
        "resource.setrlimit(resource.RLIMIT_AS, (limit, limit));"
        "mb.covariances(np.ones((50, 5000)))"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "InputError: All 12,502,500 covariances" in run.stderr


@pytest.mark.parametrize("chunks", [(10, 3), (1, 50_000)])
def test_as_source_keeps_mask_of_dask_array(chunks):
    X = np.random.default_rng(0).normal(size=(40, chunks[1]))
    X[5:9, 1] = -9999
    lazy_array = dask.array.ma.masked_equal(dask.array.from_array(X, chunks=chunks), -9999)
    block = sources.as_source(lazy_array, "X").read_block(slice(None), np.arange(3))
    np.testing.assert_array_equal(block, np.where(X == -9999, np.nan, X)[:, :3])


def test_as_source_reads_rectilinear_zarr_chunks(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 5))
    with zarr.config.set({"array.rectilinear_chunks": True}):
        stored = save_zarr(X, tmp_path, [[10, 20], [2, 3]])
        np.testing.assert_allclose(mb.means(stored, **SEEDED_OPTIONS).estimate, X.mean(axis=0))


@pytest.mark.parametrize("store", ["memory map", "Zarr by rows"])
def test_unpickled_result_needs_its_file_only_for_replay(store, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MEMORY_BUDGET", 0)
    X = np.random.default_rng(0).normal(size=(45, 4))
    (directory := tmp_path / "data").mkdir()
    result = mb.means(STORES[store](X, directory), **SEEDED_OPTIONS)
    pickled = pickle.dumps(result)
    directory.rename(tmp_path / "moved")
    copy = pickle.loads(pickled)
    pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())
    with pytest.raises(mb.InputError, match="can't read the stored array X"):
        copy.subset([0, 1])

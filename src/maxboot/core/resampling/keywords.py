"""Validation of the ``weights``, ``clusters``, ``n_resamples`` and ``rng`` keywords."""

from typing import Any, cast

import numpy as np

from maxboot.core.data.frames import encode_labels
from maxboot.core.data.options import as_seed, check_choice, check_count, make_option_error
from maxboot.core.data.tables import as_table
from maxboot.core.resampling.weights import (
    MULTIPLIER_DISTRIBUTIONS,
    Distribution,
    Weights,
    count_indices,
)
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Ints, Seed

DEFAULT_RESAMPLES = 1999
MAX_RESAMPLES = 10**7
MIN_CLUSTERS = 10


def make_weights(
    weights: Data,
    default: Distribution,
    n_rows: int,
    n_resamples: int | None,
    rng: Seed,
    clusters: Data,
) -> Weights:
    """Validate the keywords. ``default`` is the method's distribution if ``weights`` is None."""
    codes = None if clusters is None else encode_labels(clusters, "clusters")
    if codes is not None and len(codes) != n_rows:
        message = f"clusters has {len(codes)} labels for {n_rows} rows."
        raise InputError(message, parameter="clusters", hint="Pass one label for each row.")
    distribution, supplied = default, None
    if isinstance(weights, str):
        if default not in MULTIPLIER_DISTRIBUTIONS:
            raise InputError(
                f"weights={weights!r} requests multipliers, but this bootstrap samples rows.",
                parameter="weights",
                value=weights,
                hint='Leave weights out, or pass bootstrap="wild".',
            )
        distribution = cast(
            Distribution, check_choice(weights, "weights", MULTIPLIER_DISTRIBUTIONS)
        )
    elif weights is not None:
        supplied = _check_supplied_weights(weights, default, n_rows, codes)
        if n_resamples not in (None, len(supplied)):
            message = f"weights holds {len(supplied)} resamples but n_resamples is {n_resamples}."
            raise InputError(message, parameter="n_resamples", value=n_resamples)
        n_resamples = len(supplied)
    count = DEFAULT_RESAMPLES if n_resamples is None else check_count(n_resamples, "n_resamples")
    if count > MAX_RESAMPLES:
        raise make_option_error("n_resamples", f"at most {MAX_RESAMPLES:,}", count)
    return Weights(distribution, n_rows, count, as_seed(rng), clusters=codes, supplied=supplied)


def check_cluster_count(weights: Weights, minimum: int = MIN_CLUSTERS) -> None:
    if weights.clusters is not None and weights.n_units < minimum:
        raise InputError(
            f"{weights.n_units} clusters are too few to control the error rate. At least "
            f"{minimum} are needed.",
            parameter="clusters",
            value=weights.n_units,
        )


def _check_supplied_weights(
    weights: Data, distribution: Distribution, n_rows: int, clusters: Ints | None
) -> Any:
    supplied: Any = as_table(weights, "weights").values.copy()
    if supplied.shape[1] != n_rows:
        is_per_row = supplied.shape == (n_rows, 1)
        raise InputError(
            f"weights must have shape (n_resamples, {n_rows}); got {np.shape(weights)}.",
            parameter="weights",
            hint="They are bootstrap weights. Sampling weights are sample_weight, in linear and "
            "regress."
            if is_per_row
            else None,
        )
    are_multipliers = distribution in MULTIPLIER_DISTRIBUTIONS
    if not are_multipliers:
        if ((supplied % 1 != 0) | (supplied < 0) | (supplied >= n_rows)).any():
            raise InputError(
                f"This bootstrap samples rows, so weights must hold indices 0 to {n_rows - 1}.",
                parameter="weights",
            )
        supplied = supplied.astype(np.intp)
    if clusters is not None:
        row_weights = supplied if are_multipliers else count_indices(supplied, n_rows)
        first_rows = np.unique(clusters, return_index=True)[1]
        if (row_weights != row_weights[:, first_rows[clusters]]).any():
            raise InputError("weights must be equal within each cluster.", parameter="weights")
    return supplied

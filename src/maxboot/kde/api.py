"""The public function `density`."""

import numpy as np

from maxboot.core.data.frames import check_same_rows, get_column_names
from maxboot.core.data.missing import as_incomplete_table, find_complete_rows
from maxboot.core.data.options import check_choice
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.resampler import Resampler
from maxboot.kde.bandwidth import select_bandwidth
from maxboot.kde.fit import DensityFit, Sample
from maxboot.kde.result import Density
from maxboot.kde.smoothness import find_smooth_bandwidth
from maxboot.kde.validation import MIN_UNITS, check_bandwidth, check_points
from maxboot.utils.types import Data, NanPolicy, Seed

TARGET_NOTES = {
    False: "Bands, regions, modes and ridges are for the true density smoothed by the kernel. "
    "Pass debias=True for the density itself.",
    True: "Bands, regions, modes and ridges are for the density itself, if it is smooth at the "
    "scale of the bandwidth.",
}


@warn_caveats
def density(
    points: Data,
    bandwidth: Data = "auto",
    *,
    debias: bool = False,
    nan_policy: NanPolicy = "raise",
    n_resamples: int | None = None,
    weights: Data = None,
    clusters: Data = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Density:
    """Estimate a density in one to three dimensions, with simultaneous confidence statements.

    Parameters
    ----------
    points : array_like or data frame, shape (n,) or (n, d)
        Observations in rows, independent unless ``clusters`` is given.
    bandwidth : "auto", float or array_like of shape (d,), default "auto"
        The Gaussian kernel's standard deviation, in each column's units.
    debias : bool, default False
        If False, the target is the true density smoothed by the kernel, which needs no smoothness
        assumption. If True, the leading bias is subtracted and the target is the density itself;
        the automatic bandwidth is then halved while the data show a boundary or a sharp peak.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether rows with missing cells raise an error or are left out.
    n_resamples : int, default 1999
        The number of bootstrap resamples.
    weights : {"rademacher", "gaussian", "mammen"} or array_like, optional
        A multiplier distribution, or multipliers of shape (n_resamples, n). By default, rows are
        resampled with replacement.
    clusters : array_like, shape (n,), optional
        Cluster labels. Whole clusters are resampled.
    rng : int, Generator, BitGenerator or SeedSequence, optional
        The source of randomness.
    workers : int, optional
        The number of threads; by default, one for each CPU.
    progress : bool, optional
        Whether to show a progress bar; by default, in long interactive runs.

    Returns
    -------
    Density
        The estimate, with methods for its band, level sets, modes and ridges.

    Raises
    ------
    InputError
        If there are more than 3 columns, fewer than 20 rows or clusters, or collinear columns; if
        the points span too many bandwidths; or if ``debias`` is true for a rough density.

    Notes
    -----
    Points are binned linearly and smoothed by FFT. The bootstrap calibrates the maximum error of
    ``sqrt(density + offset)``, whose variance is nearly constant. The automatic bandwidth is the
    two-stage plug-in of Sheather and Jones on each axis, at the rate for the dimension, and at
    least 0.7 times the rounding step of the data.

    References
    ----------
    Zhang, C.-H. (2017). Beyond Gaussian approximation: bootstrap in large scale simultaneous
    inference. Van Dantzig Seminar, University of Amsterdam.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> sample = np.repeat([-3, 3], 500) + np.random.default_rng(0).normal(size=1000)
    >>> fitted = mb.density(sample, rng=0)
    >>> fitted.modes().locations.round()
    array([[-3.],
           [ 3.]])
    >>> fitted.level_set(0.1).outer([-3, 0, 3])
    array([ True, False,  True])
    """
    check_choice(debias, "debias", (True, False))
    table = as_incomplete_table(points, "points", nan_policy)
    check_same_rows(points=points, clusters=clusters)
    is_complete, notes = find_complete_rows(table.values)
    values = table.values[is_complete]
    check_points(values, table.names)
    resampler = Resampler.from_keywords(
        len(values),
        "empirical" if weights is None else "mammen",
        weights=weights,
        clusters=None if clusters is None else np.asarray(clusters)[is_complete],
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
        min_clusters=MIN_UNITS,
    )
    sample = Sample(values, table.names, get_column_names(points, "points") is not None)
    bandwidths = select_bandwidth(bandwidth, values)
    check_bandwidth(values, bandwidths)
    if debias:
        initial, is_automatic = bandwidths, isinstance(bandwidth, str)
        bandwidths = find_smooth_bandwidth(sample, initial, resampler, is_automatic=is_automatic)
        if (factor := initial[0] / bandwidths[0]) > 1:
            notes += (f"The bandwidth was divided by {factor:g}, to resolve a peak or an edge.",)
    fit = DensityFit.from_sample(sample, bandwidths, resampler, debias)
    return Density(
        fit=fit,
        names=table.names,
        bandwidth=fit.coordinates.bandwidth,
        points=values,
        method=_describe_method(fit),
        seed=resampler.weights.seed,
        notes=(TARGET_NOTES[debias], *notes),
    )


def _describe_method(fit: DensityFit) -> str:
    bandwidths = ", ".join(f"{value:.4g}" for value in fit.coordinates.bandwidth)
    correction = ", and its leading bias was subtracted" if fit.replicates.debias else ""
    return (
        f"The density was estimated with a Gaussian kernel of standard deviation {bandwidths}, by "
        f"linear binning and FFT{correction}. The maximum error over all points, on a "
        "variance-stabilizing square-root scale, was calibrated by "
        f"{fit.replicates.resampler.describe_weights()}."
    )

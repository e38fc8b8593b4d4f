"""``maxboot demo``: a regression with known coefficients."""

lazy import numpy as np
lazy import pandas as pd

import maxboot as mb
from maxboot.cli.options import RunOptions
from maxboot.cli.writers.report import Report
from maxboot.utils.formatting import format_count

N_SAMPLES, N_GENES = 100, 500
NEIGHBOR_CORRELATION = 0.6
EFFECTS = {"gene040": 1.5, "gene170": -1.2, "gene305": 1.0, "gene420": -0.8}


def run_demo(run: RunOptions) -> Report:
    """Analyze simulated data, and compare the estimates with the true coefficients."""
    rng = np.random.default_rng([run.seed, 1])  # Independent of the bootstrap's stream.
    distance = np.abs(np.subtract.outer(np.arange(N_GENES), np.arange(N_GENES)))
    X = pd.DataFrame(
        rng.normal(size=(N_SAMPLES, N_GENES))
        @ np.linalg.cholesky(NEIGHBOR_CORRELATION**distance).T,
        columns=[f"gene{number:03}" for number in range(N_GENES)],
    )
    truth = pd.Series(EFFECTS).reindex(X.columns, fill_value=0.0)
    noise = (0.5 + 0.5 * X.iloc[:, 0].abs()) * (rng.exponential(size=N_SAMPLES) - 1)
    result = mb.regress(X, X @ truth + noise, **run.make_keywords())

    table = result.to_frame()
    table.insert(0, "truth", truth)
    is_rejected, is_nonzero = table["p_adjusted"] <= 0.05, truth != 0
    is_covered = truth.between(table["low"], table["high"])
    report = Report(result, "A regression on simulated data")
    summary_rows = report.highlights.index.union(list(EFFECTS), sort=False)
    report.highlights = table.loc[summary_rows].drop(columns=["statistic", "p_value"])
    report.table = table
    report.notes += [
        f"The data are simulated: {N_SAMPLES} samples, {N_GENES} correlated genes of which "
        f"{is_nonzero.sum()} have an effect, and skewed, heteroscedastic noise.",
        f"{(is_rejected & is_nonzero).sum()} of the {is_nonzero.sum()} effects were detected, with "
        f"{format_count((is_rejected & ~is_nonzero).sum(), 'false positive')}; "
        f"{is_covered.sum()} of "
        f"{N_GENES} intervals cover the true value.",
    ]
    return report

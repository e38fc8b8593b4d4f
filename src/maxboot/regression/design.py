"""The part of a regression that depends on X alone."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.data.options import check_count, make_option_error
from maxboot.core.resampling.executors import Executor
from maxboot.linalg.lasso import Gram
from maxboot.regression.exclusions import find_single_unit_columns
from maxboot.regression.factors import (
    MAX_UNPENALIZED_FRACTION,
    choose_unpenalized_factors,
    find_factor_columns,
)
from maxboot.regression.nodewise import (
    FEW_EFFECTS_RULE,
    MANY_EFFECTS_RULE,
    NodewiseLasso,
    NodewiseLeastSquares,
    PenaltyRule,
    Score,
    compute_mean_redundancy,
)
from maxboot.regression.nuisance import Nuisance
from maxboot.regression.options import Alpha, check_alpha
from maxboot.regression.predictors import Predictors
from maxboot.regression.score_cache import ScoreCache
from maxboot.regression.standardize import MIN_ROWS, StandardizedColumns
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Columns, Data, Ints

LEAST_SQUARES_ROWS_PER_COLUMN = 4
"""From this many rows for each column, least squares widens the intervals by at most 15%."""
MIN_RESIDUAL_DOF = 10


class Design:
    """The nodewise fits of X, computed once and reused for any number of responses.

    Parameters
    ----------
    X : array_like or data frame of shape (n_rows, n_columns)
        The predictors. Text and categorical columns are factors.
    alpha : {"auto", "cv"} or float, default "auto"
        The nodewise penalty: automatic for each column, one cross-validated value, or
        scikit-learn's ``alpha`` on columns scaled to unit mean square.
    restricted : int, default 0
        Make each score exactly orthogonal to this many columns, those most correlated with its
        own (the restricted low-dimensional projection estimator, RLDPE).
    targets : column labels, indices or mask, optional
        The columns to prepare and to report; by default all.
    controls : column labels, indices or mask, optional
        Columns that are never penalized.
    workers : int, optional
        The number of threads; by default all available CPUs.
    progress : bool, optional
        Whether to show a progress bar; by default only in interactive use.

    Raises
    ------
    InputError
        If X has missing cells or fewer than 10 rows, or if an option is invalid.

    Notes
    -----
    The score of column j is its residual from a scaled Lasso on the other columns.

    References
    ----------
    Dezeure, Bühlmann and Zhang (2017). High-dimensional simultaneous inference with the bootstrap.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 100))
    >>> design = mb.Design(X)
    >>> results = [mb.regress(design, 2 * X[:, j] + rng.normal(size=60), rng=0) for j in (3, 7)]
    >>> [result.names[result.p_adjusted.argmin()] for result in results]
    ['x3', 'x7']
    """

    omitted: Ints = np.empty(0, np.intp)  # input columns that have a score but enter no fit

    def __init__(
        self,
        X: Data,
        alpha: Alpha = "auto",
        *,
        restricted: int = 0,
        targets: Columns = None,
        controls: Columns = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> None:
        executor = Executor(workers, progress)
        predictors = Predictors.from_data(X)
        predictors.find_incomplete_rows(omit_missing=False)
        table = replace(predictors.table, values=predictors.table.values.copy())
        self.predictors = replace(predictors, table=table)
        self.targets = predictors.find_targets(targets)
        columns, nuisance = StandardizedColumns.from_table(table), Nuisance(len(table.values))
        self._set_columns(columns, nuisance, predictors.find_controls(controls), alpha, restricted)
        for rule in FEW_EFFECTS_RULE, MANY_EFFECTS_RULE:
            self.scores(self.X.locate(self.targets), rule, executor)

    @classmethod
    def deferred(cls, X: Data, targets: Columns, controls: Columns) -> Self:
        """Return a design that computes each nodewise fit on first use."""
        predictors = Predictors.from_data(X)
        predictors.find_incomplete_rows(omit_missing=False)
        nuisance = Nuisance(len(predictors.table.values))
        design = cls.from_predictors(predictors, nuisance, predictors.find_controls(controls))
        design.targets = predictors.find_targets(targets)
        return design

    @classmethod
    def from_predictors(
        cls,
        predictors: Predictors,
        nuisance: Nuisance,
        controls: Ints,
        alpha: Alpha = "auto",
        restricted: int = 0,
    ) -> Self:
        design = cls.__new__(cls)
        design.predictors = predictors
        design._set_columns(
            StandardizedColumns.from_table(predictors.table), nuisance, controls, alpha, restricted
        )
        return design

    @classmethod
    def for_null_model(
        cls, X: StandardizedColumns, nuisance: Nuisance, controls: Ints, omitted: Ints
    ) -> Self:
        design = cls.__new__(cls)
        design.omitted = omitted
        design._set_columns(X, nuisance, np.setdiff1d(controls, omitted), "auto", 0)
        return design

    def with_controls(self, controls: Columns) -> Self:
        """Return this design or, if ``controls`` differ, a deferred one with the same settings."""
        if controls is None:
            return self
        return self.with_control_indices(self.predictors.find_controls(controls))

    def with_control_indices(self, controls: Ints) -> Self:
        if np.array_equal(controls, self.requested_controls):
            return self
        design = copy.copy(self)
        design._set_controls(controls)
        return design

    def with_least_squares(self) -> Self:
        if self.is_least_squares:
            return self
        design = copy.copy(self)
        design._cache = ScoreCache(self.X, NodewiseLeastSquares(self.gram))
        return design

    def find_single_unit_columns(
        self, columns: Ints, clusters: Ints | None
    ) -> dict[int, Exclusion]:
        indices = self.unprojected.locate(self.X.kept[columns])
        exclusions = find_single_unit_columns(self.unprojected, indices, clusters)
        pairs = zip(columns.tolist(), indices.tolist(), strict=True)
        return {column: exclusions[index] for column, index in pairs if index in exclusions}

    def scores(self, columns: Ints, rule: PenaltyRule, executor: Executor) -> list[Score]:
        """Return the scores of these non-constant columns, computing each on first use."""
        return self._cache.get_scores(columns, rule, executor)

    @property
    def is_least_squares(self) -> bool:
        return isinstance(self._cache.nodewise, NodewiseLeastSquares)

    @property
    def description(self) -> str:
        """The method that computes the scores, as text."""
        if isinstance(self._cache.nodewise, NodewiseLeastSquares):
            return "least squares of each column on the others"
        penalty = self._cache.nodewise.alpha
        fits = "nodewise scaled Lassos" if penalty is None else f"nodewise Lassos at {penalty:.4g}"
        if self.restricted:
            return f"{fits}, orthogonal to the {self.restricted} most correlated columns (RLDPE)"
        return fits

    def __repr__(self) -> str:
        shape = f"{self.gram.n_rows:,} rows, {format_count(len(self.X.names), 'column')}"
        return f"Design({shape}; {self.description})"

    def _set_columns(
        self,
        X: StandardizedColumns,
        nuisance: Nuisance,
        controls: Ints,
        alpha: Alpha,
        restricted: int,
    ) -> None:
        self.restricted = check_count(restricted, "restricted", minimum=0)
        self.alpha = check_alpha(alpha)
        self.nuisance, self.effective_rows = nuisance, nuisance.n_rows - nuisance.absorbed_count
        if self.effective_rows < MIN_ROWS:
            raise InputError(
                f"absorb must leave at least {MIN_ROWS} rows' worth of variation; it has "
                f"{nuisance.absorbed_count + 1:,} effects for {nuisance.n_rows:,} rows.",
                parameter="absorb",
            )
        self.unprojected, self.X = X, X.project(nuisance)
        if self.restricted >= len(self.X.kept):
            requirement = f"below the number of columns, {len(self.X.kept)}"
            raise make_option_error("restricted", requirement, self.restricted)
        self.factors = [
            self.X.locate(X.kept[columns]) for columns in find_factor_columns(X.columns)
        ]
        self.gram = Gram.from_columns(self.X.columns)
        self.redundancy = compute_mean_redundancy(self.gram, self.effective_rows)
        self._set_controls(controls)

    def _set_controls(self, controls: Ints) -> None:
        self.requested_controls = controls
        n_columns, n_rows = len(self.X.kept), self.effective_rows
        requested = self.X.locate(controls)
        limit = (
            n_columns
            if n_rows > n_columns + MIN_RESIDUAL_DOF
            else int(MAX_UNPENALIZED_FRACTION * n_rows)
        )
        self.controls = choose_unpenalized_factors(
            self.factors, requested, n_rows - self.restricted
        )
        if len(requested) + self.restricted > limit and not len(self.omitted):
            raise InputError(
                f"{len(requested) + self.restricted} unpenalized columns (controls and "
                f"restricted) are too many for {n_rows} rows.",
                parameter="controls",
                hint=f"Use at most {limit}.",
            )
        self.penalty_weights = np.ones(n_columns)
        self.penalty_weights[self.controls] = 0
        self.penalty_weights[self.X.locate(self.omitted)] = np.inf
        has_many_rows = n_rows >= LEAST_SQUARES_ROWS_PER_COLUMN * n_columns
        if self.alpha == "auto" and has_many_rows and not len(self.omitted):
            self._cache = ScoreCache(self.X, NodewiseLeastSquares(self.gram))
        else:
            self._cache = ScoreCache(self.X, self._make_nodewise_lasso())

    def _make_nodewise_lasso(self) -> NodewiseLasso:
        alpha = None if isinstance(self.alpha, str) else self.alpha
        nodewise = NodewiseLasso(
            self.gram,
            self.penalty_weights,
            self.effective_rows,
            self.redundancy,
            self.restricted,
            alpha,
        )
        if self.alpha == "cv":
            return replace(nodewise, alpha=nodewise.cross_validate_alpha())
        return nodewise

"""What `means`, `screen`, `covariances` and `from_influence` pass to their common analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.data.sources import Source
from maxboot.core.resampling.executors import Executor
from maxboot.moments.correlation import CorrelationTerm, PairRegression, fit_pairs
from maxboot.moments.derived_sources import ProductSource
from maxboot.moments.proportions import Layout
from maxboot.moments.row_weights import RowWeights
from maxboot.moments.terms import AverageTerm, MeanTerm, RatioTerm, Term
from maxboot.utils.types import Floats, Mask, Names


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The mean of each column of one source, or the difference between two sources' means."""

    sources: tuple[Source, ...]
    names: Names
    null: Floats
    noun: str
    subject: str  # what is estimated, for the methods paragraph
    estimate: Floats | None = None  # if it is not that mean
    layout: Layout | None = None  # if a two-valued column is a proportion
    regressions: tuple[PairRegression, ...] = ()  # if the factors' correlation replaces each mean
    has_common_variable: bool = False  # see CorrelationTerm
    is_influence: bool = False  # whether the rows may have unequal weights
    row_weights: RowWeights | None = None
    is_covariance: bool = False  # of one sample, whose interval is longer away from zero
    is_unstable: Mask | bool = False
    excluded: dict[int, Exclusion] = field(default_factory=dict)
    supports_permutation: bool = False
    notes: tuple[str, ...] = ()

    @property
    def is_correlation(self) -> bool:
        return bool(self.regressions)

    def to_correlations(self, executor: Executor) -> Self:
        """Return the problem for the correlation between the two factors of each product."""
        products = [source for source in self.sources if isinstance(source, ProductSource)]
        fits = tuple(fit_pairs(source, executor) for source in products)
        estimate = fits[0].correlation - sum(fit.correlation for fit in fits[1:])
        return replace(self, regressions=fits, estimate=estimate, is_covariance=False)

    def make_terms(
        self,
        centers: Floats,
        factors: Sequence[Floats],
        uses_fisher_scale: bool = False,
        is_unbalanced: bool = False,
    ) -> list[Term]:
        terms: list[Term] = []
        for index, (source, factor) in enumerate(zip(self.sources, factors, strict=True)):
            if self.regressions and isinstance(source, ProductSource):
                flags = uses_fisher_scale, self.has_common_variable
                terms.append(CorrelationTerm(source, self.regressions[index], factor, *flags))
            elif self.row_weights is not None:
                terms.append(RatioTerm(source, centers[index], factor, self.row_weights))
            elif is_unbalanced or isinstance(source, ProductSource):
                terms.append(AverageTerm(source, centers[index], factor))
            else:
                terms.append(MeanTerm(source, centers[index], factor))
        return terms

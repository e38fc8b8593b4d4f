"""The constants that affect results. Distances are in bandwidths; keys are dimensions."""

# Discretization.
ESTIMATE_SPACING = {1: 1 / 32, 2: 1 / 8, 3: 1 / 3}
DEBIASED_SPACING_FACTOR = 0.75
REPLICATE_SPACING = {1: 1 / 16, 2: 0.4, 3: 0.6}
ESTIMATE_MARGIN, REPLICATE_MARGIN = 5.0, 3.0
MERGE_THRESHOLD_ROWS = 20_000

# The offset of the square-root transform, as a fraction of the maximum height.
OFFSET_FRACTION = 0.02
DEBIASED_OFFSET_FRACTION = 0.3
"""Larger, because a debiased estimate has negative lobes and its largest errors in the tails."""
RESIDUAL_BIAS_FACTOR = 1.12
"""Debiasing leaves a bias that the replicates do not contain. It is largest at a cusp."""

# Rows below this height are left out of the replicates: a multiple of one row's kernel peak,
# clipped to fractions of the maximum height.
DENSE_KERNEL_PEAKS = 1.5
DENSE_MIN_FRACTION, DENSE_MAX_FRACTION = 0.004, 0.1

# The automatic bandwidth of rounded data.
ROUNDING_BANDWIDTH = 0.7
"""In rounding steps. It leaves a relative ripple of ``2 exp(-2 pi**2 0.7**2)``, about 1e-4."""
MIN_TIED_FRACTION = 0.75

# The smoothness check of a debiased estimate.
CHECK_LEVEL, CHECK_RESAMPLES = 0.95, 199
BOUNDARY_FRACTION = 0.5
"""The tolerated estimate at the edge of the sample, as a fraction of the band's half-width at 0."""
MAX_HALVINGS = {1: 3, 2: 1, 3: 1}
COMPARED_HALVINGS = {1: 2, 2: 1, 3: 1}
FIXED_BANDWIDTH_TOLERANCE = 1.5
"""A failed check refuses a bandwidth that the user chose, so it needs stronger evidence."""

# Ridges.
RIDGE_HEIGHT_FRACTION = 0.1
RIDGE_START_SPACING = {2: 0.25, 3: 0.6}
RIDGE_POINT_SPACING = 0.25
RIDGE_MAX_GAP = 0.9
RIDGE_MIN_LENGTH = 2.0
RIDGE_TAIL_RESAMPLES = 20
"""Each replicate repeats the ascent, so only enough are used to put this many in the tail."""

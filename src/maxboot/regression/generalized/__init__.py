"""High-dimensional logistic, Poisson and Cox regression."""

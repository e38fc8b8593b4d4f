"""Binomial, Poisson and Cox likelihoods, and the fits and tests that they share."""

"""Hidden Markov models: the choice of the number of states, and the fit.

In this package, time is the last axis of every array, and models have a leading batch axis with
one entry for each EM start.
"""

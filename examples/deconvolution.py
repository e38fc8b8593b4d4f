"""Undo a known blur, with the cut-off chosen for the error in the signal itself."""

import numpy as np
from matplotlib import pyplot

import maxboot as mb

rng = np.random.default_rng(0)
position = np.linspace(0, 1, 300)
signal = np.exp(-(((position - 0.3) / 0.06) ** 2)) + 0.6 * np.exp(
    -(((position - 0.65) / 0.12) ** 2)
)
blur = np.exp(-np.abs(np.subtract.outer(position, position)) / 0.08)
blur /= blur.sum(axis=1, keepdims=True)
blurred = blur @ signal
measured = blurred + rng.normal(size=300) * (0.005 + 0.04 * blurred)

family = mb.families.spectral_cutoff(blur, sizes=range(1, 41))
chosen = mb.select(family, measured, loss="vector", rng=0)
print(chosen)

errors = np.linalg.norm(chosen.estimates - signal, axis=1)
print(f"Its error is {errors[chosen.index]:.2f}; the best model has {errors.min():.2f}.")

_, (left, right) = pyplot.subplots(1, 2, figsize=(12, 5), layout="constrained")
left.plot(position, measured, ".", color="grey", label="measured")
left.plot(position, signal, "k--", label="signal")
left.plot(position, chosen.estimate, label="recovered")
left.legend()
chosen.plot(right)
pyplot.show()

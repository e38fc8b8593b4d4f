"""Model choice among linear estimators by the smallest-accepted rule."""
